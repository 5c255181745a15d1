//! From an HloProto to a [`Module`].
//!
//! prost decodes one instruction at a time, so that a module of a million is never held in its form.

use foldhash::HashMap;
use prost::Message;

use super::frames::{Frames, Place};
use super::memory::Memory;
use super::module::{Computation, Flaw, Instruction, Module, Provenance};
use super::shape::{self, Shape};
use super::{collectives, flops, transfers};
use crate::formats::protobuf::repair;
use crate::proto::xla::{
    BufferAssignmentProto, HloInstructionProto, OpMetadata, ProgramShapeProto, ShapeProto,
    StackFrameIndexProto,
};
use crate::tables::Sym;
use crate::wire::{Break, Fields, Value};

/// The first damaged place ends the decoding.
type Decoded<'a, T> = Result<T, Break<'a>>;

pub(super) fn module(message: &[u8]) -> Decoded<'_, Module> {
    let mut decoder = Decoder::default();
    let mut assignment = None;
    each_field(message, &[1, 3], |number, value| match (number, value) {
        (1, Value::Bytes(body)) => Some(decoder.add_module(body)),
        (3, Value::Bytes(body)) => {
            assignment = Some(body);
            Some(Ok(()))
        }
        _ => None,
    })?;
    if decoder.module.instructions.is_empty() {
        return Err(Break::invalid(message));
    }
    // A program that has not been optimised can have an assignment with nothing in it.
    if let Some(body) = assignment.filter(|body| !body.is_empty()) {
        let assignment: BufferAssignmentProto =
            decoder.decode("xla.BufferAssignmentProto", body)?;
        decoder.module.memory = Some(Memory::of(assignment, &mut decoder.module));
    }
    Ok(decoder.module)
}

/// Visits the fields that have these numbers. `visit` gives `None` for a value of the wrong type.
fn each_field<'a>(
    message: &'a [u8],
    numbers: &[u32],
    mut visit: impl FnMut(u32, Value<'a>) -> Option<Decoded<'a, ()>>,
) -> Decoded<'a, ()> {
    let mut fields = Fields::new(message);
    loop {
        let at = fields.rest();
        let Some(field) = fields.next().filter(|field| field.is_whole) else {
            return fields.broken.map_or(Ok(()), Err);
        };
        if numbers.contains(&field.number) {
            visit(field.number, field.value).unwrap_or(Err(Break::invalid(at)))?;
        }
    }
}

#[derive(Default)]
struct Decoder {
    module: Module,
    /// Positions in [`Module::shapes`].
    shape_by_text: HashMap<Sym, usize>,
}

