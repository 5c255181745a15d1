//! The kind of work that the name or the type of an op implies.

use super::op::{DATASET, without_number};
use crate::tables::Kind;

/// How the types of collective ops start, in TensorFlow and in the libraries that extend it.
const COLLECTIVE_TYPE_PREFIXES: &[&str] = &[
    "Collective",
    "Nccl",
    "_Nccl",
    "Horovod",
    "Byteps",
    "XlaAllReduce",
    "CrossReplicaSum",
    "AllToAll",
];

/// These ops only set a collective up.
const COLLECTIVE_SETUP_PREFIXES: &[&str] = &["CollectiveAssign", "CollectiveInitialize"];

/// How the types of the ops that wait for input start.
const INPUT_TYPE_PREFIXES: &[&str] = &[
    "IteratorGetNext",
    "MultiDeviceIteratorGetNext",
    "QueueDequeue",
    "InfeedDequeue",
];

/// The kind of a TensorFlow or JAX op, for a row that times the op itself and not its launch.
pub(crate) fn kind_of_type(op_type: &str) -> Kind {
    if starts_with_any(op_type, COLLECTIVE_TYPE_PREFIXES)
        && !starts_with_any(op_type, COLLECTIVE_SETUP_PREFIXES)
    {
        Kind::Collective
    } else if op_type == DATASET || starts_with_any(op_type, INPUT_TYPE_PREFIXES) {
        Kind::Input
    } else if matches!(op_type, "_Send" | "_Recv" | "_HostSend" | "_HostRecv") {
        Kind::Transfer
    } else {
        Kind::Compute
    }
}

/// Prefixes also match the `-start` and `-done` of an asynchronous op, and `all-reduce fusion`.
const COLLECTIVE_HLO_PREFIXES: &[&str] = &[
    "all-reduce",
    "all-gather",
    "all-to-all",
    "ragged-all-to-all",
    "reduce-scatter",
    "collective-",
    // The start and the end of a collective that overlaps a fusion, as TPU profiles name them. The
    // compiler for TPUs is not public.
    "async-collective",
];

/// JAX names an instruction after its primitive, and these are collectives (JAX,
/// jax/_src/lax/parallel.py). The others, such as `all_gather`, are spelled as in XLA.
const JAX_COLLECTIVES: &[&str] = &[
    "psum",
    "psum2",
    "psum-invariant",
    "psum-scatter",
    "unreduced-psum",
    "unreduced-reduce-scatter",
    "pmax",
    "pmin",
    "ppermute",
    "pbroadcast",
    "psend",
    "precv",
];

/// These categories say only how an instruction is run, such as on a SparseCore, and not what it
/// does (XLA, xla/tsl/profiler/convert/xla_op_utils.h).
const WRAPPER_CATEGORIES: &[&str] = &[
    "async-start",
    "async-update",
    "async-done",
    "custom fusion",
    "custom-call",
];

const TRANSFER_HLO_PREFIXES: &[&str] = &["copy-start", "copy-done", "host send", "host recv"];

/// The kind of an HLO instruction. Its category decides, unless that is missing or says too little.
pub(crate) fn kind_of_hlo(category: Option<&str>, name: Option<&str>) -> Kind {
    let telling_category = category.filter(|category| !WRAPPER_CATEGORIES.contains(category));
    telling_category
        .or(name)
        .map_or(Kind::Compute, kind_of_opcode)
}

/// Most categories are opcodes (XLA, xla/tsl/profiler/convert/xla_op_utils.h). A name is usually
/// the opcode and a number, though it can have `_` where the opcode has `-`.
fn kind_of_opcode(category_or_name: &str) -> Kind {
    let text = category_or_name.replace('_', "-");
    // These must match whole, since `send_fusion` only computes.
    match without_number(&text, '.') {
        "cross-replica-sum" | "send" | "send-done" | "recv" | "recv-done" => Kind::Collective,
        "infeed" => Kind::Input,
        "outfeed" => Kind::Transfer,
        _ if starts_with_any(&text, COLLECTIVE_HLO_PREFIXES) => Kind::Collective,
        _ if is_jax_collective(&text) => Kind::Collective,
        _ if starts_with_any(&text, TRANSFER_HLO_PREFIXES) => Kind::Transfer,
        _ => Kind::Compute,
    }
}

