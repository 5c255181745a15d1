//! The stretch of time that an event covers.
//!
//! An XSpace counts picoseconds, and Unix time in picoseconds does not fit in 64 bits. So intervals
//! count from the start of their timeline, and only rows carry nanoseconds since 1970.

use std::cmp::Reverse;

/// A stretch of a timeline, in picoseconds since the timeline's start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Interval {
    pub start_ps: i64,
    pub end_ps: i64,
}

impl Interval {
    /// Sorts by start, and puts an enclosing event before those that start with it.
    #[inline(always)]
    pub(crate) fn sort_key(self) -> (i64, Reverse<i64>) {
        (self.start_ps, Reverse(self.end_ps))
    }

    /// Whether this lies inside an event that starts no later and ends at `outer_end_ps`. An
    /// instant at the very end of that event is outside it.
    #[inline(always)]
    pub(crate) fn is_inside(self, outer_end_ps: i64) -> bool {
        self.end_ps <= outer_end_ps && self.start_ps < outer_end_ps
    }

    /// Rounds the two ends rather than the length, so that rounding errors do not add up.
    #[inline(always)]
    pub(crate) fn duration_ns(self) -> i64 {
        floor_ns(self.end_ps) - floor_ns(self.start_ps)
    }
}

#[inline(always)]
pub(crate) fn floor_ns(time_ps: i64) -> i64 {
    // This is done many times for each event, and dividing without a sign takes fewer instructions.
    match u64::try_from(time_ps) {
        Ok(time_ps) => (time_ps / 1000) as i64,
        Err(_) => floor_negative_ns(time_ps),
    }
}

#[cold]
fn floor_negative_ns(time_ps: i64) -> i64 {
    time_ps.div_euclid(1000)
}
