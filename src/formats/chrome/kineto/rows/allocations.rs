//! PyTorch's `[memory]` events as rows of `allocations`.

use foldhash::HashMap;

use super::device_name;
use crate::formats::chrome::kineto::Profile;
use crate::formats::chrome::scan::description::Detail;
use crate::formats::chrome::scan::trace::MemoryEvent;
use crate::tables::shared::AllocationRow;
use crate::tables::{Rows, plausible_size};

/// An allocation or a free.
pub(super) struct Change<'a> {
    event_id: usize,
    time_ns: i64,
    ordinal: u32,
    recorded: &'a MemoryEvent,
    /// The `event_id` of the allocation: its own, or for a free that of the block, if it is known.
    allocation_id: Option<usize>,
}

/// The changes of all threads, with each free tied to its allocation.
pub(super) fn in_time_order<'a>(profile: &'a Profile<'_>) -> Vec<Change<'a>> {
    let trace = &profile.trace;
    let is_change: Vec<bool> = trace
        .all_descriptions()
        .map(|it| it.bytes(Detail::Name) == MemoryEvent::ALLOCATION)
        .collect();
    let events = profile.timeline.lines.iter().flat_map(|line| line.events());
    let mut changes: Vec<Change<'_>> = events
        .filter(|(_, slice)| is_change[slice.description as usize])
        .filter_map(|(event_id, slice)| {
            let recorded = trace.memory_event(slice.ordinal)?;
            Some(Change {
                event_id,
                time_ns: slice.start_ns,
                ordinal: slice.ordinal,
                recorded,
                allocation_id: None,
            })
        })
        .collect();
    changes.sort_unstable_by_key(|change| (change.time_ns, change.ordinal));

    let mut live_blocks: HashMap<_, Vec<usize>> = HashMap::default();
    for change in &mut changes {
        let recorded = change.recorded;
        let size_bytes = recorded.size_bytes.unwrap_or(0);
        // Files of mid-2021 have no addresses. There a free goes with the last block of its size.
        let block = (
            recorded.gpu(),
            recorded.address.ok_or(size_bytes.unsigned_abs()),
        );
        if size_bytes >= 0 {
            change.allocation_id = Some(change.event_id);
            live_blocks.entry(block).or_default().push(change.event_id);
        } else {
            change.allocation_id = live_blocks.get_mut(&block).and_then(Vec::pop);
        }
    }
    changes
}

pub(super) fn push(profile: &Profile<'_>, changes: &[Change<'_>], rows: &mut Rows) {
    let strings = &mut rows.strings;
    let run = strings.intern(profile.origin.run);
    let host = strings.intern(&profile.header.host);
    let mut devices = HashMap::default();
    for change in changes {
        let recorded = change.recorded;
        let gpu = recorded.gpu();
        let device = *devices
            .entry(gpu)
            .or_insert_with(|| strings.intern(device_name(gpu.map(|number| number as usize))));
        let step_index = profile.placements.events[change.event_id].step_index.get();
        let op_id = change
            .allocation_id
            .and_then(|id| profile.placements.events[id].op_id.get());
        let op = op_id.map(|op_id| {
            profile
                .trace
                .description(profile.timeline.slice(op_id).description)
        });
        let place = change
            .allocation_id
            .map(|id| profile.contexts.place(profile.contexts.id_of(id)));
        let source = place.as_ref().and_then(|place| place.source);
        let capacity_bytes = gpu.and_then(|number| profile.header.gpu(number)?.memory_bytes);
        let bytes_in_use = recorded.allocated_bytes.filter(|bytes| *bytes >= 0);
        rows.tables.allocations.push(AllocationRow {
            run,
            profile_id: profile.profile_id,
            step: step_index.and_then(|index| profile.steps[index].number),
            step_index: step_index.map(|index| index as i64),
            event_id: Some(change.event_id as i64),
            node_name: strings.optional(op.map(|op| op.bytes(Detail::Name))),
            host,
            device,
            allocator_name: device,
            alloc_bytes: plausible_size(recorded.size_bytes, &mut rows.problems),
            time_ns: Some(change.time_ns),
            addr: recorded.address,
            bytes_in_use,
            bytes_available: capacity_bytes
                .zip(bytes_in_use)
                .and_then(|(all, used)| all.checked_sub(used))
                .filter(|it| *it >= 0),
            pool_bytes: recorded.reserved_bytes.filter(|bytes| *bytes >= 0),
            scope: strings.non_empty(place.as_ref().map_or("", |place| place.scope)),
            source_file: strings.optional(source.map(|(file, _)| file)),
            source_line: source.map(|(_, line)| *line),
            ..AllocationRow::default()
        });
    }
}
