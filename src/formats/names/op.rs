//! The names and types of framework ops.
//!
//! A profile names a framework op in one of four ways (XLA, `ParseTfOpFullname` in
//! xla/tsl/profiler/utils/tf_op_utils.cc):
//!
//! | Text | Name | Type |
//! |---|---|---|
//! | `dense/MatMul:MatMul`, from TensorFlow | `dense/MatMul` | `MatMul` |
//! | `jit(f)/dot:dot_general[dims=…]`, from JAX | `jit(f)/dot` | `dot_general` |
//! | `jit(f)/reduce_sum_3:`, with the type implied | `jit(f)/reduce_sum_3` | `reduce_sum` |
//! | `Iterator::Root::Map`, a stage of tf.data | the whole text | `Dataset` |

/// A framework op: `dense/MatMul:MatMul` is the op `dense/MatMul`, of type `MatMul`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct OpName<'a> {
    pub name: &'a str,
    pub op_type: &'a str,
}

/// The type of tf.data's `Iterator::…` events.
pub(super) const DATASET: &str = "Dataset";
/// The type of the wait for a batch of PyTorch's `DataLoader`.
pub(crate) const DATA_LOADER: &str = "DataLoader";
/// How PyTorch begins the name of that wait.
pub(crate) const DATA_LOADER_PREFIX: &str = "enumerate(DataLoader)";

/// Whether an event of PyTorch is `torch.compile` at work (PyTorch, torch/_dynamo/utils.py).
pub(crate) fn is_torch_compile(name: &str) -> bool {
    matches!(name, "dynamo" | "entire_frame_compile") || name.ends_with("(dynamo_timed)")
}

/// Parses any of the four forms. `None` means that the text does not name an op.
pub(crate) fn parse(text: &str) -> Option<OpName<'_>> {
    if text.starts_with("Iterator::") {
        return Some(OpName {
            name: text,
            op_type: DATASET,
        });
    }
    if let Some(op) = parse_tensorflow(text) {
        return Some(op);
    }
    let (name, op_type) = text.split_once(':')?;
    // The Python tracer's events start with `$` and hold a colon, as in `$array.py:268 sharding`.
    if name.is_empty() || name.starts_with('$') {
        return None;
    }
    if op_type.is_empty() {
        return Some(with_implied_type(name));
    }
    let op_type = without_parameters(op_type);
    is_jax_type(op_type).then_some(OpName { name, op_type })
}

/// Parses TensorFlow's `name:Type`.
pub(crate) fn parse_tensorflow(text: &str) -> Option<OpName<'_>> {
    let (name, op_type) = text.split_once(':')?;
    if is_tensorflow_name(name) && is_tensorflow_type(op_type) {
        Some(OpName { name, op_type })
    } else {
        None
    }
}

/// This is XLA's `IsTfOpName`, except that a name may start with `_`, as do those of the nodes that
/// TensorFlow adds to a graph.
fn is_tensorflow_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '.' || c == '_')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_./>-".contains(&byte))
}

fn is_tensorflow_type(op_type: &str) -> bool {
    is_identifier(op_type) && !op_type.starts_with(|c: char| c.is_ascii_lowercase())
}

fn is_jax_type(op_type: &str) -> bool {
    is_identifier(op_type) && !op_type.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// Whether the text is ASCII letters, digits and underscores, and does not start with a digit.
pub(crate) fn is_identifier(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with(|c: char| c.is_ascii_digit())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// An op whose type is the last segment of its name, without a suffix such as `_12`.
pub(crate) fn with_implied_type(name: &str) -> OpName<'_> {
    let path = without_parameters(name);
    let last_segment = path.rsplit('/').next().unwrap_or(path);
    OpName {
        name,
        op_type: without_number(last_segment, '_'),
    }
}

/// `transpose[permutation=(1, 0)]` without the part in brackets.
fn without_parameters(text: &str) -> &str {
    match text.split_once('[') {
        Some((before, _)) if text.ends_with(']') => before,
        _ => text,
    }
}

/// A name without the number that makes it unique: `fusion.12` without its `.12`.
pub(crate) fn without_number(name: &str, separator: char) -> &str {
    let Some((stem, suffix)) = name.rsplit_once(separator) else {
        return name;
    };
    let is_number = !suffix.is_empty() && suffix.bytes().all(|byte| byte.is_ascii_digit());
    if is_number && !stem.is_empty() {
        stem
    } else {
        name
    }
}

/// Splits `jit_f(123)`, the name of a module's event, into the module's name and its program id
/// (XLA, `HloModuleNameWithProgramId` in xla/tsl/profiler/convert/xla_op_utils.h).
pub(crate) fn split_program_id(event_name: &str) -> Option<(&str, i64)> {
    let (module_name, digits) = event_name.strip_suffix(')')?.rsplit_once('(')?;
    let program_id: u64 = digits.parse().ok()?;
    Some((module_name, program_id as i64))
}

/// The innermost TensorFlow op in a tracer's annotation.
///
/// Nested annotations are joined by `::`, outermost first, and each can end in arguments of the
/// form `#key=value,key=value#` (XLA, `ParseAnnotationStack` in
/// xla/tsl/profiler/utils/parse_annotation.h).
pub(crate) fn in_annotation(annotation: &str) -> Option<OpName<'_>> {
    // Every second piece between the `#` signs is a list of arguments.
    let outside_arguments = annotation.split('#').step_by(2);
    outside_arguments
        .flat_map(|text| text.split("::"))
        .filter_map(parse_tensorflow)
        .last()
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
}
