//! An index of an XSpace: its planes with their metadata, and where each line's events are.
//!
//! A plane's metadata follows its lines in the file, so it is read first, and events stay encoded.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::metadata::{ById, EventMetadata, StatMetadata};
use super::stat::Stat;
use crate::parallel;
use crate::tables::device;
use crate::wire::{self, Break, Fields, Value};

/// XProf gives the lines that it derives ids from here on, compared as 32 bits.
const FIRST_DERIVED_LINE_ID: u32 = 0xdead_beef;
const DERIVED_LINE_IDS: u32 = 390;

#[derive(Default)]
pub(super) struct Space<'a> {
    pub bytes: &'a [u8],
    pub planes: Vec<Plane<'a>>,
    pub hostnames: Vec<&'a [u8]>,
    pub errors: Vec<&'a [u8]>,
    pub warnings: Vec<&'a [u8]>,
    pub breaks: Vec<Break<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum PlaneRole {
    Host,
    /// A device that runs kernels on streams.
    Gpu,
    Tpu,
    Other,
}

pub(super) struct Plane<'a> {
    pub id: i64,
    pub name: &'a [u8],
    pub role: PlaneRole,
    pub device: Option<String>,
    pub lines: Vec<Line<'a>>,
    pub event_metadata: ById<EventMetadata<'a>>,
    pub stat_metadata: ById<StatMetadata<'a>>,
    pub stats: Vec<Stat<'a>>,
    /// Module names by program id, from the `jit_f(123)` events of `XLA Modules`.
    pub modules: HashMap<i64, String>,
}

#[derive(Default)]
pub(super) struct Line<'a> {
    /// Position in the whole space.
    pub index: usize,
    /// Where the line's message starts in the file.
    pub offset: u32,
    pub id: i64,
    pub name: &'a [u8],
    pub display_id: i64,
    pub display_name: &'a [u8],
    pub timestamp_ns: i64,
    pub duration_ps: i64,
    pub event_count: usize,
    message: &'a [u8],
}

/// What the events of a line are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LineRole {
    HostThread,
    Stream,
    /// Another line of a GPU, where only events with launch details are work.
    BesideStreams,
    HloOps,
    Modules,
    Steps,
    Other,
}

impl Line<'_> {
    /// Appends where each event's field starts in the file.
    pub(super) fn add_event_offsets(&self, offsets: &mut Vec<u32>) {
        let mut fields = Fields::new(self.message);
        while let (at, Some(field)) = (fields.rest(), fields.next()) {
            if field.is_whole && matches!((field.number, field.value), (4, Value::Bytes(_))) {
                offsets.push(self.offset + (self.message.len() - at.len()) as u32);
            }
        }
    }

    pub(super) fn label(&self) -> &[u8] {
        if self.name.is_empty() {
            self.display_name
        } else {
            self.name
        }
    }

    /// The line's role, and whether it only restates other lines.
    pub(super) fn classify(&self, plane: PlaneRole) -> (LineRole, bool) {
        let name: Cow<'_, str> = String::from_utf8_lossy(self.label());
        let has_derived_id =
            (self.id as u32).wrapping_sub(FIRST_DERIVED_LINE_ID) < DERIVED_LINE_IDS;
        let restates = [
            "TensorFlow Ops",
            "TensorFlow Name Scope",
            "Framework Ops",
            "Framework Name Scope",
            "Source code",
        ];
        let is_derived = has_derived_id || (plane != PlaneRole::Host && restates.contains(&&*name));
        match (plane, &*name) {
            (PlaneRole::Host, _) => (
                if is_derived {
                    LineRole::Other
                } else {
                    LineRole::HostThread
                },
                is_derived,
            ),
            (_, "Steps") => (LineRole::Steps, is_derived),
            (_, "XLA Modules") => (LineRole::Modules, is_derived),
            (PlaneRole::Gpu, "XLA Ops") => (LineRole::Other, true),
            // A TPU measures its ops, whatever id the line has.
            (PlaneRole::Tpu, "XLA Ops" | "Sparse Core Ops") => (LineRole::HloOps, false),
            _ if is_derived => (LineRole::Other, true),
            (PlaneRole::Gpu, _) if name.to_ascii_lowercase().starts_with("stream") => {
                (LineRole::Stream, false)
            }
            (PlaneRole::Gpu, _) => (LineRole::BesideStreams, false),
            _ => (LineRole::Other, false),
        }
    }
}

