-- `numbered_slots`: `step_slots`, with what tells the same step of several hosts: `series_id`, `step`, `lone_id` and `nth`.
--
-- Hosts meet at the nth time that each recorded a number. With no number, only a capture or a rank joins them.
-- @include _step_slots
,
numbered_slots AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, origin_ns, profile_id, step, step_index, start_ns,
    is_counted, profile_step_count,
    CASE WHEN step_index IS NULL AND profile_step_count > 0 THEN -1 ELSE 1 END * CAST(row_number() OVER (
      PARTITION BY series_id, profile_host, step, step_index IS NULL AND profile_step_count > 0
      ORDER BY start_ns NULLS LAST, origin_ns NULLS LAST, profile_id, step_index) AS BIGINT) AS nth,
    CASE WHEN step IS NULL AND capture IS NULL AND profile_host NOT LIKE 'rank %' THEN profile_id ELSE 0 END AS lone_id
  FROM step_slots
)
