-- Each step's duration, against the run's median.
--
-- The warm-up step is listed, but is not part of the median.
-- @needs steps. A traced RunMetadata is one. In TF2, wrap each step in
--   `tf.profiler.experimental.Trace("train", step_num=n, _r=1)`; in JAX, in
--   `jax.profiler.StepTraceAnnotation("train", step_num=n)`.
-- @column run, host, step: The step. Its number is NULL where the file gives none.
-- @column duration_ns, median_ns: Its time, and the run's median.
-- @column vs_median_percent: How much longer than the median it took; negative if shorter.
-- @column is_warmup: Whether it is the first of several.
-- @column start_ns: When it began.
-- @column format: `step_stats` or `xspace`.
-- @column profile_id, step_index: The key of the table `steps`.
WITH
-- @include _counted_profiles
,
-- @include _counted_steps
,
medians AS (
  SELECT series_id, median(CAST(duration_ns AS DOUBLE)) AS median_ns
  FROM counted_steps
  WHERE is_counted
  GROUP BY series_id
)
SELECT s.run, s.host, s.step, s.duration_ns, CAST(floor(m.median_ns) AS BIGINT) AS median_ns,
  round(10000 * (s.duration_ns - m.median_ns) / nullif(m.median_ns, 0)) / 100 AS vs_median_percent,
  s.is_warmup, s.start_ns, s.format, s.profile_id, s.step_index
FROM medians AS m
JOIN counted_steps AS s ON s.series_id = m.series_id
ORDER BY s.run, s.format, s.host, s.start_ns NULLS LAST, s.step NULLS LAST, s.profile_id, s.step_index
