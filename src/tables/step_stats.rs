//! Tables filled from StepStats, the trace of one step that TensorFlow's executor records.
//!
//! A StepStats has an entry for each device or stream (`tracks`), and each entry has a
//! NodeExecStats for each execution (`node_stats`). The other tables are an execution's repeated
//! fields. Recorded columns keep the names of TensorFlow's step_stats.proto.

use super::declare::table;

table! {
    /// One row for each execution of a graph node in a StepStats, or for each record of a tracer (a
    /// NodeExecStats). GPU work appears here up to three times, and in `ops` only once.
    node_stats: NodeStatsRow, NodeStats {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// Its position in the profile, from 0.
        exec_id: Int,
        host: Text,
        device: Text,
        device_name: Text,
        node_name: Text,
        /// The graph node that the row is about. It is `node_name` without the type and annotations
        /// that a tracer adds.
        op_name: Text,
        op_type: Text,
        kind: Text,
        /// When the op itself began. It is a Unix time, or a relative time if `profiles.origin_ns`
        /// is NULL.
        start_ns: OptInt,
        /// The time from the op's start to its end. It uses the nanosecond fields if the row has
        /// them.
        duration_ns: OptInt,
        /// The time from being scheduled to being picked up by the executor. NULL if the scheduled
        /// time is missing or impossible.
        queued_ns: OptInt,
        /// When the executor picked the node up.
        all_start_micros: Int,
        /// When the op began, counted from `all_start_micros`.
        op_start_rel_micros: Int,
        /// When the op returned, counted from `all_start_micros`.
        op_end_rel_micros: Int,
        /// When its outputs had been passed on, counted from `all_start_micros`.
        all_end_rel_micros: Int,
        /// When the node was queued. It can be meaningless, especially in the rows of a tracer.
        scheduled_micros: Int,
        /// `all_start_micros` in nanoseconds, or 0 if the row has no nanoseconds.
        all_start_nanos: Int,
        /// `op_start_rel_micros` in nanoseconds.
        op_start_rel_nanos: Int,
        /// `op_end_rel_micros` in nanoseconds.
        op_end_rel_nanos: Int,
        /// `all_end_rel_micros` in nanoseconds.
        all_end_rel_nanos: Int,
        /// `scheduled_micros` in nanoseconds.
        scheduled_nanos: Int,
        /// The label that timeline.py shows.
        timeline_label: Text,
        /// The thread. Only tracers set it, and the executor leaves it 0.
        thread_id: Int,
        /// The name that its track gives to `thread_id`.
        thread_name: Text,
        /// Its scratch memory, which `node_memory.total_bytes` already includes. NULL if the row
        /// has no MemoryStats.
        temp_memory_size: OptInt["bytes"],
        /// Memory that outlives the step.
        persistent_memory_size: OptInt["bytes"],
        /// The allocation ids of the tensors that outlive the step.
        persistent_tensor_alloc_ids: IntList,
        /// Older files: scratch memory on the device.
        device_temp_memory_size: OptInt["bytes"],
        /// Older files: persistent memory on the device.
        device_persistent_memory_size: OptInt["bytes"],
        /// Older files: allocation ids of the persistent tensors on the device.
        device_persistent_tensor_alloc_ids: IntList,
    }
    ops {
        // A StepStats is one step.
        step_index = "0",
        lane = "device_name",
        name = "op_name",
        // Executions are not nested in one another.
        self_ns = "duration_ns",
        framework_name = "op_name",
    }
}

table! {
    /// One row for each allocator that an execution in `node_stats` used (an AllocatorMemoryUsed).
    node_memory: NodeMemoryRow, NodeMemory {
        run: Text,
        profile_id: Int,
        step: OptInt,
        exec_id: Int,
        host: Text,
        device: Text,
        node_name: Text,
        allocator_name: Text,
        /// All that the execution allocated, including scratch memory.
        total_bytes: Int,
        /// The most that this execution held at once. It is not the device's peak.
        peak_bytes: Int,
        /// What the execution still held when it ended.
        live_bytes: Int,
        /// The total that the whole allocator had in use. Take its maximum, and never its sum. It
        /// is 0 if the allocator does not keep count.
        allocator_bytes_in_use: Int["bytes"],
    }
}

table! {
    /// One row for each output tensor of an execution in `node_stats` (a NodeOutput). Do not sum
    /// the sizes, since in-place ops reuse a buffer.
    node_outputs: NodeOutputRow, NodeOutputs {
        run: Text,
        profile_id: Int,
        step: OptInt,
        exec_id: Int,
        host: Text,
        device: Text,
        node_name: Text,
        /// Which of the node's outputs it is. Numbers can be skipped.
        slot: Int,
        dtype: Text,
        shape: IntList,
        dim_names: TextList,
        /// Whether the number of dimensions is unknown.
        unknown_rank: Bool,
        requested_bytes: OptInt,
        allocated_bytes: OptInt,
        allocator_name: Text,
        allocation_id: OptInt,
        has_single_reference: OptBool,
        ptr: OptInt,
    }
}

table! {
    /// One row for each buffer that an execution in `node_stats` referred to (an
    /// AllocationDescription). Only older files have these.
    referenced_tensors: ReferencedTensorRow, ReferencedTensors {
        run: Text,
        profile_id: Int,
        step: OptInt,
        exec_id: Int,
        host: Text,
        device: Text,
        node_name: Text,
        requested_bytes: Int,
        allocated_bytes: Int,
        allocator_name: Text,
        allocation_id: Int,
        has_single_reference: Bool,
        ptr: Int,
    }
}

table! {
    /// One row for each device, stream or tracer in a StepStats (a DeviceStepStats), even if it is
    /// empty.
    tracks: TrackRow, Tracks {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// Its position in the profile, from 0.
        track_index: Int,
        host: Text,
        device: Text,
        device_name: Text,
        /// What it holds: `executor`, `stream`, `all_streams`, `all_copies`, `other_activity`,
        /// `sync` or `host_trace`.
        role: Text,
        /// How many rows it has in `node_stats`.
        exec_count: Int,
        /// The names of its threads, by thread id.
        thread_names: TextMap,
    }
}
