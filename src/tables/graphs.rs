//! Tables that describe a program rather than its execution: graphs, costs and settings.

use super::declare::table;

table! {
    /// One row for each node of a TensorFlow graph. Each graph is stored once for each source,
    /// however many steps repeat it.
    graph_nodes: GraphNodeRow, GraphNodes {
        run: Text,
        source_id: Int,
        /// The first profile that holds the graph. `profile_graphs` lists all of them.
        profile_id: Int,
        graph_id: Int,
        /// The library function that the node is in. NULL if it is in the main graph.
        function_name: Text,
        node_name: Text,
        op_type: Text,
        /// The job and task that the node is placed on, or else the host of its profile.
        host: Text,
        device: Text,
        device_name: Text,
        /// Its inputs as recorded: `node`, `node:1` or `^control`.
        inputs: TextList,
        /// Its attributes as text. Tensors and long values are summarised.
        attrs: TextMap,
    }
}

table! {
    /// One row for each graph that a profile holds. The graph's nodes are in `graph_nodes`.
    profile_graphs: ProfileGraphRow, ProfileGraphs {
        run: Text,
        profile_id: Int,
        step: OptInt,
        graph_id: Int,
        /// Which form of the graph it is: `partition`, `function_partition`, `pre_optimization`,
        /// `post_optimization` or `graph`.
        role: Text,
    }
}

table! {
    /// One row for each tensor that an XLA program declares it will exchange with its host. A
    /// channel that has no tensors also gets a row. These have no times: `transfers` has the
    /// measured copies.
    host_transfers: HostTransferRow, HostTransfers {
        run: Text,
        source_id: Int,
        profile_id: Int,
        /// `device_to_host` or `host_to_device`.
        direction: Text,
        /// The name of the channel. One name can be used in both directions.
        key: Text,
        /// Its position among the channel's tensors.
        tensor_index: OptInt,
        dtype: Text,
        shape: IntList,
        dim_names: TextList,
        /// Whether the number of dimensions is unknown.
        unknown_rank: OptBool,
        /// The number of elements times the size of each. NULL if either is unknown.
        size_bytes: OptInt,
        /// The channel's id, as recorded in HostComputeMetadata or HLO.
        channel_id: OptInt,
        /// Where it is declared: `host_compute_metadata`, `graph` or `hlo`.
        origin: Text,
        /// The graph node or HLO instruction that declares it.
        node_name: Text,
        op_type: Text,
        program_id: OptInt,
    }
}

table! {
    /// One row for each op in TensorFlow's cost model: an OpPerformance, or a node of a cost graph.
    op_costs: OpCostRow, OpCosts {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// Its position in the profile, from 0.
        cost_id: Int,
        /// Where it comes from: `op_performance` or `cost_graph`.
        origin: Text,
        node_name: Text,
        /// The type of op. A cost graph does not record it, so there it comes from the executions
        /// in the same profile.
        op_type: Text,
        host: Text,
        device: Text,
        device_name: Text,
        /// The op's run time. In a cost graph that was measured, it is that of the longest
        /// execution.
        compute_cost_ns: OptInt,
        /// The model's estimate of the time spent computing.
        compute_time_ns: OptInt,
        /// The model's estimate of the time spent accessing memory.
        memory_time_ns: OptInt,
        /// The run time as recorded, which is in ns in an OpPerformance and in µs in a cost graph.
        compute_cost: Int,
        /// `compute_time_ns` as recorded, in the unit of `compute_cost`.
        compute_time: Int,
        /// `memory_time_ns` as recorded, in the unit of `compute_cost`.
        memory_time: Int,
        /// OpPerformance: share of peak compute rate, as recorded.
        compute_efficiency: OptFloat,
        /// OpPerformance: share of peak memory rate, as recorded.
        memory_efficiency: OptFloat,
        /// Its scratch memory as recorded, or -1 if unknown.
        temporary_memory_size: Int["bytes"],
        /// The size of each output, or -1 if unknown.
        output_memory: IntList["bytes"],
        /// Its scratch memory, from OpMemory, or from a cost graph's `temporary_memory_size` if
        /// that is known.
        temp_memory: OptInt["bytes"],
        /// Memory that outlives the step.
        persistent_memory: OptInt["bytes"],
        /// Older files: scratch memory on the device.
        device_temp_memory: OptInt["bytes"],
        /// Older files: persistent memory on the device.
        device_persistent_memory: OptInt["bytes"],
        /// Older cost graphs: scratch memory on the host.
        host_temp_memory_size: OptInt["bytes"],
        /// OpPerformance: `normal` or `log_normal`, if it has a distribution of run times.
        execution_time_distribution: Text,
        /// That distribution's mu.
        execution_time_mu: OptFloat,
        /// That distribution's sigma.
        execution_time_sigma: OptFloat,
        /// OpPerformance: the session's intra-op threads.
        intra_op_parallelism: OptInt,
        /// OpPerformance: the op's attributes as text.
        attrs: TextMap,
        /// OpPerformance: `CPU` or `GPU`.
        device_type: Text,
        /// The device's maker.
        device_vendor: Text,
        /// The device's model.
        device_model: Text,
        /// The device's clock.
        device_frequency: OptInt["MHz"],
        /// The device's cores or multiprocessors.
        device_num_cores: OptInt,
        /// Versions of the device's libraries.
        device_environment: TextMap,
        /// Registers per core.
        device_num_registers: OptInt,
        /// Level 1 cache.
        device_l1_cache_size: OptInt["bytes"],
        /// Level 2 cache.
        device_l2_cache_size: OptInt["bytes"],
        /// Level 3 cache.
        device_l3_cache_size: OptInt["bytes"],
        /// Shared memory per multiprocessor.
        device_shared_memory_size_per_multiprocessor: OptInt["bytes"],
        /// The device's memory.
        device_memory_size: OptInt["bytes"],
        /// The device's memory bandwidth.
        device_bandwidth: OptInt["KB/s"],
        /// Cost graph: the node's id, which is unique only within its partition.
        node_id: OptInt,
        /// Cost graph: ids of the control inputs.
        control_input: IntList,
        /// Cost graph: whether the outputs are permanent.
        is_final: OptBool,
        /// Cost graph: whether the costs are a rough guess.
        inaccurate: OptBool,
    }
}

