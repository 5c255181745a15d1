//! The one sweep over time: it stops at each instant at which something starts or ends.
//!
//! Busy time, idle gaps, concurrency, waits and levels of memory are all running sums over it. It
//! holds only what is under way, however long the profile is.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

/// Something with a place in time.
pub(super) trait Timed {
    fn start_ns(&self) -> i64;
    /// `None` if it has no end, as with a change of level.
    fn end_ns(&self) -> Option<i64>;
}

/// Puts items in the order that a [`Sweep`] takes. Those that start together keep their order.
///
/// Rows come in long ordered runs, one for each thread or stream, which the stable sort only merges.
pub(super) fn sort<T: Timed>(items: &mut [T]) {
    items.sort_by_key(Timed::start_ns);
}

/// What happens at one time. An item of no length both starts and ends.
pub(super) struct Instant<'s, 'a, T> {
    pub time_ns: i64,
    pub started: &'a [T],
    pub ended: &'s [&'a T],
    /// The next instant, unless this is the last.
    pub next_ns: Option<i64>,
    /// What starts then.
    pub later: &'a [T],
    /// Whether anything is under way until the next instant.
    pub is_busy: bool,
}

impl<T> Instant<'_, '_, T> {
    /// The time until the next instant, in which nothing changes.
    pub(super) fn length_ns(&self) -> i64 {
        self.next_ns
            .map_or(0, |next_ns| next_ns.saturating_sub(self.time_ns))
    }
}

pub(super) struct Sweep<'a, T> {
    items: &'a [T],
    started_count: usize,
    /// The end and the position of each item that is under way, soonest first.
    under_way: BinaryHeap<Reverse<(i64, usize)>>,
    ended: Vec<&'a T>,
}

impl<'a, T: Timed> Sweep<'a, T> {
    /// `items` are in the order of [`sort`].
    pub(super) fn new(items: &'a [T]) -> Sweep<'a, T> {
        Sweep {
            items,
            started_count: 0,
            under_way: BinaryHeap::new(),
            ended: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn next_instant(&mut self) -> Option<Instant<'_, 'a, T>> {
        let time_ns = self.next_ns()?;
        let first_started = self.started_count;
        while let Some(item) = self.items.get(self.started_count)
            && item.start_ns() == time_ns
        {
            if let Some(end_ns) = item.end_ns() {
                self.under_way.push(Reverse((end_ns, self.started_count)));
            }
            self.started_count += 1;
        }
        self.ended.clear();
        while let Some(soonest) = self.under_way.peek_mut()
            && soonest.0.0 <= time_ns
        {
            let Reverse((_, position)) = PeekMut::pop(soonest);
            self.ended.push(&self.items[position]);
        }
        Some(Instant {
            time_ns,
            started: &self.items[first_started..self.started_count],
            ended: &self.ended,
            next_ns: self.next_ns(),
            later: &self.items[self.started_count..],
            is_busy: !self.under_way.is_empty(),
        })
    }

    #[inline(always)]
    fn next_ns(&self) -> Option<i64> {
        let start_ns = self.items.get(self.started_count).map(Timed::start_ns);
        let end_ns = self.under_way.peek().map(|Reverse((end_ns, _))| *end_ns);
        match (start_ns, end_ns) {
            (Some(start_ns), Some(end_ns)) => Some(start_ns.min(end_ns)),
            _ => start_ns.or(end_ns),
        }
    }
}

/// The time from a start up to an end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Interval {
    pub start_ns: i64,
    pub end_ns: i64,
}

impl Interval {
    /// The shortest interval that holds both.
    pub(super) fn hull(self, other: Interval) -> Interval {
        Interval {
            start_ns: self.start_ns.min(other.start_ns),
            end_ns: self.end_ns.max(other.end_ns),
        }
    }

    pub(super) fn length_ns(self) -> i64 {
        self.end_ns.saturating_sub(self.start_ns)
    }
}

impl Timed for Interval {
    fn start_ns(&self) -> i64 {
        self.start_ns
    }

    fn end_ns(&self) -> Option<i64> {
        Some(self.end_ns)
    }
}

/// The time that lies in at least one of `intervals`, in order.
pub(super) fn union(mut intervals: Vec<Interval>) -> Vec<Interval> {
    sort(&mut intervals);
    let mut busy: Vec<Interval> = Vec::new();
    let mut sweep = Sweep::new(&intervals);
    while let Some(instant) = sweep.next_instant() {
        let (true, Some(end_ns)) = (instant.is_busy, instant.next_ns) else {
            continue;
        };
        let start_ns = instant.time_ns;
        match busy.last_mut() {
            Some(last) if last.end_ns == start_ns => last.end_ns = end_ns,
            _ => busy.push(Interval { start_ns, end_ns }),
        }
    }
    busy
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_union_joins_what_overlaps_or_touches_and_drops_what_has_no_length() {
        let intervals = |pairs: &[(i64, i64)]| -> Vec<Interval> {
            let pairs = pairs.iter();
            pairs
                .map(|&(start_ns, end_ns)| Interval { start_ns, end_ns })
                .collect()
        };
        let given = intervals(&[
            (20, 30),
            (0, 10),
            (2, 3),
            (10, 12),
            (15, 15),
            (18, 16),
            (25, 40),
        ]);
        assert_eq!(union(given), intervals(&[(0, 12), (20, 40)]));
    }
}
