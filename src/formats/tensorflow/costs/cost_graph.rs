//! A CostGraphDef: a graph's nodes with their costs, joined by node ids.
//!
//! Times are in microseconds and sizes in bytes. An id is unique only within one partition of the
//! graph (TensorFlow, tensorflow/core/framework/cost_graph.proto).

use foldhash::HashMap;

use super::{CostKeys, if_estimated, if_known};
use crate::formats::Keys;
use crate::formats::names::tensor;
use crate::proto::CostGraphDef;
use crate::proto::cost_graph_def::Node;
use crate::tables::graphs::{OpCostRow, OpCostTensorRow};
use crate::tables::{Rows, Sym, device};

/// Pushes the rows of each node. A cost graph has no op types, so `op_types` gives those that the
/// same profile's executions have, by node name.
pub(in crate::formats::tensorflow) fn push_cost_graph(
    graph: &CostGraphDef,
    profile: Keys,
    profile_host: Sym,
    op_types: &HashMap<Sym, Sym>,
    rows: &mut Rows,
) {
    for (index, node) in graph.node.iter().enumerate() {
        let keys = CostKeys {
            profile,
            cost_id: index as i64,
            node_name: rows.strings.intern(&node.name),
        };
        let op_type = op_types.get(&keys.node_name).copied().unwrap_or(Sym::NULL);
        push_cost(node, keys, op_type, profile_host, rows);
        push_tensors(node, keys, rows);
    }
}

fn push_cost(node: &Node, keys: CostKeys, op_type: Sym, profile_host: Sym, rows: &mut Rows) {
    let compute_cost_ns = to_ns(if_known(node.compute_cost), rows);
    let compute_time_ns = to_ns(if_estimated(node.compute_time), rows);
    let memory_time_ns = to_ns(if_estimated(node.memory_time), rows);
    let output_sizes: Vec<_> = node.output_info.iter().map(|output| output.size).collect();
    let control_input: Vec<_> = node.control_input.iter().map(|id| i64::from(*id)).collect();
    let strings = &mut rows.strings;
    rows.tables.op_costs.push(OpCostRow {
        origin: strings.intern("cost_graph"),
        op_type,
        host: strings
            .optional(device::host(&node.device))
            .or(profile_host),
        device: strings.optional(device::normalise(&node.device)),
        device_name: strings.intern(&node.device),
        compute_cost_ns,
        compute_time_ns,
        memory_time_ns,
        compute_cost: node.compute_cost,
        compute_time: node.compute_time,
        memory_time: node.memory_time,
        temporary_memory_size: node.temporary_memory_size,
        output_memory: Some(&output_sizes),
        temp_memory: if_known(node.temporary_memory_size),
        persistent_memory: Some(node.persistent_memory_size),
        device_temp_memory: Some(node.device_temp_memory_size),
        device_persistent_memory: Some(node.device_persistent_memory_size),
        host_temp_memory_size: Some(node.host_temp_memory_size),
        node_id: Some(node.id.into()),
        control_input: Some(&control_input),
        is_final: Some(node.is_final),
        inaccurate: Some(node.inaccurate),
        ..keys.cost_row()
    });
}

/// Converts a time, and reports one that is too large for nanoseconds.
fn to_ns(micros: Option<i64>, rows: &mut Rows) -> Option<i64> {
    let time_ns = micros?.checked_mul(1000);
    if time_ns.is_none() {
        rows.out_of_range("an op's cost");
    }
    time_ns
}

fn push_tensors(node: &Node, keys: CostKeys, rows: &mut Rows) {
    let strings = &mut rows.strings;
    for (index, input) in node.input_info.iter().enumerate() {
        rows.tables.op_cost_tensors.push(OpCostTensorRow {
            preceding_node: Some(input.preceding_node.into()),
            preceding_port: Some(input.preceding_port.into()),
            ..keys.tensor_row(strings.intern("input"), index)
        });
    }
    for (index, output) in node.output_info.iter().enumerate() {
        rows.tables.op_cost_tensors.push(OpCostTensorRow {
            dtype: tensor::dtype(output.dtype, strings),
            shape: tensor::dims(output.shape.as_ref()).as_deref(),
            dim_names: tensor::dim_names(output.shape.as_ref(), strings).as_deref(),
            size_bytes: if_known(output.size),
            alias_input_port: Some(output.alias_input_port),
            ..keys.tensor_row(strings.intern("output"), index)
        });
    }
}
