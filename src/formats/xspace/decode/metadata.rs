//! A plane's two metadata maps, which give events and stats their names.
//!
//! An event or a stat holds only a key into one of these maps, and keys mean something only within
//! their plane. Each map entry is a message of 1 `key` and 2 `value`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::known_stats::{KnownStat, KnownValue};
use super::name_class::NameClass;
use super::stat::{Stat, StatValue};
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::wire::{Wire, read_fields};

/// A map from metadata ids to entries.
///
/// It is consulted for every event and every stat. Ids are nearly always small, so those are looked
/// up in an array, and only the others are hashed.
pub(crate) struct MetadataMap<T> {
    /// The entries, in order of id.
    pub entries: Vec<T>,
    position_by_small_id: Vec<MaybeIndex>,
    position_by_other_id: HashMap<i64, usize>,
}

impl<T> From<BTreeMap<i64, T>> for MetadataMap<T> {
    fn from(entry_by_id: BTreeMap<i64, T>) -> MetadataMap<T> {
        let small_id_count = 2 * entry_by_id.len() + 16;
        let mut map = MetadataMap {
            entries: Vec::with_capacity(entry_by_id.len()),
            position_by_small_id: vec![MaybeIndex::NONE; small_id_count],
            position_by_other_id: HashMap::default(),
        };
        for (position, (id, entry)) in entry_by_id.into_iter().enumerate() {
            map.entries.push(entry);
            if let Ok(small_id) = usize::try_from(id)
                && small_id < small_id_count
            {
                map.position_by_small_id[small_id] = MaybeIndex::new(position);
            } else {
                map.position_by_other_id.insert(id, position);
            }
        }
        map
    }
}

impl<T> MetadataMap<T> {
    /// Where the entry with this id is in [`MetadataMap::entries`].
    #[inline(always)]
    pub(crate) fn position(&self, id: i64) -> Option<usize> {
        if let Ok(small_id) = usize::try_from(id)
            && let Some(position) = self.position_by_small_id.get(small_id)
        {
            return position.get();
        }
        self.position_by_other_id.get(&id).copied()
    }

    #[inline(always)]
    pub(crate) fn get(&self, id: i64) -> Option<&T> {
        Some(&self.entries[self.position(id)?])
    }
}

/// An `XStatMetadata`: the name of a stat, or a text that stats refer to.
#[derive(Default)]
pub(crate) struct StatMetadata<'a> {
    /// The entry's key in the map.
    pub id: i64,
    pub name: &'a [u8],
    pub description: &'a [u8],
    pub known_as: Option<KnownStat>,
}

impl<'a> StatMetadata<'a> {
    pub(super) fn decode_entry(entry: &'a [u8]) -> Wire<StatMetadata<'a>> {
        let mut metadata = StatMetadata::default();
        read_fields!(field in entry;
            varint(1) => metadata.id = field.int64()?,
            bytes(2) => read_fields!(value in field.bytes()?;
                bytes(2) => metadata.name = value.bytes()?,
                bytes(3) => metadata.description = value.bytes()?,
            ),
        );
        metadata.known_as = KnownStat::from_name(metadata.name);
        Ok(metadata)
    }
}

impl<'a> MetadataMap<StatMetadata<'a>> {
    /// Replaces a reference by the text that it stands for. Other values stay as they are.
    #[inline(always)]
    pub(super) fn resolve(&self, value: StatValue<'a>) -> StatValue<'a> {
        let StatValue::Reference(id) = value else {
            return value;
        };
        match self.get(id) {
            Some(target) => StatValue::Text(target.name),
            None => StatValue::None,
        }
    }

    /// The stat with its value resolved, if its name is one that this reader knows.
    #[inline(always)]
    pub(super) fn known_value(&self, stat: &Stat<'a>) -> Option<KnownValue<'a>> {
        Some(KnownValue {
            stat: self.get(stat.id)?.known_as?,
            value: self.resolve(stat.value),
        })
    }
}

/// An `XEventMetadata`: what the events of one name share.
#[derive(Default)]
pub(crate) struct EventMetadata<'a> {
    /// The entry's key in the map.
    pub id: i64,
    /// The name as recorded, which may not be UTF-8.
    pub raw_name: &'a [u8],
    pub name: Cow<'a, str>,
    pub name_class: NameClass,
    pub display_name: &'a [u8],
    /// The `metadata` field, whose meaning is up to the profiler.
    pub opaque: &'a [u8],
    pub child_ids: Vec<i64>,
    /// Stats that hold for every event of this name.
    pub stats: Vec<Stat<'a>>,
    /// The known ones among `stats`, filled by [`EventMetadata::find_known_stats`].
    pub(super) known_values: Vec<KnownValue<'a>>,
}

impl<'a> EventMetadata<'a> {
    pub(super) fn decode_entry(entry: &'a [u8]) -> Wire<EventMetadata<'a>> {
        let mut metadata = EventMetadata::default();
        read_fields!(field in entry;
            varint(1) => metadata.id = field.int64()?,
            bytes(2) => read_fields!(value in field.bytes()?;
                bytes(2) => metadata.raw_name = value.bytes()?,
                bytes(3) => metadata.opaque = value.bytes()?,
                bytes(4) => metadata.display_name = value.bytes()?,
                bytes(5) => metadata.stats.push(Stat::decode(value.bytes()?)?),
                varint(6) => metadata.child_ids.push(value.int64()?),
                bytes(6) => value.packed_int64(&mut metadata.child_ids)?,
            ),
        );
        // A kernel's name can be kilobytes long, and `from_utf8_lossy` goes byte by byte.
        (metadata.name, _) = encoding_rs::UTF_8.decode_without_bom_handling(metadata.raw_name);
        metadata.name_class = NameClass::of(&metadata.name);
        Ok(metadata)
    }

    /// This is a step of its own because the names of the stats come later in the file.
    pub(super) fn find_known_stats(&mut self, stat_metadata: &MetadataMap<StatMetadata<'a>>) {
        self.known_values = self
            .stats
            .iter()
            .filter_map(|stat| stat_metadata.known_value(stat))
            .collect();
    }
}
