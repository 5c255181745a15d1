//! The floating-point operations of products and convolutions. A multiply and an add count as two.
//!
//! XLA's own estimate also counts elementwise work (XLA, xla/service/hlo_cost_analysis.cc). That is
//! left out here, since a device's peak rate is that of its matrix units.

use serde_json::Value;

use super::convolution;
use super::module::{Instruction, Module};
use super::shape::{self, Shape};
use crate::proto::xla::HloInstructionProto;
use crate::proto::xla::payload::PayloadSource;

/// A number of operations, or `None` if there are some but it cannot be told how many.
pub(super) type Count = Option<i64>;

/// A few bytes can describe a vast convolution, so the steps spent on counting are limited.
pub(super) struct Budget {
    steps_left: Option<u64>,
}

impl Budget {
    /// A real convolution takes about as many steps as its window is wide.
    const BASE_STEPS: u64 = 1 << 22;
    const STEPS_PER_BYTE: u64 = 16;

    pub(super) fn for_message(size_bytes: usize) -> Budget {
        let steps = Budget::BASE_STEPS + Budget::STEPS_PER_BYTE * size_bytes as u64;
        Budget {
            steps_left: Some(steps),
        }
    }

    /// `None` once it is spent.
    pub(super) fn spend(&mut self, steps: u64) -> Option<()> {
        self.steps_left = self.steps_left?.checked_sub(steps);
        self.steps_left.map(drop)
    }

    pub(super) fn is_spent(&self) -> bool {
        self.steps_left.is_none()
    }
}

pub(super) fn reads_details(opcode: &str) -> bool {
    matches!(opcode, "dot" | "convolution" | "custom-call")
}

/// `None` for any other instruction. The targets are those of XLA's xla/service/gpu/cublas_cudnn.cc,
/// which AMD's GPUs share.
pub(super) fn of(instruction: &Instruction, module: &Module, budget: &mut Budget) -> Option<Count> {
    let details = instruction.details.as_deref()?;
    let result = Some(module.shape(instruction).first_part());
    let operand = |index| module.operand_shape(instruction, index);
    let mut convolve = |input: Option<&Shape>, output: Option<&Shape>| {
        convolution::flops(details, input?, output?, budget)
    };
    Some(
        match (&details.opcode[..], &details.custom_call_target[..]) {
            ("dot", _) => {
                let numbers = details.dot_dimension_numbers.as_ref();
                let contracting = numbers.map_or(&[][..], |it| &it.lhs_contracting_dimensions);
                of_product(operand(0), result, contracting)
            }
            (_, "__cublas$gemm" | "__cublas$lt$matmul" | "__cublas$lt$matmul$f8") => {
                contracting_in_config(details, module, budget)
                    .and_then(|contracting| of_product(operand(0), result, &contracting))
            }
            ("convolution", _)
            | (_, "__cudnn$convForward" | "__cudnn$convBiasActivationForward") => {
                convolve(operand(0), result)
            }
            // A gradient costs what its forward convolution does, whose window it records.
            (_, "__cudnn$convBackwardInput") => convolve(result, operand(0)),
            (_, "__cudnn$convBackwardFilter") => convolve(operand(0), operand(1)),
            _ => return None,
        },
    )
}

/// The operands and the result, without padding or scratch space.
pub(super) fn bytes_accessed(instruction: &Instruction, module: &Module) -> Option<i64> {
    let mut result = module.shape(instruction);
    if module.opcode(instruction) == "custom-call" {
        result = result.first_part();
    }
    shape::sum([module.operand_bytes(instruction), result.size_bytes])
}

fn of_product(left: Option<&Shape>, result: Option<&Shape>, contracting: &[i64]) -> Count {
    let mut flops = shape::product([2, result?.element_count()?])?;
    for index in contracting {
        flops = shape::product([flops, left?.dimension(*index)?])?;
    }
    Some(flops)
}

/// A call into cuBLAS has its dimensions in JSON, where protobuf writes 64-bit numbers as strings.
fn contracting_in_config(
    details: &HloInstructionProto,
    module: &Module,
    budget: &mut Budget,
) -> Option<Vec<i64>> {
    let payload = details.backend_config_payload.as_ref();
    let json = match payload.and_then(|payload| payload.payload_source.as_ref()) {
        Some(PayloadSource::Value(json)) => json,
        Some(PayloadSource::Id(id)) => module.payloads.get(usize::try_from(*id).ok()?)?,
        None => &details.backend_config,
    };
    budget.spend(json.len() as u64)?;
    let config: Value = serde_json::from_slice(json).ok()?;
    // Older versions do not wrap it.
    let gemm = config.get("gemm_backend_config").unwrap_or(&config);
    let numbers = gemm.get("dot_dimension_numbers")?;
    let indices = numbers.get("lhs_contracting_dimensions")?.as_array()?;
    let number = |index: &Value| index.as_i64().or_else(|| index.as_str()?.parse().ok());
    indices.iter().map(number).collect()
}