/// The compiler adds to a name as it works, as in `psum-start.3` or `psum.5.cloned.1.call-done`.
fn is_jax_collective(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    let primitive = stem.trim_end_matches("-start").trim_end_matches("-done");
    JAX_COLLECTIVES.contains(&primitive)
}

/// Whether ops of this type run a program that XLA compiled (TensorFlow,
/// tensorflow/compiler/jit/ops/xla_ops.cc). A compiled `tf.function` has its own name for a type.
pub(crate) fn is_xla_call(op_type: &str) -> bool {
    matches!(op_type, "_XlaRun" | "XlaLaunch" | "XlaLaunchV2") || is_function(op_type)
}

/// Whether this is the name of a `tf.function`, or of a part of its gradient (TensorFlow,
/// tensorflow/python/eager/polymorphic_function/concrete_function.py).
pub(crate) fn is_function(name: &str) -> bool {
    starts_with_any(name, &["__inference_", "__forward_", "__backward_"])
}

/// Whether ops of this type hand a function to an executor, and wait for it (TensorFlow,
/// tensorflow/core/ops/functional_ops.cc).
pub(crate) fn is_function_call(op_type: &str) -> bool {
    matches!(
        op_type,
        "PartitionedCall" | "StatefulPartitionedCall" | "RemoteCall" | "SymbolicGradient"
    )
}

/// Whether a GPU kernel belongs to NCCL, or to RCCL or MSCCL, which are built on it.
///
/// XProf also goes by the start of the name, though only for NCCL (XProf, `ClassifyGpuEvent` in
/// xprof/convert/xplane_to_step_events.cc).
pub(crate) fn is_collective_kernel(kernel_name: &str) -> bool {
    let mut name = kernel_name.strip_prefix("void ").unwrap_or(kernel_name);
    // A mangled name starts with `_Z` and the length of the plain one.
    if let Some(mangled) = name.strip_prefix("_Z") {
        name = mangled.trim_start_matches(|c: char| c.is_ascii_digit());
    }
    starts_with_any(name, &["nccl", "rccl", "msccl"])
}

/// Whether this call of CUDA or HIP returns only when the GPU has caught up.
pub(crate) fn is_device_wait(name: &str) -> bool {
    starts_with_any(name, &["cu", "hip"])
        && name.contains("Synchronize")
        && super::op::is_identifier(name)
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn collectives_and_waits_are_not_compute() {
        for (name, kind) in [
            ("all-reduce-start.2", Kind::Collective),
            ("all_gather", Kind::Collective),
            ("infeed", Kind::Input),
            ("copy-done", Kind::Transfer),
            ("copy.3", Kind::Compute),
            ("send_fusion", Kind::Compute),
            ("psum_invariant.7", Kind::Collective),
            ("pmax", Kind::Collective),
            ("ppermute-done.2", Kind::Collective),
            ("psum.5.cloned.1.call-start", Kind::Collective),
            ("psum_fusion", Kind::Compute),
        ] {
            assert_eq!(kind_of_hlo(None, Some(name)), kind, "{name}");
        }
        for (category, name, kind) in [
            (
                "async-done",
                "all-gather.5.cloned.1.call-done",
                Kind::Collective,
            ),
            ("custom fusion", "async-collective-done.2", Kind::Collective),
            ("async-done", "gather_offload.call-done", Kind::Compute),
            // An instruction can keep the name of the op that it was made for.
            ("data formatting", "psum.3", Kind::Compute),
        ] {
            assert_eq!(kind_of_hlo(Some(category), Some(name)), kind, "{name}");
        }
        for name in [
            "ncclDevKernel_AllReduce",
            "void rccl_main_kernel",
            "_Z23ncclAllReduceKernel",
        ] {
            assert!(is_collective_kernel(name), "{name}");
        }
        assert!(!is_collective_kernel("sgemm_nn"));
    }
}
