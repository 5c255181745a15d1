-- `counted_ops`: the rows of `ops` that statistics count. Work outside every step counts too.
-- @include _counted_profiles
,
counted_ops AS (
  SELECT p.series_id, p.run, p.format, p.series_step_count, o.profile_id, o.step, o.step_index, o.host, o.device,
    o.lane, o.name, o.op_type, o.kind, o.start_ns, o.duration_ns, o.self_ns, o.num_occurrences, o.framework_name,
    o.hlo_module, o.flops, o.bytes_accessed, o.done_ns, o.program_id, o.kernel_name, o.source_file, o.source_line,
    o.phase, p.capture, p.loop_name, p.loop_rank, o.tensor_shapes
  FROM step_slots AS p
  JOIN ops AS o ON o.profile_id = p.profile_id AND coalesce(o.step_index, -1) = coalesce(p.step_index, -1)
  WHERE p.is_counted
)