table! {
    /// One row for each input or output of an op in `op_costs`.
    op_cost_tensors: OpCostTensorRow, OpCostTensors {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// With `profile_id`, the key of `op_costs`.
        cost_id: Int,
        node_name: Text,
        /// `input` or `output`.
        role: Text,
        /// Its position among the inputs or the outputs.
        tensor_index: Int,
        dtype: Text,
        shape: IntList,
        dim_names: TextList,
        /// The size that a cost graph records, or else the number of elements times the size of
        /// each.
        size_bytes: OptInt,
        /// OpPerformance: a summary of the tensor's constant value.
        value: Text,
        /// Cost graph: the input whose buffer this output reuses, or -1 if there is none.
        alias_input_port: OptInt,
        /// Cost graph: id of the node that feeds this input.
        preceding_node: OptInt,
        /// Cost graph: which output of that node feeds it.
        preceding_port: OptInt,
    }
}

table! {
    /// One row for each distinct ConfigProto in a source. A ConfigProto holds the settings of a
    /// TensorFlow session. It is either a file of its own, or a `config_proto` attribute in a
    /// graph.
    session_configs: SessionConfigRow, SessionConfigs {
        run: Text,
        source_id: Int,
        profile_id: Int,
        /// Its position among the source's configs, from 0.
        config_index: Int,
        /// `config_proto` or `graph`. A graph holds the settings that applied when the graph was
        /// traced.
        origin: Text,
        /// The first graph node that holds it.
        node_name: Text,
        /// Whether ops may fall back on another device.
        allow_soft_placement: Bool,
        /// Whether placements are logged.
        log_device_placement: Bool,
        /// Whether GPU memory is taken as needed (`allow_growth`).
        gpu_memory_growth: Bool,
        /// The memory limit of the first virtual device. NULL if none is set.
        gpu_memory_limit: OptInt["bytes"],
        /// The share of each GPU's memory that the process may use. NULL if it is not set.
        gpu_memory_fraction: OptFloat,
        /// How many ops may run at once. 0 lets TensorFlow choose, and a negative value runs them
        /// in the caller's thread.
        inter_op_parallelism_threads: Int,
        /// How many threads one op may use. 0 lets TensorFlow choose.
        intra_op_parallelism_threads: Int,
        /// The whole config, as protobuf JSON with snake_case names.
        config_json: Text,
    }
}

table! {
    /// One row for each setting that a config in `session_configs` changes from its default.
    config_settings: ConfigSettingRow, ConfigSettings {
        run: Text,
        source_id: Int,
        /// With `source_id`, the key of `session_configs`.
        config_index: Int,
        /// The path of the field, such as `gpu_options.allow_growth`.
        setting: Text,
        /// Its value as text.
        value: Text,
    }
}
