//! Tables filled from XSpace, the trace that the profiler of TensorFlow 2, JAX and XLA records.
//!
//! An XSpace has planes, a plane has lines, and a line has events. An event takes its name from its
//! plane's event metadata. Planes, events and event metadata all carry stats, which are typed
//! values named by the plane's stat metadata. Recorded columns keep the names of xplane.proto.

use super::declare::table;

table! {
    /// One row for each event of an XSpace (an XEvent) or of a Chrome trace. Well-known stats have
    /// columns here, whether they were recorded on the event or on its metadata.
    events: EventRow, Events {
        run: Text,
        profile_id: Int,
        step: OptInt,
        step_index: OptInt,
        /// Its position in the profile, from 0. Events are ordered by line, and then by time.
        event_id: Int,
        host: Text,
        /// The device of its plane, such as `GPU:0`. For a `launch`, it is the accelerator that the
        /// work was queued for, if known.
        device: Text,
        /// The name of its plane.
        plane: Text,
        /// The name of its line: a thread, a stream or a kind of device event.
        line: Text,
        plane_index: Int,
        line_index: Int,
        /// With `profile_id` and `plane_index`, the key of `event_metadata`. A Chrome trace from
        /// PyTorch has no rows there.
        metadata_id: Int,
        /// The name as recorded. NULL if the plane has no metadata for the event.
        name: Text,
        /// The short name, if there is one.
        display_name: Text,
        /// Its name in `ops`: that of the HLO op, or else of the framework op, or else of the
        /// event.
        op_name: Text,
        op_type: Text,
        kind: Text,
        /// Its start, counted from the line's `timestamp_ns`. NULL for an aggregated event, which
        /// stands for several executions.
        offset_ps: OptInt,
        /// The duration as recorded. For an aggregated event, it is the total.
        duration_ps: Int,
        /// For an aggregated event, how many executions it stands for.
        num_occurrences: OptInt,
        start_ns: OptInt,
        /// The end minus the start. Each is first rounded down to a nanosecond, so that rounding
        /// errors do not add up.
        duration_ns: OptInt,
        /// Its self time: the part of its duration that no nested row accounts for. A span takes no
        /// time from an op, so a span inside an op has none.
        self_ns: OptInt,
        /// How many events on its line enclose it.
        depth: OptInt,
        /// The innermost event on its line that encloses it.
        parent_event_id: OptInt,
        /// The name of the framework op. A kernel gets that of the host call that launched it, and
        /// an HLO op that of its instruction.
        tf_op_name: Text,
        /// The type of the framework op.
        tf_op_type: Text,
        /// The name of the HLO instruction.
        hlo_op: Text,
        /// The name of the XLA program.
        hlo_module: Text,
        /// XLA's category for the op, such as `loop fusion`.
        hlo_category: Text,
        /// The id of the XLA program (uint64, stored bit for bit).
        program_id: OptInt,
        /// The name of the GPU kernel.
        kernel_name: Text,
        /// An id that a launch on the host shares with the work that it queued on a device.
        correlation_id: OptInt,
        /// The group that XProf put it in, if the file records one. This is not the step number.
        group_id: OptInt,
        /// The floating-point operations of one execution, as in `ops`.
        flops: OptInt,
        /// The memory traffic of one execution, as in `ops`.
        bytes_accessed: OptInt["bytes"],
        /// The shapes as recorded: those of the inputs of a PyTorch or TensorFlow op, or of the
        /// result of an HLO op.
        tensor_shapes: Text,
        /// For a kernel, the number of blocks along x, y and z.
        grid: IntList,
        /// For a kernel, the number of threads in a block along x, y and z.
        block: IntList,
        /// For a kernel, the registers that each thread uses.
        registers_per_thread: OptInt,
        /// For a kernel, the static and dynamic shared memory of each block.
        shared_memory_bytes: OptInt,
        /// For a kernel, its theoretical occupancy.
        occupancy_percent: OptFloat["%"],
        /// If an op handed work to a thread pool and that work ended after the event did, when the
        /// work ended.
        done_ns: OptInt,
        source_file: Text,
        source_line: OptInt,
        phase: Text,
        /// In a Chrome trace, the event's `cat`, such as `cpu_op` or `kernel`. In an XSpace, it is
        /// `tf_function` for a call of a `tf.function`, or `tf_function_traced` if that call also
        /// traced the function.
        category: Text,
        /// For a collective, which kind it is: `all-reduce`, `all-gather`, `reduce-scatter` and so
        /// on.
        collective: Text,
        /// For a collective, its size on one rank. In PyTorch this is the larger of its input and
        /// its output. In XLA it is its input.
        collective_bytes: OptInt,
        /// For a collective, how many ranks take part.
        group_size: OptInt,
        /// For a collective, PyTorch's name for that group of ranks.
        process_group: Text,
        /// PyTorch: a number that a forward op shares with the op that computes its gradient.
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
    /// One row for each named value on an event: an XStat, or one of the `args` in a Chrome trace.
    event_stats: EventStatRow, EventStats {
        step: OptInt,
        event_id: Int,
    }
}

stats_table! {
    /// One row for each named value on a plane: an XStat, or a top-level key of a Chrome trace.
    plane_stats: PlaneStatRow, PlaneStats {
        plane_index: Int,
    }
}

stats_table! {
    /// One row for each XStat on event metadata. It applies to every event that uses that metadata.
    /// The raw bytes of HLO modules are here.
    event_metadata_stats: EventMetadataStatRow, EventMetadataStats {
        plane_index: Int,
        /// With `profile_id` and `plane_index`, the key of `event_metadata`.
        metadata_id: Int,
    }
}

table! {
    /// One row for each plane (an XPlane, or a process in a Chrome trace). A plane is a host, a
    /// device, or a container for metadata.
    planes: PlaneRow, Planes {
        run: Text,
        profile_id: Int,
        /// Its position in the profile, from 0.
        plane_index: Int,
        /// The id as recorded. Several planes can have the same one.
        plane_id: Int,
        /// The name as recorded.
        name: Text,
        host: Text,
        device: Text,
    }
}

table! {
    /// One row for each line (an XLine, or a thread in a Chrome trace). A line is a thread, a
    /// stream, or a kind of device event. Lines of a plane that share an id count as one when
    /// events are nested.
    lines: LineRow, Lines {
        run: Text,
        profile_id: Int,
        plane_index: Int,
        /// Its position in the profile, from 0.
        line_index: Int,
        /// The id as recorded.
        line_id: Int,
        /// The name as recorded.
        name: Text,
        /// The id of the row in which a viewer draws it.
        display_id: Int,
        /// The name that a viewer shows.
        display_name: Text,
        /// The time that its events' offsets are counted from. It is normally itself counted from
        /// the start of the profile.
        timestamp_ns: Int,
        /// The duration as recorded.
        duration_ps: Int,
        /// Whether XProf derived it from other lines.
        is_derived: Bool,
    }
}

table! {
    /// One row for each XEventMetadata of an XSpace. It holds what all the events with one name on
    /// one plane have in common.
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
        /// Bytes from the profiler that steplake does not interpret.
        metadata: Binary,
        /// The keys of related metadata, such as that of the ops inside a fusion.
        child_id: IntList,
    }
}

table! {
    /// One row for each XStatMetadata of an XSpace. It holds the name of a stat, or a text that
    /// stats refer to.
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
    /// One row for each accelerator, with the properties that the profile records for it.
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
        /// The compute capability of a GPU, such as `7.0`.
        compute_capability: Text,
        /// The number of cores or multiprocessors.
        core_count: OptInt,
        /// The clock rate.
        clock_rate_khz: OptInt["kHz"],
        /// The size of its memory.
        memory_bytes: OptInt,
        /// The highest rate at which it can compute.
        peak_flops_per_second: OptFloat["FLOP/s"],
        /// The highest bandwidth of its main memory.
        peak_bytes_per_second: OptFloat["bytes/s"],
    }
}
