//! The ops at the two ends of a transfer between an XLA device and its host.
//!
//! | Op | Runs on | Sends its inputs to | Gets its outputs from |
//! |---|---|---|---|
//! | `XlaHostCompute`, `_XlaHostComputeMlir` | device | host | host |
//! | `XlaSendToHost` | device | host | |
//! | `XlaRecvFromHost` | device | | host |
//! | `_XlaRecvAtHost`, `_XlaRecvAtHostV2` | host | | device |
//! | `_XlaSendFromHost`, `_XlaSendFromHostV2` | host | device | |
//!
//! The two ends of a transfer have the same key. Source: TensorFlow,
//! tensorflow/core/tpu/ops/host_compute_ops.cc and tensorflow/core/tpu/kernels/host_compute_ops.cc.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::attrs;
use crate::proto::attr_value::Value;
use crate::proto::{NodeDef, TensorShapeProto};

/// The attribute in which a graph that is saved with its shapes has those of each node's outputs.
const OUTPUT_SHAPES: &str = "_output_shapes";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Direction {
    DeviceToHost,
    HostToDevice,
}

impl Direction {
    /// The value in `host_transfers.direction`.
    pub(super) fn name(self) -> &'static str {
        match self {
            Direction::DeviceToHost => "device_to_host",
            Direction::HostToDevice => "host_to_device",
        }
    }
}

pub(super) struct TransferredTensor {
    pub dtype: i32,
    pub shape: Option<TensorShapeProto>,
    /// Only a HostComputeMetadata has this.
    pub channel_id: Option<i64>,
}

/// What a node says about a transfer that it is one end of.
pub(super) struct TransferEnd<'a> {
    pub direction: Direction,
    pub key: &'a [u8],
    /// The node's `key` attribute, if it has a different key for this direction.
    pub alias: Option<&'a [u8]>,
    pub tensors: Vec<TransferredTensor>,
}

impl<'a> TransferEnd<'a> {
    /// An end whose key is in the attribute `key_attr`, or in `key` if that one is not set.
    fn new(
        node: &'a NodeDef,
        direction: Direction,
        key_attr: &str,
        tensors: Vec<TransferredTensor>,
    ) -> TransferEnd<'a> {
        let shared_key = attrs::bytes(node, "key").unwrap_or_default();
        let key = attrs::bytes(node, key_attr).unwrap_or(shared_key);
        TransferEnd {
            direction,
            key,
            alias: (key != shared_key).then_some(shared_key),
            tensors,
        }
    }
}

pub(super) fn runs_on_host(op_type: &str) -> bool {
    op_type.starts_with("_XlaRecvAtHost") || op_type.starts_with("_XlaSendFromHost")
}

/// The transfers that `node` is an end of. For nearly all nodes there are none.
pub(super) fn transfer_ends<'a>(
    node: &'a NodeDef,
    graph: &NodesByName<'_>,
) -> Vec<TransferEnd<'a>> {
    use Direction::{DeviceToHost, HostToDevice};
    match node.op.strip_suffix("V2").unwrap_or(&node.op) {
        "XlaHostCompute" | "_XlaHostComputeMlir" => {
            let sent = inputs(node, "Tinputs", graph);
            let received = outputs(node, "Toutputs", host_compute_shapes(node));
            vec![
                TransferEnd::new(node, DeviceToHost, "send_key", sent),
                TransferEnd::new(node, HostToDevice, "recv_key", received),
            ]
        }
        "XlaSendToHost" => {
            let sent = inputs(node, "Tinput", graph);
            vec![TransferEnd::new(node, DeviceToHost, "key", sent)]
        }
        "XlaRecvFromHost" => {
            let received = outputs(node, "Toutput", attrs::shapes(node, "shape"));
            vec![TransferEnd::new(node, HostToDevice, "key", received)]
        }
        "_XlaRecvAtHost" => {
            let received = outputs(node, "Toutputs", &[]);
            vec![TransferEnd::new(node, DeviceToHost, "key", received)]
        }
        "_XlaSendFromHost" => {
            let sent = inputs(node, "Tinputs", graph);
            vec![TransferEnd::new(node, HostToDevice, "key", sent)]
        }
        _ => Vec::new(),
    }
}

