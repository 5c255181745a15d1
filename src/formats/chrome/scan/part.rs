//! What one segment of the text holds. Its numbers for lanes and descriptions are its own.

use super::description::Description;
use super::trace::{Lane, MemoryEvent, Naming, Set, Slice, TopLevelKey};
use crate::formats::chrome::text::document::Visitor;
use crate::formats::chrome::text::event::{Event, Phase};
use crate::formats::chrome::text::json::Value;
use crate::hash;

/// A slice, an instant, or one end of a slice.
pub(super) struct TimedEvent {
    pub phase: Phase,
    pub lane: u32,
    pub arg_count: u32,
    /// `None` if it has no valid time.
    pub slice: Option<Slice>,
}

#[derive(Default)]
pub(in crate::formats::chrome) struct Part {
    pub(super) events: Vec<TimedEvent>,
    pub(super) descriptions: Set<Box<[u8]>>,
    pub(super) lanes: Set<Lane>,
    /// Each with its position in `events`.
    pub(super) memory_events: Vec<(usize, MemoryEvent)>,
    pub(super) namings: Vec<Naming>,
    pub(super) keys: Vec<TopLevelKey>,
    pub(super) broken_event_offsets: Vec<usize>,
    pub(super) broken_keys: Vec<(usize, String)>,
    packed: Vec<u8>,
    last_lane: usize,
}

impl Visitor for Part {
    #[inline]
    fn event(&mut self, event: &Event<'_>) {
        let phase = event.phase();
        if phase == Phase::Metadata {
            self.namings.extend(Naming::of(event));
        }
        if !phase.is_timed() {
            return;
        }
        if phase == Phase::Instant && MemoryEvent::NAMES.contains(&event.name.raw()) {
            self.memory_events
                .push((self.events.len(), MemoryEvent::of(event)));
        }
        let timed = TimedEvent {
            phase,
            lane: self.lane_of(event, phase) as u32,
            arg_count: event.args.len() as u32,
            slice: self.slice_of(event, phase),
        };
        self.events.push(timed);
    }

    fn key(&mut self, key: Value<'_>, value: Value<'_>) {
        self.keys.push(TopLevelKey::new(key, value));
    }

    fn broken_event(&mut self, offset: usize) {
        self.broken_event_offsets.push(offset);
    }

    fn broken_key(&mut self, offset: usize, key: Value<'_>) {
        self.broken_keys
            .push((offset, String::from_utf8_lossy(key.raw()).into_owned()));
    }
}

impl Part {
    #[inline]
    fn lane_of(&mut self, event: &Event<'_>, phase: Phase) -> usize {
        let is_last_lane = self.lanes.get_index(self.last_lane).is_some_and(|lane| {
            *lane.pid == *event.pid.raw()
                && *lane.tid == *event.tid.raw()
                && lane.is_async == phase.is_async()
        });
        if !is_last_lane {
            self.last_lane = self.lanes.insert_full(Lane::of(event)).0;
        }
        self.last_lane
    }

    #[inline]
    fn slice_of(&mut self, event: &Event<'_>, phase: Phase) -> Option<Slice> {
        let (start_ps, duration_ps) = event.times_ps(phase)?;
        Description::pack(event, phase, &mut self.packed);
        let description = match self.descriptions.get_index_of(self.packed.as_slice()) {
            Some(known) => known,
            None => {
                self.descriptions
                    .insert_full(self.packed.as_slice().into())
                    .0
            }
        };
        Slice::new(
            start_ps,
            duration_ps,
            description as u32,
            link_of(event, phase),
        )
    }
}

/// The number that ties an event to others: its correlation, its sequence number, or for an async
/// event a hash of its category and id.
#[inline]
fn link_of(event: &Event<'_>, phase: Phase) -> Option<i64> {
    if phase.is_async() {
        let (category, id) = (event.category.raw(), event.id.raw());
        return Some(hash::id(hash::of_bytes(category), hash::of_bytes(id)));
    }
    event.args.iter().find_map(|(key, value)| match key.raw() {
        b"correlation" => value.integer().filter(|correlation| *correlation != 0),
        b"Sequence number" => value.integer().filter(|number| *number >= 0),
        _ => None,
    })
}
