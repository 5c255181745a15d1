-- `segments`: each device's time, cut wherever an op or a stretch starts or ends. It covers the profiles in `swept`.
--
-- There is a row for each start and end. Of the rows of one instant, only the last has a `length_ns` above 0. A row of
-- class `mark` is an end of a stretch, and `mark_ns` is the time of the latest such row.
-- @include _stretches
,
-- There are two for each op, so they carry no more than they must.
edges AS (
  SELECT profile_id, host, device, CASE WHEN sign = 1 THEN start_ns ELSE end_ns END AS time_ns, sign, class,
    CASE WHEN is_enclosing THEN 0 ELSE sign END AS inner_change, 0 AS counted_change, CAST(NULL AS BIGINT) AS step_index
  FROM signs CROSS JOIN (SELECT work.* FROM swept JOIN work ON work.profile_id = swept.profile_id) AS chosen
  UNION ALL
  SELECT profile_id, host, device, CASE WHEN sign = 1 THEN start_ns ELSE end_ns END AS time_ns, sign, 'mark' AS class,
    0 AS inner_change, CASE WHEN is_counted AND end_ns > start_ns THEN sign ELSE 0 END AS counted_change, step_index
  FROM signs CROSS JOIN (SELECT stretches.* FROM swept JOIN stretches ON stretches.profile_id = swept.profile_id) AS chosen
),
segments AS (
  SELECT profile_id, host, device, time_ns, sign, class, step_index, length_ns, mark_ns, is_counted,
    CASE WHEN has_compute THEN 'compute' WHEN has_collective THEN 'collective' WHEN has_transfer THEN 'transfer'
      WHEN has_input THEN 'input' WHEN has_work THEN 'compute' ELSE 'idle' END AS activity,
    has_collective OR has_transfer AS has_communication,
    CAST(CASE WHEN inner_count = 0 AND has_work THEN 1 ELSE inner_count END AS BIGINT) AS concurrency
  FROM (
    SELECT edges.*,
      lead(time_ns) OVER (PARTITION BY profile_id, host, device ORDER BY time_ns) - time_ns AS length_ns,
      max(CASE WHEN class = 'mark' THEN time_ns END) OVER so_far AS mark_ns,
      sum(CASE WHEN class = 'compute' THEN sign ELSE 0 END) OVER so_far > 0 AS has_compute,
      sum(CASE WHEN class = 'collective' THEN sign ELSE 0 END) OVER so_far > 0 AS has_collective,
      sum(CASE WHEN class = 'transfer' THEN sign ELSE 0 END) OVER so_far > 0 AS has_transfer,
      sum(CASE WHEN class = 'input' THEN sign ELSE 0 END) OVER so_far > 0 AS has_input,
      sum(CASE WHEN class <> 'mark' THEN sign ELSE 0 END) OVER so_far > 0 AS has_work,
      sum(inner_change) OVER so_far AS inner_count, sum(counted_change) OVER so_far > 0 AS is_counted
    FROM edges
    WINDOW so_far AS (PARTITION BY profile_id, host, device ORDER BY time_ns
      RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
  ) AS running
)
