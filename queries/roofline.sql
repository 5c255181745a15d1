-- FLOP/s and arithmetic intensity of the longest compute ops, against the device's limits.
--
-- The counts are the compiler's estimates. Its bytes include on-chip memory, so a share of bandwidth can pass 100.
-- @param top count = 20: Rows for each run.
-- @needs ops with `flops` or `bytes_accessed`. A TPU profile has them; CPU and GPU traces mostly do not.
-- @column run, device_type, name, op_type: The op.
-- @column count, total_ns: Its executions and their time, with any nested ops, which its counts include too.
-- @column flops_per_second, bytes_per_second: The rates that it reached on one device.
-- @column flops_per_byte: Its arithmetic intensity.
-- @column of_peak_flops_percent, of_peak_bandwidth_percent: Those rates against the device's, where it states them.
-- @column bound: `memory` if the intensity is below the device's peak FLOP/s over its peak bandwidth, else `compute`.
-- @column hlo_module: HLO op names repeat between modules.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
WITH
-- @include _counted_ops
,
limits AS (
  SELECT profile_id, device, max(peak_flops_per_second) AS peak_flops, max(peak_bytes_per_second) AS peak_bytes
  FROM devices
  GROUP BY profile_id, device
),
totals AS (
  SELECT o.run, o.capture, o.loop_name, o.loop_rank,
    split_part(o.device, ':', 1) AS device_type, o.name, o.op_type, o.hlo_module,
    CAST(sum(coalesce(o.num_occurrences, 1)) AS BIGINT) AS run_count, CAST(sum(o.duration_ns) AS BIGINT) AS total_ns,
    sum(CAST(o.flops AS DOUBLE) * coalesce(o.num_occurrences, 1)) AS flops,
    sum(CAST(o.bytes_accessed AS DOUBLE) * coalesce(o.num_occurrences, 1)) AS bytes,
    nullif(max(l.peak_flops), 0) AS peak_flops, nullif(max(l.peak_bytes), 0) AS peak_bytes
  FROM limits AS l
  RIGHT JOIN counted_ops AS o ON o.profile_id = l.profile_id AND o.device = l.device
  WHERE o.kind = 'compute' AND (o.flops > 0 OR o.bytes_accessed > 0) AND o.duration_ns > 0
  GROUP BY o.run, o.capture, o.loop_name, o.loop_rank, split_part(o.device, ':', 1), o.name, o.op_type, o.hlo_module
)
SELECT run, device_type, name, op_type, run_count AS count, total_ns,
  round(flops / total_ns * 1e9) AS flops_per_second, round(bytes / total_ns * 1e9) AS bytes_per_second,
  round(1000 * flops / nullif(bytes, 0)) / 1000 AS flops_per_byte,
  round(100 * flops / total_ns * 1e11 / peak_flops) / 100 AS of_peak_flops_percent,
  round(100 * bytes / total_ns * 1e11 / peak_bytes) / 100 AS of_peak_bandwidth_percent,
  CASE WHEN flops * peak_bytes < bytes * peak_flops THEN 'memory'
    WHEN flops * peak_bytes >= bytes * peak_flops THEN 'compute' END AS bound,
  hlo_module, capture, loop_name
FROM (
  SELECT totals.*, row_number() OVER (
    PARTITION BY run, capture, loop_rank
    ORDER BY total_ns DESC, device_type NULLS LAST, name NULLS LAST, op_type NULLS LAST, hlo_module NULLS LAST) AS place
  FROM totals
) AS placed
WHERE place <= $top
ORDER BY run, capture NULLS LAST, loop_rank, place
