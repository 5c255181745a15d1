//! Op names and types, and the kind of work that they imply.

use crate::tables::Kind;

/// A framework op: `dense/MatMul:MatMul` is the op `dense/MatMul`, of type `MatMul`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct OpName<'a> {
    pub name: &'a str,
    pub op_type: &'a str,
}

/// The type of tf.data's `Iterator::…` events.
pub(crate) const DATASET: &str = "Dataset";

pub(crate) fn is_identifier(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Parses TensorFlow's `name:Type`. The name may start with `_`, as those of added nodes do.
fn parse_tensorflow(text: &str) -> Option<OpName<'_>> {
    let (name, op_type) = text.split_once(':')?;
    let name_is_valid = name
        .starts_with(|c: char| c.is_ascii_alphanumeric() || c == '.' || c == '_')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_./>-".contains(&byte));
    let type_is_valid =
        is_identifier(op_type) && !op_type.starts_with(|c: char| c.is_ascii_lowercase());
    (name_is_valid && type_is_valid).then_some(OpName { name, op_type })
}

/// Parses a TensorFlow op, a tf.data stage, a JAX `name:type[…]`, or a `name:` that leaves its type implied.
pub(crate) fn parse(text: &str) -> Option<OpName<'_>> {
    if text.starts_with("Iterator::") {
        return Some(OpName {
            name: text,
            op_type: DATASET,
        });
    }
    parse_tensorflow(text).or_else(|| {
        let (name, op_type) = text
            .split_once(':')
            .filter(|(name, _)| !name.is_empty() && !name.starts_with('$'))?;
        if op_type.is_empty() {
            return Some(with_implied_type(name));
        }
        let op_type = without_parameters(op_type);
        let is_jax =
            is_identifier(op_type) && !op_type.bytes().any(|byte| byte.is_ascii_uppercase());
        is_jax.then_some(OpName { name, op_type })
    })
}

/// The type is the last path segment without its `_12`.
pub(crate) fn with_implied_type(name: &str) -> OpName<'_> {
    let path = without_parameters(name);
    OpName {
        name,
        op_type: without_number(path.rsplit('/').next().unwrap_or(path), '_'),
    }
}

fn without_parameters(text: &str) -> &str {
    text.split_once('[')
        .filter(|_| text.ends_with(']'))
        .map_or(text, |(before, _)| before)
}

/// `fusion.12` without its `.12`.
pub(crate) fn without_number(name: &str, separator: char) -> &str {
    match name.rsplit_once(separator) {
        Some((stem, digits))
            if !stem.is_empty()
                && !digits.is_empty()
                && digits.bytes().all(|b| b.is_ascii_digit()) =>
        {
            stem
        }
        _ => name,
    }
}

/// The innermost op in a tracer's annotation. Annotations nest with `::` and may carry `#k=v#`.
pub(crate) fn in_annotation(annotation: &str) -> Option<OpName<'_>> {
    let outside_arguments = annotation.split('#').step_by(2);
    outside_arguments
        .flat_map(|text| text.split("::"))
        .filter_map(parse_tensorflow)
        .last()
}

/// The kind of a TensorFlow or JAX op that runs where its row says.
pub(crate) fn kind_of_type(op_type: &str) -> Kind {
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| op_type.starts_with(prefix));
    let is_collective = starts_with(&[
        "Nccl",
        "_Nccl",
        "Horovod",
        "Byteps",
        "XlaAllReduce",
        "CrossReplicaSum",
        "AllToAll",
    ]) || (op_type.starts_with("Collective")
        && !starts_with(&["CollectiveAssign", "CollectiveInitialize"]));
    if is_collective {
        Kind::Collective
    } else if op_type == DATASET
        || starts_with(&[
            "IteratorGetNext",
            "MultiDeviceIteratorGetNext",
            "QueueDequeue",
            "InfeedDequeue",
        ])
    {
        Kind::Input
    } else if matches!(op_type, "_Send" | "_Recv" | "_HostSend" | "_HostRecv") {
        Kind::Transfer
    } else {
        Kind::Compute
    }
}

