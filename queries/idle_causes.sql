-- What each device was waiting for while it was idle.
--
-- Every idle instant of the counted steps gets exactly one cause, so a device's rows add up to its `idle_ns` for those
-- steps in `step_breakdown`. docs/findings.md explains each cause. Accelerators come first.
-- @param top count = 20: How many rows to show for each device. One more row, with the cause `(others)`, sums the rest.
-- @param include_warmup bool = false: Count the warm-up step too.
-- @not_portable steplake walks the host's call stacks itself, outside SQL.
-- @needs timed ops, and a device that is idle at some time. To name the code, trace Python too: use `with_stack=True`
--   in PyTorch, or `python_tracer_level=1` in JAX and TensorFlow.
-- @column run, host, device: The run and the device.
-- @column cause: `input`, `compiling`, `host_code`, `sync`, `launching`, `other_device`, `between_steps` or `unknown`.
-- @column subject: The op, function, annotation, call or device that it waited for.
-- @column detail: The function that the subject was calling. If the cause is `sync`, it is instead the code that made
--   the call.
-- @column idle_ns, share_percent: The idle time, and its share of the device's step time.
-- @column step_count: The number of steps in which it happened.
-- @column worst_step, worst_ns: The step in which it took longest, and how long it took there.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH placed AS (
  SELECT times.*, CAST(row_number() OVER (
    PARTITION BY series_id, host, device ORDER BY idle_ns DESC, cause, subject NULLS LAST, detail NULLS LAST) AS BIGINT) AS place
  FROM idle_times($include_warmup) AS times
),
listed AS (
  SELECT run, format, capture, loop_name, loop_rank, host, device, cause, subject, detail, idle_ns, wall_ns, step_count,
    worst_step, worst_ns, place
  FROM placed
  WHERE place <= $top
  UNION ALL
  SELECT run, format, capture, loop_name, loop_rank, host, device, '(others)' AS cause, NULL AS subject, NULL AS detail,
    CAST(sum(idle_ns) AS BIGINT) AS idle_ns, wall_ns, NULL AS step_count, NULL AS worst_step, NULL AS worst_ns,
    min(place) AS place
  FROM placed
  WHERE place > $top
  GROUP BY run, format, capture, loop_name, loop_rank, host, device, wall_ns
)
SELECT run, host, device, cause, subject, detail, idle_ns,
  round(10000 * CAST(idle_ns AS DOUBLE) / wall_ns) / 100 AS share_percent, step_count, worst_step, worst_ns, format, capture,
  loop_name
FROM listed
ORDER BY run, format, capture NULLS LAST, loop_rank, device LIKE 'CPU%', host, device NULLS LAST, place
