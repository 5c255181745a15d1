//! Which op an execution is, and what kind of work. No field says so, so it is read from the node's
//! name and its `timeline_label`, which each writer spells in its own way.

use super::track::{DeviceTrack, TrackRole};
use crate::formats::names::copy::{self, Memcpy};
use crate::formats::names::kind;
use crate::formats::names::op::{self, OpName};
use crate::tables::{Kind, Strings, Sym};

/// The node name of an RPC's row, which also serves as its op type.
const RPC_NAME: &str = "RecvTensor";

/// The ops that branch or loop by running functions (TensorFlow,
/// tensorflow/core/ops/functional_ops.cc).
const CONTROL_FLOW_TYPES: [&str; 7] = [
    "If",
    "StatelessIf",
    "Case",
    "StatelessCase",
    "While",
    "StatelessWhile",
    "For",
];

/// What an execution's name and label say about it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Classification {
    /// The label that this was read from.
    pub label: Sym,
    /// NULL where the op's name is the node's.
    pub op_name: Sym,
    pub op_type: Sym,
    pub kind: Kind,
    pub special: Special,
}

/// The executions that mean more than their own row.
#[derive(Debug, Clone, Copy, Default)]
pub(super) enum Special {
    #[default]
    None,
    /// The `_SOURCE` node, with which every execution of a graph or a function begins.
    Source,
    /// An op that runs a function, whose nodes may have rows of their own.
    Call,
    Transfer(Transfer),
}

/// A copy to, from or within a GPU, or an RPC that fetches a tensor from another process.
#[derive(Debug, Clone, Copy)]
pub(super) struct Transfer {
    pub direction: Sym,
    /// The sender of an RPC. NULL for a copy.
    pub source_device: Sym,
    pub size_bytes: Option<i64>,
}

/// Classifies executions. Steps repeat their nodes, so most labels need not be parsed again.
#[derive(Default)]
pub(super) struct Classifier {
    /// The last result for each node on an executor's track, at the index of its name's handle.
    by_node_name: Vec<Classification>,
}

impl Classifier {
    #[inline(always)]
    pub(super) fn classify(
        &mut self,
        track: &DeviceTrack<'_>,
        node_name: Sym,
        label: &[u8],
        strings: &mut Strings,
    ) -> Classification {
        if let Some(last) = self.by_node_name.get(node_name.index())
            && track.role == TrackRole::Executor
            && strings.is(last.label, label)
        {
            return *last;
        }
        self.classify_anew(track, node_name, label, strings)
    }

    #[inline(never)]
    fn classify_anew(
        &mut self,
        track: &DeviceTrack<'_>,
        node_name: Sym,
        label: &[u8],
        strings: &mut Strings,
    ) -> Classification {
        let label_text = String::from_utf8_lossy(label);
        let label = strings.intern(label);
        if track.role != TrackRole::Executor {
            // What a tracer's row means depends on its track too, so it is not remembered.
            let node_name = strings.get(node_name).to_owned();
            let class = of_tracer_row(track, &node_name, &label_text, strings);
            return Classification { label, ..class };
        }
        let mut class = of_executor_row(node_name, &label_text, strings);
        class.label = label;
        if self.by_node_name.len() <= node_name.index() {
            self.by_node_name
                .resize(node_name.index() + 1, Classification::default());
        }
        self.by_node_name[node_name.index()] = class;
        class
    }
}

/// Classifies a row on an executor's track: a node that ran, or an RPC to the track's device.
fn of_executor_row(node_name: Sym, label: &str, strings: &mut Strings) -> Classification {
    if let Some(op_type) = type_in_label(label) {
        let special = if op_type == "NoOp" && label.starts_with("_SOURCE = ") {
            Special::Source
        } else if kind::is_function_call(op_type) || CONTROL_FLOW_TYPES.contains(&op_type) {
            Special::Call
        } else {
            Special::None
        };
        return Classification {
            op_type: strings.intern(op_type),
            kind: kind::kind_of_type(op_type),
            special,
            ..Classification::default()
        };
    }
    if let Some(rpc) = rpc_in_label(label) {
        return of_rpc(Some(rpc), strings);
    }
    if strings.get(node_name) == RPC_NAME {
        return of_rpc(None, strings);
    }
    Classification {
        kind: Kind::Compute,
        ..Classification::default()
    }
}

/// The op type in an executor's label, `[cpu 1.1MB] name = Type(inputs)` (TensorFlow,
/// tensorflow/core/common_runtime/step_stats_collector.cc).
fn type_in_label(label: &str) -> Option<&str> {
    let (_name, call) = label.split_once(" = ")?;
    let (op_type, _inputs) = call.split_once('(')?;
    if op_type.is_empty() || op_type.contains(' ') {
        return None;
    }
    Some(op_type)
}

/// What the label of an RPC says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct RpcLabel<'a> {
    /// `None` where the label rounds it, as in `[1.2MB]`.
    size_bytes: Option<i64>,
    tensor: &'a str,
    sender: &'a str,
}

