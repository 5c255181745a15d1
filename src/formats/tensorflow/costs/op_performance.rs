//! An OpPerformanceList: Grappler's cost for each op, with the properties of the device it is for.
//!
//! Times are in nanoseconds and sizes in bytes (TensorFlow,
//! tensorflow/core/grappler/costs/op_performance_data.proto).

use super::{CostKeys, if_estimated, if_known};
use crate::formats::Keys;
use crate::formats::names::tensor;
use crate::formats::tensorflow::graph::attrs;
use crate::proto::op_info::TensorProperties;
use crate::proto::op_performance::ExecutionTime;
use crate::proto::{DeviceProperties, OpInfo, OpPerformance, OpPerformanceList};
use crate::tables::graphs::{OpCostRow, OpCostTensorRow};
use crate::tables::{Rows, Strings, Sym};

pub(in crate::formats::tensorflow) fn push_op_performance(
    list: &OpPerformanceList,
    profile: Keys,
    host: Sym,
    rows: &mut Rows,
) {
    let no_info = OpInfo::default();
    for (index, cost) in list.op_performance.iter().enumerate() {
        let keys = CostKeys {
            profile,
            cost_id: index as i64,
            node_name: rows.strings.intern(&cost.node),
        };
        let info = cost.op.as_ref().unwrap_or(&no_info);
        push_cost(cost, info, keys, host, rows);
        push_tensors(&info.inputs, "input", keys, rows);
        push_tensors(&info.outputs, "output", keys, rows);
    }
}

/// The distribution that an op's time is expected to have.
struct Distribution {
    name: &'static str,
    mu: f64,
    sigma: f64,
}

impl Distribution {
    fn of(time: ExecutionTime) -> Distribution {
        match time {
            ExecutionTime::ExecutionTimeNormal(normal) => Distribution {
                name: "normal",
                mu: normal.mu,
                sigma: normal.sigma,
            },
            ExecutionTime::ExecutionTimeLogNormal(log_normal) => Distribution {
                name: "log_normal",
                mu: log_normal.mu,
                sigma: log_normal.sigma,
            },
        }
    }
}

fn push_cost(cost: &OpPerformance, info: &OpInfo, keys: CostKeys, host: Sym, rows: &mut Rows) {
    let strings = &mut rows.strings;
    let memory = cost.op_memory.as_ref();
    let device = info.device.as_ref();
    let distribution = cost.execution_time.map(Distribution::of);
    let distribution = distribution.as_ref();
    // The session's settings belong in the OpInfo. The field beside it is the deprecated place.
    let session = info.session_info.or(cost.session_info);
    let environment = device.map(|device| environment_pairs(device, strings));
    let attrs = attrs::as_pairs(&info.attr, strings);
    rows.tables.op_costs.push(OpCostRow {
        origin: strings.intern("op_performance"),
        op_type: strings.non_empty(&info.op),
        host,
        compute_cost_ns: if_known(cost.compute_cost),
        compute_time_ns: if_estimated(cost.compute_time),
        memory_time_ns: if_estimated(cost.memory_time),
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
        execution_time_distribution: strings.optional(distribution.map(|time| time.name)),
        execution_time_mu: distribution.map(|time| time.mu),
        execution_time_sigma: distribution.map(|time| time.sigma),
        intra_op_parallelism: session.map(|session| session.intra_op_parallelism),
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
            .map(|device| device.shared_memory_size_per_multiprocessor),
        device_memory_size: device.map(|device| device.memory_size),
        device_bandwidth: device.map(|device| device.bandwidth),
        ..keys.cost_row()
    });
}

/// The entries of the `device_environment` map: each library's name and its version.
fn environment_pairs(device: &DeviceProperties, strings: &mut Strings) -> Vec<(Sym, Sym)> {
    device
        .environment
        .iter()
        .map(|(name, version)| (strings.intern(name), strings.intern(version)))
        .collect()
}

fn push_tensors(tensors: &[TensorProperties], role: &str, keys: CostKeys, rows: &mut Rows) {
    let strings = &mut rows.strings;
    for (index, properties) in tensors.iter().enumerate() {
        let dims = tensor::dims(properties.shape.as_ref());
        rows.tables.op_cost_tensors.push(OpCostTensorRow {
            dtype: tensor::dtype(properties.dtype, strings),
            shape: dims.as_deref(),
            dim_names: tensor::dim_names(properties.shape.as_ref(), strings).as_deref(),
            size_bytes: tensor::size_bytes(properties.dtype, dims.as_deref()),
            value: strings.optional(properties.value.as_ref().map(attrs::tensor_text)),
            ..keys.tensor_row(strings.intern(role), index)
        });
    }
}