/// The kind of an HLO instruction, from its category or else its name.
pub(crate) fn kind_of_hlo(category_or_name: &str) -> Kind {
    let text = category_or_name.replace('_', "-");
    let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    let is = |opcodes: &[&str]| opcodes.contains(&without_number(&text, '.'));
    if starts_with(&[
        "all-reduce",
        "all-gather",
        "all-to-all",
        "ragged-all-to-all",
        "reduce-scatter",
        "collective-",
    ]) || is(&[
        "cross-replica-sum",
        "send",
        "send-done",
        "recv",
        "recv-done",
    ]) {
        Kind::Collective
    } else if is(&["infeed"]) {
        Kind::Input
    } else if starts_with(&["copy-start", "copy-done", "host send", "host recv"])
        || is(&["outfeed"])
    {
        Kind::Transfer
    } else {
        Kind::Compute
    }
}

/// Whether a GPU kernel belongs to NCCL or RCCL.
pub(crate) fn is_collective_kernel(kernel_name: &str) -> bool {
    let name = kernel_name.strip_prefix("void ").unwrap_or(kernel_name);
    // A mangled name starts with `_Z` and a length.
    let name = name.strip_prefix("_Z").map_or(name, |rest| {
        rest.trim_start_matches(|c: char| c.is_ascii_digit())
    });
    ["nccl", "rccl", "msccl"]
        .iter()
        .any(|library| name.starts_with(library))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(op: Option<OpName<'_>>) -> Option<(&str, &str)> {
        op.map(|op| (op.name, op.op_type))
    }

    #[test]
    fn ops_are_told_from_other_spans() {
        for (text, expected) in [
            ("dense/MatMul:MatMul", Some(("dense/MatMul", "MatMul"))),
            ("n/_2:_Send", Some(("n/_2", "_Send"))),
            (
                "jit(f)/dot:dot_general[dims=(1, 0)]",
                Some(("jit(f)/dot", "dot_general")),
            ),
            (
                "jit(f)/reduce_sum_3:",
                Some(("jit(f)/reduce_sum_3", "reduce_sum")),
            ),
            (
                "Iterator::Root::Map",
                Some(("Iterator::Root::Map", "Dataset")),
            ),
            ("ExecutorState::Process", None),
            ("EagerLocalExecute: AddV2", None),
            ("end: dot", None),
            ("$array.py:268 sharding", None),
            ("(null)", None),
        ] {
            assert_eq!(pair(parse(text)), expected, "{text}");
        }
    }

    #[test]
    fn annotations_give_their_innermost_op() {
        assert_eq!(
            pair(in_annotation("a/b:MatMul#id=3,device=/gpu:0#::sgemm_nn")),
            Some(("a/b", "MatMul"))
        );
        assert_eq!(
            pair(in_annotation("f:PartitionedCall#x=1#::f/c:Conv2D#y=2#")),
            Some(("f/c", "Conv2D"))
        );
        assert_eq!(
            pair(in_annotation("void Eigen::internal::Kernel<float>")),
            None
        );
    }

    #[test]
    fn collectives_and_waits_are_not_compute() {
        let kinds = [
            "all-reduce-start.2",
            "all_gather",
            "infeed",
            "copy-done",
            "copy.3",
            "send_fusion",
        ]
        .map(kind_of_hlo);
        assert_eq!(
            kinds,
            [
                Kind::Collective,
                Kind::Collective,
                Kind::Input,
                Kind::Transfer,
                Kind::Compute,
                Kind::Compute
            ]
        );
        assert!(
            [
                "ncclDevKernel_AllReduce",
                "void rccl_main_kernel",
                "_Z23ncclAllReduceKernel"
            ]
            .into_iter()
            .all(is_collective_kernel)
        );
        assert!(!is_collective_kernel("sgemm_nn"));
    }
}
