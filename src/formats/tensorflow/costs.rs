//! OpPerformanceList and CostGraphDef into `op_costs` and `op_cost_tensors`.

use foldhash::HashMap;

use super::graph::attrs;
use crate::formats::Keys;
use crate::formats::names::tensor;
use crate::proto::op_performance::ExecutionTime;
use crate::proto::{CostGraphDef, OpInfo, OpPerformanceList, cost_graph_def};
use crate::tables::device;
use crate::tables::graphs::{OpCostRow, OpCostTensorRow};
use crate::tables::{Rows, Sym};

/// A negative size or time stands for an unknown one.
fn known(value: i64) -> Option<i64> {
    (value >= 0).then_some(value)
}

/// The analytical times are 0 unless an estimator ran.
fn estimated(time: i64) -> Option<i64> {
    (time > 0).then_some(time)
}

fn tensor_row(
    keys: Keys,
    cost_id: usize,
    node_name: Sym,
    role: Sym,
    index: usize,
) -> OpCostTensorRow<'static> {
    let Keys {
        run,
        profile_id,
        step,
    } = keys;
    let (cost_id, tensor_index) = (cost_id as i64, index as i64);
    OpCostTensorRow {
        run,
        profile_id,
        step,
        cost_id,
        node_name,
        role,
        tensor_index,
        ..Default::default()
    }
}

