//! The rows that hang from an execution: its memory, allocations, outputs and referenced tensors.

use super::Owner;
use super::view::{Execution, Output};
use crate::formats::names::tensor;
use crate::tables::shared::AllocationRow;
use crate::tables::step_stats::{NodeMemoryRow, NodeOutputRow, ReferencedTensorRow};
use crate::tables::{Rows, Strings, Sym};

/// Remembers recent handles, since a step uses few allocators and element types.
#[derive(Default)]
pub(super) struct Children {
    last_allocator: Sym,
    dtypes: [Sym; 32],
}

impl Children {
    #[inline(always)]
    pub(super) fn push(&mut self, execution: &Execution<'_>, owner: &Owner, rows: &mut Rows) {
        if !execution.memory.is_empty() {
            self.push_memory(execution, owner, rows);
        }
        for output in &execution.outputs {
            self.push_output(execution, output, owner, rows);
        }
        for buffer in &execution.referenced {
            rows.tables.referenced_tensors.push(ReferencedTensorRow {
                run: owner.keys.run,
                profile_id: owner.keys.profile_id,
                step: owner.keys.step,
                exec_id: owner.exec_id,
                host: owner.host,
                device: owner.device,
                node_name: owner.node_name,
                requested_bytes: buffer.requested_bytes,
                allocated_bytes: buffer.allocated_bytes,
                allocator_name: rows.strings.intern(buffer.allocator_name),
                allocation_id: buffer.allocation_id,
                has_single_reference: buffer.has_single_reference,
                ptr: buffer.ptr,
            });
        }
    }

    fn push_memory(&mut self, execution: &Execution<'_>, owner: &Owner, rows: &mut Rows) {
        let Owner {
            keys,
            exec_id,
            host,
            device,
            node_name,
        } = *owner;
        for used in &execution.memory {
            let recorded_name = self.allocator(used.allocator_name, &mut rows.strings);
            let allocator_name = if used.allocator_name.is_empty() {
                device.or(recorded_name)
            } else {
                recorded_name
            };
            rows.tables.node_memory.push(NodeMemoryRow {
                run: keys.run,
                profile_id: keys.profile_id,
                step: keys.step,
                exec_id,
                host,
                device,
                node_name,
                allocator_name,
                total_bytes: used.total_bytes,
                peak_bytes: used.peak_bytes,
                live_bytes: used.live_bytes,
                allocator_bytes_in_use: used.allocator_bytes_in_use,
            });
            for record in &execution.records[used.records.clone()] {
                let time_ns = record.alloc_micros.checked_mul(1000);
                if time_ns.is_none() {
                    rows.out_of_range("an allocation's time");
                }
                rows.tables.allocations.push(AllocationRow {
                    run: keys.run,
                    profile_id: keys.profile_id,
                    step: keys.step,
                    step_index: Some(0),
                    exec_id: Some(exec_id),
                    node_name,
                    host,
                    device,
                    allocator_name,
                    alloc_micros: Some(record.alloc_micros),
                    alloc_bytes: Some(record.alloc_bytes),
                    time_ns,
                    ..AllocationRow::default()
                });
            }
        }
    }

    #[inline(always)]
    fn push_output(
        &mut self,
        execution: &Execution<'_>,
        output: &Output<'_>,
        owner: &Owner,
        rows: &mut Rows,
    ) {
        let strings = &mut rows.strings;
        let dims = &execution.dims[output.dims.clone()];
        let dim_names = if execution.dim_names.is_empty() {
            None
        } else {
            dim_names(execution, output, strings)
        };
        let buffer = output.buffer.as_ref();
        rows.tables.node_outputs.push(NodeOutputRow {
            run: owner.keys.run,
            profile_id: owner.keys.profile_id,
            step: owner.keys.step,
            exec_id: owner.exec_id,
            host: owner.host,
            device: owner.device,
            node_name: owner.node_name,
            slot: output.slot.into(),
            dtype: self.dtype(output.dtype, strings),
            shape: (output.has_shape && !(output.unknown_rank && dims.is_empty())).then_some(dims),
            dim_names: dim_names.as_deref(),
            unknown_rank: output.unknown_rank,
            requested_bytes: buffer.map(|buffer| buffer.requested_bytes),
            allocated_bytes: buffer.map(|buffer| buffer.allocated_bytes),
            allocator_name: buffer.map_or(Sym::NULL, |buffer| {
                self.allocator(buffer.allocator_name, strings)
            }),
            allocation_id: buffer.map(|buffer| buffer.allocation_id),
            has_single_reference: buffer.map(|buffer| buffer.has_single_reference),
            ptr: buffer.map(|buffer| buffer.ptr),
        });
    }

    #[inline(always)]
    fn allocator(&mut self, name: &[u8], strings: &mut Strings) -> Sym {
        if !strings.is(self.last_allocator, name) {
            self.last_allocator = strings.intern(name);
        }
        self.last_allocator
    }

    #[inline(always)]
    fn dtype(&mut self, code: i32, strings: &mut Strings) -> Sym {
        let Some(cached) = self.dtypes.get_mut(code as usize) else {
            return tensor::dtype(code, strings);
        };
        if *cached == Sym::NULL {
            *cached = tensor::dtype(code, strings);
        }
        *cached
    }
}

#[cold]
fn dim_names(
    execution: &Execution<'_>,
    output: &Output<'_>,
    strings: &mut Strings,
) -> Option<Vec<Sym>> {
    let first = execution
        .dim_names
        .partition_point(|(index, _)| *index < output.dims.start);
    let named = execution.dim_names[first..]
        .iter()
        .take_while(|(index, _)| *index < output.dims.end);
    let mut names = None;
    for (index, name) in named {
        let names = names.get_or_insert_with(|| vec![strings.intern(""); output.dims.len()]);
        names[index - output.dims.start] = strings.intern(name);
    }
    names
}
