//! The largest buffers that are live at each highest peak and freed later: `spikes()`.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::holders::{self, Change, Holder};
use super::peaks::{FindHighestPeaks, HighestPeakRow};
use super::records::ProfileMemory;
use crate::error::Result;
use crate::kernel::by_profile::Place;
use crate::kernel::context::{Context, SharedTable};
use crate::kernel::{Kernel, Output};
use crate::tables::declare::table;

/// A smaller peak fills no device.
pub(crate) const MIN_SPIKE_BYTES: i64 = 64 << 20;
/// How many buffers are "a few".
pub(crate) const MAX_SPIKE_BUFFERS: usize = 4;

table! {
    /// A short-lived buffer that is among the largest at a peak.
    spikes: SpikeRow, Spikes {
        profile_id: Int,
        host: Text,
        allocator_name: Text,
        /// Its scope, with its source line if that is known.
        holder: Text,
        size_bytes: Int,
        /// The peak in use, or else the traced peak.
        peak_bytes: Int,
    }
}

pub(crate) struct FindSpikes(pub FindHighestPeaks);

/// Its address, or else its holder and size.
type BufferKey = Result<i64, (Holder, u64)>;

fn key_of(change: &Change) -> BufferKey {
    change
        .address
        .ok_or((change.holder, change.bytes.unsigned_abs()))
}

/// The allocations that are live at `peak_ns`, and that last no longer than `max_life_ns`.
fn short_lived_at(peak_ns: i64, max_life_ns: i64, changes: &[Change]) -> Vec<&Change> {
    let mut live = HashMap::<BufferKey, Vec<&Change>>::default();
    let mut found = Vec::new();
    for change in changes {
        if change.bytes > 0 {
            live.entry(key_of(change)).or_default().push(change);
        } else if let Some(taken) = live.get_mut(&key_of(change)).and_then(Vec::pop)
            && (taken.time_ns..change.time_ns).contains(&peak_ns)
            && change.time_ns.saturating_sub(taken.time_ns) <= max_life_ns
        {
            found.push(taken);
        }
    }
    found
}

fn add_rows(
    peak: &HighestPeakRow<'_>,
    changes: &[Change],
    table: &SharedTable<Spikes>,
    context: &Context,
) -> Result<()> {
    let (Some(peak_ns), Some(profile)) =
        (peak.peak_time_ns, context.steps.profile(peak.profile_id))
    else {
        return Ok(());
    };
    let steps = context.steps.of_profile(profile).iter();
    let longest_step_ns = steps.filter_map(|step| step.duration_ns).max();
    let mut buffers = short_lived_at(peak_ns, longest_step_ns.unwrap_or(i64::MAX), changes);
    // XLA takes one unnamed buffer for all the temporaries of a program. Its plan tells them apart.
    buffers.retain(|buffer| buffer.holder.is_named());
    buffers.sort_by_key(|buffer| Reverse(buffer.bytes));
    let in_use_bytes = changes
        .iter()
        .filter_map(|change| change.bytes_in_use)
        .max();
    for buffer in buffers.into_iter().take(MAX_SPIKE_BUFFERS) {
        let mut names = context.names();
        let title = buffer.holder.with_line(buffer.holder.scope(&names), &names);
        let row = SpikeRow {
            profile_id: peak.profile_id,
            host: peak.host,
            allocator_name: peak.allocator_name,
            holder: names.intern(title),
            size_bytes: buffer.bytes,
            peak_bytes: in_use_bytes.max(peak.traced_peak_bytes).unwrap_or(0),
        };
        drop(names);
        table.room_for(1, context)?.push(row);
    }
    Ok(())
}

impl Kernel for FindSpikes {
    fn visit_memory(&self, memory: &ProfileMemory, context: &Context) -> Result<()> {
        self.0.visit_memory(memory, context)
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let high = self
            .0
            .into_rows()
            .filter(|peak| peak.traced_peak_bytes >= Some(MIN_SPIKE_BYTES));
        let key_of = |peak: &HighestPeakRow<'_>| {
            (
                peak.profile_id,
                Place {
                    host: peak.host,
                    name: peak.allocator_name,
                },
            )
        };
        let peaks: HashMap<_, _> = high.map(|peak| (key_of(&peak), peak)).collect();
        let table = SharedTable::default();
        holders::each_profile(
            &peaks.keys().map(|(id, _)| *id).collect(),
            context,
            |memory| {
                memory.by_place.iter().try_for_each(|(place, changes)| {
                    let peak = peaks.get(&(memory.profile_id, *place));
                    peak.map_or(Ok(()), |peak| add_rows(peak, changes, &table, context))
                })
            },
        )?;
        Ok(table.into_output())
    }
}
