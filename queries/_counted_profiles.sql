-- `counted_profiles`: the distinct profiles, and which of them begin with the warm-up step. The series is that of the
-- capture's main loop.
-- @include _step_slots
,
counted_profiles AS (
  SELECT run, profile_id, profile_step AS step, profile_host AS host, capture, origin_ns, fingerprint, format,
    profile_step_count AS step_count, has_warmup, has_warmup AND NOT $include_warmup AS skips_first_step, series_id,
    series_step_count
  FROM (
    SELECT step_slots.*,
      count(CASE WHEN is_warmup AND step_index = 0 THEN 1 END) OVER (PARTITION BY profile_id) > 0 AS has_warmup
    FROM step_slots
  ) AS with_first
  WHERE step_index IS NULL
)
