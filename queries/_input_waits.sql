-- `input_waits`: for each step and host, the time in which any consumer waited for input. Work outside every step has
-- a row with no `step_index`. Follows `_work`.
input_waits AS (
  SELECT profile_id, step_index, host, count(*) AS wait_count,
    CAST(sum(greatest(end_ns - greatest(start_ns, coalesce(covered_ns, start_ns)), 0)) AS BIGINT) AS wait_ns
  FROM (
    SELECT profile_id, step_index, host, start_ns, end_ns,
      max(end_ns) OVER (
        PARTITION BY profile_id, step_index, host ORDER BY start_ns, end_ns
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered_ns
    FROM (
      SELECT w.profile_id, w.step_index, w.host, greatest(w.start_ns, coalesce(s.start_ns, w.start_ns)) AS start_ns,
        least(w.end_ns, coalesce(s.start_ns + s.duration_ns, w.end_ns)) AS end_ns
      FROM work AS w
      LEFT JOIN steps AS s ON s.profile_id = w.profile_id AND s.step_index = w.step_index
      WHERE w.is_input_wait
    ) AS clipped
  ) AS with_cover
  GROUP BY profile_id, step_index, host
)
