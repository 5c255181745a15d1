-- Each step's time, against the median of its loop.
--
-- The step time is in `wall_ns`. The warm-up step is listed, but it is left out of the median.
-- @needs steps. In PyTorch, give the profiler a `schedule`, and call its `step()` after each step. In TF2, wrap each
--   step in `tf.profiler.experimental.Trace("train", step_num=n, _r=1)`, and in JAX in
--   `jax.profiler.StepTraceAnnotation("train", step_num=n)`. In TF1, each traced RunMetadata is a step.
-- @column run, host, step: The run, the host and the step's number. The number is NULL if the file gives none.
-- @column duration_ns: How long the step's marker lasted. This is not the step time.
-- @column median_ns: The median step time of its loop.
-- @column vs_median_percent: How much longer than the median it took. It is negative if the step was shorter.
-- @column is_warmup: Whether this is the warm-up step.
-- @column start_ns: When its marker began.
-- @column profile_id, step_index: The key of the step in the table `steps`.
-- @column wall_ns: The step time. It is NULL if the trace stopped before the step's work had run.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH
-- @include _counted_steps
,
medians AS (
  SELECT series_id, median(CAST(wall_ns AS DOUBLE)) AS median_ns
  FROM counted_steps
  WHERE is_counted
  GROUP BY series_id
)
SELECT s.run, s.host, s.step, s.duration_ns, CAST(floor(m.median_ns) AS BIGINT) AS median_ns,
  round(10000 * (s.wall_ns - m.median_ns) / nullif(m.median_ns, 0)) / 100 AS vs_median_percent,
  s.is_warmup, s.start_ns, s.format, s.profile_id, s.step_index, s.wall_ns, s.capture, s.loop_name
FROM medians AS m
JOIN counted_steps AS s ON s.series_id = m.series_id
ORDER BY s.run, s.format, s.capture NULLS LAST, s.loop_rank, s.host, s.start_ns NULLS LAST, s.step NULLS LAST,
  s.profile_id, s.step_index
