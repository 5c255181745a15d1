-- How close the longest ops come to the device's peak FLOP/s and bandwidth.
--
-- On a TPU, the counts of FLOPs and bytes are the compiler's estimates, and the bytes include on-chip memory. On a GPU
-- or a CPU, steplake works the counts out from the HLO or from PyTorch's shapes. It does that only for matrix products,
-- convolutions and PyTorch's attention, and the bytes are then the sizes of the operands and the result. Either way,
-- not all of those bytes need pass through main memory, so the share of peak bandwidth can exceed 100%.
-- @param top count = 20: How many rows to show for each run.
-- @needs ops with `flops` or `bytes_accessed`. A TPU profile has them. So do XLA's matrix products and convolutions in
--   a capture that holds their HLO, and PyTorch's if it was profiled with `record_shapes=True`.
-- @column run, device_type, name, op_type: The run, the type of device, and the name and type of the op.
-- @column count, total_ns: How often it ran, and its total time. The time includes any nested ops, as its FLOPs and
--   bytes do.
-- @column flops_per_second, bytes_per_second: The rates that it reached on one device. An execution that handed work to
--   a thread pool has no reliable time, and is left out of them. They are NULL if every execution did so.
-- @column flops_per_byte: Its arithmetic intensity: its FLOPs divided by its bytes.
-- @column of_peak_flops_percent, of_peak_bandwidth_percent: Those two rates as shares of the device's peaks, if the
--   profile states the peaks.
-- @column bound: What limits the op. It is `memory` if `flops_per_byte` is less than the device's peak FLOP/s divided
--   by its peak bandwidth, and otherwise `compute`.
-- @column hlo_module: The XLA program that the op is in. Different programs can have ops of the same name.
-- @column capture, loop_name: The capture and the loop. Each combination has its own rows.
-- @column source_file, source_line: The line of your code that led to the op, if the profile records it.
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