/// Parses `[512B] tensor from SRC to DST` (TensorFlow,
/// tensorflow/core/distributed_runtime/worker_cache_logger.cc). Some files have a rate after the
/// size, such as `[3.1Mb/s]`.
fn rpc_in_label(label: &str) -> Option<RpcLabel<'_>> {
    let (size, mut rest) = label.strip_prefix('[')?.split_once("B] ")?;
    // An executor's label starts with an allocator's name and its sizes, as in `[cpu 1.1MB] `.
    if size.contains(' ') {
        return None;
    }
    if let Some((_rate, after_rate)) = rest.split_once("b/s] ") {
        rest = after_rate;
    }
    let (tensor, route) = rest.split_once(" from ")?;
    let (sender, _receiver) = route.split_once(" to ")?;
    Some(RpcLabel {
        size_bytes: size.parse().ok(),
        tensor,
        sender,
    })
}

/// Classifies an RPC, with the details from its label if that has the usual form.
fn of_rpc(label: Option<RpcLabel<'_>>, strings: &mut Strings) -> Classification {
    let tensor = strings.optional(label.map(|label| label.tensor));
    let transfer = Transfer {
        source_device: strings.optional(label.map(|label| label.sender)),
        direction: strings.intern("network"),
        size_bytes: label.and_then(|label| label.size_bytes),
    };
    Classification {
        op_name: tensor,
        op_type: strings.intern(RPC_NAME),
        kind: Kind::Transfer,
        special: Special::Transfer(transfer),
        ..Classification::default()
    }
}

/// Classifies a row that a GPU or host tracer wrote.
fn of_tracer_row(
    track: &DeviceTrack<'_>,
    node_name: &str,
    label: &str,
    strings: &mut Strings,
) -> Classification {
    let op = annotated_op(node_name, label);
    let mut class = Classification {
        op_name: strings.optional(op.map(|op| op.name)),
        op_type: strings.optional(op.map(|op| op.op_type)),
        kind: Kind::Span,
        ..Classification::default()
    };
    if matches!(track.role, TrackRole::Sync | TrackRole::HostTrace) {
        return class;
    }
    if let Some(copy) = track.copy_in_row(node_name, label) {
        let tensor = node_name.split([':', '#']).next().unwrap_or_default();
        class.op_name = class.op_name.or(strings.non_empty(tensor));
        class.op_type = strings.intern(copy.op_type);
        class.kind = if track.copies_are_duplicates {
            Kind::Duplicate
        } else {
            Kind::Transfer
        };
        class.special = Special::Transfer(Transfer {
            direction: strings.optional(copy.direction),
            source_device: Sym::NULL,
            size_bytes: copy::size_bytes(label),
        });
    } else if track.kernels_are_duplicates {
        class.kind = Kind::Duplicate;
    } else if is_collective(node_name, label, op) {
        class.kind = Kind::Collective;
    } else {
        class.kind = Kind::Compute;
    }
    class
}

/// The op that a tracer's row belongs to. Depending on the tracer, its `name:Type` is the node's
/// name, follows `@@` in the label, or starts the label.
fn annotated_op<'a>(node_name: &'a str, label: &'a str) -> Option<OpName<'a>> {
    let after_marker = label.split_once("@@").map(|(_, after)| after);
    let first_word = label.split(' ').next();
    [Some(node_name), after_marker, first_word]
        .into_iter()
        .flatten()
        .filter_map(op::in_annotation)
        // A copy is named like `tensor:MEMCPYHtoD`, which has the same form but names no op.
        .find(|op| Memcpy::find(op.op_type).is_none())
}

/// Whether a kernel is a collective, by its own name or by the op that launched it.
fn is_collective(node_name: &str, label: &str, op: Option<OpName<'_>>) -> bool {
    let innermost_name = node_name.rsplit("::").next().unwrap_or_default();
    let kernel_names = [innermost_name, node_name, label];
    kernel_names.into_iter().any(kind::is_collective_kernel)
        || op.is_some_and(|op| kind::kind_of_type(op.op_type) == Kind::Collective)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_give_the_op_type() {
        assert_eq!(
            type_in_label("[cpu 1.1MB 1.1MB] [GPU_0_bfc 0.2MB] a/b = MaxPool(c, ^d)"),
            Some("MaxPool")
        );
        assert_eq!(
            type_in_label("x/_1 = _Send(edge_3 @/job:ps/task:0"),
            Some("_Send")
        );
        assert_eq!(type_in_label(""), None);
    }

    #[test]
    fn rpc_labels_give_a_size_only_where_it_is_exact() {
        assert_eq!(
            rpc_in_label("[576B] [9.6Mb/s] edge_17 from /job:ps to /job:w"),
            Some(RpcLabel {
                size_bytes: Some(576),
                tensor: "edge_17",
                sender: "/job:ps"
            })
        );
        assert_eq!(
            rpc_in_label("[1.2MB] edge_17 from /job:ps to /job:w"),
            Some(RpcLabel {
                size_bytes: None,
                tensor: "edge_17",
                sender: "/job:ps"
            })
        );
    }
}
