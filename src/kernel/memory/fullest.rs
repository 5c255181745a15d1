//! What an allocator's gauge is made of when it is highest: `queries/_fullest.sql`.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::records::{AllocatorEvent, ProfileMemory, Record};
use crate::error::Result;
use crate::kernel::context::{Context, SharedTable, fit};
use crate::kernel::{Kernel, Output};
use crate::tables::declare::table;

table! {
    /// The rows of `queries/_fullest.sql`.
    fullest: FullestRow, Fullest {
        profile_id: Int,
        host: Text,
        allocator_name: Text,
        reserved_bytes: OptInt,
        before_trace_bytes: OptInt,
    }
}

#[derive(Default)]
pub(crate) struct FindFullest(SharedTable<Fullest>);

impl Kernel for FindFullest {
    fn visit_memory(&self, memory: &ProfileMemory, context: &Context) -> Result<()> {
        for (place, records) in &memory.by_place {
            let Some((event, held_bytes)) = fullest_event(records) else {
                continue;
            };
            let reserved = event.bytes_reserved.unwrap_or(0);
            let before_trace_bytes = event
                .bytes_in_use
                .map(|in_use| fit(i128::from(in_use) - i128::from(reserved) - held_bytes));
            self.0.room_for(1, context)?.push(FullestRow {
                profile_id: memory.profile_id,
                host: place.host,
                allocator_name: place.name,
                reserved_bytes: event.bytes_reserved,
                before_trace_bytes: before_trace_bytes.transpose()?,
            });
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Context) -> Result<Box<dyn Output>> {
        Ok(self.0.into_output())
    }
}

/// The first event with the highest gauge, and what the allocations of the trace then hold.
fn fullest_event(records: &[Record]) -> Option<(&AllocatorEvent, i128)> {
    let mut events: Vec<_> = records
        .iter()
        .filter_map(|record| Some((record, record.event.as_deref()?)))
        .filter(|(_, event)| event.event_id.is_some())
        .collect();
    events.sort_by_key(|(record, event)| (record.time_ns, event.event_id));

    let mut is_allocated = HashMap::default();
    let mut held_bytes = 0;
    let levels = events.into_iter().map(|(record, event)| {
        let bytes = record.alloc_bytes.unwrap_or(0);
        let was_allocated = is_allocated.insert(event.addr, bytes > 0) == Some(true);
        // A free that follows no allocation at its address is of memory from before the trace.
        if bytes > 0 || was_allocated {
            held_bytes += i128::from(bytes);
        }
        (event, held_bytes)
    });
    levels.min_by_key(|(event, _)| Reverse(event.bytes_in_use))
}
