-- `counted_profiles`: the distinct profiles, and which of them begin with the warm-up step.
--
-- A series is a run's profiles of one format. Statistics never cross series, since a run that was traced both ways
-- holds the same work twice.
-- @param include_warmup bool = false: Count the warm-up step too.
-- @needs timed ops. In TF1, run with `RunOptions(trace_level=FULL_TRACE)` and save the RunMetadata; in TF2 or JAX,
--   start the profiler and read the `.xplane.pb` that it writes.
-- @include _distinct_profiles
,
counted_profiles AS (
  SELECT run, profile_id, step, host, capture, origin_ns, fingerprint, format, step_count, has_warmup,
    has_warmup AND NOT $include_warmup AS skips_first_step,
    min(profile_id) OVER (PARTITION BY run, format) AS series_id,
    CAST(sum(step_count - CASE WHEN has_warmup AND NOT $include_warmup THEN 1 ELSE 0 END)
      OVER (PARTITION BY run, format) AS BIGINT) AS series_step_count
  FROM (
    SELECT p.run, p.profile_id, p.step, p.host, p.capture, p.origin_ns, p.fingerprint, p.format,
      coalesce(s.step_count, 0) AS step_count,
      row_number() OVER (
        PARTITION BY p.run, p.format, p.host, p.capture
        ORDER BY s.first_ns NULLS LAST, p.step NULLS LAST, p.profile_id) = 1
      AND sum(coalesce(s.step_count, 0)) OVER (PARTITION BY p.run, p.format, p.host, p.capture) > 1 AS has_warmup
    FROM distinct_profiles AS p
    LEFT JOIN (SELECT profile_id, count(*) AS step_count, min(start_ns) AS first_ns FROM steps GROUP BY profile_id) AS s
      ON s.profile_id = p.profile_id
  ) AS with_steps
)