impl<'a> Space<'a> {
    /// `bytes` must be shorter than 4 GiB.
    pub(super) fn index(bytes: &'a [u8], threads: usize) -> Space<'a> {
        let mut space = Space {
            bytes,
            ..Space::default()
        };
        let mut line_messages = Vec::new();
        let mut fields = Fields::new(bytes);
        while let (at, Some(field)) = (fields.rest(), fields.next()) {
            match (field.number, field.value) {
                (1, Value::Bytes(message)) => {
                    let (plane, lines) = Plane::index(message, &mut space.breaks);
                    line_messages.extend(lines.into_iter().map(|line| (space.planes.len(), line)));
                    space.planes.push(plane);
                }
                _ if !field.is_whole => {}
                (2, Value::Bytes(text)) => space.errors.push(text),
                (3, Value::Bytes(text)) => space.warnings.push(text),
                (4, Value::Bytes(text)) => space.hostnames.push(text),
                (1..=4, _) => space.breaks.push(Break::invalid(at)),
                _ => {}
            }
        }
        space.breaks.extend(fields.broken);
        let index_line = |(plane, message)| (plane, Line::index(message, bytes));
        let lines = parallel::collect_in_order(threads, line_messages.into_iter(), index_line);
        for (index, (plane, (line, broken))) in lines.into_iter().enumerate() {
            space.planes[plane].lines.push(Line { index, ..line });
            space.breaks.extend(broken);
        }
        space
    }
}

impl<'a> Plane<'a> {
    fn index(message: &'a [u8], breaks: &mut Vec<Break<'a>>) -> (Plane<'a>, Vec<&'a [u8]>) {
        let (mut id, mut name, mut lines, mut stats) = (0, &message[..0], Vec::new(), Vec::new());
        let (mut event_metadata, mut stat_metadata) = (BTreeMap::new(), BTreeMap::new());
        let mut fields = Fields::new(message);
        while let (at, Some(field)) = (fields.rest(), fields.next()) {
            match (field.number, field.value) {
                (3, Value::Bytes(line)) => lines.push(line),
                _ if !field.is_whole => {}
                (1, Value::Varint(value)) => id = value as i64,
                (2, Value::Bytes(text)) => name = text,
                (4, Value::Bytes(entry))
                    if let Ok((key, value)) = EventMetadata::decode_entry(entry) =>
                {
                    event_metadata.insert(key, value);
                }
                (5, Value::Bytes(entry))
                    if let Ok((key, value)) = StatMetadata::decode_entry(entry) =>
                {
                    stat_metadata.insert(key, value);
                }
                (6, Value::Bytes(stat)) if let Ok(stat) = Stat::decode(stat) => stats.push(stat),
                (1..=6, _) => breaks.push(Break::invalid(at)),
                _ => {}
            }
        }
        breaks.extend(fields.broken);

        let stat_metadata = ById::from(stat_metadata);
        for metadata in event_metadata.values_mut() {
            metadata.facts = metadata
                .stats
                .iter()
                .filter_map(|stat| stat_metadata.as_fact(stat))
                .collect();
        }
        let modules = event_metadata.values().filter_map(|metadata| {
            let (module, program_id) = metadata.name.strip_suffix(')')?.rsplit_once('(')?;
            Some((program_id.parse::<u64>().ok()? as i64, module.to_owned()))
        });
        let (role, device) = role_and_device(&String::from_utf8_lossy(name));
        let (modules, event_metadata) = (modules.collect(), event_metadata.into());
        (
            Plane {
                id,
                name,
                role,
                device,
                lines: Vec::new(),
                event_metadata,
                stat_metadata,
                stats,
                modules,
            },
            lines,
        )
    }

    pub(super) fn stat(&self, name: &str) -> super::stat::StatValue<'a> {
        let is_named = |stat: &&Stat<'a>| {
            self.stat_metadata
                .get(stat.id)
                .is_some_and(|it| it.name == name.as_bytes())
        };
        self.stats
            .iter()
            .find(is_named)
            .map(|stat| self.stat_metadata.resolve(stat.value))
            .unwrap_or_default()
    }
}

fn role_and_device(plane_name: &str) -> (PlaneRole, Option<String>) {
    match device::normalise(plane_name) {
        // A SparseCore works beside its chip's main core, so their times must not be added.
        Some(chip) if chip.starts_with("TPU:") => match plane_name.find(" SparseCore") {
            Some(start) => (PlaneRole::Tpu, Some(chip + &plane_name[start..])),
            None => (PlaneRole::Tpu, Some(chip)),
        },
        Some(cpu) if cpu.starts_with("CPU:") => (PlaneRole::Host, Some(cpu)),
        Some(other) if other.starts_with("CUSTOM:") || other.starts_with("TPU_") => {
            (PlaneRole::Other, Some(other))
        }
        Some(gpu) => (PlaneRole::Gpu, Some(gpu)),
        None if plane_name == "Host Threads"
            || (plane_name.starts_with("/host:") && plane_name != "/host:metadata") =>
        {
            (PlaneRole::Host, Some("CPU:0".to_owned()))
        }
        None => (PlaneRole::Other, None),
    }
}

impl<'a> Line<'a> {
    fn index(message: &'a [u8], file: &[u8]) -> (Line<'a>, Option<Break<'a>>) {
        let mut line = Line {
            offset: wire::offset_in(file, message) as u32,
            message,
            ..Line::default()
        };
        let (mut fields, mut broken) = (Fields::new(message), None);
        while let (at, Some(field)) = (fields.rest(), fields.next()) {
            match (field.number, field.value) {
                _ if !field.is_whole => {}
                (4, Value::Bytes(_)) => line.event_count += 1,
                (1, Value::Varint(value)) => line.id = value as i64,
                (2, Value::Bytes(text)) => line.name = text,
                (3, Value::Varint(value)) => line.timestamp_ns = value as i64,
                (9, Value::Varint(value)) => line.duration_ps = value as i64,
                (10, Value::Varint(value)) => line.display_id = value as i64,
                (11, Value::Bytes(text)) => line.display_name = text,
                (1..=4 | 9..=11, _) => broken = broken.or(Some(Break::invalid(at))),
                _ => {}
            }
        }
        (line, broken.or(fields.broken))
    }
}
