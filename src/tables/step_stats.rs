//! Tables filled from StepStats, the trace of one step that TensorFlow's executor records.
//!
//! A StepStats has an entry for each device or stream (`tracks`), and each entry has a
//! NodeExecStats for each execution (`node_stats`). The other tables are an execution's repeated
//! fields. Recorded columns keep the names of TensorFlow's step_stats.proto.

use super::declare::table;

table! {
    /// One execution of a node, or one row of a tracer (NodeExecStats). GPU work appears up to
    /// three times here; `ops` has it once.
    node_stats: NodeStatsRow, NodeStats {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// Position in the profile, from 0.
        exec_id: Int,
        host: Text,
        device: Text,
        device_name: Text,
        node_name: Text,
        /// The graph node behind the row: `node_name` without a tracer's type and annotations.
        op_name: Text,
        op_type: Text,
        kind: Text,
        /// When the op itself began: Unix time, or relative where `profiles.origin_ns` is NULL.
        start_ns: OptInt,
        /// From op start to op end, from the nanosecond fields where the row has them.
        duration_ns: OptInt,
        /// From being scheduled to being picked up. NULL where the scheduled time is missing or
        /// garbage.
        queued_ns: OptInt,
        /// When the executor picked the node up.
        all_start_micros: Int,
        /// Kernel entered, after `all_start`.
        op_start_rel_micros: Int,
        /// Kernel returned, after `all_start`.
        op_end_rel_micros: Int,
        /// Outputs propagated, after `all_start`.
        all_end_rel_micros: Int,
        /// When the node was queued. Can be garbage, above all on tracer rows.
        scheduled_micros: Int,
        /// As `all_start_micros`; 0 on rows without nanoseconds.
        all_start_nanos: Int,
        /// As `op_start_rel_micros`.
        op_start_rel_nanos: Int,
        /// As `op_end_rel_micros`.
        op_end_rel_nanos: Int,
        /// As `all_end_rel_micros`.
        all_end_rel_nanos: Int,
        /// As `scheduled_micros`.
        scheduled_nanos: Int,
        /// The label that timeline.py shows.
        timeline_label: Text,
        /// Set by tracers; the executor leaves it 0.
        thread_id: Int,
        /// The track's name for `thread_id`.
        thread_name: Text,
        /// Scratch memory, already part of `node_memory.total_bytes`. NULL without MemoryStats.
        temp_memory_size: OptInt["bytes"],
        /// Memory that outlives the step.
        persistent_memory_size: OptInt["bytes"],
        /// Allocation ids of the persistent tensors.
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
    /// One execution's use of one allocator (AllocatorMemoryUsed).
    node_memory: NodeMemoryRow, NodeMemory {
        run: Text,
        profile_id: Int,
        step: OptInt,
        exec_id: Int,
        host: Text,
        device: Text,
        node_name: Text,
        allocator_name: Text,
        /// All that the execution allocated, scratch included.
        total_bytes: Int,
        /// The execution's own high-water mark, not the device's.
        peak_bytes: Int,
        /// What it still held when its kernel ended.
        live_bytes: Int,
        /// The whole allocator's gauge: take its maximum, never its sum. 0 if the allocator keeps
        /// none.
        allocator_bytes_in_use: Int["bytes"],
    }
}

table! {
    /// An output tensor of an execution (NodeOutput). In-place ops reuse a buffer, so sums
    /// overcount.
    node_outputs: NodeOutputRow, NodeOutputs {
        run: Text,
        profile_id: Int,
        step: OptInt,
        exec_id: Int,
        host: Text,
        device: Text,
        node_name: Text,
        /// Which output. Slots can be skipped.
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
    /// A buffer that an execution referenced (AllocationDescription). Only older files have these.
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
    /// A device entry of a StepStats (DeviceStepStats), even an empty one.
    tracks: TrackRow, Tracks {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// Position in the profile, from 0.
        track_index: Int,
        host: Text,
        device: Text,
        device_name: Text,
        /// `executor`, `stream`, `all_streams`, `all_copies`, `other_activity`, `sync` or
        /// `host_trace`.
        role: Text,
        /// Its rows in `node_stats`.
        exec_count: Int,
        /// Thread names, by thread id.
        thread_names: TextMap,
    }
}
