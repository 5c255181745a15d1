//! Allocations as counters.
//!
//! Each allocator gets a counter `traced`, the running sum of one profile's records. If it reports
//! how much it holds, it also gets a counter `in use`.

use std::collections::BTreeMap;

use super::trace::{CounterName, ProcessId, TraceWriter};
use crate::error::Result;

/// An allocation or a free.
pub(super) struct AllocationRecord {
    /// Counted from the start of the run.
    pub time_ns: i64,
    /// Negative for a free.
    pub alloc_bytes: Option<i64>,
    pub bytes_in_use: Option<i64>,
    /// A record outside the chosen steps is not drawn, but still counts towards the sum.
    pub is_drawn: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct AllocatorKey {
    host: String,
    name: String,
}

struct AllocatorRecords {
    process: ProcessId,
    records: Vec<AllocationRecord>,
}

/// The records of one profile. They do not come in order of time, so they are held until the
/// profile ends.
#[derive(Default)]
pub(super) struct PendingCounters {
    profile_id: i64,
    allocators: BTreeMap<AllocatorKey, AllocatorRecords>,
}

impl PendingCounters {
    /// Draws the records that are held, if they are of another profile.
    pub(super) fn move_to_profile(
        &mut self,
        profile_id: i64,
        trace: &mut TraceWriter<'_>,
    ) -> Result<()> {
        if profile_id != self.profile_id {
            self.draw(trace)?;
            self.profile_id = profile_id;
        }
        Ok(())
    }

    pub(super) fn add(
        &mut self,
        host: &str,
        allocator_name: &str,
        process: ProcessId,
        record: AllocationRecord,
    ) {
        let key = AllocatorKey {
            host: host.to_owned(),
            name: allocator_name.to_owned(),
        };
        let allocator = self.allocators.entry(key).or_insert(AllocatorRecords {
            process,
            records: Vec::new(),
        });
        // Devices can share an allocator, whose counters then go with the first of them.
        allocator.process = allocator.process.min(process);
        allocator.records.push(record);
    }

    /// Draws the records that are held, and forgets them.
    pub(super) fn draw(&mut self, trace: &mut TraceWriter<'_>) -> Result<()> {
        for (key, allocator) in std::mem::take(&mut self.allocators) {
            allocator.draw(&key.name, trace)?;
        }
        Ok(())
    }
}

impl AllocatorRecords {
    /// Records that share a time give one value: the level after all of them.
    fn draw(mut self, allocator_name: &str, trace: &mut TraceWriter<'_>) -> Result<()> {
        let traced = CounterName::new(&format!("{allocator_name} traced"));
        let in_use = CounterName::new(&format!("{allocator_name} in use"));
        self.records.sort_by_key(|record| record.time_ns);

        let mut traced_bytes = 0_i64;
        for simultaneous in self.records.chunk_by(|a, b| a.time_ns == b.time_ns) {
            for record in simultaneous {
                traced_bytes = traced_bytes.saturating_add(record.alloc_bytes.unwrap_or(0));
            }
            if !simultaneous.iter().any(|record| record.is_drawn) {
                continue;
            }
            let time_ns = simultaneous[0].time_ns;
            trace.counter(self.process, &traced, time_ns, traced_bytes)?;
            let mut last_first = simultaneous.iter().rev();
            if let Some(bytes_in_use) = last_first.find_map(|record| record.bytes_in_use) {
                trace.counter(self.process, &in_use, time_ns, bytes_in_use)?;
            }
        }
        Ok(())
    }
}
