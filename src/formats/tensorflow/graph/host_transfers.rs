//! Declared host transfers, from HostComputeMetadata and from XLA's host ops in graphs.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::attrs;
use crate::formats::Origin;
use crate::formats::names::tensor;
use crate::proto::attr_value::Value;
use crate::proto::tf2xla::HostComputeMetadata;
use crate::proto::{NodeDef, TensorShapeProto};
use crate::tables::Rows;
use crate::tables::graphs::HostTransferRow;

const TO_HOST: &str = "device_to_host";
const TO_DEVICE: &str = "host_to_device";

#[derive(Clone)]
struct Tensor {
    dtype: i32,
    shape: Option<TensorShapeProto>,
    channel_id: Option<i64>,
}

/// The tensors of one key in one direction.
struct Transfer {
    profile_id: i64,
    direction: &'static str,
    key: Vec<u8>,
    tensors: Vec<Tensor>,
    /// The name and type of the node that declares it.
    node: Option<(String, String)>,
}

pub(crate) fn push_metadata(
    metadata: &HostComputeMetadata,
    origin: &Origin<'_>,
    profile_id: i64,
    rows: &mut Rows,
) {
    for (direction, transfers) in [
        (TO_HOST, &metadata.device_to_host),
        (TO_DEVICE, &metadata.host_to_device),
    ] {
        for transfer in transfers {
            let tensors = transfer.metadata.iter().map(|tensor| Tensor {
                dtype: tensor.r#type,
                shape: tensor.shape.clone(),
                channel_id: Some(tensor.channel_id),
            });
            let key = transfer.key.clone().into_bytes();
            Transfer {
                profile_id,
                direction,
                key,
                tensors: tensors.collect(),
                node: None,
            }
            .push(origin, rows);
        }
    }
}

