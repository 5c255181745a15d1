//! What a row of a StepStats is. There is no field for that, so it comes from the name and label.

use super::track::{Role, Track};
use crate::formats::names::copy;
use crate::formats::names::copy::Memcpy;
use crate::formats::names::op::{self, OpName};
use crate::tables::{Kind, Strings, Sym};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Identity {
    /// NULL where the op's name is the node's.
    pub op_name: Sym,
    pub op_type: Sym,
    pub kind: Kind,
    pub special: Special,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Special {
    #[default]
    None,
    /// The first node of a graph's or a function's execution.
    Source,
    /// An op that runs a function, whose nodes may have rows of their own.
    Call,
    /// A copy between host and GPU, or an RPC from `source_device`.
    Copy {
        direction: Sym,
        source_device: Sym,
        size_bytes: Option<i64>,
    },
}

/// The type in an executor's label: `[cpu 1.1MB] name = Type(inputs)`.
fn type_in_label(label: &str) -> Option<&str> {
    let (_, call) = label.split_once(" = ")?;
    Some(call.split_once('(')?.0).filter(|op_type| !op_type.is_empty() && !op_type.contains(' '))
}

/// The size, tensor and sender in an RPC's label: `[512B] [3.1Mb/s] tensor from SRC to DST`.
fn rpc_in_label(label: &str) -> Option<(Option<i64>, &str, &str)> {
    let (size, rest) = label.strip_prefix('[')?.split_once("B] ")?;
    let rest = rest
        .split_once("b/s] ")
        .map_or(rest, |(_, after_rate)| after_rate);
    let (tensor, route) = rest.split_once(" from ").filter(|_| !size.contains(' '))?;
    Some((size.parse().ok(), tensor, route.split_once(" to ")?.0))
}

/// Identifies a row on an executor's track from its label, which is all that varies with the op.
pub(super) fn of_executor_label(label: &str, strings: &mut Strings) -> Identity {
    if let Some(op_type) = type_in_label(label) {
        let special = match op_type {
            "NoOp" if label.starts_with("_SOURCE = ") => Special::Source,
            "PartitionedCall" | "StatefulPartitionedCall" | "RemoteCall" | "SymbolicGradient" => {
                Special::Call
            }
            "If" | "StatelessIf" | "Case" | "StatelessCase" | "While" | "StatelessWhile"
            | "For" => Special::Call,
            _ => Special::None,
        };
        return Identity {
            op_name: Sym::NULL,
            op_type: strings.intern(op_type),
            kind: op::kind_of_type(op_type),
            special,
        };
    }
    match rpc_in_label(label) {
        Some((size_bytes, tensor, sender)) => rpc(
            strings.intern(tensor),
            strings.intern(sender),
            size_bytes,
            strings,
        ),
        None => Identity {
            kind: Kind::Compute,
            ..Identity::default()
        },
    }
}

pub(super) fn rpc(
    tensor: Sym,
    source_device: Sym,
    size_bytes: Option<i64>,
    strings: &mut Strings,
) -> Identity {
    let special = Special::Copy {
        direction: strings.intern("network"),
        source_device,
        size_bytes,
    };
    Identity {
        op_name: tensor,
        op_type: strings.intern("RecvTensor"),
        kind: Kind::Transfer,
        special,
    }
}

/// Identifies a row that a GPU or host tracer wrote.
pub(super) fn of_tracer_row(
    track: &Track<'_>,
    node_name: &str,
    label: &str,
    strings: &mut Strings,
) -> Identity {
    let annotations = [
        Some(node_name),
        label.split_once("@@").map(|(_, after)| after),
        label.split(' ').next(),
    ];
    let is_op = |op: &OpName<'_>| Memcpy::find(op.op_type).is_none();
    let op = annotations
        .into_iter()
        .flatten()
        .find_map(|text| op::in_annotation(text).filter(is_op));
    let mut identity = Identity {
        op_name: strings.optional(op.map(|op| op.name)),
        op_type: strings.optional(op.map(|op| op.op_type)),
        ..Identity::default()
    };
    if matches!(track.role, Role::Sync | Role::HostTrace) {
        return identity;
    }
    if let Some(copy) = track.copy(node_name, label) {
        let tensor = node_name.split([':', '#']).next().unwrap_or_default();
        identity.op_name = identity.op_name.or(strings.non_empty(tensor));
        identity.op_type = strings.intern(copy.op_type);
        identity.kind = if track.copies_are_duplicates {
            Kind::Duplicate
        } else {
            Kind::Transfer
        };
        let (direction, size_bytes) = (strings.optional(copy.direction), copy::size_bytes(label));
        identity.special = Special::Copy {
            direction,
            source_device: Sym::NULL,
            size_bytes,
        };
    } else if track.kernels_are_duplicates {
        identity.kind = Kind::Duplicate;
    } else {
        let kernel_names = [
            node_name.rsplit("::").next().unwrap_or_default(),
            node_name,
            label,
        ];
        let is_collective = kernel_names.into_iter().any(op::is_collective_kernel)
            || op.is_some_and(|op| op::kind_of_type(op.op_type) == Kind::Collective);
        identity.kind = if is_collective {
            Kind::Collective
        } else {
            Kind::Compute
        };
    }
    identity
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
            Some((Some(576), "edge_17", "/job:ps"))
        );
        assert_eq!(
            rpc_in_label("[1.2MB] edge_17 from /job:ps to /job:w"),
            Some((None, "edge_17", "/job:ps"))
        );
    }
}
