-- `breakdown`: for each stretch and device, the time in each class. It covers the profiles in `swept`.
--
-- A sweep over the starts and ends of ops keeps a clock for each class. A stretch's part is that clock at its end minus
-- the clock at its start, which holds even where steps overlap or an op outlasts its step.
-- @include _stretches
,
-- There are two for each op, so they carry no more than they must.
edges AS (
  SELECT profile_id, host, device, CASE WHEN sign = 1 THEN start_ns ELSE end_ns END AS time_ns, sign, class,
    CAST(NULL AS BIGINT) AS step_index
  FROM signs CROSS JOIN (SELECT work.* FROM swept JOIN work ON work.profile_id = swept.profile_id) AS chosen
  UNION ALL
  SELECT profile_id, host, device, CASE WHEN sign = 1 THEN start_ns ELSE end_ns END AS time_ns, sign, 'mark' AS class,
    step_index
  FROM signs CROSS JOIN (SELECT stretches.* FROM swept JOIN stretches ON stretches.profile_id = swept.profile_id) AS chosen
),
segments AS (
  SELECT edges.*,
    lead(time_ns) OVER (PARTITION BY profile_id, host, device ORDER BY time_ns) - time_ns AS length_ns,
    max(CASE WHEN class = 'mark' THEN time_ns END) OVER so_far AS mark_ns,
    sum(CASE WHEN class = 'compute' THEN sign ELSE 0 END) OVER so_far > 0 AS has_compute,
    sum(CASE WHEN class = 'collective' THEN sign ELSE 0 END) OVER so_far > 0 AS has_collective,
    sum(CASE WHEN class = 'transfer' THEN sign ELSE 0 END) OVER so_far > 0 AS has_transfer,
    sum(CASE WHEN class = 'input' THEN sign ELSE 0 END) OVER so_far > 0 AS has_input,
    sum(CASE WHEN class = 'enclosing' THEN sign ELSE 0 END) OVER so_far > 0 AS has_enclosing
  FROM edges
  WINDOW so_far AS (PARTITION BY profile_id, host, device ORDER BY time_ns
    RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
),
-- The time from each mark to the next, so that the clocks run over few rows.
between_marks AS (
  SELECT profile_id, host, device, step_index, mark_ns AS time_ns,
    CASE WHEN class = 'mark' THEN sign END AS mark_sign,
    sum(CASE WHEN has_compute OR (has_enclosing AND NOT (has_collective OR has_transfer OR has_input))
      THEN length_ns END) AS compute_ns,
    sum(CASE WHEN has_collective AND NOT has_compute THEN length_ns END) AS collective_ns,
    sum(CASE WHEN has_transfer AND NOT (has_compute OR has_collective) THEN length_ns END) AS transfer_ns,
    sum(CASE WHEN has_input AND NOT (has_compute OR has_collective OR has_transfer) THEN length_ns END) AS input_ns,
    sum(CASE WHEN has_collective OR has_transfer THEN length_ns END) AS communication_ns
  FROM segments
  WHERE mark_ns IS NOT NULL
  GROUP BY profile_id, host, device, step_index, mark_ns, CASE WHEN class = 'mark' THEN sign END
),
clocks AS (
  SELECT profile_id, host, device, step_index, time_ns, mark_sign,
    sum(compute_ns) OVER earlier AS compute_ns,
    sum(collective_ns) OVER earlier AS collective_ns,
    sum(transfer_ns) OVER earlier AS transfer_ns,
    sum(input_ns) OVER earlier AS input_ns,
    sum(communication_ns) OVER earlier AS communication_ns
  FROM between_marks
  WINDOW earlier AS (PARTITION BY profile_id, host, device ORDER BY time_ns
    RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
parts AS (
  SELECT profile_id, host, device, step_index, min(time_ns) AS start_ns, max(time_ns) - min(time_ns) AS duration_ns,
    CAST(sum(-mark_sign * coalesce(compute_ns, 0)) AS BIGINT) AS compute_ns,
    CAST(sum(-mark_sign * coalesce(collective_ns, 0)) AS BIGINT) AS collective_ns,
    CAST(sum(-mark_sign * coalesce(transfer_ns, 0)) AS BIGINT) AS transfer_ns,
    CAST(sum(-mark_sign * coalesce(input_ns, 0)) AS BIGINT) AS input_ns,
    CAST(sum(-mark_sign * coalesce(communication_ns, 0)) AS BIGINT) AS communication_ns
  FROM clocks
  WHERE mark_sign IS NOT NULL
  GROUP BY profile_id, host, device, step_index
),
breakdown AS (
  SELECT parts.*, s.run, s.format, s.capture, s.loop_name, s.loop_rank, s.step, s.wall_ns, s.is_warmup, s.is_counted
  FROM parts
  JOIN profile_steps AS s
    ON s.profile_id = parts.profile_id AND coalesce(s.step_index, -1) = coalesce(parts.step_index, -1)
)