/// The shapes that an XlaHostCompute declares for its outputs. TensorFlow ignores them when the
/// node names a graph that infers the shapes.
fn host_compute_shapes(node: &NodeDef) -> &[TensorShapeProto] {
    match attrs::get(node, "shape_inference_graph") {
        Some(Value::Func(graph)) if !graph.name.is_empty() => &[],
        _ => attrs::shapes(node, "shapes"),
    }
}

/// The inputs whose types are in `types_attr`. Their shapes are those that their producers saved.
fn inputs(node: &NodeDef, types_attr: &str, graph: &NodesByName<'_>) -> Vec<TransferredTensor> {
    let mut tensors = Vec::new();
    for (index, dtype) in attrs::types(node, types_attr).into_iter().enumerate() {
        let shape = node
            .input
            .get(index)
            .and_then(|input| graph.shape_of(input));
        tensors.push(TransferredTensor {
            dtype,
            shape: shape.cloned(),
            channel_id: None,
        });
    }
    tensors
}

/// The outputs whose types are in `types_attr`. A declared shape comes before a saved one.
fn outputs(
    node: &NodeDef,
    types_attr: &str,
    declared_shapes: &[TensorShapeProto],
) -> Vec<TransferredTensor> {
    let saved_shapes = attrs::shapes(node, OUTPUT_SHAPES);
    let mut tensors = Vec::new();
    for (index, dtype) in attrs::types(node, types_attr).into_iter().enumerate() {
        let shape = declared_shapes.get(index).or(saved_shapes.get(index));
        tensors.push(TransferredTensor {
            dtype,
            shape: shape.cloned(),
            channel_id: None,
        });
    }
    tensors
}

/// The nodes of one graph or function. Few graphs have host ops, so the index is built on first
/// use.
pub(super) struct NodesByName<'a> {
    nodes: &'a [NodeDef],
    index: OnceCell<HashMap<&'a str, &'a NodeDef>>,
}

impl<'a> NodesByName<'a> {
    pub(super) fn new(nodes: &'a [NodeDef]) -> NodesByName<'a> {
        NodesByName {
            nodes,
            index: OnceCell::new(),
        }
    }

    fn get(&self, name: &str) -> Option<&'a NodeDef> {
        let index = self.index.get_or_init(|| {
            let entries = self.nodes.iter().map(|node| (node.name.as_str(), node));
            entries.collect()
        });
        index.get(name).copied()
    }

    /// The saved shape of the tensor that `input` names: `node`, `node:1` or, in a function,
    /// `node:output:1` (TensorFlow, tensorflow/core/framework/function.proto).
    fn shape_of(&self, input: &str) -> Option<&'a TensorShapeProto> {
        let parts: Vec<_> = input.split(':').collect();
        let (node_name, output) = parts.split_first()?;
        let producer = self.get(node_name)?;
        let shapes = attrs::shapes(producer, OUTPUT_SHAPES);
        match output {
            [] if shapes.is_empty() && producer.op == "Placeholder" => {
                // Before GraphDef version 22, a placeholder's empty shape did not mean a scalar
                // (TensorFlow, tensorflow/core/public/version.h).
                attrs::shapes(producer, "shape")
                    .first()
                    .filter(|shape| !shape.dim.is_empty())
            }
            [] => shapes.first(),
            [slot] => shapes.get(slot.parse::<usize>().ok()?),
            // The index counts within one named output. Without the op's signature its place among
            // the others is unknown, so the shape is only certain if they all agree.
            [_output_name, _index] => shapes
                .first()
                .filter(|first| shapes.iter().all(|shape| shape == *first)),
            _ => None,
        }
    }
}
