//! Tables that belong to no one format: files, profiles, steps, problems, memory and copies.
//!
//! The doc comments in a `table!` are the text of `steplake schema` and of docs/tables.md.

use super::declare::table;

table! {
    /// One row for each input file. In a dataset, this row is the source's commit, and is written
    /// after its other rows.
    sources: SourceRow, Sources {
        run: Text,
        /// The key of this table. It is a hash of the run and the content, or for an event file of
        /// the run, the name and the first record.
        source_id: Int,
        /// The file's absolute path or URL when it was read.
        path: Text,
        /// How the file was saved: `tfrecord`, `binary`, `text`, `json` or `riegeli`. NULL if it is
        /// unreadable.
        format: Text,
        /// `gzip`, `zlib` or `zstd`, if the file was compressed.
        compression: Text,
        /// The size of the file, before decompression.
        size_bytes: Int,
        /// `ok`, `truncated` (the last record is unfinished), `partial` (it is cut off), `damaged`
        /// or `unreadable`.
        status: Text,
        /// The labels that were given at export, as keys and values.
        labels: TextMap,
        /// How many rows it has in `profiles`.
        profile_count: Int,
        /// How much of the file was intact, after decompression. A copy with less replaces this one
        /// only with `--replace`.
        sound_bytes: Int,
        /// A hash of the content, which shows whether the file has changed.
        content_hash: Int,
        /// The version of the reader. It rises when steplake would read the same file into
        /// different rows.
        importer_version: Int,
        /// The files of the dataset that hold this source's rows.
        files: TextList,
        /// The total size of `files`.
        stored_bytes: OptInt,
        /// The name that was given to `--step-marker`, if any.
        step_marker: Text,
        /// The XXH3 hash of each of `files` (uint64, stored bit for bit). NULL if an older version
        /// wrote them.
        file_hashes: IntList,
        /// The hash of each file's Parquet footer, which the checksums of the pages do not cover.
        footer_hashes: IntList,
    }
}

table! {
    /// One row for each decoded recording: a traced step, an XSpace, a Chrome trace, a graph, a
    /// config or a dumped program.
    profiles: ProfileRow, Profiles {
        run: Text,
        profile_id: Int,
        step: OptInt,
        source_id: Int,
        /// The host, or several joined by commas. In a distributed PyTorch job it is `rank N`.
        /// Never NULL.
        host: Text,
        /// What it is: `RunMetadata`, `StepStats`, `XSpace`, `ChromeTrace`, `GraphDef` and so on.
        message_type: Text,
        /// The tag under which it was logged in an event file.
        tag: Text,
        /// The name of its folder under `plugins/profile/`, which the hosts of a capture share.
        /// NULL if it is in no such folder.
        capture: Text,
        /// When it was logged, or when the capture began.
        wall_time: Timestamp,
        /// The Unix time at which the trace began. If it is NULL, `start_ns` in the other tables is
        /// a relative time.
        origin_ns: OptInt,
        /// Where its record starts in an event file.
        byte_offset: OptInt["bytes"],
        /// Whether part of the message was cut off or malformed.
        is_partial: Bool,
        /// A hash of its timings, so a step that was saved twice has the same one twice. NULL if it
        /// has no timings.
        fingerprint: OptInt,
        /// `session_metadata.name` of a RunMetadata.
        session_name: Text,
        /// `session_metadata.version` of a RunMetadata.
        session_version: OptInt,
        /// The aggregated costs of a cost graph, by dimension.
        aggregated_costs: TextMap,
        /// When the capture was stopped or its last event ended, on the same clock as `start_ns`.
        /// NULL for a StepStats.
        end_ns: OptInt,
        /// PyTorch: the number of this process in a distributed job, from 0.
        rank: OptInt,
        /// PyTorch: how many processes the job has.
        world_size: OptInt,
    }
}

table! {
    /// One row for each step of each profile. The step time is `wall_ns`.
    steps: StepRow, Steps {
        run: Text,
        profile_id: Int,
        step: OptInt,
        /// Its position among the profile's steps, from 0. Unlike `step`, it is always known and
        /// never repeats.
        step_index: Int,
        host: Text,
        /// How the step was found: `step_stats` (a traced step), `marker` (an event with a
        /// `step_num`, or `ProfilerStep#N`), `device_steps` (a device's `Steps` line) or
        /// `inferred`.
        origin: Text,
        /// The name of its marker, or the tag under which the step was logged.
        name: Text,
        /// When its marker began.
        start_ns: OptInt,
        /// How long its marker lasted. This is not the step time, since the host may only have
        /// queued the work.
        duration_ns: OptInt,
        /// The step time: from the end of the previous step's work to the end of its own. NULL if
        /// the trace stopped before its work ran, or if an older version exported it.
        wall_ns: OptInt,
        /// When the period that `wall_ns` measures began.
        wall_start_ns: OptInt,
        /// The loop that it belongs to, such as `train`. NULL if the loop has no name.
        loop_name: Text,
        /// Whether the trace shows that warm-up was already over, as PyTorch's `schedule` does.
        /// Unless this is true, the analyses treat a first step as warm-up.
        is_warm: OptBool,
    }
}

