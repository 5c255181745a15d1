//! Stretches of time, and how much of one a set of others covers.

/// The time from a start up to an end. Intervals order by their start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Interval {
    pub start_ns: i64,
    pub end_ns: i64,
}

impl Interval {
    pub(super) fn length_ns(self) -> i64 {
        self.end_ns.saturating_sub(self.start_ns)
    }

    /// The shortest interval that holds both.
    pub(super) fn hull(self, other: Interval) -> Interval {
        Interval {
            start_ns: self.start_ns.min(other.start_ns),
            end_ns: self.end_ns.max(other.end_ns),
        }
    }
}

/// The time that lies in at least one of some intervals.
pub(super) struct IntervalUnion {
    /// In order, and no two touch.
    intervals: Vec<Interval>,
    /// For each interval, the total length of those before it.
    covered_before_ns: Vec<i64>,
}

impl IntervalUnion {
    pub(super) fn of(mut intervals: Vec<Interval>) -> IntervalUnion {
        // Ops come in long ordered runs, which the stable sort merges quickly.
        intervals.sort();
        intervals.dedup_by(|next, kept| {
            let overlaps = next.start_ns <= kept.end_ns;
            if overlaps {
                kept.end_ns = kept.end_ns.max(next.end_ns);
            }
            overlaps
        });

        let mut covered_before_ns = Vec::with_capacity(intervals.len());
        let mut covered_ns = 0_i64;
        for interval in &intervals {
            covered_before_ns.push(covered_ns);
            covered_ns = covered_ns.saturating_add(interval.length_ns());
        }
        IntervalUnion {
            intervals,
            covered_before_ns,
        }
    }

    /// The union of this and `more`.
    pub(super) fn with(&self, mut more: Vec<Interval>) -> IntervalUnion {
        more.extend(&self.intervals);
        IntervalUnion::of(more)
    }

    /// How much of `window` is covered.
    pub(super) fn covered_in_ns(&self, window: Interval) -> i64 {
        self.covered_until_ns(window.end_ns)
            .saturating_sub(self.covered_until_ns(window.start_ns))
    }

    fn covered_until_ns(&self, time_ns: i64) -> i64 {
        let started_count = self
            .intervals
            .partition_point(|interval| interval.start_ns < time_ns);
        let Some(last) = started_count.checked_sub(1) else {
            return 0;
        };
        let part_of_last = Interval {
            start_ns: self.intervals[last].start_ns,
            end_ns: self.intervals[last].end_ns.min(time_ns),
        };
        self.covered_before_ns[last].saturating_add(part_of_last.length_ns())
    }
}

/// A sum of times that stops at the largest `i64`, since a damaged profile can hold any number.
pub(super) fn total_ns(times_ns: impl Iterator<Item = i64>) -> i64 {
    times_ns.fold(0, i64::saturating_add)
}
