//! The transfers between an XLA device and its host that a program declares, into `host_transfers`.
//!
//! A transfer has a key and a list of tensors, each with a type and a shape. It is declared when
//! the program is compiled, so it has no time and no count. A HostComputeMetadata lists transfers
//! outright (TensorFlow, tensorflow/compiler/tf2xla/host_compute_metadata.proto). In a graph, they
//! are read from the nodes at their ends, by [`host_ops`].

use foldhash::{HashMap, HashSet};

use super::host_ops::{self, Direction, NodesByName, TransferredTensor};
use crate::formats::Origin;
use crate::formats::names::tensor;
use crate::proto::NodeDef;
use crate::proto::tf2xla::HostComputeMetadata;
use crate::tables::Rows;
use crate::tables::graphs::HostTransferRow;

/// A key in one direction. One key can be used in both.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Channel {
    direction: Direction,
    key: Vec<u8>,
}

struct DeclaringNode {
    name: String,
    op_type: String,
}

/// The tensors that go through one channel.
struct HostTransfer {
    profile_id: i64,
    channel: Channel,
    tensors: Vec<TransferredTensor>,
    /// `None` if the transfer is from a HostComputeMetadata.
    node: Option<DeclaringNode>,
}

pub(in crate::formats::tensorflow) fn push_metadata(
    metadata: &HostComputeMetadata,
    origin: &Origin<'_>,
    profile_id: i64,
    rows: &mut Rows,
) {
    for (direction, entries) in [
        (Direction::DeviceToHost, &metadata.device_to_host),
        (Direction::HostToDevice, &metadata.host_to_device),
    ] {
        for entry in entries {
            let tensors = entry.metadata.iter().map(|tensor| TransferredTensor {
                dtype: tensor.r#type,
                shape: tensor.shape.clone(),
                channel_id: Some(tensor.channel_id),
            });
            let transfer = HostTransfer {
                profile_id,
                channel: Channel {
                    direction,
                    key: entry.key.clone().into_bytes(),
                },
                tensors: tensors.collect(),
                node: None,
            };
            transfer.push(origin, rows);
        }
    }
}

impl HostTransfer {
    /// Pushes a row for each tensor. A transfer with no tensors gets one row, for its key.
    fn push(&self, origin: &Origin<'_>, rows: &mut Rows) {
        let strings = &mut rows.strings;
        let node = self.node.as_ref();
        let found_in = if node.is_some() {
            "graph"
        } else {
            "host_compute_metadata"
        };
        let key_only = HostTransferRow {
            run: strings.intern(origin.run),
            source_id: origin.source_id,
            profile_id: self.profile_id,
            direction: strings.intern(self.channel.direction.name()),
            key: strings.intern(&self.channel.key),
            origin: strings.intern(found_in),
            node_name: strings.optional(node.map(|node| &node.name)),
            op_type: strings.optional(node.map(|node| &node.op_type)),
            ..HostTransferRow::default()
        };
        for (index, tensor) in self.tensors.iter().enumerate() {
            let dims = tensor::dims(tensor.shape.as_ref());
            rows.tables.host_transfers.push(HostTransferRow {
                tensor_index: Some(index as i64),
                dtype: tensor::dtype(tensor.dtype, strings),
                shape: dims.as_deref(),
                dim_names: tensor::dim_names(tensor.shape.as_ref(), strings).as_deref(),
                unknown_rank: tensor.shape.as_ref().map(|shape| shape.unknown_rank),
                size_bytes: tensor::size_bytes(tensor.dtype, dims.as_deref()),
                channel_id: tensor.channel_id,
                ..key_only
            });
        }
        if self.tensors.is_empty() {
            rows.tables.host_transfers.push(key_only);
        }
    }

    fn known_shape_count(&self) -> usize {
        self.tensors
            .iter()
            .filter(|tensor| tensor::dims(tensor.shape.as_ref()).is_some())
            .count()
    }

    fn is_from_host_end(&self) -> bool {
        let node = self.node.as_ref();
        node.is_some_and(|node| host_ops::runs_on_host(&node.op_type))
    }

    /// Whether this is the better of two declarations of one transfer: it knows more shapes, or it
    /// knows as many and only it is from the device's end.
    fn is_better_than(&self, other: &HostTransfer) -> bool {
        let shape_count = self.known_shape_count();
        let other_shape_count = other.known_shape_count();
        if shape_count != other_shape_count {
            return shape_count > other_shape_count;
        }
        !self.is_from_host_end() && other.is_from_host_end()
    }
}

/// What two declarations of one transfer have in common.
#[derive(PartialEq, Eq, Hash)]
struct TransferSignature {
    channel: Channel,
    dtypes: Vec<i32>,
}

/// The transfers that a source's graphs declare. A transfer shows at both of its ends, and again in
/// each version of its graph. It is kept once, from the node that knows most about it.
#[derive(Default)]
pub(super) struct DistinctTransfers {
    transfers: Vec<HostTransfer>,
    index_by_signature: HashMap<TransferSignature, usize>,
    /// An XlaHostCompute can have a `key` as well as one for each direction. Its transfers are kept
    /// under the latter, so a host end that uses the former would be the same transfer again.
    aliases: HashSet<Channel>,
}

impl DistinctTransfers {
    /// Adds the transfers that `nodes` declare. They are one graph or one function.
    pub(super) fn add(&mut self, nodes: &[NodeDef], profile_id: i64) {
        let nodes_by_name = NodesByName::new(nodes);
        for node in nodes {
            for end in host_ops::transfer_ends(node, &nodes_by_name) {
                if let Some(alias) = end.alias {
                    self.aliases.insert(Channel {
                        direction: end.direction,
                        key: alias.to_vec(),
                    });
                }
                self.keep_best(HostTransfer {
                    profile_id,
                    channel: Channel {
                        direction: end.direction,
                        key: end.key.to_vec(),
                    },
                    tensors: end.tensors,
                    node: Some(DeclaringNode {
                        name: node.name.clone(),
                        op_type: node.op.clone(),
                    }),
                });
            }
        }
    }

    fn keep_best(&mut self, transfer: HostTransfer) {
        let signature = TransferSignature {
            channel: transfer.channel.clone(),
            dtypes: transfer.tensors.iter().map(|tensor| tensor.dtype).collect(),
        };
        if let Some(&index) = self.index_by_signature.get(&signature) {
            if transfer.is_better_than(&self.transfers[index]) {
                self.transfers[index] = transfer;
            }
        } else {
            self.index_by_signature
                .insert(signature, self.transfers.len());
            self.transfers.push(transfer);
        }
    }

    pub(super) fn push(self, origin: &Origin<'_>, rows: &mut Rows) {
        for transfer in &self.transfers {
            let is_alias = transfer.is_from_host_end() && self.aliases.contains(&transfer.channel);
            if !is_alias {
                transfer.push(origin, rows);
            }
        }
    }
}
