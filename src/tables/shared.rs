//! Tables that belong to no one format: files, profiles, steps, problems, memory and copies.
//!
//! The doc comments in a `table!` are the text of `steplake schema` and of docs/tables.md.

use super::declare::table;

table! {
    /// An input file. In a dataset this row is the source's commit: it is written last.
    sources: SourceRow, Sources {
        run: Text,
        /// Hash of the run and the content; for an event file, of the run, name and first record.
        source_id: Int,
        /// Absolute path or URL at the time of reading.
        path: Text,
        /// `tfrecord`, `binary`, `text`, `json` or `riegeli`; NULL if unreadable.
        format: Text,
        /// `gzip`, `zlib` or `zstd`, if the file was compressed.
        compression: Text,
        /// Size of the file as stored.
        size_bytes: Int,
        /// `ok`, `truncated` (last record unfinished), `partial` (cut off), `damaged` or
        /// `unreadable`.
        status: Text,
        /// The keys and values that the export was labelled with.
        labels: TextMap,
        /// Rows in `profiles`.
        profile_count: Int,
        /// Bytes that passed their checks, after decompression. A copy with fewer never replaces
        /// this one.
        sound_bytes: Int,
        /// Hash of the content, which shows whether the file has changed.
        content_hash: Int,
        /// Rises when steplake would read the same file into different rows.
        importer_version: Int,
        /// The dataset files that hold this source's rows.
        files: TextList,
        /// Total size of `files`.
        stored_bytes: OptInt,
        /// The event that was chosen to mark the steps, if one was.
        step_marker: Text,
        /// The XXH3 hash of each of `files` (uint64, stored bit for bit). NULL from an older version.
        file_hashes: IntList,
        /// The same of each one's Parquet footer, which the checksums of its pages do not cover.
        footer_hashes: IntList,
    }
}

table! {
    /// A decoded message: one traced step, one XSpace, one trace, one graph or one config.
    profiles: ProfileRow, Profiles {
        run: Text,
        profile_id: Int,
        step: OptInt,
        source_id: Int,
        /// The host; several are joined by commas. In a distributed PyTorch job, `rank N`. Never NULL.
        host: Text,
        /// `RunMetadata`, `StepStats`, `XSpace`, `ChromeTrace`, `GraphDef` and so on.
        message_type: Text,
        /// The tag that it was logged under.
        tag: Text,
        /// The folder name after `plugins/profile/`. The hosts of a capture share it.
        capture: Text,
        /// When it was logged, or when the capture began.
        wall_time: Timestamp,
        /// Unix time at which the trace began. NULL if unknown: `start_ns` is then relative.
        origin_ns: OptInt,
        /// Where its record starts in an event file.
        byte_offset: OptInt["bytes"],
        /// Whether part of the message was cut off or malformed.
        is_partial: Bool,
        /// Equal for profiles with the same timings, which finds a step saved twice. NULL without
        /// timings.
        fingerprint: OptInt,
        /// `session_metadata.name` of a RunMetadata.
        session_name: Text,
        /// `session_metadata.version` of a RunMetadata.
        session_version: OptInt,
        /// The aggregated costs of a cost graph, by dimension.
        aggregated_costs: TextMap,
        /// When the capture was stopped or its last event ended, on the axis of `start_ns`. NULL
        /// for a StepStats.
        end_ns: OptInt,
        /// PyTorch: the number of this process in a distributed job, from 0.
        rank: OptInt,
        /// PyTorch: how many processes the job has.
        world_size: OptInt,
    }
}

table! {
    /// A step of a profile.
    steps: StepRow, Steps {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// Position among the profile's steps, from 0. Unlike `step`, it is always known and never
        /// repeats.
        step_index: Int,
        host: Text,
        /// `step_stats` (a traced step), `marker` (a `step_num` event or `ProfilerStep#N`),
        /// `device_steps` (`Steps` lines) or `inferred`.
        origin: Text,
        /// The marker's name, or the tag that the step was logged under.
        name: Text,
        /// When its marker began.
        start_ns: OptInt,
        /// How long its marker lasted, which may only have queued the work.
        duration_ns: OptInt,
        /// The step time: from the end of the previous step's work to the end of its own. NULL if
        /// the trace stopped before its work ran, or if an older version stored it.
        wall_ns: OptInt,
        /// When that time began.
        wall_start_ns: OptInt,
        /// The loop that it is a step of, such as `train`. NULL if that has no name.
        loop_name: Text,
        /// Whether the trace shows that warm-up was over, as PyTorch's `schedule` does. NULL if it
        /// does not say, and then the analyses take the first step for warm-up.
        is_warm: OptBool,
    }
}