pub(super) fn push_op_performance(
    list: &OpPerformanceList,
    keys: Keys,
    host: Sym,
    rows: &mut Rows,
) {
    let Rows {
        tables, strings, ..
    } = rows;
    let no_info = OpInfo::default();
    for (cost_id, cost) in list.op_performance.iter().enumerate() {
        let info = cost.op.as_ref().unwrap_or(&no_info);
        let (memory, device) = (cost.op_memory.as_ref(), info.device.as_ref());
        let (distribution, mu, sigma) = match cost.execution_time {
            Some(ExecutionTime::ExecutionTimeNormal(it)) => {
                (Some("normal"), Some(it.mu), Some(it.sigma))
            }
            Some(ExecutionTime::ExecutionTimeLogNormal(it)) => {
                (Some("log_normal"), Some(it.mu), Some(it.sigma))
            }
            None => (None, None, None),
        };
        let environment: Option<Vec<_>> = device.map(|device| {
            device
                .environment
                .iter()
                .map(|(name, version)| (strings.intern(name), strings.intern(version)))
                .collect()
        });
        let (node_name, attrs) = (
            strings.intern(&cost.node),
            attrs::as_pairs(&info.attr, strings),
        );
        tables.op_costs.push(OpCostRow {
            run: keys.run,
            profile_id: keys.profile_id,
            step: keys.step,
            cost_id: cost_id as i64,
            origin: strings.intern("op_performance"),
            node_name,
            op_type: strings.non_empty(&info.op),
            host,
            compute_cost_ns: known(cost.compute_cost),
            compute_time_ns: estimated(cost.compute_time),
            memory_time_ns: estimated(cost.memory_time),
            compute_cost: cost.compute_cost,
            compute_time: cost.compute_time,
            memory_time: cost.memory_time,
            compute_efficiency: Some(cost.compute_efficiency),
            memory_efficiency: Some(cost.memory_efficiency),
            temporary_memory_size: cost.temporary_memory_size,
            output_memory: memory.map(|memory| &memory.output_memory[..]),
            temp_memory: memory.map(|memory| memory.temp_memory),
            persistent_memory: memory.map(|memory| memory.persistent_memory),
            device_temp_memory: memory.map(|memory| memory.device_temp_memory),
            device_persistent_memory: memory.map(|memory| memory.device_persistent_memory),
            execution_time_distribution: strings.optional(distribution),
            execution_time_mu: mu,
            execution_time_sigma: sigma,
            intra_op_parallelism: info
                .session_info
                .or(cost.session_info)
                .map(|session| session.intra_op_parallelism),
            attrs: Some(&attrs),
            device_type: strings.optional(device.map(|device| &device.r#type)),
            device_vendor: strings.optional(device.map(|device| &device.vendor)),
            device_model: strings.optional(device.map(|device| &device.model)),
            device_frequency: device.map(|device| device.frequency),
            device_num_cores: device.map(|device| device.num_cores),
            device_environment: environment.as_deref(),
            device_num_registers: device.map(|device| device.num_registers),
            device_l1_cache_size: device.map(|device| device.l1_cache_size),
            device_l2_cache_size: device.map(|device| device.l2_cache_size),
            device_l3_cache_size: device.map(|device| device.l3_cache_size),
            device_shared_memory_size_per_multiprocessor: device
                .map(|it| it.shared_memory_size_per_multiprocessor),
            device_memory_size: device.map(|device| device.memory_size),
            device_bandwidth: device.map(|device| device.bandwidth),
            ..OpCostRow::default()
        });
        for (role, tensors) in [("input", &info.inputs), ("output", &info.outputs)] {
            for (index, properties) in tensors.iter().enumerate() {
                let dims = tensor::dims(properties.shape.as_ref());
                tables.op_cost_tensors.push(OpCostTensorRow {
                    dtype: tensor::dtype(properties.dtype, strings),
                    shape: dims.as_deref(),
                    dim_names: tensor::dim_names(properties.shape.as_ref(), strings).as_deref(),
                    size_bytes: tensor::size_bytes(properties.dtype, dims.as_deref()),
                    value: strings.optional(properties.value.as_ref().map(attrs::tensor_text)),
                    ..tensor_row(keys, cost_id, node_name, strings.intern(role), index)
                });
            }
        }
    }
}

pub(super) fn push_cost_graph(
    graph: &CostGraphDef,
    keys: Keys,
    host: Sym,
    op_types: &HashMap<Sym, Sym>,
    rows: &mut Rows,
) {
    for (cost_id, node) in graph.node.iter().enumerate() {
        let times_micros = [
            known(node.compute_cost),
            estimated(node.compute_time),
            estimated(node.memory_time),
        ];
        let [compute_cost_ns, compute_time_ns, memory_time_ns] = times_micros.map(|micros| {
            let time_ns = micros?.checked_mul(1000);
            if time_ns.is_none() {
                rows.out_of_range("an op's cost");
            }
            time_ns
        });
        let Rows {
            tables, strings, ..
        } = rows;
        let node_name = strings.intern(&node.name);
        let output_sizes: Vec<_> = node.output_info.iter().map(|output| output.size).collect();
        let control_input: Vec<_> = node.control_input.iter().map(|id| i64::from(*id)).collect();
        tables.op_costs.push(OpCostRow {
            run: keys.run,
            profile_id: keys.profile_id,
            step: keys.step,
            cost_id: cost_id as i64,
            origin: strings.intern("cost_graph"),
            node_name,
            op_type: op_types.get(&node_name).copied().unwrap_or_default(),
            host: strings.optional(device::host(&node.device)).or(host),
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
            temp_memory: known(node.temporary_memory_size),
            persistent_memory: Some(node.persistent_memory_size),
            device_temp_memory: Some(node.device_temp_memory_size),
            device_persistent_memory: Some(node.device_persistent_memory_size),
            host_temp_memory_size: Some(node.host_temp_memory_size),
            node_id: Some(node.id.into()),
            control_input: Some(&control_input),
            is_final: Some(node.is_final),
            inaccurate: Some(node.inaccurate),
            ..OpCostRow::default()
        });
        push_edges(
            node,
            |role, index| tensor_row(keys, cost_id, node_name, role, index),
            rows,
        );
    }
}

fn push_edges(
    node: &cost_graph_def::Node,
    row: impl Fn(Sym, usize) -> OpCostTensorRow<'static>,
    rows: &mut Rows,
) {
    let Rows {
        tables, strings, ..
    } = rows;
    for (index, input) in node.input_info.iter().enumerate() {
        tables.op_cost_tensors.push(OpCostTensorRow {
            preceding_node: Some(input.preceding_node.into()),
            preceding_port: Some(input.preceding_port.into()),
            ..row(strings.intern("input"), index)
        });
    }
    for (index, output) in node.output_info.iter().enumerate() {
        tables.op_cost_tensors.push(OpCostTensorRow {
            dtype: tensor::dtype(output.dtype, strings),
            shape: tensor::dims(output.shape.as_ref()).as_deref(),
            dim_names: tensor::dim_names(output.shape.as_ref(), strings).as_deref(),
            size_bytes: known(output.size),
            alias_input_port: Some(output.alias_input_port),
            ..row(strings.intern("output"), index)
        });
    }
}
