//! The second pass over a timeline: depth, parent and self time, a chunk at a time.
//!
//! Each instant belongs to one event: the op that began last among those covering it, or failing
//! that, the span that did. So self times add up to the time covered, even where events only overlap.

use super::survey::NONE;
use super::timeline::{Span, floor_ns};

/// An event's place on its timeline.
#[derive(Debug, Clone, Copy)]
pub(super) struct Placed {
    pub offset: u32,
    pub event_id: u32,
    pub parent_id: u32,
    pub depth: u32,
    /// From a link, its own or an enclosing event's.
    pub step: u32,
    pub launch: Launch,
    pub self_ns: i64,
}

impl Placed {
    pub(super) fn alone(offset: u32, event_id: u32) -> Placed {
        Placed {
            offset,
            event_id,
            parent_id: NONE,
            depth: 0,
            step: NONE,
            launch: Launch::No,
            self_ns: 0,
        }
    }
}

/// Whether a host op queued work for an accelerator, from least to most known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Launch {
    No,
    Somewhere,
    OnPlane(u32),
}

#[derive(Clone, Copy)]
struct Open {
    end_ps: i64,
    /// Position in `Nesting::placed`.
    slot: usize,
}

/// Takes events in time order. In each stack, every event encloses the one after it.
#[derive(Default)]
pub(super) struct Nesting {
    placed: Vec<Placed>,
    parents: Vec<Open>,
    ops: Vec<Open>,
    spans: Vec<Open>,
    /// Time before this has been given out.
    cursor_ps: i64,
}

impl Nesting {
    /// Adds an event that has no place in time.
    pub(super) fn add_untimed(&mut self, event: Placed) {
        self.placed.push(event);
    }

    /// `own_step` is `None` for an event that takes its parent's.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        mut event: Placed,
        span: Span,
        is_op: bool,
        own_step: Option<u32>,
    ) {
        self.give_out_until(span.start_ps);
        while self
            .parents
            .pop_if(|outer| !span.is_inside(outer.end_ps))
            .is_some()
        {}
        if let Some(parent) = self.parents.last().map(|outer| &self.placed[outer.slot]) {
            (event.parent_id, event.depth, event.step) =
                (parent.event_id, parent.depth + 1, parent.step);
        }
        event.step = own_step.unwrap_or(event.step);
        let open = Open {
            end_ps: span.end_ps,
            slot: self.placed.len(),
        };
        self.placed.push(event);
        self.parents.push(open);
        let peers = if is_op {
            &mut self.ops
        } else {
            &mut self.spans
        };
        // A peer that this event outlasts will never be the latest again.
        while peers.pop_if(|peer| peer.end_ps < span.end_ps).is_some() {}
        peers.push(open);
    }

    /// Marks the ops around the event just added, itself included, as having launched work.
    pub(super) fn mark_launch(&mut self, call: Span, launch: Launch) {
        let newest = self.placed.len() - 1;
        for op in self
            .ops
            .iter()
            .rev()
            .filter(|op| op.slot == newest || call.is_inside(op.end_ps))
        {
            let marked = &mut self.placed[op.slot].launch;
            if *marked == launch || matches!(marked, Launch::OnPlane(_)) {
                break;
            }
            *marked = launch;
        }
    }

    #[inline(always)]
    fn give_out_until(&mut self, until_ps: i64) {
        loop {
            let cursor_ps = self.cursor_ps;
            while self.ops.pop_if(|op| op.end_ps <= cursor_ps).is_some() {}
            while self.spans.pop_if(|span| span.end_ps <= cursor_ps).is_some() {}
            let Some(owner) = self
                .ops
                .last()
                .or(self.spans.last())
                .filter(|_| cursor_ps < until_ps)
            else {
                break;
            };
            self.cursor_ps = owner.end_ps.min(until_ps);
            self.placed[owner.slot].self_ns += floor_ns(self.cursor_ps) - floor_ns(cursor_ps);
        }
        self.cursor_ps = until_ps;
    }

    /// The events that are settled. Those still open stay for a later chunk.
    pub(super) fn take_closed(&mut self) -> Vec<Placed> {
        let mut slots: Vec<_> = self
            .parents
            .iter()
            .chain(&self.ops)
            .chain(&self.spans)
            .map(|open| open.slot)
            .collect();
        slots.sort_unstable();
        slots.dedup();
        for open in self
            .parents
            .iter_mut()
            .chain(&mut self.ops)
            .chain(&mut self.spans)
        {
            open.slot = slots.partition_point(|slot| *slot < open.slot);
        }
        let mut still_open = Vec::with_capacity(self.placed.capacity());
        let (mut slots, mut slot) = (slots.into_iter().peekable(), 0..);
        still_open.extend(self.placed.extract_if(.., |_| {
            slot.next()
                .is_some_and(|slot| slots.next_if_eq(&slot).is_some())
        }));
        std::mem::replace(&mut self.placed, still_open)
    }

    /// Ends the timeline, and returns all that is left.
    pub(super) fn finish(mut self) -> Vec<Placed> {
        self.give_out_until(i64::MAX);
        self.placed
    }
}
