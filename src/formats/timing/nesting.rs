//! The depth, parent and self time of the events of one timeline.
//!
//! Each instant is the self time of one event: the op that began last among those that cover it,
//! or if no op does, the span that began last. So self times add up to the time that is covered,
//! even where events overlap without nesting.
//!
//! A wait for a GPU takes its time from the op around it, as an op would, since it queues nothing.
//!
//! Where ops do nest, this is XProf's self time: an op's duration less that of the ops directly
//! inside it, whatever spans lie between (XProf, xprof/convert/xplane_to_op_metrics_db.cc).

use std::mem;

use super::interval::Interval;
use super::maybe_index::MaybeIndex;

/// What a host op queued for an accelerator.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Launch {
    Nothing,
    /// Work for a device that the file does not tell.
    ToUnknownDevice,
    /// Work for the device of the plane at this position.
    ToPlane(u32),
}

/// An event's place on its timeline.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PlacedEvent {
    pub offset: u32,
    pub event_id: u32,
    /// The `event_id` of the innermost event that encloses it.
    pub parent_id: MaybeIndex,
    pub depth: u32,
    /// The step that it or an enclosing event has from a marker, a group or a link.
    pub linked_step: MaybeIndex,
    /// `None` if there was no first pass to decide it.
    pub is_op: Option<bool>,
    /// Whether it or an enclosing event runs for an input pipeline.
    pub is_in_pipeline: bool,
    pub launch: Launch,
    pub self_ns: i64,
}

impl PlacedEvent {
    /// An event of whose surroundings nothing is known yet.
    #[inline(always)]
    pub(crate) fn alone(offset: u32, event_id: u32) -> PlacedEvent {
        PlacedEvent {
            offset,
            event_id,
            parent_id: MaybeIndex::NONE,
            depth: 0,
            linked_step: MaybeIndex::NONE,
            is_op: None,
            is_in_pipeline: false,
            launch: Launch::Nothing,
            self_ns: 0,
        }
    }
}

/// An event that later ones can still affect.
#[derive(Clone, Copy)]
struct OpenEvent {
    end_ps: i64,
    /// Its position in [`Nesting::placed`].
    slot: usize,
}

/// Takes the events of a timeline in time order, and gives them back placed.
///
/// In each of the three stacks, an event starts no later and ends no earlier than the next.
#[derive(Default)]
pub(crate) struct Nesting {
    /// The events that have not been taken out yet.
    placed: Vec<PlacedEvent>,
    /// The events that may enclose the next one.
    parents: Vec<OpenEvent>,
    /// The ops, and the waits for a GPU, that may get more self time.
    ops: Vec<OpenEvent>,
    /// The spans that may get more self time.
    spans: Vec<OpenEvent>,
    /// All time before this has been credited as self time.
    credited_until_ps: i64,
}

impl Nesting {
    /// Adds an event that has no place in time.
    pub(crate) fn add_untimed(&mut self, event: PlacedEvent) {
        self.placed.push(event);
    }

    /// Adds the next event. `own_step` is `None` for one that shares its parent's step.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        mut event: PlacedEvent,
        interval: Interval,
        is_device_wait: bool,
        own_step: Option<MaybeIndex>,
    ) {
        self.credit_self_time(interval.start_ps);
        pop_while(&mut self.parents, |outer| !interval.is_inside(outer.end_ps));
        if let Some(outer) = self.parents.last() {
            let parent = &self.placed[outer.slot];
            event.parent_id = MaybeIndex::new(parent.event_id as usize);
            event.depth = parent.depth + 1;
            event.linked_step = parent.linked_step;
            event.is_in_pipeline |= parent.is_in_pipeline;
        }
        if let Some(step) = own_step {
            event.linked_step = step;
        }

        let open = OpenEvent {
            end_ps: interval.end_ps,
            slot: self.placed.len(),
        };
        self.placed.push(event);
        self.parents.push(open);
        let peers = if event.is_op == Some(true) || is_device_wait {
            &mut self.ops
        } else {
            &mut self.spans
        };
        // This event began later than its peers, so one that it outlasts gets no more self time.
        pop_while(peers, |peer| peer.end_ps < interval.end_ps);
        peers.push(open);
    }

    /// Records that the event just added, a call that covers `call`, queued work for a device. That
    /// marks every op around it, and the call itself if it is an op.
    pub(crate) fn mark_launch(&mut self, call: Interval, launch: Launch) {
        let call_slot = self.placed.len() - 1;
        for op in self.ops.iter().rev() {
            if op.slot != call_slot && !call.is_inside(op.end_ps) {
                continue;
            }
            // An op keeps the first device that it is known to feed. Where there is nothing to
            // change, an earlier call has already marked the ops further out.
            let marked = &mut self.placed[op.slot].launch;
            if *marked == launch || matches!(marked, Launch::ToPlane(_)) {
                break;
            }
            *marked = launch;
        }
    }

    /// Credits the time up to `until_ps` to the events that it belongs to.
    #[inline(always)]
    fn credit_self_time(&mut self, until_ps: i64) {
        let mut now_ps = self.credited_until_ps;
        loop {
            pop_while(&mut self.ops, |op| op.end_ps <= now_ps);
            pop_while(&mut self.spans, |span| span.end_ps <= now_ps);
            if now_ps >= until_ps {
                break;
            }
            let Some(innermost) = self.ops.last().or(self.spans.last()) else {
                break;
            };
            let stretch = Interval {
                start_ps: now_ps,
                end_ps: innermost.end_ps.min(until_ps),
            };
            self.placed[innermost.slot].self_ns += stretch.duration_ns();
            now_ps = stretch.end_ps;
        }
        self.credited_until_ps = until_ps;
    }

    /// Takes out the events that are settled. Those that are still open stay for a later chunk.
    pub(crate) fn take_closed(&mut self) -> Vec<PlacedEvent> {
        let mut open_slots: Vec<usize> = self.open_events().map(|open| open.slot).collect();
        open_slots.sort_unstable();
        open_slots.dedup();

        // The open events keep their order, so each one's new slot is its rank among them.
        for open in self.open_events() {
            open.slot = open_slots.partition_point(|slot| *slot < open.slot);
        }
        let mut still_open = Vec::with_capacity(self.placed.capacity());
        let mut slot = 0;
        self.placed.retain(|event| {
            let is_open = open_slots.get(still_open.len()) == Some(&slot);
            if is_open {
                still_open.push(*event);
            }
            slot += 1;
            !is_open
        });
        mem::replace(&mut self.placed, still_open)
    }

    /// The entries of all three stacks. An event can be in two of them.
    fn open_events(&mut self) -> impl Iterator<Item = &mut OpenEvent> {
        self.parents
            .iter_mut()
            .chain(&mut self.ops)
            .chain(&mut self.spans)
    }

    /// Ends the timeline, and returns all the events that are left.
    pub(crate) fn finish(mut self) -> Vec<PlacedEvent> {
        self.credit_self_time(i64::MAX);
        self.placed
    }
}

#[inline(always)]
fn pop_while(stack: &mut Vec<OpenEvent>, should_pop: impl Fn(&OpenEvent) -> bool) {
    while stack.last().is_some_and(&should_pop) {
        stack.pop();
    }
}