table! {
    /// One row for each problem that steplake found in an input, or that the profiler reported.
    diagnostics: DiagnosticRow, Diagnostics {
        run: Text,
        source_id: Int,
        /// Where in the file the problem is, counted after decompression.
        byte_offset: OptInt["bytes"],
        /// `info`, `warning` or `error`.
        severity: Text,
        /// A stable name for the kind of problem.
        code: Text,
        /// What is wrong, and what to do about it.
        message: Text,
        /// For `incomplete_trace` and `out_of_memory`, the profile that it is about.
        profile_id: OptInt,
        /// For those two codes, the device, named as in `ops`. NULL if it is about the whole
        /// profile.
        device: Text,
        /// The time from which the device's trace is missing, on the same clock as `start_ns`. NULL
        /// if that is unknown, or if the trace does not stop early.
        cut_ns: OptInt,
    }
}

table! {
    /// One row for each allocation or free of memory. It comes from an AllocationRecord of a
    /// StepStats, an allocator event of an XSpace, or a `[memory]` event of PyTorch.
    allocations: AllocationRow, Allocations {
        run: Text,
        profile_id: Int,
        step: OptInt,
        step_index: OptInt,
        exec_id: OptInt,
        event_id: OptInt,
        /// The op that allocated the buffer. In the row of a free it is still that op, and not the
        /// one that freed it.
        node_name: Text,
        host: Text,
        device: Text,
        /// The allocator. If it has no name, it is named after its device.
        allocator_name: Text,
        /// The time as recorded in an AllocationRecord.
        alloc_micros: OptInt,
        /// The size, which is negative for a free. NULL if a free has no size and its allocation is
        /// not in the trace, or if the size exceeds 1 PiB.
        alloc_bytes: OptInt,
        /// When it happened, on the same clock as `start_ns`.
        time_ns: OptInt,
        /// The address of the buffer (uint64, stored bit for bit).
        addr: OptInt,
        /// The total that the allocator reported after this event, including `bytes_reserved`.
        bytes_in_use: OptInt["bytes"],
        /// What the allocator had left after this event. In PyTorch, it is the GPU's memory minus
        /// the memory in use.
        bytes_available: OptInt["bytes"],
        /// XSpace: the most that the allocator has had in use since it was created.
        peak_bytes_in_use: OptInt["bytes"],
        /// XSpace: the share of free memory that lies outside the largest free block, from 0 to 1.
        fragmentation: OptFloat,
        /// XSpace: the size that was asked for.
        requested_bytes: OptInt,
        /// XSpace: what the buffer is for: `output`, `temp`, `persist` or `dynamic`.
        region_type: Text,
        dtype: Text,
        shape: IntList,
        /// XSpace: the part of `bytes_in_use` that is reserved as the stack of running programs, as
        /// on a TPU.
        bytes_reserved: OptInt["bytes"],
        /// PyTorch: all the memory that the allocator has taken from the driver, whether in use or
        /// cached.
        pool_bytes: OptInt,
        /// PyTorch: the modules and annotations around the allocation, the outermost first.
        scope: Text,
        /// PyTorch: the file of the code that allocated the buffer.
        source_file: Text,
        source_line: OptInt,
    }
}

table! {
    /// One row for each measured copy: a GPU memcpy, or a RecvTensor call between tasks. A copy
    /// that was recorded twice is here once.
    transfers: TransferRow, Transfers {
        run: Text,
        profile_id: Int,
        step: OptInt,
        step_index: OptInt,
        exec_id: OptInt,
        event_id: OptInt,
        host: Text,
        device: Text,
        /// The op or the tensor that caused the copy.
        name: Text,
        /// `host_to_device`, `device_to_host`, `device_to_device`, `peer_to_peer`, `host_to_host`
        /// or `network`.
        direction: Text,
        /// The sending device of a `network` transfer.
        source_device: Text,
        /// How much was copied.
        size_bytes: OptInt,
        start_ns: OptInt,
        duration_ns: OptInt,
    }
}