impl Decoder {
    fn decode<'a, M: Message + Default>(&mut self, name: &str, body: &'a [u8]) -> Decoded<'a, M> {
        let decoded = repair::decode::<M>(name, body);
        self.module.strings.replaced_utf8 |= decoded.repairs.replaced_utf8;
        match (decoded.message, decoded.repairs.dropped) {
            (Some(message), None) => Ok(message),
            (_, dropped) => Err(dropped.unwrap_or(Break::invalid(body))),
        }
    }

    fn add_module<'a>(&mut self, message: &'a [u8]) -> Decoded<'a, ()> {
        each_field(message, &[1, 3, 4, 5, 6, 17, 22], |number, value| {
            match (number, value) {
                (1, Value::Bytes(name)) => self.module.name = self.module.strings.intern(name),
                (3, Value::Bytes(body)) => return Some(self.add_computation(body)),
                (4, Value::Bytes(body)) => return Some(self.set_parameters(body)),
                (5, Value::Varint(id)) => self.module.id = id as i64,
                (6, Value::Varint(id)) => self.module.entry_computation_id = id as i64,
                (17, Value::Bytes(body)) => return Some(self.set_frames(body)),
                (22, Value::Bytes(payload)) => self.module.payloads.push(payload.to_vec()),
                _ => return None,
            }
            Some(Ok(()))
        })
    }

    fn set_parameters<'a>(&mut self, message: &'a [u8]) -> Decoded<'a, ()> {
        let signature: ProgramShapeProto = self.decode("xla.ProgramShapeProto", message)?;
        let texts = signature.parameters.iter().map(shape::text_without_layout);
        self.module.parameter_shapes = texts.map(|it| self.module.strings.intern(it)).collect();
        Ok(())
    }

    fn set_frames<'a>(&mut self, message: &'a [u8]) -> Decoded<'a, ()> {
        let index: StackFrameIndexProto = self.decode("xla.StackFrameIndexProto", message)?;
        let module = &mut self.module;
        module.frames = Frames::of(&index, &mut module.strings, &mut module.flaws);
        Ok(())
    }

    fn add_computation<'a>(&mut self, message: &'a [u8]) -> Decoded<'a, ()> {
        let first = self.module.instructions.len();
        let mut computation = Computation::default();
        each_field(message, &[1, 2, 5], |number, value| {
            match (number, value) {
                (1, Value::Bytes(name)) => computation.name = self.module.strings.intern(name),
                (2, Value::Bytes(body)) => return Some(self.add_instruction(body)),
                (5, Value::Varint(id)) => computation.id = id as i64,
                _ => return None,
            }
            Some(Ok(()))
        })?;
        computation.instructions = first..self.module.instructions.len();
        self.module.computations.push(computation);
        Ok(())
    }

    fn add_instruction<'a>(&mut self, message: &'a [u8]) -> Decoded<'a, ()> {
        let mut recorded: HloInstructionProto = self.decode("xla.HloInstructionProto", message)?;
        let shape = self.position_of(&recorded.shape.take().unwrap_or_default());
        let provenance = self.provenance(&recorded.metadata.take().unwrap_or_default());
        let opcode = recorded.opcode.as_str();
        let has_details = flops::reads_details(opcode)
            || collectives::is_collective(opcode)
            || transfers::reads_details(&recorded);

        let module = &mut self.module;
        let instruction = Instruction {
            computation: module.computations.len(),
            id: recorded.id,
            name: module.strings.intern(&recorded.name),
            opcode: module.strings.intern(opcode),
            custom_call_target: module.strings.non_empty(&recorded.custom_call_target),
            shape,
            operand_ids: std::mem::take(&mut recorded.operand_ids).into(),
            called_computation_id: recorded.called_computation_ids.first().copied(),
            provenance,
            details: has_details.then(|| Box::new(recorded)),
            ..Instruction::default()
        };
        let position = module.instructions.len();
        let by_id = module.position_by_id.entry(instruction.id);
        let by_name = module.position_by_name.entry(instruction.name);
        if [*by_id.or_insert(position), *by_name.or_insert(position)] != [position; 2] {
            module.flaws.insert(Flaw::RepeatedId);
        }
        module.instructions.push(instruction);
        Ok(())
    }

    fn position_of(&mut self, recorded: &ShapeProto) -> usize {
        let module = &mut self.module;
        let text = module.strings.intern(shape::text(recorded));
        *self.shape_by_text.entry(text).or_insert_with(|| {
            let shape = Shape::of(recorded, &mut module.strings, &mut module.flaws);
            module.shapes.push(Shape { text, ..shape });
            module.shapes.len() - 1
        })
    }

    fn provenance(&mut self, metadata: &OpMetadata) -> Provenance {
        let strings = &mut self.module.strings;
        // Every op of JAX has a scope, such as `jit(f)`, and every op of TensorFlow has a type.
        let names_an_op = metadata.op_name.contains('/') || !metadata.op_type.is_empty();
        Provenance {
            op_name: strings.non_empty(&metadata.op_name),
            names_an_op: names_an_op && !metadata.op_name.is_empty(),
            place: Place::new(
                strings.non_empty(&metadata.source_file),
                metadata.source_line,
            ),
            frame_id: metadata.stack_frame_id,
        }
    }
}
