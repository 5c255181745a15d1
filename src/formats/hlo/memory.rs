//! How much memory a program needs, and which buffers hold it at the peak.
//!
//! An *allocation* is a block that the runtime provides, and *buffers* take turns in it. The peak
//! is found as XProf's memory viewer finds it (XProf, xprof/convert/
//! hlo_proto_to_memory_visualization_utils.cc).

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::module::{Flaw, Flaws, Module};
use super::{heap, shape};
use crate::proto::xla::logical_buffer_proto::Location;
use crate::proto::xla::{BufferAllocationProto, BufferAssignmentProto, HeapSimulatorTrace};

/// The memory space of a device's main memory.
const MAIN_SPACE: i64 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Parameter,
    Output,
    ThreadLocal,
    Constant,
    Temporary,
}

impl Role {
    fn of(allocation: &BufferAllocationProto) -> Role {
        if allocation.is_entry_computation_parameter {
            Role::Parameter
        } else if allocation.maybe_live_out {
            Role::Output
        } else if allocation.is_thread_local {
            Role::ThreadLocal
        } else if allocation.is_constant {
            Role::Constant
        } else {
            Role::Temporary
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Role::Parameter => "parameter",
            Role::Output => "output",
            Role::ThreadLocal => "thread_local",
            Role::Constant => "constant",
            Role::Temporary => "temporary",
        }
    }
}

pub(super) struct Buffer {
    pub id: i64,
    pub allocation_index: i64,
    pub memory_space: i64,
    pub role: Role,
    /// The position of the instruction that defines it.
    pub instruction: Option<usize>,
    pub shape_index: Vec<i64>,
    pub size_bytes: Option<i64>,
    /// `None` if the peak of its memory space cannot be told.
    pub at_peak_bytes: Option<i64>,
}

/// The columns of `hlo_modules` that have these names.
#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub argument_bytes: Option<i64>,
    pub output_bytes: Option<i64>,
    pub alias_bytes: Option<i64>,
    pub temp_bytes: Option<i64>,
    pub total_bytes: Option<i64>,
    pub peak_bytes: Option<i64>,
}

#[derive(Default)]
pub(super) struct Memory {
    /// Those that have a place, by allocation.
    pub buffers: Vec<Buffer>,
    pub sizes: Sizes,
}

impl Memory {
    pub(super) fn of(assignment: BufferAssignmentProto, module: &mut Module) -> Memory {
        let allocations = &assignment.buffer_allocations;
        let mut unplaced = HashMap::default();
        for buffer in assignment.logical_buffers {
            if unplaced.insert(buffer.id, buffer).is_some() {
                module.flaws.insert(Flaw::RepeatedId);
            }
        }
        let mut memory = Memory::default();
        let mut unsure_spaces = HashSet::default();
        for allocation in allocations {
            let first = memory.buffers.len();
            for assigned in &allocation.assigned {
                let Some(buffer) = unplaced.remove(&assigned.logical_buffer_id) else {
                    module.flaws.insert(Flaw::UnknownId);
                    unsure_spaces.insert(allocation.color);
                    continue;
                };
                let location = buffer.defined_at.unwrap_or_default();
                memory.buffers.push(Buffer {
                    id: buffer.id,
                    allocation_index: allocation.index,
                    memory_space: allocation.color,
                    role: Role::of(allocation),
                    instruction: defining_instruction(&location, module),
                    shape_index: location.shape_index,
                    size_bytes: possible_size(buffer.size, &mut module.flaws),
                    at_peak_bytes: Some(0),
                });
            }
            charge_if_always_live(allocation, &mut memory.buffers[first..], &mut module.flaws);
        }
        memory.charge_temporaries(
            &assignment.heap_simulator_traces,
            unsure_spaces,
            &mut module.flaws,
        );
        memory.add_up(allocations, &mut module.flaws);
        memory
    }

