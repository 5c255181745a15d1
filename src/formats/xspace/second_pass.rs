//! The second pass over the events: it numbers and nests them, and cuts them into chunks.
//!
//! Nesting has to go through a timeline in order, so this pass runs on one thread at a time and
//! decodes as little as it can. Each chunk then becomes a task that any thread can write.

use std::iter::Enumerate;
use std::vec;

use super::decode::{Event, Timeline};
use super::event_flags::EventFlags;
use super::first_pass::TimelineEvents;
use super::ops::{Nesting, PlacedEvent};
use super::profile::Profile;
use super::steps::NodeCursor;

/// How many events go into a task, and so into a Parquet row group.
pub(super) const EVENTS_PER_CHUNK: usize = 1 << 16;

/// The events of one task. They can come from several timelines.
pub(super) type Chunk = Vec<ChunkPart>;

/// The events of a chunk that are on one timeline.
pub(super) struct ChunkPart {
    pub timeline_index: usize,
    pub events: Vec<PlacedEvent>,
}

/// Yields the chunks of a profile in order.
pub(super) struct Chunks<'a> {
    profile: &'a Profile<'a>,
    /// The timelines that have not been started, with their positions.
    waiting: Enumerate<vec::IntoIter<TimelineEvents>>,
    /// The timeline in which the last chunk ended.
    unfinished: Option<TimelineCursor<'a>>,
    next_event_id: usize,
}

impl<'a> Chunks<'a> {
    /// `events` has an entry for each timeline of the profile.
    pub(super) fn new(profile: &'a Profile<'a>, events: Vec<TimelineEvents>) -> Chunks<'a> {
        Chunks {
            profile,
            waiting: events.into_iter().enumerate(),
            unfinished: None,
            next_event_id: 0,
        }
    }

    fn take_cursor(&mut self) -> Option<TimelineCursor<'a>> {
        if let Some(cursor) = self.unfinished.take() {
            return Some(cursor);
        }
        let (timeline_index, events) = self.waiting.next()?;
        let first_event_id = self.next_event_id;
        self.next_event_id += events.offsets.len();
        Some(TimelineCursor {
            profile: self.profile,
            timeline_index,
            timeline: &self.profile.timelines[timeline_index],
            events,
            first_event_id,
            placed_count: 0,
            nodes: self.profile.steps.cursor(timeline_index),
            nesting: Nesting::default(),
        })
    }
}

impl Iterator for Chunks<'_> {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        let mut chunk = Chunk::new();
        let mut room = EVENTS_PER_CHUNK;
        while room > 0
            && let Some(mut cursor) = self.take_cursor()
        {
            room -= cursor.place_up_to(room);
            let timeline_index = cursor.timeline_index;
            let events = if cursor.remaining() == 0 {
                cursor.nesting.finish()
            } else {
                let events = cursor.nesting.take_closed();
                self.unfinished = Some(cursor);
                events
            };
            chunk.push(ChunkPart {
                timeline_index,
                events,
            });
        }
        if chunk.is_empty() { None } else { Some(chunk) }
    }
}

/// How far the second pass has come on one timeline.
struct TimelineCursor<'a> {
    profile: &'a Profile<'a>,
    timeline_index: usize,
    timeline: &'a Timeline<'a>,
    events: TimelineEvents,
    first_event_id: usize,
    placed_count: usize,
    nodes: NodeCursor<'a>,
    nesting: Nesting,
}

impl<'a> TimelineCursor<'a> {
    fn remaining(&self) -> usize {
        self.events.offsets.len() - self.placed_count
    }

    /// Places at most `limit` more events, and returns how many it did.
    fn place_up_to(&mut self, limit: usize) -> usize {
        let count = limit.min(self.remaining());
        let mut event = Event::default();
        for position in self.placed_count..self.placed_count + count {
            let event_id = (self.first_event_id + position) as u32;
            let placed = PlacedEvent::alone(self.events.offsets[position], event_id);
            match &self.events.flags {
                Some(flags) => self.place(placed, flags[position], &mut event),
                None => self.nesting.add_untimed(placed),
            }
        }
        self.placed_count += count;
        count
    }

    #[inline(always)]
    fn place(&mut self, mut placed: PlacedEvent, flags: EventFlags, event: &mut Event<'a>) {
        placed.is_op = Some(flags.has(EventFlags::IS_OP));
        let pipelines = &self.profile.pipelines;
        let may_be_in_pipeline = flags.has(EventFlags::MAY_BE_IN_PIPELINE) && !pipelines.is_empty();
        let is_device_call = flags.has(EventFlags::IS_DEVICE_CALL);
        let needs_stats =
            is_device_call || may_be_in_pipeline || flags.has(EventFlags::HAS_DEVICE_TIMES);
        let decoded = if needs_stats {
            self.timeline.decode(placed.offset, event)
        } else {
            self.timeline.decode_times(placed.offset, event)
        };
        let (Ok(()), Some(interval)) = (decoded, event.interval) else {
            self.nesting.add_untimed(placed);
            return;
        };
        let own_step = self.nodes.advance(flags.node_count());
        placed.is_in_pipeline = flags.has(EventFlags::IS_IN_PIPELINE)
            || (may_be_in_pipeline && pipelines.holds(self.timeline, event, interval));
        let is_device_wait = flags.has(EventFlags::IS_DEVICE_WAIT);
        self.nesting.add(placed, interval, is_device_wait, own_step);
        if is_device_call {
            let planes = &self.profile.space.planes;
            let launch = self.profile.launches.launch_by(event, planes);
            self.nesting.mark_launch(interval, launch);
        }
    }
}
