-- Each step's wall time, against the median of its loop.
--
-- The warm-up step is listed, but is not part of the median.
-- @needs steps. A traced RunMetadata is one. In TF2, wrap each step in
--   `tf.profiler.experimental.Trace("train", step_num=n, _r=1)`; in JAX, in
--   `jax.profiler.StepTraceAnnotation("train", step_num=n)`.
-- @column run, host, step: The step. Its number is NULL where the file gives none.
-- @column duration_ns: How long its marker lasted.
-- @column median_ns: The median wall time of its loop.
-- @column vs_median_percent: How much longer than the median it took; negative if shorter.
-- @column is_warmup: Whether it is the first of several.
-- @column start_ns: When it began.
-- @column format: `step_stats`, `xspace` or `chrome_trace`.
-- @column profile_id, step_index: The key of the table `steps`.
-- @column wall_ns: Its wall time. NULL if the trace stopped before its work ran.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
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
