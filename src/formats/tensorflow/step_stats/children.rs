//! The rows that hang from an execution: its memory, allocations, outputs and referenced tensors.

use super::execution_rows::ExecutionKeys;
use super::view::{Execution, Output};
use crate::formats::names::tensor;
use crate::tables::shared::AllocationRow;
use crate::tables::step_stats::{NodeMemoryRow, NodeOutputRow, ReferencedTensorRow};
use crate::tables::{Rows, Strings, Sym, plausible_size};

/// Pushes those rows. A step uses few allocators and element types, so it remembers their handles
/// rather than looking each one up.
#[derive(Default)]
pub(super) struct ChildRows {
    last_allocator: Sym,
    /// The names of the common DataType values, by number. NULL where none has been needed yet.
    dtype_names: [Sym; 32],
}

impl ChildRows {
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        execution: &Execution<'_>,
        keys: &ExecutionKeys,
        rows: &mut Rows,
    ) {
        if !execution.memory.is_empty() {
            self.push_memory(execution, keys, rows);
        }
        for output in &execution.outputs {
            self.push_output(execution, output, keys, rows);
        }
        for buffer in &execution.referenced_tensors {
            rows.tables.referenced_tensors.push(ReferencedTensorRow {
                run: keys.profile.run,
                profile_id: keys.profile.profile_id,
                step: keys.profile.step,
                exec_id: keys.exec_id,
                host: keys.host,
                device: keys.device,
                node_name: keys.node_name,
                requested_bytes: buffer.requested_bytes,
                allocated_bytes: buffer.allocated_bytes,
                allocator_name: rows.strings.intern(buffer.allocator_name),
                allocation_id: buffer.allocation_id,
                has_single_reference: buffer.has_single_reference,
                ptr: buffer.ptr,
            });
        }
    }

    fn push_memory(&mut self, execution: &Execution<'_>, keys: &ExecutionKeys, rows: &mut Rows) {
        for used in &execution.memory {
            let recorded_name = self.allocator(used.allocator_name, &mut rows.strings);
            // Memory is grouped by allocator, so one that has no name takes its device's.
            let allocator_name = if used.allocator_name.is_empty() {
                keys.device.or(recorded_name)
            } else {
                recorded_name
            };
            rows.tables.node_memory.push(NodeMemoryRow {
                run: keys.profile.run,
                profile_id: keys.profile.profile_id,
                step: keys.profile.step,
                exec_id: keys.exec_id,
                host: keys.host,
                device: keys.device,
                node_name: keys.node_name,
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
                    run: keys.profile.run,
                    profile_id: keys.profile.profile_id,
                    step: keys.profile.step,
                    step_index: Some(0),
                    exec_id: Some(keys.exec_id),
                    node_name: keys.node_name,
                    host: keys.host,
                    device: keys.device,
                    allocator_name,
                    alloc_micros: Some(record.alloc_micros),
                    alloc_bytes: plausible_size(Some(record.alloc_bytes), &mut rows.problems),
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
        keys: &ExecutionKeys,
        rows: &mut Rows,
    ) {
        let strings = &mut rows.strings;
        let dims = &execution.dims[output.dims.clone()];
        let dim_names = if execution.dim_names.is_empty() {
            None
        } else {
            dim_names(execution, output, strings)
        };
        // A shape with no dimensions is a scalar's, unless `unknown_rank` is set (TensorFlow,
        // tensorflow/core/framework/tensor_shape.proto).
        let is_shape_known = output.has_shape && !(output.unknown_rank && dims.is_empty());
        let buffer = output.buffer.as_ref();
        rows.tables.node_outputs.push(NodeOutputRow {
            run: keys.profile.run,
            profile_id: keys.profile.profile_id,
            step: keys.profile.step,
            exec_id: keys.exec_id,
            host: keys.host,
            device: keys.device,
            node_name: keys.node_name,
            slot: output.slot.into(),
            dtype: self.dtype(output.dtype, strings),
            shape: is_shape_known.then_some(dims),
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
        let Some(cached) = self.dtype_names.get_mut(code as usize) else {
            return tensor::dtype(code, strings);
        };
        if *cached == Sym::NULL {
            *cached = tensor::dtype(code, strings);
        }
        *cached
    }
}

/// A name for each dimension of `output`, empty where it has none. `None` if none has a name.
#[cold]
fn dim_names(
    execution: &Execution<'_>,
    output: &Output<'_>,
    strings: &mut Strings,
) -> Option<Vec<Sym>> {
    let all_names = &execution.dim_names;
    let first = all_names.partition_point(|dim| dim.dim_index < output.dims.start);
    let end = all_names.partition_point(|dim| dim.dim_index < output.dims.end);
    if first == end {
        return None;
    }
    let mut names = vec![strings.intern(""); output.dims.len()];
    for dim in &all_names[first..end] {
        names[dim.dim_index - output.dims.start] = strings.intern(dim.name);
    }
    Some(names)
}
