-- FLOP/s and arithmetic intensity of the longest compute ops, against the device's limits.
--
-- On a TPU the counts are the compiler's estimates, whose bytes include on-chip memory. On a GPU or a CPU they are worked
-- out from the HLO or from PyTorch's shapes, for products, convolutions and PyTorch's attention only. The bytes are then
-- those of the operands and the result. Either way, a share of bandwidth can pass 100.
-- @param top count = 20: Rows for each run.
-- @needs ops with `flops` or `bytes_accessed`. A TPU profile has them, and so do XLA's products and convolutions
--   in a capture that holds their HLO, and PyTorch's if it was profiled with `record_shapes=True`.
-- @column run, device_type, name, op_type: The op.
-- @column count, total_ns: Its executions and their time, with any nested ops, which its counts include too.
-- @column flops_per_second, bytes_per_second: The rates that it reached on one device. An execution that left
--   work to a thread pool has no time of its own, and so is not in them. They are NULL if all did.
-- @column flops_per_byte: Its arithmetic intensity.
-- @column of_peak_flops_percent, of_peak_bandwidth_percent: Those rates against the device's, where it states them.
-- @column bound: `memory` if the intensity is below the device's peak FLOP/s over its peak bandwidth, else `compute`.
-- @column hlo_module: HLO op names repeat between modules.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
-- @column source_file, source_line: The user's line that led to it, where the profile has one.
WITH
-- @include _counted_ops
,
limits AS (
  SELECT profile_id, device, max(peak_flops_per_second) AS peak_flops, max(peak_bytes_per_second) AS peak_bytes
  FROM devices
  GROUP BY profile_id, device
),
costed AS (
  SELECT counted_ops.*, flops > 0 OR bytes_accessed > 0 AS begins_execution,
    CAST(flops AS DOUBLE) * coalesce(num_occurrences, 1) AS all_flops,
    CAST(bytes_accessed AS DOUBLE) * coalesce(num_occurrences, 1) AS all_bytes
  FROM counted_ops
  -- The later kernels of an execution have 0 FLOPs, but their time counts.
  WHERE kind = 'compute' AND duration_ns > 0 AND (flops > 0 OR bytes_accessed > 0 OR (flops = 0 AND device LIKE 'GPU%'))
),
totals AS (
  SELECT o.run, o.capture, o.loop_name, o.loop_rank,
    split_part(o.device, ':', 1) AS device_type, o.name, o.op_type, o.hlo_module, o.source_file, o.source_line,
    CAST(sum(CASE WHEN o.begins_execution THEN coalesce(o.num_occurrences, 1) END) AS BIGINT) AS run_count,
    CAST(sum(o.duration_ns) AS BIGINT) AS total_ns, sum(o.all_flops) AS flops, sum(o.all_bytes) AS bytes,
    sum(CASE WHEN o.done_ns IS NULL THEN CAST(o.duration_ns AS DOUBLE) END) AS timed_ns,
    sum(CASE WHEN o.done_ns IS NULL THEN o.all_flops END) AS timed_flops,
    sum(CASE WHEN o.done_ns IS NULL THEN o.all_bytes END) AS timed_bytes,
    nullif(max(l.peak_flops), 0) AS peak_flops, nullif(max(l.peak_bytes), 0) AS peak_bytes
  FROM limits AS l
  RIGHT JOIN costed AS o ON o.profile_id = l.profile_id AND o.device = l.device
  GROUP BY o.run, o.capture, o.loop_name, o.loop_rank, split_part(o.device, ':', 1), o.name, o.op_type, o.hlo_module,
    o.source_file, o.source_line
)
SELECT run, device_type, name, op_type, run_count AS count, total_ns,
  round(timed_flops / timed_ns * 1e9) AS flops_per_second, round(timed_bytes / timed_ns * 1e9) AS bytes_per_second,
  round(1000 * flops / nullif(bytes, 0)) / 1000 AS flops_per_byte,
  round(100 * timed_flops / timed_ns * 1e11 / peak_flops) / 100 AS of_peak_flops_percent,
  round(100 * timed_bytes / timed_ns * 1e11 / peak_bytes) / 100 AS of_peak_bandwidth_percent,
  CASE WHEN flops * peak_bytes < bytes * peak_flops THEN 'memory'
    WHEN flops * peak_bytes >= bytes * peak_flops THEN 'compute' END AS bound,
  hlo_module, capture, loop_name, source_file, source_line
FROM (
  SELECT totals.*, row_number() OVER (
    PARTITION BY run, capture, loop_rank
    ORDER BY total_ns DESC, device_type NULLS LAST, name NULLS LAST, op_type NULLS LAST, hlo_module NULLS LAST,
      source_file NULLS LAST, source_line NULLS LAST) AS place
  FROM totals
  WHERE run_count > 0
) AS placed
WHERE place <= $top
ORDER BY run, capture NULLS LAST, loop_rank, place
