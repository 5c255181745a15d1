//! Tables that describe a program rather than its execution: graphs, costs and settings.

use super::declare::table;

table! {
    /// A node of a distinct graph. A graph is stored once per source, however many steps repeat it.
    graph_nodes: GraphNodeRow, GraphNodes {
        run: Text,
        source_id: Int,
        /// The first profile that holds the graph; `profile_graphs` lists them all.
        profile_id: Int,
        graph_id: Int,
        /// The library function that the node is in; NULL in the main graph.
        function_name: Text,
        node_name: Text,
        op_type: Text,
        /// The job and task that the node is placed on, else that of its profile.
        host: Text,
        device: Text,
        device_name: Text,
        /// Inputs as recorded: `node`, `node:1` or `^control`.
        inputs: TextList,
        /// Attributes as text. Tensors and long values are summarised.
        attrs: TextMap,
    }
}

table! {
    /// A graph that a profile holds.
    profile_graphs: ProfileGraphRow, ProfileGraphs {
        run: Text,
        profile_id: Int,
        step: OptInt,
        graph_id: Int,
        /// `partition`, `function_partition`, `pre_optimization`, `post_optimization` or `graph`.
        role: Text,
    }
}

table! {
    /// A tensor that an XLA program declares it will exchange with its host. These have no times:
    /// see `transfers` for measured copies. A key with no tensors keeps one row.
    host_transfers: HostTransferRow, HostTransfers {
        run: Text,
        source_id: Int,
        profile_id: Int,
        /// `device_to_host` or `host_to_device`.
        direction: Text,
        /// The channel's name. One key can occur in both directions.
        key: Text,
        /// Position among the key's tensors.
        tensor_index: OptInt,
        dtype: Text,
        shape: IntList,
        dim_names: TextList,
        /// Whether the number of dimensions is unknown.
        unknown_rank: OptBool,
        /// Elements times their width; NULL if either is unknown.
        size_bytes: OptInt,
        /// As recorded in HostComputeMetadata or HLO.
        channel_id: OptInt,
        /// `host_compute_metadata`, `graph` or `hlo`.
        origin: Text,
        /// The graph node or HLO instruction that declares it.
        node_name: Text,
        op_type: Text,
        program_id: OptInt,
    }
}

table! {
    /// The cost of an op: an OpPerformance, or a node of a cost graph.
    op_costs: OpCostRow, OpCosts {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// Position in the profile, from 0.
        cost_id: Int,
        /// `op_performance` or `cost_graph`.
        origin: Text,
        node_name: Text,
        /// The kind of operation. For a cost graph it comes from the same profile's executions.
        op_type: Text,
        host: Text,
        device: Text,
        device_name: Text,
        /// The op's run time. A measured cost graph holds the longest execution.
        compute_cost_ns: OptInt,
        /// Analytical time spent computing.
        compute_time_ns: OptInt,
        /// Analytical time spent on memory access.
        memory_time_ns: OptInt,
        /// As recorded: ns in OpPerformance, µs in a cost graph.
        compute_cost: Int,
        /// As recorded, in the unit of `compute_cost`.
        compute_time: Int,
        /// As recorded, in the unit of `compute_cost`.
        memory_time: Int,
        /// OpPerformance: share of peak compute rate, as recorded.
        compute_efficiency: OptFloat,
        /// OpPerformance: share of peak memory rate, as recorded.
        memory_efficiency: OptFloat,
        /// Scratch memory as recorded; -1 is unknown.
        temporary_memory_size: Int["bytes"],
        /// Size of each output; -1 is unknown.
        output_memory: IntList["bytes"],
        /// Scratch memory: OpMemory's field, or a cost graph's `temporary_memory_size` if known.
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
        /// Cost graph: the node's id, unique only within its partition.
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
    /// An input or output of a row of `op_costs`.
    op_cost_tensors: OpCostTensorRow, OpCostTensors {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// With `profile_id`, the key of `op_costs`.
        cost_id: Int,
        node_name: Text,
        /// `input` or `output`.
        role: Text,
        /// Position among the inputs or outputs.
        tensor_index: Int,
        dtype: Text,
        shape: IntList,
        dim_names: TextList,
        /// A cost graph's recorded size, else elements times their width.
        size_bytes: OptInt,
        /// OpPerformance: a summary of the tensor's constant value.
        value: Text,
        /// Cost graph: the input whose buffer this output reuses; -1 for none.
        alias_input_port: OptInt,
        /// Cost graph: id of the node that feeds this input.
        preceding_node: OptInt,
        /// Cost graph: which output of that node.
        preceding_port: OptInt,
    }
}

table! {
    /// A distinct ConfigProto in a source: a file of its own, or a `config_proto` attribute in a
    /// graph.
    session_configs: SessionConfigRow, SessionConfigs {
        run: Text,
        source_id: Int,
        profile_id: Int,
        /// Position among the source's configs, from 0.
        config_index: Int,
        /// `config_proto` or `graph`. A graph holds the settings at the time of tracing.
        origin: Text,
        /// The first graph node that holds it.
        node_name: Text,
        /// Whether ops may fall back on another device.
        allow_soft_placement: Bool,
        /// Whether placements are logged.
        log_device_placement: Bool,
        /// Whether GPU memory is taken as needed (`allow_growth`).
        gpu_memory_growth: Bool,
        /// The first virtual device's limit; NULL if none is set.
        gpu_memory_limit: OptInt["bytes"],
        /// Share of each GPU's memory; NULL if unset.
        gpu_memory_fraction: OptFloat,
        /// Ops run at once. 0 is automatic; negative means the caller's thread.
        inter_op_parallelism_threads: Int,
        /// Threads within one op. 0 is automatic.
        intra_op_parallelism_threads: Int,
        /// The whole config, as protobuf JSON with snake_case names.
        config_json: Text,
    }
}

table! {
    /// A setting of a row of `session_configs` that differs from its default.
    config_settings: ConfigSettingRow, ConfigSettings {
        run: Text,
        source_id: Int,
        /// With `source_id`, the key of `session_configs`.
        config_index: Int,
        /// Path of the field, such as `gpu_options.allow_growth`.
        setting: Text,
        /// Its value as text.
        value: Text,
    }
}
