//! A plane's two metadata maps, which give events and stats their names.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::stat::{Known, Stat, StatValue};
use crate::formats::names::op;
use crate::wire::{Wire, read_fields};

/// A map from metadata ids, which are nearly always small, to entries in order of id.
pub(super) struct ById<T> {
    pub entries: Vec<(i64, T)>,
    /// Position plus one, or 0.
    small: Vec<u32>,
    others: HashMap<i64, usize>,
}

impl<T> From<BTreeMap<i64, T>> for ById<T> {
    fn from(map: BTreeMap<i64, T>) -> ById<T> {
        let (mut small, mut others) = (vec![0; 2 * map.len() + 16], HashMap::default());
        for (position, id) in map.keys().enumerate() {
            match usize::try_from(*id).ok().and_then(|id| small.get_mut(id)) {
                Some(slot) => *slot = position as u32 + 1,
                None => drop(others.insert(*id, position)),
            }
        }
        ById {
            entries: map.into_iter().collect(),
            small,
            others,
        }
    }
}

impl<T> ById<T> {
    #[inline(always)]
    pub(super) fn position(&self, id: i64) -> Option<usize> {
        match usize::try_from(id).ok().and_then(|id| self.small.get(id)) {
            Some(slot) => (*slot as usize).checked_sub(1),
            None => self.others.get(&id).copied(),
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, id: i64) -> Option<&T> {
        self.position(id).map(|position| &self.entries[position].1)
    }
}

#[derive(Default)]
pub(super) struct StatMetadata<'a> {
    pub name: &'a [u8],
    pub description: &'a [u8],
    pub known: Option<Known>,
}

impl<'a> StatMetadata<'a> {
    pub(super) fn decode_entry(entry: &'a [u8]) -> Wire<(i64, StatMetadata<'a>)> {
        let (mut key, mut metadata) = (0, StatMetadata::default());
        read_fields!(field in entry;
            varint(1) => key = field.int64()?,
            bytes(2) => read_fields!(value in field.bytes()?;
                bytes(2) => metadata.name = value.bytes()?,
                bytes(3) => metadata.description = value.bytes()?,
            ),
        );
        metadata.known = Known::from_name(metadata.name);
        Ok((key, metadata))
    }
}

impl<'a> ById<StatMetadata<'a>> {
    /// The value with any reference replaced by its text.
    #[inline(always)]
    pub(super) fn resolve(&self, value: StatValue<'a>) -> StatValue<'a> {
        match value {
            StatValue::Reference(id) => self
                .get(id)
                .map_or(StatValue::None, |target| StatValue::Text(target.name)),
            other => other,
        }
    }

    #[inline(always)]
    pub(super) fn as_fact(&self, stat: &Stat<'a>) -> Option<(Known, StatValue<'a>)> {
        Some((self.get(stat.id)?.known?, self.resolve(stat.value)))
    }
}

/// What an event's name alone says about it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Named {
    #[default]
    Other,
    FrameworkOp,
    Allocation,
    Deallocation,
    /// `end: x`, which XLA's CPU runtime leaves after each op.
    EndMarker,
}

#[derive(Default)]
pub(super) struct EventMetadata<'a> {
    pub raw_name: &'a [u8],
    pub name: Cow<'a, str>,
    pub display_name: &'a [u8],
    pub opaque: &'a [u8],
    pub child_ids: Vec<i64>,
    pub stats: Vec<Stat<'a>>,
    /// The well-known ones among `stats`, once the plane's stat names are known.
    pub facts: Vec<(Known, StatValue<'a>)>,
    pub named: Named,
}

impl<'a> EventMetadata<'a> {
    pub(super) fn decode_entry(entry: &'a [u8]) -> Wire<(i64, EventMetadata<'a>)> {
        let (mut key, mut metadata) = (0, EventMetadata::default());
        read_fields!(field in entry;
            varint(1) => key = field.int64()?,
            bytes(2) => read_fields!(value in field.bytes()?;
                bytes(2) => metadata.raw_name = value.bytes()?,
                bytes(3) => metadata.opaque = value.bytes()?,
                bytes(4) => metadata.display_name = value.bytes()?,
                bytes(5) => metadata.stats.push(Stat::decode(value.bytes()?)?),
                varint(6) => metadata.child_ids.push(value.int64()?),
                bytes(6) => value.packed_int64(&mut metadata.child_ids)?,
            ),
        );
        metadata.name = String::from_utf8_lossy(metadata.raw_name);
        metadata.named = match &*metadata.name {
            "MemoryAllocation" => Named::Allocation,
            "MemoryDeallocation" => Named::Deallocation,
            name if name.starts_with("end: ") => Named::EndMarker,
            // A bare trailing colon is common in free text, and only `tf_op` stats leave the type out.
            name if !name.ends_with(':') && op::parse(name).is_some() => Named::FrameworkOp,
            _ => Named::Other,
        };
        Ok((key, metadata))
    }
}