    /// Temporaries come and go, as the heap traces record. The peaks of several traces add up.
    fn charge_temporaries(
        &mut self,
        traces: &[HeapSimulatorTrace],
        mut unsure_spaces: HashSet<i64>,
        flaws: &mut Flaws,
    ) {
        let position_by_id: HashMap<i64, usize> =
            self.buffers.iter().map(|it| it.id).zip(0..).collect();
        for trace in traces {
            // A trace's own `buffer_allocation_index` is often wrong.
            let Some(first_event) = trace.events.first() else {
                continue;
            };
            let Some(first) = position_by_id.get(&first_event.buffer_id) else {
                flaws.insert(Flaw::UnknownId);
                unsure_spaces.insert(MAIN_SPACE);
                continue;
            };
            let Buffer {
                role, memory_space, ..
            } = self.buffers[*first];
            if role != Role::Temporary {
                continue;
            }
            match heap::holders_at_peak(trace, &self.buffers, &position_by_id) {
                Ok(holders) => {
                    for (position, size_bytes) in holders {
                        self.buffers[position].at_peak_bytes = Some(size_bytes);
                    }
                }
                Err(flaw) => {
                    flaws.insert(flaw);
                    unsure_spaces.insert(memory_space);
                }
            }
        }
        for buffer in &mut self.buffers {
            if unsure_spaces.contains(&buffer.memory_space) {
                buffer.at_peak_bytes = None;
            }
        }
        if !unsure_spaces.contains(&MAIN_SPACE) {
            let in_main_space = self
                .buffers
                .iter()
                .filter(|it| it.memory_space == MAIN_SPACE);
            self.sizes.peak_bytes = shape::sum(in_main_space.map(|it| it.at_peak_bytes));
        }
    }

    /// As JAX's `compiled.memory_analysis()` does, a donated argument counts under each flag.
    fn add_up(&mut self, allocations: &[BufferAllocationProto], flaws: &mut Flaws) {
        let bytes_where = |is_counted: fn(&BufferAllocationProto) -> bool| {
            let counted = allocations
                .iter()
                .filter(|it| it.color == MAIN_SPACE && is_counted(it));
            shape::sum(counted.map(|allocation| Some(allocation.size)))
        };
        let sizes = &mut self.sizes;
        sizes.argument_bytes = bytes_where(|it| it.is_entry_computation_parameter);
        sizes.output_bytes = bytes_where(|it| it.maybe_live_out);
        sizes.alias_bytes =
            bytes_where(|it| it.is_entry_computation_parameter && it.maybe_live_out);
        sizes.temp_bytes = bytes_where(|it| Role::of(it) == Role::Temporary);
        sizes.total_bytes = bytes_where(|it| Role::of(it) != Role::ThreadLocal);
        if sizes.total_bytes.is_none() {
            flaws.insert(Flaw::ImpossibleSize);
        }
    }
}

fn possible_size(size_bytes: i64, flaws: &mut Flaws) -> Option<i64> {
    if size_bytes < 0 {
        flaws.insert(Flaw::ImpossibleSize);
        return None;
    }
    Some(size_bytes)
}

fn defining_instruction(location: &Location, module: &mut Module) -> Option<usize> {
    let position = match location.instruction_name.as_str() {
        "" => module.position_by_id.get(&location.instruction_id).copied(),
        name => module.instruction_named(name),
    };
    if position.is_none() {
        module.flaws.insert(Flaw::UnknownId);
    }
    position
}

/// Arguments, results and constants last as long as the program. Each such allocation goes whole to
/// the first of its largest buffers.
fn charge_if_always_live(
    allocation: &BufferAllocationProto,
    buffers: &mut [Buffer],
    flaws: &mut Flaws,
) {
    if let Role::Parameter | Role::Output | Role::Constant = Role::of(allocation)
        && let Some(largest) = buffers.iter_mut().min_by_key(|it| Reverse(it.size_bytes))
    {
        largest.at_peak_bytes = possible_size(allocation.size, flaws);
    }
}