impl Transfer {
    fn push(&self, origin: &Origin<'_>, rows: &mut Rows) {
        let Rows {
            tables, strings, ..
        } = rows;
        let key_only = HostTransferRow {
            run: strings.intern(origin.run),
            source_id: origin.source_id,
            profile_id: self.profile_id,
            direction: strings.intern(self.direction),
            key: strings.intern(&self.key),
            origin: strings.intern(if self.node.is_some() {
                "graph"
            } else {
                "host_compute_metadata"
            }),
            node_name: strings.optional(self.node.as_ref().map(|(name, _)| name)),
            op_type: strings.optional(self.node.as_ref().map(|(_, op_type)| op_type)),
            ..HostTransferRow::default()
        };
        for (tensor, index) in self.tensors.iter().zip(0..) {
            let dims = tensor::dims(tensor.shape.as_ref());
            tables.host_transfers.push(HostTransferRow {
                tensor_index: Some(index),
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
            tables.host_transfers.push(key_only);
        }
    }

    fn known_shapes(&self) -> usize {
        self.tensors
            .iter()
            .filter(|tensor| tensor::dims(tensor.shape.as_ref()).is_some())
            .count()
    }
}

/// The transfers that a source's graphs declare. A transfer shows at both of its ends, and again in
/// each version of its graph; it is kept once, from the node that knows most about it.
#[derive(Default)]
pub(super) struct Declared {
    transfers: Vec<Transfer>,
    by_identity: HashMap<(&'static str, Vec<u8>, Vec<i32>), usize>,
    /// The `key` of an XlaHostCompute that also has per-direction keys. Its host ends may use either.
    aliases: HashSet<(&'static str, Vec<u8>)>,
}

impl Declared {
    /// Adds the host ops among `nodes`, which are one graph or one function.
    pub(super) fn add(&mut self, nodes: &[NodeDef], profile_id: i64) {
        let by_name = LazyCell::new(|| {
            nodes
                .iter()
                .map(|node| (&node.name[..], node))
                .collect::<HashMap<_, _>>()
        });
        for node in nodes
            .iter()
            .filter(|node| node.op.trim_start_matches('_').starts_with("Xla"))
        {
            let inputs = |types: &str| {
                let shape_of = |index: usize| output_shape(node.input.get(index)?, &by_name);
                tensors(attrs::types(node, types), shape_of)
            };
            let outputs = |types: &str, declared: &[TensorShapeProto]| {
                let shape_of = |index: usize| {
                    declared
                        .get(index)
                        .or(attrs::shapes(node, "_output_shapes").get(index))
                };
                tensors(attrs::types(node, types), shape_of)
            };
            let ends = match node.op.strip_suffix("V2").unwrap_or(&node.op) {
                "XlaHostCompute" | "_XlaHostComputeMlir" => {
                    let is_inferred = matches!(attrs::get(node, "shape_inference_graph"), Some(Value::Func(graph)) if !graph.name.is_empty());
                    let declared = if is_inferred {
                        &[]
                    } else {
                        attrs::shapes(node, "shapes")
                    };
                    vec![
                        (TO_HOST, "send_key", inputs("Tinputs")),
                        (TO_DEVICE, "recv_key", outputs("Toutputs", declared)),
                    ]
                }
                "XlaSendToHost" => vec![(TO_HOST, "key", inputs("Tinput"))],
                "XlaRecvFromHost" => vec![(
                    TO_DEVICE,
                    "key",
                    outputs("Toutput", attrs::shapes(node, "shape")),
                )],
                "_XlaRecvAtHost" => vec![(TO_HOST, "key", outputs("Toutputs", &[]))],
                "_XlaSendFromHost" => vec![(TO_DEVICE, "key", inputs("Tinputs"))],
                _ => continue,
            };
            for (direction, key_attr, tensors) in ends {
                let shared_key = attrs::bytes(node, "key").unwrap_or_default();
                let key = attrs::bytes(node, key_attr).unwrap_or(shared_key).to_vec();
                if key != shared_key {
                    self.aliases.insert((direction, shared_key.to_vec()));
                }
                self.keep_best(Transfer {
                    profile_id,
                    direction,
                    key,
                    tensors,
                    node: Some((node.name.clone(), node.op.clone())),
                });
            }
        }
    }

    fn keep_best(&mut self, transfer: Transfer) {
        let dtypes = transfer.tensors.iter().map(|tensor| tensor.dtype).collect();
        let index = *self
            .by_identity
            .entry((transfer.direction, transfer.key.clone(), dtypes))
            .or_insert(self.transfers.len());
        let merit = |transfer: &Transfer| (transfer.known_shapes(), !is_host_end(transfer));
        match self.transfers.get_mut(index) {
            Some(kept) if merit(&transfer) > merit(kept) => *kept = transfer,
            Some(_) => {}
            None => self.transfers.push(transfer),
        }
    }

    pub(super) fn push(self, origin: &Origin<'_>, rows: &mut Rows) {
        let is_alias = |it: &Transfer| {
            is_host_end(it) && self.aliases.contains(&(it.direction, it.key.clone()))
        };
        self.transfers
            .iter()
            .filter(|transfer| !is_alias(transfer))
            .for_each(|transfer| transfer.push(origin, rows));
    }
}

fn is_host_end(transfer: &Transfer) -> bool {
    transfer.node.as_ref().is_some_and(|(_, op)| {
        op.starts_with("_XlaRecvAtHost") || op.starts_with("_XlaSendFromHost")
    })
}

fn tensors<'a>(
    dtypes: Vec<i32>,
    shape_of: impl Fn(usize) -> Option<&'a TensorShapeProto>,
) -> Vec<Tensor> {
    let tensor = |(index, dtype)| Tensor {
        dtype,
        shape: shape_of(index).cloned(),
        channel_id: None,
    };
    dtypes.into_iter().enumerate().map(tensor).collect()
}

/// The saved shape of `node`, `node:1` or, in a function, `node:output:1`.
fn output_shape<'a>(
    input: &str,
    by_name: &HashMap<&str, &'a NodeDef>,
) -> Option<&'a TensorShapeProto> {
    let parts: Vec<_> = input.split(':').collect();
    let producer = by_name.get(parts[0])?;
    let shapes = attrs::shapes(producer, "_output_shapes");
    match parts[1..] {
        [] if shapes.is_empty() && producer.op == "Placeholder" => {
            // Old graphs wrote a scalar for a placeholder of unknown shape.
            attrs::shapes(producer, "shape")
                .first()
                .filter(|shape| !shape.dim.is_empty())
        }
        [] => shapes.first(),
        [slot] => shapes.get(slot.parse::<usize>().ok()?),
        // The index counts within one named output. Without the op's signature its place among
        // the others is unknown, so the shape is only certain if they all agree.
        [_, _] => shapes
            .first()
            .filter(|first| shapes.iter().all(|shape| shape == *first)),
        _ => None,
    }
}
