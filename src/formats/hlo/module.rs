//! A program as it is held in memory. It is far smaller than prost's form of the same message.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use foldhash::HashMap;

use super::frames::{Frames, Place};
use super::memory::Memory;
use super::shape::Shape;
use super::transfers::Transfer;
use crate::hash;
use crate::proto::xla::HloInstructionProto;
use crate::tables::{Strings, Sym};

#[derive(Default)]
pub(crate) struct Module {
    /// The text that every [`Sym`] of the module refers to.
    pub strings: Strings,
    pub name: Sym,
    /// Those of all computations, in stored order.
    pub instructions: Vec<Instruction>,
    pub(super) id: i64,
    pub(super) parameter_shapes: Vec<Sym>,
    pub(super) entry_computation_id: i64,
    pub(super) computations: Vec<Computation>,
    /// The distinct shapes of the instructions.
    pub(super) shapes: Vec<Shape>,
    pub(super) frames: Frames,
    /// Settings that instructions refer to by position.
    pub(super) payloads: Vec<Vec<u8>>,
    /// `None` until the program has been optimised.
    pub(super) memory: Option<Memory>,
    pub(super) transfers: Vec<Transfer>,
    pub(super) flaws: Flaws,
    /// Positions in `instructions`.
    pub(super) position_by_id: HashMap<i64, usize>,
    pub(super) position_by_name: HashMap<Sym, usize>,
}

#[derive(Default)]
pub(super) struct Computation {
    pub id: i64,
    pub name: Sym,
    /// Positions in [`Module::instructions`].
    pub instructions: Range<usize>,
    /// The fusion whose inside it is.
    pub fusion_name: Sym,
}

#[derive(Default)]
pub(crate) struct Instruction {
    /// A position in [`Module::computations`].
    pub computation: usize,
    pub phase: Option<&'static str>,
    /// The innermost line that is the user's own.
    pub user_place: Option<Place>,
    pub flops: Option<i64>,
    pub bytes_accessed: Option<i64>,
    pub(super) id: i64,
    pub(super) name: Sym,
    pub(super) opcode: Sym,
    pub(super) custom_call_target: Sym,
    /// A position in [`Module::shapes`].
    pub(super) shape: usize,
    pub(super) operand_ids: Box<[i64]>,
    pub(super) called_computation_id: Option<i64>,
    pub(super) provenance: Provenance,
    pub(crate) group_size: Option<i64>,
    pub(crate) collective_bytes: Option<i64>,
    /// The rest of its message, for the few opcodes whose rules read more than the above.
    pub(super) details: Option<Box<HloInstructionProto>>,
}

/// Where in the user's program an instruction came from.
#[derive(Clone, Copy, Default)]
pub(super) struct Provenance {
    pub op_name: Sym,
    /// Whether `op_name` is an op's. That of an argument, and of copies of it, is the argument's.
    pub names_an_op: bool,
    /// The innermost line.
    pub place: Option<Place>,
    /// 0 if there is none.
    pub frame_id: i32,
}

impl Module {
    pub(crate) fn instruction_named(&self, name: &str) -> Option<usize> {
        self.position_by_name
            .get(&self.strings.find(name)?)
            .copied()
    }

    /// The framework op that an instruction was made from. Of merged ops, it is the first.
    pub(crate) fn framework_op(&self, instruction: &Instruction) -> Option<&str> {
        let provenance = instruction.provenance;
        let path = first_path(self.strings.get(provenance.op_name));
        provenance.names_an_op.then_some(path)
    }

    pub(crate) fn opcode(&self, instruction: &Instruction) -> &str {
        self.strings.get(instruction.opcode)
    }

    pub(super) fn shape(&self, instruction: &Instruction) -> &Shape {
        &self.shapes[instruction.shape]
    }

    pub(super) fn operand(&self, instruction: &Instruction, index: usize) -> Option<&Instruction> {
        let position = self
            .position_by_id
            .get(instruction.operand_ids.get(index)?)?;
        Some(&self.instructions[*position])
    }

    pub(super) fn operand_shape(&self, instruction: &Instruction, index: usize) -> Option<&Shape> {
        Some(self.shape(self.operand(instruction, index)?))
    }

    /// The size of all its operands, without padding.
    pub(super) fn operand_bytes(&self, instruction: &Instruction) -> Option<i64> {
        (0..instruction.operand_ids.len()).try_fold(0_i64, |sum, index| {
            sum.checked_add(self.operand_shape(instruction, index)?.size_bytes?)
        })
    }

    /// A hash of what the program is. Ids are left out, since each process gives its own.
    pub(super) fn fingerprint(&self) -> i64 {
        let of_text = |text: Sym| hash::of_bytes(self.strings.get(text).as_bytes());
        // A long file name can be shared by every instruction, so each text is hashed once.
        let mut known = HashMap::<Sym, u64>::default();
        let mut state = of_text(self.name);
        for instruction in &self.instructions {
            let place = instruction.user_place.unwrap_or_default();
            let shape = self.shape(instruction).text;
            for text in [instruction.name, instruction.opcode, shape, place.file] {
                state = hash::of_pair(state, *known.entry(text).or_insert_with(|| of_text(text)));
            }
            state = hash::of_pair(state, place.line.unwrap_or(0) as u64);
        }
        let total_bytes = self.memory.as_ref().and_then(|it| it.sizes.total_bytes);
        hash::id(state, total_bytes.unwrap_or(-1) as u64)
    }
}

/// When XLA merges ops, it joins their names with `;`.
pub(super) fn first_path(op_name: &str) -> &str {
    op_name.split(';').next().unwrap_or(op_name)
}

/// A way in which a module that decodes cannot be true.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Flaw {
    UnknownId,
    RepeatedId,
    CircleOfFrames,
    CircleOfComputations,
    ImpossibleSize,
    ImpossibleHeapTrace,
    TooMuchWork,
}

pub(super) type Flaws = BTreeSet<Flaw>;

impl fmt::Display for Flaw {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Flaw::UnknownId => "an id that points nowhere",
            Flaw::RepeatedId => "an id or a name that is used twice",
            Flaw::CircleOfFrames => "stack frames that call each other in a circle",
            Flaw::CircleOfComputations => "computations that call each other in a circle",
            Flaw::ImpossibleSize => "a size or a count that is negative or too large to be true",
            Flaw::ImpossibleHeapTrace => "a buffer that is freed while it is not in use",
            Flaw::TooMuchWork => "convolutions or transfers far larger than any real ones",
        })
    }
}
