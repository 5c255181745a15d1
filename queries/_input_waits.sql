-- `input_waits`: for each step and host, the wall time in which any consumer waited for input. A wait between two
-- markers is for the later step. Other waits outside every step have a row with no `step_index`.
-- @include _work
,
placed_waits AS (
  SELECT profile_id, host, start_ns, end_ns, is_wait,
    coalesce(step_index, nullif(min(CASE WHEN NOT is_wait THEN step_index END) OVER (
      PARTITION BY profile_id ORDER BY start_ns DESC RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW), 0)) AS step_index
  FROM (
    SELECT profile_id, step_index, host, start_ns, end_ns, TRUE AS is_wait FROM work WHERE is_input_wait
    UNION ALL
    SELECT profile_id, step_index, host, start_ns, start_ns AS end_ns, FALSE AS is_wait FROM steps WHERE wall_ns IS NOT NULL
  ) AS waits_and_steps
),
input_waits AS (
  SELECT profile_id, step_index, host, count(*) AS wait_count,
    CAST(sum(greatest(end_ns - greatest(start_ns, coalesce(covered_ns, start_ns)), 0)) AS BIGINT) AS wait_ns
  FROM (
    SELECT profile_id, step_index, host, start_ns, end_ns,
      max(end_ns) OVER (
        PARTITION BY profile_id, step_index, host ORDER BY start_ns, end_ns
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered_ns
    FROM (
      SELECT w.profile_id, w.step_index, w.host,
        greatest(w.start_ns, coalesce(s.wall_start_ns, s.start_ns, w.start_ns)) AS start_ns,
        least(w.end_ns, coalesce(s.wall_start_ns + s.wall_ns, s.start_ns + s.duration_ns, w.end_ns)) AS end_ns
      FROM placed_waits AS w
      LEFT JOIN steps AS s ON s.profile_id = w.profile_id AND s.step_index = w.step_index
      WHERE w.is_wait
    ) AS clipped
  ) AS with_cover
  GROUP BY profile_id, step_index, host
)
