//! The highest level of each allocator: `queries/_traced_peaks.sql` and `queries/_highest_peaks.sql`.

use std::cmp::Reverse;
use std::sync::Mutex;

use foldhash::HashMap;

use super::records::{ProfileMemory, Record, each_level};
use crate::error::Result;
use crate::kernel::by_profile::Place;
use crate::kernel::context::{Context, SharedTable, table_for, unlocked};
use crate::kernel::{Kernel, Output};
use crate::parallel::lock;
use crate::tables::Sym;
use crate::tables::declare::table;

table! {
    /// The rows of `queries/_traced_peaks.sql`.
    traced_peaks: PeakRow, TracedPeaks {
        profile_id: Int,
        host: Text,
        allocator_name: Text,
        traced_peak_bytes: OptInt,
        peak_time_ns: OptInt,
        step: OptInt,
        peak_in_use_bytes: OptInt,
        limit_bytes: OptInt,
    }
}

table! {
    /// The rows of `queries/_highest_peaks.sql`.
    highest_peaks: HighestPeakRow, HighestPeaks {
        run: Text,
        peak_step: OptInt,
        profile_id: Int,
        host: Text,
        allocator_name: Text,
        traced_peak_bytes: OptInt,
        peak_time_ns: OptInt,
    }
}

fn peak_of(profile_id: i64, place: Place, records: &[Record]) -> Result<PeakRow<'static>> {
    let mut peak = PeakRow {
        profile_id,
        host: place.host,
        allocator_name: place.name,
        ..PeakRow::default()
    };
    each_level(records, |record, held_bytes| {
        if held_bytes > peak.traced_peak_bytes {
            peak.traced_peak_bytes = held_bytes;
            peak.peak_time_ns = Some(record.time_ns);
            peak.step = record.step;
        } else if held_bytes.is_some() && held_bytes == peak.traced_peak_bytes {
            peak.step = peak.step.into_iter().chain(record.step).min();
        }
        if let Some(event) = &record.event {
            let parts = event.bytes_in_use.zip(event.bytes_available);
            let limit_bytes = parts.map(|(in_use, available)| in_use.saturating_add(available));
            peak.peak_in_use_bytes = peak.peak_in_use_bytes.max(event.bytes_in_use);
            peak.limit_bytes = peak.limit_bytes.max(limit_bytes);
        }
    })?;
    Ok(peak)
}

#[derive(Default)]
pub(crate) struct FindPeaks(SharedTable<TracedPeaks>);

impl Kernel for FindPeaks {
    fn visit_memory(&self, memory: &ProfileMemory, context: &Context) -> Result<()> {
        for (place, records) in &memory.by_place {
            let peak = peak_of(memory.profile_id, *place, records)?;
            self.0.room_for(1, context)?.push(peak);
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Context) -> Result<Box<dyn Output>> {
        Ok(self.0.into_output())
    }
}

pub(crate) struct FindHighestPeaks {
    only_step: Option<i64>,
    only_profile_id: Option<i64>,
    /// By run, format and allocator.
    highest: Mutex<HashMap<(Sym, Sym, Place), HighestPeak>>,
}

struct HighestPeak {
    row: HighestPeakRow<'static>,
    /// Of the allocator's records up to the peak.
    event_ids: Vec<i64>,
}

impl FindHighestPeaks {
    pub(crate) fn new(only_step: Option<i64>, only_profile_id: Option<i64>) -> FindHighestPeaks {
        FindHighestPeaks {
            only_step,
            only_profile_id,
            highest: Mutex::default(),
        }
    }

    pub(super) fn into_rows(self) -> impl Iterator<Item = HighestPeakRow<'static>> {
        unlocked(self.highest).into_values().map(|peak| peak.row)
    }

    /// For each peak, its `profile_id`, and the events of its allocator that lead up to it.
    pub(super) fn into_events_up_to_peaks(self) -> impl Iterator<Item = (i64, Vec<i64>)> {
        let peaks = unlocked(self.highest).into_values();
        peaks.map(|peak| (peak.row.profile_id, peak.event_ids))
    }
}

impl Kernel for FindHighestPeaks {
    fn visit_memory(&self, memory: &ProfileMemory, context: &Context) -> Result<()> {
        let profile = context.steps.profile(memory.profile_id);
        let Some(profile) = profile.filter(|it| self.only_profile_id.is_none_or(|id| id == it.id))
        else {
            return Ok(());
        };
        for (place, records) in &memory.by_place {
            let peak = peak_of(profile.id, *place, records)?;
            let peak_step = peak.step.or(profile.step);
            let is_other_step = self.only_step.is_some() && self.only_step != peak_step;
            if peak.traced_peak_bytes.is_none() || is_other_step {
                continue;
            }
            let row = HighestPeakRow {
                run: profile.run,
                peak_step,
                profile_id: profile.id,
                host: place.host,
                allocator_name: place.name,
                traced_peak_bytes: peak.traced_peak_bytes,
                peak_time_ns: peak.peak_time_ns,
            };
            let order = |row: &HighestPeakRow<'_>| {
                (
                    Reverse(row.traced_peak_bytes),
                    row.peak_time_ns,
                    row.profile_id,
                )
            };
            let key = (profile.run, profile.format, *place);
            let mut highest = lock(&self.highest);
            if highest
                .get(&key)
                .is_none_or(|known| order(&row) < order(&known.row))
            {
                let earlier = records
                    .iter()
                    .take_while(|record| Some(record.time_ns) <= row.peak_time_ns);
                let event_ids: Vec<_> = earlier
                    .filter_map(|record| record.event.as_ref()?.event_id)
                    .collect();
                let bytes_before = highest
                    .get(&key)
                    .map_or(0, |known| size_of_val(&known.event_ids[..]));
                context
                    .kept
                    .grow(size_of_val(&event_ids[..]).saturating_sub(bytes_before))?;
                highest.insert(key, HighestPeak { row, event_ids });
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let highest = unlocked(self.highest);
        let mut table = table_for::<HighestPeaks>(highest.len(), context)?;
        highest.into_values().for_each(|peak| table.push(peak.row));
        Ok(table)
    }
}
