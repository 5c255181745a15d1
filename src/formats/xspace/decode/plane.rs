//! An `XPlane`: a host, a device, or a holder of metadata.
//!
//! Its fields are 1 `id`, 2 `name`, 3 `lines`, 4 `event_metadata`, 5 `stat_metadata` and 6 `stats`.
//! The metadata comes after the lines in the file, so no event can be understood until the whole
//! plane has been stepped through.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::event::DEVICE_TIMES;
use super::line::Line;
use super::metadata::{EventMetadata, MetadataMap, StatMetadata};
use super::roles::{self, PlaneRole};
use super::stat::{Stat, StatValue};
use crate::formats::names::op::split_program_id;
use crate::wire::{Break, Fields, Value};

pub(crate) struct Plane<'a> {
    pub id: i64,
    pub name: &'a [u8],
    pub role: PlaneRole,
    /// The normalised name of the plane's device, such as `GPU:0`.
    pub device: Option<String>,
    pub lines: Vec<Line<'a>>,
    pub event_metadata: MetadataMap<EventMetadata<'a>>,
    pub stat_metadata: MetadataMap<StatMetadata<'a>>,
    pub stats: Vec<Stat<'a>>,
    /// The names of HLO modules, by program id.
    pub module_names: HashMap<i64, String>,
    /// Whether any stat is one of [`DEVICE_TIMES`].
    pub(super) has_device_times: bool,
}

impl<'a> Plane<'a> {
    /// Returns the plane without any lines, and the messages of its lines.
    pub(super) fn index(
        message: &'a [u8],
        breaks: &mut Vec<Break<'a>>,
    ) -> (Plane<'a>, Vec<&'a [u8]>) {
        let mut fields = PlaneFields::read(message, breaks);
        let stat_metadata = MetadataMap::from(fields.stat_metadata);
        let mut module_names = HashMap::default();
        for metadata in fields.event_metadata.values_mut() {
            metadata.find_known_stats(&stat_metadata);
            if let Some((module_name, program_id)) = split_program_id(&metadata.name) {
                module_names.insert(program_id, module_name.to_owned());
            }
        }
        let (role, device) = roles::plane_role_and_device(&String::from_utf8_lossy(fields.name));
        let mut known_stats = stat_metadata
            .entries
            .iter()
            .filter_map(|stat| stat.known_as);
        let plane = Plane {
            has_device_times: known_stats.any(|stat| DEVICE_TIMES.contains(stat)),
            id: fields.id,
            name: fields.name,
            role,
            device,
            lines: Vec::new(),
            event_metadata: MetadataMap::from(fields.event_metadata),
            stat_metadata,
            stats: fields.stats,
            module_names,
        };
        (plane, fields.lines)
    }

    /// The value of the plane's first stat of this name, or [`StatValue::None`].
    pub(crate) fn stat(&self, name: &str) -> StatValue<'a> {
        for stat in &self.stats {
            if let Some(metadata) = self.stat_metadata.get(stat.id)
                && metadata.name == name.as_bytes()
            {
                return self.stat_metadata.resolve(stat.value);
            }
        }
        StatValue::None
    }
}

/// A plane's fields as they stand in the file.
#[derive(Default)]
struct PlaneFields<'a> {
    id: i64,
    name: &'a [u8],
    lines: Vec<&'a [u8]>,
    event_metadata: BTreeMap<i64, EventMetadata<'a>>,
    stat_metadata: BTreeMap<i64, StatMetadata<'a>>,
    stats: Vec<Stat<'a>>,
}

impl<'a> PlaneFields<'a> {
    /// A field that cannot be decoded is left out and added to `breaks`.
    fn read(message: &'a [u8], breaks: &mut Vec<Break<'a>>) -> PlaneFields<'a> {
        let mut plane = PlaneFields::default();
        let mut fields = Fields::new(message);
        loop {
            let at = fields.rest();
            let Some(field) = fields.next() else { break };
            match (field.number, field.value) {
                // A line that is cut off is still read, for the whole events in it.
                (3, Value::Bytes(line)) => plane.lines.push(line),
                _ if !field.is_whole => {}
                (1, Value::Varint(id)) => plane.id = id as i64,
                (2, Value::Bytes(name)) => plane.name = name,
                (4, Value::Bytes(entry)) if let Ok(entry) = EventMetadata::decode_entry(entry) => {
                    plane.event_metadata.insert(entry.id, entry);
                }
                (5, Value::Bytes(entry)) if let Ok(entry) = StatMetadata::decode_entry(entry) => {
                    plane.stat_metadata.insert(entry.id, entry);
                }
                (6, Value::Bytes(stat)) if let Ok(stat) = Stat::decode(stat) => {
                    plane.stats.push(stat);
                }
                (1..=6, _) => breaks.push(Break::invalid(at)),
                _ => {}
            }
        }
        if let Some(broken) = fields.broken {
            breaks.push(broken);
        }
        plane
    }
}
