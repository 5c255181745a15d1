//! Each allocator's highest peaks, from the rows of the `memory_peak` analysis.

use std::cmp::Reverse;
use std::fmt;

use super::gather::name_in;
use crate::display::units;
use crate::question::Row;

/// The most that one allocator held in a run, warm-up included.
///
/// A figure is `None` if the profiles do not record it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MemoryPeak {
    /// The host that the allocator belongs to.
    pub host: String,
    /// Its name on that host, such as `GPU_0_bfc`.
    pub allocator_name: String,
    /// The highest running sum of the traced allocations and frees.
    pub traced_peak_bytes: Option<i64>,
    /// The highest level that the allocator itself reported.
    pub peak_in_use_bytes: Option<i64>,
    /// The most that it could hold.
    pub limit_bytes: Option<i64>,
    /// The parts of the peak in use that no traced allocation explains, if any are known.
    pub untraced: Option<UntracedMemory>,
}

/// Memory that is in use although no allocation in the trace holds it.
///
/// A part that is too small to matter beside the peak is `None`. The whole displays as a phrase,
/// such as `2.00 GiB reserved and 512 MiB from before the trace`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct UntracedMemory {
    /// Reserved as the stack of running programs.
    pub reserved_bytes: Option<i64>,
    /// Allocated before the trace began, as weights are.
    pub before_trace_bytes: Option<i64>,
}

impl UntracedMemory {
    /// Reads a row of `memory_peak`. A part counts if it is more than 1% of the peak in use.
    pub(crate) fn of(row: Row<'_>) -> Option<UntracedMemory> {
        let one_percent = row.int("peak_in_use_bytes").map(|bytes| bytes / 100);
        let is_large = |bytes: &i64| one_percent.is_none_or(|limit| *bytes > limit);
        let reserved_bytes = row.int("reserved_bytes").filter(is_large);
        let before_trace_bytes = row.int("before_trace_bytes").filter(is_large);
        if reserved_bytes.is_none() && before_trace_bytes.is_none() {
            return None;
        }
        Some(UntracedMemory {
            reserved_bytes,
            before_trace_bytes,
        })
    }
}

impl fmt::Display for UntracedMemory {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        if let Some(bytes) = self.reserved_bytes {
            parts.push(format!("{} reserved", units::bytes(bytes as f64)));
        }
        if let Some(bytes) = self.before_trace_bytes {
            let size = units::bytes(bytes as f64);
            parts.push(format!("{size} from before the trace"));
        }
        out.write_str(&parts.join(" and "))
    }
}

impl MemoryPeak {
    /// Reads a row of `memory_peak`, which is of one profile.
    fn of(row: Row<'_>) -> MemoryPeak {
        let peak_in_use_bytes = row.int("peak_in_use_bytes");
        MemoryPeak {
            host: name_in(row, "host"),
            allocator_name: name_in(row, "allocator_name"),
            traced_peak_bytes: row.int("traced_peak_bytes"),
            peak_in_use_bytes,
            limit_bytes: row.int("limit_bytes"),
            untraced: peak_in_use_bytes.and(UntracedMemory::of(row)),
        }
    }

    /// Keeps the higher of each figure. The two peaks can come from different profiles.
    fn raise_to(&mut self, other: &MemoryPeak) {
        self.traced_peak_bytes = self.traced_peak_bytes.max(other.traced_peak_bytes);
        self.limit_bytes = self.limit_bytes.max(other.limit_bytes);
        if other.peak_in_use_bytes > self.peak_in_use_bytes {
            self.peak_in_use_bytes = other.peak_in_use_bytes;
            self.untraced = other.untraced;
        }
    }

    pub(super) fn sizes(&self) -> PeakSizes {
        PeakSizes {
            traced_bytes: self.traced_peak_bytes,
            in_use_bytes: self.peak_in_use_bytes,
        }
    }
}

/// Counts a row of `memory_peak` towards its allocator's entry in `peaks`.
pub(super) fn add_peak(peaks: &mut Vec<MemoryPeak>, row: Row<'_>) {
    let new = MemoryPeak::of(row);
    let known = peaks
        .iter_mut()
        .find(|peak| peak.host == new.host && peak.allocator_name == new.allocator_name);
    match known {
        Some(known) => known.raise_to(&new),
        None => peaks.push(new),
    }
}

/// An allocator's two kinds of peak. They order by the traced peak first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PeakSizes {
    pub traced_bytes: Option<i64>,
    pub in_use_bytes: Option<i64>,
}

/// Puts the allocator with the highest traced peak first, and the others by their larger peak.
///
/// A reader who sees only the first two then sees the highest peak of both kinds.
pub(crate) fn fullest_first<T>(allocators: &mut [T], sizes_of: impl Fn(&T) -> PeakSizes) {
    allocators.sort_by_key(|allocator| Reverse(sizes_of(allocator)));
    if let Some((_, others)) = allocators.split_first_mut() {
        others.sort_by_key(|allocator| {
            let sizes = sizes_of(allocator);
            Reverse(sizes.traced_bytes.max(sizes.in_use_bytes))
        });
    }
}
