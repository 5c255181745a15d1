//! Tables filled from XSpace, the trace that the profiler of TensorFlow 2, JAX and XLA records.
//!
//! An XSpace has planes, a plane has lines, and a line has events. An event takes its name from its
//! plane's event metadata. Planes, events and event metadata all carry stats, which are typed
//! values named by the plane's stat metadata. Recorded columns keep the names of xplane.proto.

use super::declare::table;

table! {
    /// An XEvent. Well-known stats are columns here, whether they sit on the event or on its
    /// metadata.
    events: EventRow, Events {
        run: Text,
        profile_id: Int,
        step: OptInt,
        step_index: OptInt,
        /// Position in the profile, from 0: by line, then by time.
        event_id: Int,
        host: Text,
        /// The plane's device, normalised. For a `launch`, the accelerator that it feeds, if known.
        device: Text,
        /// The plane's name.
        plane: Text,
        /// The line's name: a thread, a stream or a kind of device event.
        line: Text,
        plane_index: Int,
        line_index: Int,
        /// With `profile_id` and `plane_index`, the key of `event_metadata`.
        metadata_id: Int,
        /// The name as recorded. NULL if the plane has no metadata for the event.
        name: Text,
        /// The short name, if there is one.
        display_name: Text,
        /// What `ops` calls it: the HLO op, else the framework op, else the event's name.
        op_name: Text,
        op_type: Text,
        kind: Text,
        /// Start, after the line's `timestamp_ns`. NULL for an aggregated event.
        offset_ps: OptInt,
        /// Duration as recorded; for an aggregated event, the total.
        duration_ps: Int,
        /// For an aggregated event, how many it stands for.
        num_occurrences: OptInt,
        start_ns: OptInt,
        /// End minus start, each rounded down to a nanosecond, so that rounding does not add up.
        duration_ns: OptInt,
        /// The part of the duration that no nested row accounts for. An op gives way only to other
        /// ops, so a span inside an op has none.
        self_ns: OptInt,
        /// How many events on its line enclose it.
        depth: OptInt,
        /// The innermost event on its line that encloses it.
        parent_event_id: OptInt,
        /// Name of the framework op. A kernel takes that of the host call that launched it, and an
        /// HLO op that of its instruction.
        tf_op_name: Text,
        /// Type of the framework op.
        tf_op_type: Text,
        /// The HLO instruction.
        hlo_op: Text,
        /// The HLO module.
        hlo_module: Text,
        /// XLA's category, such as `loop fusion`.
        hlo_category: Text,
        /// The compiled program (uint64, stored bit for bit).
        program_id: OptInt,
        /// The GPU kernel.
        kernel_name: Text,
        /// Joins a host launch to its device activity.
        correlation_id: OptInt,
        /// XProf's grouping, where the file has it. Not the step number.
        group_id: OptInt,
        /// Floating-point operations per occurrence, as in `ops`.
        flops: OptInt,
        /// Memory traffic per occurrence, as in `ops`.
        bytes_accessed: OptInt["bytes"],
        /// Shapes as recorded: a TensorFlow op's inputs, or an HLO op's result.
        tensor_shapes: Text,
        /// Kernel launch: blocks along x, y and z.
        grid: IntList,
        /// Kernel launch: threads per block along x, y and z.
        block: IntList,
        /// Kernel launch: registers per thread.
        registers_per_thread: OptInt,
        /// Kernel launch: static plus dynamic shared memory per block.
        shared_memory_bytes: OptInt,
        /// Kernel launch: theoretical occupancy.
        occupancy_percent: OptFloat["%"],
        /// When the work that an op left to a thread pool ended, if that is after the event.
        done_ns: OptInt,
        source_file: Text,
        source_line: OptInt,
        phase: Text,
        /// A Chrome trace's `cat`, such as `cpu_op` or `kernel`. In an XSpace, `tf_function` for the
        /// call of one, or `tf_function_traced` if that call traced it.
        category: Text,
        /// Which collective it is: `all-reduce`, `all-gather`, `reduce-scatter` and so on.
        collective: Text,
        /// The size of a collective on one rank. PyTorch: the larger of its input and its output.
        /// XLA: its input.
        collective_bytes: OptInt,
        /// How many ranks take part in a collective.
        group_size: OptInt,
        /// PyTorch's name for those ranks.
        process_group: Text,
        /// PyTorch: joins a forward op to the op that computes its gradient.
        sequence_number: OptInt,
    }
    ops {
        lane = "line",
        name = "op_name",
        framework_name = "tf_op_name",
    }
}

