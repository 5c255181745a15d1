-- `typical_slots`: of `step_slots`, the median step of each series, and all the rows of a series that counts no step.
-- @include _step_slots
,
typical_slots AS (
  SELECT *
  FROM (
    SELECT flagged.*, count(*) OVER (PARTITION BY series_id, is_candidate) AS candidate_count,
      CAST(row_number() OVER (PARTITION BY series_id, is_candidate ORDER BY wall_ns, profile_id, step_index) AS BIGINT)
        AS nth
    FROM (
      SELECT step_slots.*, is_counted AND wall_start_ns IS NOT NULL AND wall_ns IS NOT NULL AS is_candidate FROM step_slots
    ) AS flagged
  ) AS numbered
  WHERE series_step_count = 0 OR (is_candidate AND 2 * nth - candidate_count IN (0, 1))
)
