//! Writes modules into the `hlo_*` tables and `host_transfers`.

use std::ops::Range;

use foldhash::HashMap;

use super::frames::Place;
use super::memory::Role;
use super::module::{Instruction, Module};
use super::transfers;
use crate::formats::{Origin, Task};
use crate::tables::graphs::{HostTransferRow, HostTransfers};
use crate::tables::hlo::{
    HloBufferRow, HloBuffers, HloFrameRow, HloFrames, HloInstructionRow, HloInstructions,
    HloModuleRow, HloModules,
};
use crate::tables::{Builder, Rows, Strings, Sym, Table, Wanted};

/// How many rows go into a task, and so into a Parquet row group.
const ROWS_PER_TASK: usize = 1 << 16;

/// What ties the rows of a module to its profile.
#[derive(Clone, Copy)]
pub(crate) struct ModuleKeys<'a> {
    pub origin: &'a Origin<'a>,
    pub profile_id: i64,
    pub program_id: i64,
    pub has_run: Option<bool>,
}

/// One of the tables, with how many entries a module has for it and how to write one.
struct Section {
    table: &'static Table,
    count: fn(&Module) -> usize,
    push: fn(&mut Writer<'_>, usize, &mut Rows),
}

const SECTIONS: &[Section] = &[
    Section {
        table: HloModules::TABLE,
        count: |_| 1,
        push: |writer, _, rows| writer.push_module(rows),
    },
    Section {
        table: HloInstructions::TABLE,
        count: |module| module.instructions.len(),
        push: |writer, position, rows| writer.push_instruction(position, rows),
    },
    Section {
        table: HloFrames::TABLE,
        count: |module| module.frames.in_order.len(),
        push: |writer, position, rows| writer.push_frame(position, rows),
    },
    Section {
        table: HloBuffers::TABLE,
        count: |module| module.memory.as_ref().map_or(0, |it| it.buffers.len()),
        push: |writer, position, rows| writer.push_buffer(position, rows),
    },
    Section {
        table: HostTransfers::TABLE,
        count: |module| module.transfers.len(),
        push: |writer, position, rows| writer.push_transfer(position, rows),
    },
];

/// Whether a table that modules fill is wanted.
pub(crate) fn is_wanted(wanted: &Wanted) -> bool {
    SECTIONS
        .iter()
        .any(|section| wanted.has_table(section.table))
}

/// Some entries of one module for one table.
struct Part<'a> {
    module: &'a Module,
    keys: ModuleKeys<'a>,
    section: &'static Section,
    positions: Range<usize>,
}

/// The tasks that write the wanted tables. Small modules share one, since a capture has hundreds.
pub(crate) fn tasks<'a>(
    modules: impl IntoIterator<Item = (&'a Module, ModuleKeys<'a>)>,
) -> Vec<Task<'a>> {
    let mut chunks: Vec<Vec<Part<'a>>> = Vec::new();
    let mut room = 0;
    for (module, keys) in modules {
        for section in SECTIONS
            .iter()
            .filter(|it| keys.origin.wanted.has_table(it.table))
        {
            let count = (section.count)(module);
            for first in (0..count).step_by(ROWS_PER_TASK) {
                let positions = first..count.min(first + ROWS_PER_TASK);
                if positions.len() > room {
                    chunks.push(Vec::new());
                    room = ROWS_PER_TASK;
                }
                room -= positions.len();
                let part = Part {
                    module,
                    keys,
                    section,
                    positions,
                };
                chunks
                    .last_mut()
                    .expect("there was no room at first")
                    .push(part);
            }
        }
    }
    let task_of = |parts: Vec<Part<'a>>| -> Task<'a> {
        Box::new(move |rows| {
            for part in parts {
                let mut writer = Writer::new(part.module, part.keys, &mut rows.strings);
                for position in part.positions {
                    (part.section.push)(&mut writer, position, rows);
                }
            }
        })
    };
    chunks.into_iter().map(task_of).collect()
}

struct Writer<'a> {
    module: &'a Module,
    keys: ModuleKeys<'a>,
    run: Sym,
    module_name: Sym,
    /// From the module's handles to the chunk's.
    known_texts: HashMap<Sym, Sym>,
}

