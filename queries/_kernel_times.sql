-- `kernel_times`: the time of GPU work by kernel, op and shapes, for each series.
--
-- Kernels of one stream can overlap without nesting, so this sums their whole durations.
-- @include _counted_ops
,
kernel_times AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, series_step_count, kind,
    coalesce(kernel_name, name) AS kernel_name, name AS op, tensor_shapes, count(*) AS run_count,
    CAST(sum(duration_ns) AS BIGINT) AS total_ns,
    CAST(sum(CASE WHEN step_index IS NULL THEN 0 ELSE duration_ns END) AS BIGINT) AS in_steps_ns
  FROM counted_ops
  WHERE device LIKE 'GPU%' AND kind <> 'launch' AND duration_ns IS NOT NULL
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, series_step_count, kind, coalesce(kernel_name, name),
    name, tensor_shapes
)
