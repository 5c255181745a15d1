//! The instructions that move data between a device and its host.
//!
//! Each has a second half that ends in `-done`, which moves nothing more.

use super::module::{Flaw, Flaws, Instruction, Module};
use super::shape::Shape;
use crate::proto::xla::HloInstructionProto;

/// XLA, `kHostMemorySpace` in xla/layout.h.
const HOST_MEMORY_SPACE: i64 = 5;
/// XLA, `kXlaHostTransferRendezvousNameAttr` in xla/side_effect_util.cc.
const KEY_ATTRIBUTE: &str = "_xla_host_transfer_rendezvous";

const TO_HOST: &str = "device_to_host";
const TO_DEVICE: &str = "host_to_device";

/// The position of an instruction that [`moved_by`] has an answer for.
pub(super) type Transfer = usize;

pub(super) fn reads_details(recorded: &HloInstructionProto) -> bool {
    recorded.is_host_transfer || key_in(recorded).is_some()
}

fn key_in(recorded: &HloInstructionProto) -> Option<&String> {
    recorded
        .frontend_attributes
        .as_ref()?
        .map
        .get(KEY_ATTRIBUTE)
}

/// The name of a transfer's channel, or else its own.
pub(super) fn key<'a>(instruction: &'a Instruction, module: &'a Module) -> &'a str {
    let recorded = instruction.details.as_deref().and_then(key_in);
    recorded.map_or(module.strings.get(instruction.name), String::as_str)
}

/// Each array of a transfer is a row, so many that send one large tuple could make more rows than
/// memory holds. A real module has far fewer than it has bytes, which `size_bytes` counts.
pub(super) fn of(module: &Module, size_bytes: usize, flaws: &mut Flaws) -> Vec<Transfer> {
    let mut transfers = Vec::new();
    let mut value_count = 0;
    for (position, instruction) in module.instructions.iter().enumerate() {
        let Some((_, data)) = moved_by(instruction, module) else {
            continue;
        };
        data.walk(&mut |shape| value_count += 1 + shape.dimensions.len());
        if value_count > size_bytes {
            flaws.insert(Flaw::TooMuchWork);
            return Vec::new();
        }
        transfers.push(position);
    }
    transfers
}

/// The direction and the data, if the instruction is a transfer.
pub(super) fn moved_by<'a>(
    instruction: &Instruction,
    module: &'a Module,
) -> Option<(&'static str, &'a Shape)> {
    let result = module.shape(instruction);
    let operand = |index| module.operand_shape(instruction, index);
    // Without this, a `send` or a `recv` is between two devices.
    let is_with_host = instruction
        .details
        .as_ref()
        .is_some_and(|it| it.is_host_transfer);
    let target = module.strings.get(instruction.custom_call_target);
    Some(match (module.opcode(instruction), target) {
        ("send" | "recv", _) if !is_with_host => return None,
        // The two calls mark offloading in a program that has not been optimised.
        ("send" | "outfeed", _) | (_, "MoveToHost") => (TO_HOST, operand(0)?),
        (_, "MoveToDevice") => (TO_DEVICE, operand(0)?),
        ("recv" | "infeed", _) => (TO_DEVICE, result.first_part()),
        ("copy" | "copy-start", _) => (direction(operand(0)?, result.first_part())?, operand(0)?),
        // A loop offloads one slice of an array at a time.
        ("dynamic-slice", _) => (direction(operand(0)?, result)?, result),
        ("dynamic-update-slice", _) => (direction(operand(1)?, result)?, operand(1)?),
        _ => return None,
    })
}

fn direction(from: &Shape, to: &Shape) -> Option<&'static str> {
    match [from, to].map(|end| end.memory_space == HOST_MEMORY_SPACE) {
        [false, true] => Some(TO_HOST),
        [true, false] => Some(TO_DEVICE),
        _ => None,
    }
}
