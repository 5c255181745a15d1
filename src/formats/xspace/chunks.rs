//! Cuts the timelines into chunks of placed events, each of which becomes one task.

use super::Context;
use super::nesting::{Launch, Nesting, Placed};
use super::space::PlaneRole;
use super::stat::{Known, StatValue};
use super::survey::Flags;
use super::timeline::Event;

/// Events per task, and so per Parquet row group.
const CHUNK_EVENTS: usize = 1 << 16;

/// A timeline's events, ready for the second pass.
pub(super) struct Pending {
    pub events: Vec<u32>,
    /// `None` if nobody wants nesting or steps, so that there was no first pass.
    pub flags: Option<Vec<Flags>>,
}

/// Some events of the timeline at the given position.
pub(super) type Chunk = Vec<(usize, Vec<Placed>)>;

pub(super) struct Chunks<'a> {
    context: &'a Context<'a>,
    pending: std::iter::Enumerate<std::vec::IntoIter<Pending>>,
    current: Option<Cursor>,
    next_event_id: u32,
}

struct Cursor {
    timeline: usize,
    pending: Pending,
    next_event: usize,
    next_node: usize,
    nesting: Nesting,
}

impl<'a> Chunks<'a> {
    pub(super) fn new(context: &'a Context<'a>, pending: Vec<Pending>) -> Chunks<'a> {
        Chunks {
            context,
            pending: pending.into_iter().enumerate(),
            current: None,
            next_event_id: 0,
        }
    }

    /// Places up to `count` more events of the cursor's timeline, and returns how many.
    fn advance(&mut self, cursor: &mut Cursor, count: usize) -> usize {
        let range = cursor.next_event..cursor.pending.events.len().min(cursor.next_event + count);
        let timeline = &self.context.timelines[cursor.timeline];
        let mut event = Event::default();
        for position in range.clone() {
            let placed = Placed::alone(cursor.pending.events[position], self.next_event_id);
            self.next_event_id += 1;
            let flags = cursor.pending.flags.as_ref().map(|flags| flags[position]);
            let decode = |flags: Flags| match flags.needs_stats() {
                true => timeline.decode(placed.offset, &mut event).ok(),
                false => timeline
                    .decode_with::<false>(placed.offset, &mut event)
                    .ok(),
            };
            let span = flags.and_then(decode).and(event.span);
            let Some((flags, span)) = flags.zip(span) else {
                cursor.nesting.add_untimed(placed);
                continue;
            };
            cursor.next_node += flags.node_count();
            let own_step = (flags.node_count() > 0)
                .then(|| self.context.links.node_steps[cursor.timeline][cursor.next_node - 1]);
            cursor.nesting.add(placed, span, flags.is_op(), own_step);
            if flags.is_host_call() {
                cursor.nesting.mark_launch(span, self.launch_of(&event));
            }
        }
        cursor.next_event = range.end;
        range.len()
    }

    /// Where a host call's work ran: by its device activity, or else by what the call itself says.
    fn launch_of(&self, call: &Event<'_>) -> Launch {
        let Context { links, planes, .. } = self.context;
        let by_activity = call
            .facts
            .get(Known::Correlation, StatValue::bits)
            .and_then(|id| links.launched_on.get(&id).copied());
        let by_device_id = || {
            let gpus = || {
                planes
                    .iter()
                    .zip(0..)
                    .filter(|(plane, _)| plane.role == PlaneRole::Gpu)
            };
            let named = call
                .facts
                .get(Known::DeviceId, StatValue::quantity)
                .map(|id| format!("GPU:{id}"));
            let mut busy = gpus().filter(|(plane, _)| !plane.lines.is_empty());
            let only_busy = busy.next().filter(|_| busy.next().is_none());
            gpus()
                .find(|(plane, _)| plane.device == named)
                .or(only_busy)
                .map(|(_, index)| index)
        };
        by_activity
            .or_else(by_device_id)
            .map_or(Launch::Somewhere, Launch::OnPlane)
    }
}

impl Iterator for Chunks<'_> {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        let (mut chunk, mut room) = (Chunk::new(), CHUNK_EVENTS);
        while room > 0 {
            let start = |(timeline, pending)| Cursor {
                timeline,
                pending,
                next_event: 0,
                next_node: 0,
                nesting: Nesting::default(),
            };
            let Some(mut cursor) = self
                .current
                .take()
                .or_else(|| self.pending.next().map(start))
            else {
                break;
            };
            room -= self.advance(&mut cursor, room);
            if cursor.next_event == cursor.pending.events.len() {
                chunk.push((cursor.timeline, cursor.nesting.finish()));
            } else {
                chunk.push((cursor.timeline, cursor.nesting.take_closed()));
                self.current = Some(cursor);
            }
        }
        (!chunk.is_empty()).then_some(chunk)
    }
}