table! {
    /// A problem met in an input, or reported by the profiler.
    diagnostics: DiagnosticRow, Diagnostics {
        run: Text,
        source_id: Int,
        /// Where in the file, counted after decompression.
        byte_offset: OptInt["bytes"],
        /// `info`, `warning` or `error`.
        severity: Text,
        /// A stable name for the kind of problem.
        code: Text,
        /// The cause, and the way out.
        message: Text,
        /// For `incomplete_trace` and `out_of_memory`, the profile that it is about.
        profile_id: OptInt,
        /// For those two, the device, as in `ops`. NULL if it is about the whole profile.
        device: Text,
        /// From when the device's trace is missing, on the axis of `start_ns`. NULL if that is
        /// unknown, or if the trace does not stop early.
        cut_ns: OptInt,
    }
}

table! {
    /// An allocation or a free: an AllocationRecord, an allocator event of an XSpace, or PyTorch's
    /// `[memory]`.
    allocations: AllocationRow, Allocations {
        run: Text,
        profile_id: Int,
        step: OptInt,
        step_index: OptInt,
        exec_id: OptInt,
        event_id: OptInt,
        /// The op that allocated. A free names that op too, not the one that let go.
        node_name: Text,
        host: Text,
        device: Text,
        /// The allocator. An unnamed one is named after its device.
        allocator_name: Text,
        /// Time as recorded in an AllocationRecord.
        alloc_micros: OptInt,
        /// Bytes taken; negative for a free. NULL for a sizeless free of an unseen allocation,
        /// and past 1 PiB.
        alloc_bytes: OptInt,
        /// When it happened, on the axis of `start_ns`.
        time_ns: OptInt,
        /// The address (uint64, stored bit for bit).
        addr: OptInt,
        /// The allocator's gauge after the event, allocated plus reserved.
        bytes_in_use: OptInt["bytes"],
        /// What the allocator had left after the event. PyTorch: the GPU's memory less that in use.
        bytes_available: OptInt["bytes"],
        /// XSpace: the allocator's highest use since it was created.
        peak_bytes_in_use: OptInt["bytes"],
        /// XSpace: share of free memory outside the largest free block, from 0 to 1.
        fragmentation: OptFloat,
        /// XSpace: size asked for.
        requested_bytes: OptInt,
        /// XSpace: `output`, `temp`, `persist` or `dynamic`.
        region_type: Text,
        dtype: Text,
        shape: IntList,
        /// XSpace: the part of `bytes_in_use` that is reserved as the stack of running programs, as
        /// on a TPU.
        bytes_reserved: OptInt["bytes"],
        /// PyTorch: what the allocator holds from the driver, in use or cached.
        pool_bytes: OptInt,
        /// PyTorch: the modules and annotations around the allocation, the outermost first.
        scope: Text,
        /// PyTorch: the file of the code that allocated.
        source_file: Text,
        source_line: OptInt,
    }
}

table! {
    /// A measured copy: a GPU memcpy, or a RecvTensor call between tasks. Each is here once.
    transfers: TransferRow, Transfers {
        run: Text,
        profile_id: Int,
        step: OptInt,
        step_index: OptInt,
        exec_id: OptInt,
        event_id: OptInt,
        host: Text,
        device: Text,
        /// The op or tensor behind the copy.
        name: Text,
        /// `host_to_device`, `device_to_host`, `device_to_device`, `peer_to_peer`, `host_to_host`
        /// or `network`.
        direction: Text,
        /// The sending device of a `network` transfer.
        source_device: Text,
        /// Bytes copied.
        size_bytes: OptInt,
        start_ns: OptInt,
        duration_ns: OptInt,
    }
}
