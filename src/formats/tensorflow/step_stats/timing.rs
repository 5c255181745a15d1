//! Derived times of an execution and of its step.

use super::view::{Clock, Header};
use crate::hash;
use crate::tables::EARLIEST_UNIX_NS;

/// A longer wait means that `scheduled` is on another clock.
const LONGEST_QUEUE_NS: i64 = 3_600_000_000_000;

#[derive(Debug, Clone, Copy)]
pub(super) struct Timing {
    pub start_ns: Option<i64>,
    pub duration_ns: Option<i64>,
    pub queued_ns: Option<i64>,
    /// From being picked up to having passed its outputs on.
    pub whole_ns: Option<(i64, i64)>,
    pub is_out_of_range: bool,
}

impl Timing {
    #[inline(always)]
    pub(super) fn of(header: &Header<'_>, is_executor: bool) -> Timing {
        let (clock, unit_ns): (&Clock, i64) = if header.nanos.all_start != 0 {
            (&header.nanos, 1)
        } else {
            (&header.micros, 1000)
        };
        // The host tracer sets only `all_end_rel`.
        let op_end_rel = if is_executor || clock.op_end_rel != 0 {
            clock.op_end_rel
        } else {
            clock.all_end_rel
        };
        let in_ns = |time: Option<i64>| time?.checked_mul(unit_ns);
        let duration_ns =
            in_ns(op_end_rel.checked_sub(clock.op_start_rel)).filter(|duration| *duration >= 0);
        let at = |rel: i64| in_ns(clock.all_start.checked_add(rel));
        // Queries add the two, so a start is only kept if the end fits as well.
        let start_ns = at(clock.op_start_rel).filter(|_| at(op_end_rel).is_some());
        let queued_ns = in_ns(clock.all_start.checked_sub(clock.scheduled)).filter(|wait| {
            is_executor && clock.scheduled != 0 && (0..LONGEST_QUEUE_NS).contains(wait)
        });
        let whole_ns = at(0)
            .zip(at(op_end_rel.max(clock.all_end_rel)))
            .filter(|_| duration_ns.is_some());
        Timing {
            start_ns,
            duration_ns,
            queued_ns,
            whole_ns,
            is_out_of_range: start_ns.is_none() || duration_ns.is_none(),
        }
    }
}

/// The stretch of time that a step's work covers.
#[derive(Debug, Default)]
pub(super) struct Extent {
    /// Kept apart from `relative`, or one row on a tracer's own clock would make the step last decades.
    unix: Option<(i64, i64)>,
    relative: Option<(i64, i64)>,
    rows: u64,
    total_ns: u64,
}

impl Extent {
    #[inline(always)]
    pub(super) fn add(&mut self, timing: &Timing, is_op: bool) {
        self.rows += 1;
        self.total_ns = self
            .total_ns
            .wrapping_add(timing.duration_ns.unwrap_or(0) as u64);
        if let Some((start, end)) = timing.whole_ns.filter(|_| is_op) {
            let extent = if start >= EARLIEST_UNIX_NS {
                &mut self.unix
            } else {
                &mut self.relative
            };
            *extent = Some(extent.map_or((start, end), |(first, last)| {
                (first.min(start), last.max(end))
            }));
        }
    }

    pub(super) fn origin_ns(&self) -> Option<i64> {
        self.unix.map(|(start, _)| start)
    }

    pub(super) fn start_and_duration_ns(&self) -> (Option<i64>, Option<i64>) {
        let extent = self.unix.or(self.relative);
        (
            extent.map(|(start, _)| start),
            extent.and_then(|(start, end)| end.checked_sub(start)),
        )
    }

    /// `None` if the step has no rows.
    pub(super) fn fingerprint(&self) -> Option<i64> {
        let start_ns = self.start_and_duration_ns().0.unwrap_or(0);
        (self.rows > 0).then(|| hash::id(hash::of_pair(self.rows, self.total_ns), start_ns as u64))
    }
}
