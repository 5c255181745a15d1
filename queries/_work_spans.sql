-- `work_spans`: from the first op of each device to its last, for each step and for the work outside the steps,
-- with its collectives.
-- @include _work
,
work_spans AS (
  SELECT profile_id, step_index, host, device, min(start_ns) AS start_ns, max(end_ns) AS end_ns,
    count(CASE WHEN class = 'collective' THEN 1 END) AS collective_count,
    CAST(sum(CASE WHEN class = 'collective' THEN end_ns - start_ns ELSE 0 END) AS BIGINT) AS collective_ns
  FROM work
  GROUP BY profile_id, step_index, host, device
)
