-- `step_slots`: a row for each step of a distinct profile, and one with no `step_index` for its work outside the steps.
--
-- Statistics never cross a series, which is one loop of one capture in one format. A run that was traced both ways
-- holds the same work twice. The loop with the most time has `loop_rank` 1, and the work outside the steps goes with it.
--
-- Where an older version stored the steps, their markers' times stand in for `wall_ns`. A step is not `is_timed` if the
-- trace stopped before its work ran.
-- @param include_warmup bool = false: Count the warm-up step too.
-- @needs timed ops. In TF1, run with `RunOptions(trace_level=FULL_TRACE)` and save the RunMetadata; in TF2 or JAX,
--   start the profiler and read the `.xplane.pb` that it writes; in PyTorch, save `torch.profiler`'s Chrome trace.
-- @include _captured_profiles
,
slots_with_wall AS (
  SELECT p.run, p.format, p.capture, p.profile_id, p.origin_ns, p.fingerprint, p.step AS profile_step,
    p.host AS profile_host, s.host, s.step_index, s.step, s.origin, s.loop_name, s.start_ns, s.duration_ns,
    s.is_warm,
    s.wall_count > 0 OR s.origin = 'step_stats' AS has_wall_time,
    s.step_index IS NOT NULL AND (s.wall_ns IS NOT NULL OR s.wall_count = 0) AS is_timed,
    CASE WHEN s.wall_count > 0 THEN s.wall_start_ns ELSE s.start_ns END AS wall_start_ns,
    CASE WHEN s.wall_count > 0 THEN s.wall_ns ELSE s.duration_ns END AS wall_ns
  FROM captured_profiles AS p
  JOIN (
    SELECT profile_id, host, step_index, step, origin, loop_name, start_ns, duration_ns, wall_start_ns, wall_ns,
      is_warm, count(wall_ns) OVER (PARTITION BY profile_id) AS wall_count
    FROM steps
    UNION ALL
    SELECT profile_id, host, NULL AS step_index, NULL AS step, NULL AS origin, NULL AS loop_name, NULL AS start_ns,
      NULL AS duration_ns, NULL AS wall_start_ns, NULL AS wall_ns, NULL AS is_warm, 0 AS wall_count
    FROM profiles
  ) AS s ON s.profile_id = p.profile_id
),
slots_in_series AS (
  SELECT ranked_loops.*, first_profile_id - (loop_rank - 1) AS series_id
  FROM (
    SELECT summed.*, min(profile_id) OVER (PARTITION BY run, format, capture) AS first_profile_id,
      CASE WHEN step_index IS NULL THEN 1 ELSE CAST(dense_rank() OVER (
        PARTITION BY run, format, capture ORDER BY loop_ns DESC NULLS LAST, loop_name NULLS LAST) AS BIGINT)
      END AS loop_rank
    FROM (
      SELECT slots_with_wall.*,
        sum(CAST(wall_ns AS DECIMAL(38, 0))) OVER (PARTITION BY run, format, capture, loop_name) AS loop_ns
      FROM slots_with_wall
    ) AS summed
  ) AS ranked_loops
),
step_slots AS (
  SELECT run, format, capture, series_id, loop_rank, profile_id, origin_ns, fingerprint, profile_step, profile_host, host,
    step_index, step, origin, start_ns, duration_ns, wall_start_ns, wall_ns, has_wall_time, is_timed, is_warmup,
    step_index IS NULL OR (is_timed AND ($include_warmup OR NOT is_warmup)) AS is_counted,
    max(loop_name) OVER (PARTITION BY series_id) AS loop_name,
    count(CASE WHEN is_timed AND ($include_warmup OR NOT is_warmup) THEN 1 END) OVER (PARTITION BY series_id)
      AS series_step_count,
    count(step_index) OVER (PARTITION BY profile_id) AS profile_step_count
  FROM (
    SELECT slots_in_series.*,
      row_number() OVER (
        PARTITION BY series_id, profile_host
        ORDER BY is_timed DESC, start_ns NULLS LAST, profile_step NULLS LAST, profile_id, step_index) = 1
      AND count(CASE WHEN is_timed THEN 1 END) OVER (PARTITION BY series_id, profile_host) > 1
      AND NOT coalesce(is_warm, FALSE) AS is_warmup
    FROM slots_in_series
  ) AS with_warmup
)
