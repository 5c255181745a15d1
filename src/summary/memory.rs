//! Each allocator's highest peaks, from the rows of `memory_peak`.

use std::cmp::Reverse;

use super::owned;
use crate::analysis::Row;
use crate::display::units;

#[derive(Debug, Clone, Default)]
pub(crate) struct MemoryPeak {
    pub host: String,
    pub allocator_name: String,
    pub traced_peak_bytes: Option<i64>,
    pub peak_in_use_bytes: Option<i64>,
    pub limit_bytes: Option<i64>,
    /// Of the peak in use.
    pub untraced: Untraced,
}

/// The parts of a peak in use that no allocation record explains. Small ones count as none.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Untraced {
    pub(super) reserved_bytes: Option<i64>,
    before_trace_bytes: Option<i64>,
}

impl Untraced {
    /// From a row of `memory_peak`.
    pub(crate) fn of(row: Row<'_>) -> Untraced {
        let part = |column| {
            row.int(column)
                .filter(|bytes| Some(*bytes) > row.int("peak_in_use_bytes").map(|it| it / 100))
        };
        Untraced {
            reserved_bytes: part("reserved_bytes"),
            before_trace_bytes: part("before_trace_bytes"),
        }
    }

    pub(crate) fn describe(self) -> Option<String> {
        let parts = [
            (self.reserved_bytes, "reserved"),
            (self.before_trace_bytes, "from before the trace"),
        ];
        let describe = |(bytes, what): (Option<i64>, _)| {
            Some(format!("{} {what}", units::bytes(bytes? as f64)))
        };
        parts
            .into_iter()
            .filter_map(describe)
            .reduce(|first, second| format!("{first} and {second}"))
    }
}

pub(super) fn add_peak(peaks: &mut Vec<MemoryPeak>, row: Row<'_>) {
    let (host, allocator_name) = (owned(row, "host"), owned(row, "allocator_name"));
    let known = peaks
        .iter()
        .position(|peak| peak.host == host && peak.allocator_name == allocator_name);
    let position = known.unwrap_or(peaks.len());
    peaks.extend(known.is_none().then(|| MemoryPeak {
        host,
        allocator_name,
        ..MemoryPeak::default()
    }));
    let peak = &mut peaks[position];
    peak.traced_peak_bytes = peak.traced_peak_bytes.max(row.int("traced_peak_bytes"));
    if row.int("peak_in_use_bytes") > peak.peak_in_use_bytes {
        (peak.peak_in_use_bytes, peak.untraced) = (row.int("peak_in_use_bytes"), Untraced::of(row));
    }
    peak.limit_bytes = peak.limit_bytes.max(row.int("limit_bytes"));
}

/// Orders allocators by their traced peak and their peak in use, so that the first two hold the highest of both kinds.
pub(crate) fn fullest_first<T>(
    allocators: &mut [T],
    peaks_of: impl Fn(&T) -> (Option<i64>, Option<i64>),
) {
    allocators.sort_by_key(|it| Reverse(peaks_of(it)));
    if let Some((_, others)) = allocators.split_first_mut() {
        others.sort_by_key(|it| Reverse(peaks_of(it).0.max(peaks_of(it).1)));
    }
}
