//! HLO, the form in which XLA holds a program. It comes inside an XSpace, or as a file of its own.
//!
//! ```text
//! HloProto
//!   HloModuleProto              a program
//!     HloComputationProto       a function: the entry, a loop's body, the inside of a fusion
//!       HloInstructionProto     an op, with its shape and the stack frame that made it
//!     StackFrameIndexProto      the frames
//!   BufferAssignmentProto       where each value is kept; only once the program is optimised
//! ```
//!
//! | File | Job |
//! |---|---|
//! | `decode` | Turns the message into a [`Module`], and notes what is wrong with it |
//! | `shape` | The text and the sizes of shapes |
//! | `derive` | Works out each instruction's line, phase and costs |
//! | `flops`, `convolution`, `collectives`, `transfers` | The rules for single instructions |
//! | `memory`, `heap` | Sizes, and who holds the peak |
//! | `rows` | Writes the tables |
//!
//! Comments cite XLA, `openxla/xla` on GitHub, and XProf, `openxla/xprof`.

mod collectives;
mod convolution;
mod decode;
mod derive;
mod flops;
pub(super) mod format;
mod frames;
mod heap;
mod memory;
mod module;
mod rows;
mod shape;
mod transfers;

pub(super) use self::module::{Instruction, Module};
pub(super) use self::rows::{ModuleKeys, is_wanted, tasks};
use crate::diagnostic::{Code, Problem, Problems};
use crate::formats::Origin;
use crate::wire;

/// Reads the HloProto `message`, which lies in `file`. `label` is what a diagnostic calls it.
///
/// A damaged module is left out whole, since the sizes of a part would pass for those of all.
pub(super) fn read_module(
    message: &[u8],
    file: &[u8],
    label: &str,
    origin: &Origin<'_>,
    problems: &mut Problems,
) -> Option<Module> {
    let locate = |problem: Problem, at: &[u8]| match origin.offsets_are_real {
        true => problem.at(wire::offset_in(file, at) as u64),
        false => problem,
    };
    let mut module = match decode::module(message) {
        Ok(module) => module,
        Err(broken) => {
            let text = format!(
                "{label} is damaged: {}. Its instructions, source lines and buffers are left out. \
                 Get a fresh copy of the file",
                broken.error
            );
            problems.push(locate(Problem::new(Code::DamagedHlo, text), broken.at));
            return None;
        }
    };
    derive::fill_in(&mut module, message.len());
    for flaw in module.flaws.iter() {
        let text = format!(
            "{label} has {flaw}, so what depends on that is NULL. Get a fresh copy of the file"
        );
        problems.push(locate(Problem::new(Code::InconsistentHlo, text), message));
    }
    if module.strings.replaced_utf8 {
        problems.push(crate::tables::invalid_utf8());
    }
    Some(module)
}
