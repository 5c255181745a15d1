//! Allocation records, and the levels that they add up to: `queries/_memory_levels.sql`.

use crate::error::Result;
use crate::kernel::by_profile::{self, ProfileRows};
use crate::kernel::context::{Context, fit, ints};
use crate::kernel::sweep::{Sweep, Timed};
use crate::tables::Batch;

/// The columns of `allocations` that all records need.
pub(crate) const RECORD_COLUMNS: &[&str] = &[
    "profile_id",
    "host",
    "allocator_name",
    "time_ns",
    "alloc_bytes",
    "bytes_in_use",
];

/// The records of one profile, by allocator.
pub(crate) type ProfileMemory = ProfileRows<Record>;

/// A row of `allocations`. A column that was not read is `None`.
pub(crate) struct Record {
    pub time_ns: i64,
    pub alloc_bytes: Option<i64>,
    pub step: Option<i64>,
    pub step_index: Option<i64>,
    /// Apart, since an event log has millions of records without it.
    pub event: Option<Box<AllocatorEvent>>,
}

/// What only the allocator events of an XSpace record.
pub(crate) struct AllocatorEvent {
    pub event_id: Option<i64>,
    pub addr: Option<i64>,
    pub bytes_in_use: Option<i64>,
    pub bytes_available: Option<i64>,
    pub bytes_reserved: Option<i64>,
}

impl Record {
    #[inline]
    pub(super) fn bytes_in_use(&self) -> Option<i64> {
        self.event.as_ref()?.bytes_in_use
    }
}

impl Timed for Record {
    #[inline(always)]
    fn start_ns(&self) -> i64 {
        self.time_ns
    }

    #[inline(always)]
    fn end_ns(&self) -> Option<i64> {
        None
    }
}

pub(crate) fn split(batch: &Batch, context: &Context) -> Result<Vec<ProfileMemory>> {
    let (times, sizes) = (ints(batch, "time_ns")?, ints(batch, "alloc_bytes")?);
    let (steps, step_indices) = (ints(batch, "step")?, ints(batch, "step_index")?);
    let (event_ids, addresses) = (ints(batch, "event_id")?, ints(batch, "addr")?);
    let (in_use, available) = (
        ints(batch, "bytes_in_use")?,
        ints(batch, "bytes_available")?,
    );
    let reserved = ints(batch, "bytes_reserved")?;
    let has_events = !(event_ids.is_null() && in_use.is_null());

    let mut profiles = by_profile::split(batch, "allocator_name", context, |row| {
        Some(Record {
            time_ns: times.get(row)?,
            alloc_bytes: sizes.get(row),
            step: steps.get(row),
            step_index: step_indices.get(row),
            event: has_events.then(|| {
                Box::new(AllocatorEvent {
                    event_id: event_ids.get(row),
                    addr: addresses.get(row),
                    bytes_in_use: in_use.get(row),
                    bytes_available: available.get(row),
                    bytes_reserved: reserved.get(row),
                })
            }),
        })
    })?;
    for profile in profiles.iter_mut().filter(|_| has_events) {
        profile.count_boxes(size_of::<AllocatorEvent>())?;
    }
    Ok(profiles)
}

/// Calls `visit` with each record of one allocator, and with what is held after all the records of
/// its time. That is `None` until a record has a size.
pub(super) fn each_level<'a>(
    records: &'a [Record],
    mut visit: impl FnMut(&'a Record, Option<i64>),
) -> Result<()> {
    let mut sum_bytes = None;
    let mut sweep = Sweep::new(records);
    while let Some(instant) = sweep.next_instant() {
        for bytes in instant
            .started
            .iter()
            .filter_map(|record| record.alloc_bytes)
        {
            *sum_bytes.get_or_insert(0) += i128::from(bytes);
        }
        let held_bytes = sum_bytes.map(fit).transpose()?;
        instant
            .started
            .iter()
            .for_each(|record| visit(record, held_bytes));
    }
    Ok(())
}
