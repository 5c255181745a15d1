-- Self time by line of your program, and by phase.
--
-- An op's line is the innermost line of its Python stack that is not in a library. If a fusion combines several lines,
-- all of its time goes to one of them.
--
-- The row with no file is the time that cannot be traced to any line, and it is always listed. It holds the copies that
-- the compiler added, work outside any program, and the kernels of a CUDA graph. To stop XLA from using CUDA graphs,
-- set `XLA_FLAGS=--xla_gpu_enable_command_buffer=`.
-- @param top count = 20: How many lines to show for each run and type of device.
-- @needs source lines. JAX records those in its HLO, and PyTorch does with `with_stack=True`. TensorFlow does not, so
--   use `scopes` there. If this is a dataset from an older version, export it again.
-- @column run, device_type: The run, and the type of device that ran the ops. Launch time is left out.
-- @column source_file, source_line: The file and the line. They are NULL for the time that cannot be traced to a line.
-- @column phase: `forward`, `backward` or `recompute`. It is NULL for work that is not part of a gradient, such as the
--   optimiser's.
-- @column count: How many ops ran. On a GPU, each kernel counts as one.
-- @column total_ns, per_step_ns: Their total self time, and the average in one step of one host.
-- @column share_percent: Their share of all self time on this type of device.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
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