impl<'a> Writer<'a> {
    fn new(module: &'a Module, keys: ModuleKeys<'a>, strings: &mut Strings) -> Writer<'a> {
        Writer {
            module,
            keys,
            run: strings.intern(keys.origin.run),
            module_name: strings.intern(module.strings.get(module.name)),
            known_texts: HashMap::default(),
        }
    }

    fn text(&mut self, in_module: Sym, strings: &mut Strings) -> Sym {
        let intern = || strings.non_empty(self.module.strings.get(in_module));
        *self.known_texts.entry(in_module).or_insert_with(intern)
    }

    fn push_module(&mut self, rows: &mut Rows) {
        let module = self.module;
        let shapes = module.parameter_shapes.iter();
        let shapes: Vec<_> = shapes.map(|it| self.text(*it, &mut rows.strings)).collect();
        let sizes = module
            .memory
            .as_ref()
            .map(|it| it.sizes)
            .unwrap_or_default();
        rows.tables.hlo_modules.push(HloModuleRow {
            run: self.run,
            profile_id: self.keys.profile_id,
            program_id: self.keys.program_id,
            hlo_module: self.module_name,
            parameter_shapes: Some(&shapes),
            argument_bytes: sizes.argument_bytes,
            output_bytes: sizes.output_bytes,
            alias_bytes: sizes.alias_bytes,
            temp_bytes: sizes.temp_bytes,
            total_bytes: sizes.total_bytes,
            peak_bytes: sizes.peak_bytes,
            fingerprint: module.fingerprint(),
            has_run: self.keys.has_run,
        });
    }

    fn push_instruction(&mut self, position: usize, rows: &mut Rows) {
        let (module, strings) = (self.module, &mut rows.strings);
        let instruction = &module.instructions[position];
        let computation = &module.computations[instruction.computation];
        let (shape, provenance) = (module.shape(instruction), instruction.provenance);
        let place = provenance.place.unwrap_or_default();
        let user_place = instruction.user_place.unwrap_or_default();
        rows.tables.hlo_instructions.push(HloInstructionRow {
            run: self.run,
            profile_id: self.keys.profile_id,
            program_id: self.keys.program_id,
            hlo_module: self.module_name,
            instruction_id: instruction.id,
            stack_frame_id: frame_id(provenance.frame_id),
            name: strings.intern(module.strings.get(instruction.name)),
            opcode: self.text(instruction.opcode, strings),
            computation: self.text(computation.name, strings),
            custom_call_target: self.text(instruction.custom_call_target, strings),
            operand_ids: Some(&instruction.operand_ids),
            fusion_name: self.text(computation.fusion_name, strings),
            framework_name: self.text(provenance.op_name, strings),
            phase: strings.optional(instruction.phase),
            source_file: self.text(place.file, strings),
            source_line: place.line,
            output_shape: self.text(shape.text, strings),
            output_bytes: shape.size_bytes,
            padded_bytes: shape.padded_bytes,
            flops: instruction.flops,
            bytes_accessed: instruction.bytes_accessed,
            group_size: instruction.group_size,
            collective_bytes: instruction.collective_bytes,
            user_file: self.text(user_place.file, strings),
            user_line: user_place.line,
        });
    }

    fn push_frame(&mut self, position: usize, rows: &mut Rows) {
        let frame = &self.module.frames.in_order[position];
        let Place { file, line } = frame.place.unwrap_or_default();
        rows.tables.hlo_frames.push(HloFrameRow {
            run: self.run,
            profile_id: self.keys.profile_id,
            program_id: self.keys.program_id,
            hlo_module: self.module_name,
            stack_frame_id: position as i64 + 1,
            parent_frame_id: frame_id(frame.parent_id),
            source_file: self.text(file, &mut rows.strings),
            source_function: self.text(frame.function, &mut rows.strings),
            source_line: line,
        });
    }

    fn push_buffer(&mut self, position: usize, rows: &mut Rows) {
        let (module, strings) = (self.module, &mut rows.strings);
        let Some(buffer) = module.memory.as_ref().map(|it| &it.buffers[position]) else {
            return;
        };
        let unknown = Instruction::default();
        let known = buffer.instruction.map(|it| &module.instructions[it]);
        let instruction = known.unwrap_or(&unknown);
        let array = known.and_then(|it| module.shape(it).at(&buffer.shape_index));
        let array = array.filter(|shape| shape.is_array());
        let sizes = buffer.size_bytes.zip(array.and_then(|it| it.size_bytes));
        let is_argument =
            buffer.role == Role::Parameter && module.opcode(instruction) == "parameter";
        let argument_name = is_argument.then_some(instruction.provenance.op_name);
        let place = instruction.user_place.unwrap_or_default();
        rows.tables.hlo_buffers.push(HloBufferRow {
            run: self.run,
            profile_id: self.keys.profile_id,
            program_id: self.keys.program_id,
            hlo_module: self.module_name,
            buffer_id: buffer.id,
            allocation_index: buffer.allocation_index,
            memory_space: buffer.memory_space,
            name: self.text(instruction.name, strings),
            role: strings.intern(buffer.role.name()),
            shape_index: Some(&buffer.shape_index),
            size_bytes: buffer.size_bytes,
            at_peak_bytes: buffer.at_peak_bytes,
            padding_bytes: sizes
                .map(|(padded_bytes, data_bytes)| (padded_bytes - data_bytes).max(0)),
            buffer_shape: self.text(array.map_or(Sym::NULL, |it| it.text), strings),
            argument_name: self.text(argument_name.unwrap_or_default(), strings),
            phase: strings.optional(instruction.phase),
            source_file: self.text(place.file, strings),
            source_line: place.line,
        });
    }

    fn push_transfer(&mut self, position: usize, rows: &mut Rows) {
        let (module, strings) = (self.module, &mut rows.strings);
        let instruction = &module.instructions[module.transfers[position]];
        let Some((direction, data)) = transfers::moved_by(instruction, module) else {
            return;
        };
        let key = strings.intern(transfers::key(instruction, module));
        let channel_id = instruction.details.as_ref().map(|it| it.channel_id);
        let mut arrays = Vec::new();
        data.walk(&mut |shape| arrays.extend(shape.is_array().then_some(shape)));
        for (tensor_index, array) in (0..).zip(arrays) {
            rows.tables.host_transfers.push(HostTransferRow {
                run: self.run,
                source_id: self.keys.origin.source_id,
                profile_id: self.keys.profile_id,
                direction: strings.intern(direction),
                key,
                tensor_index: Some(tensor_index),
                dtype: strings.optional(array.dtype()),
                shape: Some(&array.dimensions),
                dim_names: None,
                unknown_rank: Some(false),
                size_bytes: array.size_bytes,
                channel_id: channel_id.filter(|id| *id != 0),
                origin: strings.intern("hlo"),
                node_name: self.text(instruction.name, strings),
                op_type: self.text(instruction.opcode, strings),
                program_id: Some(self.keys.program_id),
            });
        }
    }
}

/// Frames count from 1, so 0 is none.
fn frame_id(recorded: i32) -> Option<i64> {
    (recorded != 0).then_some(recorded.into())
}
