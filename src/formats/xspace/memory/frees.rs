//! Pairs each free with the allocation that it undoes, which may be on another thread.

use foldhash::HashMap;

use crate::formats::xspace::decode::{
    Event, EventAddress, Interval, KnownStat, NameClass, Timeline,
};
use crate::hash;

struct AllocatorEvent {
    time_ns: i64,
    /// A hash of the allocator and the address.
    buffer_key: u64,
    offset: u32,
    is_free: bool,
}

/// What the first pass notes about memory on one timeline.
#[derive(Default)]
pub(crate) struct MemoryClues {
    events: Vec<AllocatorEvent>,
}

impl MemoryClues {
    #[inline(always)]
    pub(crate) fn note(
        &mut self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        offset: u32,
        interval: Interval,
    ) {
        let Some(address) = event.known.id(KnownStat::Address) else {
            return;
        };
        let name_class = timeline.name_class(event);
        if name_class.is_allocator_event() {
            self.events.push(AllocatorEvent {
                time_ns: timeline.time_ns(interval.start_ps),
                buffer_key: hash::of_pair(allocator_key(event), address as u64),
                offset,
                is_free: name_class == NameClass::Free,
            });
        }
    }
}

/// An address is unique only within its allocator. A TPU's events name a chip instead of one.
fn allocator_key(event: &Event<'_>) -> u64 {
    match event.known.raw_text(KnownStat::AllocatorName) {
        Some(name) => hash::of_bytes(name),
        None => event.known.id(KnownStat::ChipIndex).unwrap_or(-1) as u64,
    }
}

/// The allocation behind each free. A buffer from before the profile began has none.
#[derive(Default)]
pub(crate) struct Frees {
    allocation_by_free_offset: HashMap<u32, EventAddress>,
}

impl Frees {
    /// Joins the clues of all timelines, of which there is one for each.
    pub(crate) fn resolve(clues: Vec<MemoryClues>) -> Frees {
        let mut events = Vec::new();
        for (timeline_index, clues) in clues.into_iter().enumerate() {
            for event in clues.events {
                events.push((timeline_index as u32, event));
            }
        }
        events.sort_by_key(|(_, event)| event.time_ns);

        let mut frees = Frees::default();
        let mut live_buffers = HashMap::default();
        for (timeline_index, event) in events {
            let offset = event.offset;
            if !event.is_free {
                let allocation = EventAddress {
                    timeline_index,
                    offset,
                };
                live_buffers.insert(event.buffer_key, allocation);
            } else if let Some(allocation) = live_buffers.remove(&event.buffer_key) {
                frees.allocation_by_free_offset.insert(offset, allocation);
            }
        }
        frees
    }

    pub(super) fn allocation_of(&self, free_offset: u32) -> Option<EventAddress> {
        self.allocation_by_free_offset.get(&free_offset).copied()
    }
}
