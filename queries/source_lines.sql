-- Self time by the line of the user's program that led to it, and by phase.
--
-- The line is the innermost one that is not in a library. A fusion of several lines counts whole for one of them. The
-- row with no file is the time that cannot be attributed, and is always listed. It holds the compiler's own copies, work
-- outside a program, and the kernels of a CUDA graph, which XLA_FLAGS=--xla_gpu_enable_command_buffer= turns off.
-- @param top count = 20: Lines for each run and device type.
-- @needs source lines. JAX records those in its HLO, and PyTorch with `with_stack=True`. TensorFlow does
--   not: use `scopes` there. If this is a dataset of an older version, export it again.
-- @column run, device_type: Where the ops ran. Launches are left out.
-- @column source_file, source_line: The line. NULL for what cannot be attributed.
-- @column phase: `forward`, `backward` or `recompute`. NULL for work outside a gradient, such as the optimiser's.
-- @column count: Executions. On a GPU, each kernel is one.
-- @column total_ns, per_step_ns: Self time in all, and on average in one step of one host.
-- @column share_percent: Of all self time on this type of device.
-- @column format, capture, loop_name: The format, the capture and the loop, which statistics keep apart.
WITH
-- @include _line_times
,
placed AS (
  SELECT run, format, capture, loop_name, loop_rank, device_type, source_file, source_line, label, run_count, total_ns,
    per_step_ns, count(source_file) OVER (PARTITION BY series_id) AS line_count,
    round(10000 * CAST(total_ns AS DOUBLE) / nullif(sum(total_ns) OVER (PARTITION BY series_id, device_type), 0)) / 100
      AS share_percent,
    row_number() OVER (
      PARTITION BY series_id, device_type, source_file IS NULL
      ORDER BY total_ns DESC NULLS LAST, source_file, source_line NULLS LAST, label NULLS LAST) AS place
  FROM line_times
)
SELECT run, device_type, source_file, source_line, label AS phase, run_count AS count, total_ns, per_step_ns,
  share_percent, format, capture, loop_name
FROM placed
WHERE line_count > 0 AND place <= $top
ORDER BY run, format, capture NULLS LAST, loop_rank, CASE WHEN device_type = 'CPU' THEN 2 ELSE 1 END,
  device_type NULLS LAST, total_ns DESC NULLS LAST, source_file NULLS LAST, place
