//! Derived times of an execution and of its step.
//!
//! The executor reads the clock five times for a node (TensorFlow,
//! tensorflow/core/common_runtime/step_stats_collector.cc):
//!
//! ```text
//! scheduled    all_start    op_start_rel     op_end_rel       all_end_rel
//! queued       picked up    kernel entered   kernel returned  outputs passed on
//! ```
//!
//! The first two are Unix times, and the other three count from `all_start`. Each has a field in
//! microseconds and one in nanoseconds. Tracers and old versions set only the microseconds.

use super::view::{ClockReadings, Header};
use crate::hash;
use crate::tables::EARLIEST_UNIX_NS;

/// One hour. A longer wait means that `scheduled` is on another clock.
const LONGEST_QUEUE_NS: i64 = 3_600_000_000_000;

/// A year. No op runs for longer, and a few such figures would overflow every sum that they join.
const LONGEST_OP_NS: i64 = 365 * 24 * 3_600_000_000_000;

const NS_PER_MICROSECOND: i64 = 1000;

#[derive(Debug, Clone, Copy)]
struct Interval {
    start_ns: i64,
    end_ns: i64,
}

/// The times of one execution. Each is `None` where the readings give no sound value.
#[derive(Debug, Clone, Copy)]
pub(super) struct Timing {
    /// When the kernel was entered.
    pub start_ns: Option<i64>,
    /// How long the kernel ran.
    pub duration_ns: Option<i64>,
    /// How long the node waited to be picked up.
    pub queued_ns: Option<i64>,
    /// From being picked up to having passed its outputs on.
    whole: Option<Interval>,
}

impl Timing {
    #[inline(always)]
    pub(super) fn of(header: &Header<'_>, is_executor: bool) -> Timing {
        let clock = Clock::finest_of(header);
        let readings = clock.readings;
        // The host tracer sets only `all_end_rel` (TensorFlow,
        // tensorflow/core/profiler/internal/cpu/host_tracer.cc). An executor's 0 is a quick op.
        let op_end_rel = if is_executor || readings.op_end_rel != 0 {
            readings.op_end_rel
        } else {
            readings.all_end_rel
        };
        let duration_ns = clock
            .elapsed_ns(readings.op_start_rel, op_end_rel)
            .filter(|duration_ns| *duration_ns <= LONGEST_OP_NS);

        // Queries add the duration to the start, so a start is only kept if the end fits as well.
        let kernel = clock.interval(readings.op_start_rel, op_end_rel);

        // A GPU tracer's `scheduled` counts from the start of the profile (TensorFlow,
        // tensorflow/core/profiler/convert/xplane_to_step_stats.cc).
        let is_scheduled = is_executor && readings.scheduled != 0;
        let queued_ns = clock
            .elapsed_ns(readings.scheduled, readings.all_start)
            .filter(|wait_ns| is_scheduled && *wait_ns < LONGEST_QUEUE_NS);

        let whole = if duration_ns.is_some() {
            let is_plausible = |end_rel: &i64| {
                clock
                    .elapsed_ns(0, *end_rel)
                    .is_some_and(|it| it <= LONGEST_OP_NS)
            };
            let end_rel = Some(op_end_rel.max(readings.all_end_rel)).filter(is_plausible);
            end_rel.and_then(|end_rel| clock.interval(0, end_rel))
        } else {
            None
        };
        Timing {
            start_ns: kernel.map(|kernel| kernel.start_ns),
            duration_ns,
            queued_ns,
            whole,
        }
    }

    #[inline(always)]
    pub(super) fn is_out_of_range(&self) -> bool {
        self.start_ns.is_none() || self.duration_ns.is_none()
    }
}

/// An execution's readings, with their unit. Its methods give `None` on overflow.
struct Clock<'a> {
    readings: &'a ClockReadings,
    unit_ns: i64,
}

impl<'a> Clock<'a> {
    /// One file can have nanoseconds on some rows and not on others, so this is chosen for each.
    #[inline(always)]
    fn finest_of(header: &'a Header<'_>) -> Clock<'a> {
        if header.nanos.all_start != 0 {
            Clock {
                readings: &header.nanos,
                unit_ns: 1,
            }
        } else {
            Clock {
                readings: &header.micros,
                unit_ns: NS_PER_MICROSECOND,
            }
        }
    }

    /// The time between two readings, unless it is negative.
    #[inline(always)]
    fn elapsed_ns(&self, from: i64, to: i64) -> Option<i64> {
        let elapsed_ns = to.checked_sub(from)?.checked_mul(self.unit_ns)?;
        (elapsed_ns >= 0).then_some(elapsed_ns)
    }

    /// The interval between two readings that count from `all_start`.
    #[inline(always)]
    fn interval(&self, start_rel: i64, end_rel: i64) -> Option<Interval> {
        Some(Interval {
            start_ns: self.absolute_ns(start_rel)?,
            end_ns: self.absolute_ns(end_rel)?,
        })
    }

    #[inline(always)]
    fn absolute_ns(&self, relative: i64) -> Option<i64> {
        let absolute = self.readings.all_start.checked_add(relative)?;
        absolute.checked_mul(self.unit_ns)
    }
}

/// The stretch of time that a step's ops cover.
#[derive(Debug, Default)]
pub(super) struct StepExtent {
    /// The ops that have Unix times.
    unix: Option<Interval>,
    /// The ops on a tracer's own clock. One of them in `unix` would make the step last decades.
    relative: Option<Interval>,
    execution_count: u64,
    /// The sum of all durations. It only goes into the fingerprint, so it may wrap.
    total_ns: u64,
}

impl StepExtent {
    #[inline(always)]
    pub(super) fn add(&mut self, timing: &Timing, is_op: bool) {
        self.execution_count += 1;
        self.total_ns = self
            .total_ns
            .wrapping_add(timing.duration_ns.unwrap_or(0) as u64);
        if is_op && let Some(whole) = timing.whole {
            let same_clock = if whole.start_ns >= EARLIEST_UNIX_NS {
                &mut self.unix
            } else {
                &mut self.relative
            };
            let extent = same_clock.get_or_insert(whole);
            extent.start_ns = extent.start_ns.min(whole.start_ns);
            extent.end_ns = extent.end_ns.max(whole.end_ns);
        }
    }

    /// The step's start, if that is a Unix time.
    pub(super) fn origin_ns(&self) -> Option<i64> {
        Some(self.unix?.start_ns)
    }

    pub(super) fn start_ns(&self) -> Option<i64> {
        Some(self.interval()?.start_ns)
    }

    pub(super) fn duration_ns(&self) -> Option<i64> {
        let interval = self.interval()?;
        interval.end_ns.checked_sub(interval.start_ns)
    }

    fn interval(&self) -> Option<Interval> {
        self.unix.or(self.relative)
    }

    /// A hash that is the same wherever this step is saved. `None` if it has no executions.
    pub(super) fn fingerprint(&self) -> Option<i64> {
        if self.execution_count == 0 {
            return None;
        }
        let work = hash::of_pair(self.execution_count, self.total_ns);
        Some(hash::id(work, self.start_ns().unwrap_or(0) as u64))
    }
}