/// The three tables of stats differ only in what owns the stat.
macro_rules! stats_table {
    (
        $(#[doc = $table_doc:literal])+
        $table:ident: $row:ident, $builder:ident { $($keys:tt)+ }
    ) => {
        table! {
            $(#[doc = $table_doc])+
            $table: $row, $builder {
                run: Text,
                profile_id: Int,
                $($keys)+
                stat_index: Int,
                stat_id: Int,
                /// The stat's name. NULL if the plane has no metadata for it.
                name: Text,
                int64_value: OptInt,
                uint64_value: OptInt,
                double_value: OptFloat,
                str_value: Text,
                bytes_value: Binary,
                ref_value: OptInt,
            }
        }
    };
}

stats_table! {
    /// An XStat on an event.
    event_stats: EventStatRow, EventStats {
        step: OptInt,
        event_id: Int,
    }
}

stats_table! {
    /// An XStat on a plane.
    plane_stats: PlaneStatRow, PlaneStats {
        plane_index: Int,
    }
}

stats_table! {
    /// An XStat on event metadata, which holds for every event that uses it. HLO modules are here.
    event_metadata_stats: EventMetadataStatRow, EventMetadataStats {
        plane_index: Int,
        /// With `profile_id` and `plane_index`, the key of `event_metadata`.
        metadata_id: Int,
    }
}

table! {
    /// An XPlane: a host, a device, or a holder of metadata.
    planes: PlaneRow, Planes {
        run: Text,
        profile_id: Int,
        /// Position in the profile, from 0.
        plane_index: Int,
        /// The id as recorded. Planes can share one.
        plane_id: Int,
        /// The name as recorded.
        name: Text,
        host: Text,
        device: Text,
    }
}

table! {
    /// An XLine: a thread, a stream, or a kind of device event. Lines of a plane that share an id
    /// are nested as one.
    lines: LineRow, Lines {
        run: Text,
        profile_id: Int,
        plane_index: Int,
        /// Position in the profile, from 0.
        line_index: Int,
        /// The id as recorded.
        line_id: Int,
        /// The name as recorded.
        name: Text,
        /// Id of the row that a viewer draws it in.
        display_id: Int,
        /// The name that a viewer shows.
        display_name: Text,
        /// What its events' offsets count from: normally a time after the profile began.
        timestamp_ns: Int,
        /// Duration as recorded.
        duration_ps: Int,
        /// Whether XProf derived it from other lines.
        is_derived: Bool,
    }
}

table! {
    /// An XEventMetadata: what the events of one name on one plane share.
    event_metadata: EventMetadataRow, EventMetadata {
        run: Text,
        profile_id: Int,
        plane_index: Int,
        /// Its key within the plane.
        metadata_id: Int,
        /// The name as recorded.
        name: Text,
        /// The short name, if there is one.
        display_name: Text,
        /// Opaque bytes from the profiler.
        metadata: Binary,
        /// Keys of related metadata, such as the ops inside a fusion.
        child_id: IntList,
    }
}

table! {
    /// An XStatMetadata: the name of a stat, or a text that stats refer to.
    stat_metadata: StatMetadataRow, StatMetadata {
        run: Text,
        profile_id: Int,
        plane_index: Int,
        stat_id: Int,
        /// The name as recorded.
        name: Text,
        /// The profiler's description, if there is one.
        description: Text,
    }
}

table! {
    /// An accelerator, with the properties that its plane gives.
    devices: DeviceRow, Devices {
        run: Text,
        profile_id: Int,
        plane_index: Int,
        host: Text,
        device: Text,
        /// The maker.
        vendor: Text,
        /// The model, such as `TPU v6 Lite`.
        model: Text,
        /// GPU compute capability, such as `7.0`.
        compute_capability: Text,
        /// Cores or multiprocessors.
        core_count: OptInt,
        /// Clock rate.
        clock_rate_khz: OptInt["kHz"],
        /// Memory size.
        memory_bytes: OptInt,
        /// Peak compute rate.
        peak_flops_per_second: OptFloat["FLOP/s"],
        /// Peak bandwidth of the main memory.
        peak_bytes_per_second: OptFloat["bytes/s"],
    }
}
