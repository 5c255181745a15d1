-- `parts`: for each stretch and device of the profiles in `swept`, the time in each activity.
--
-- Each activity has a clock. A stretch's part is that clock at its end minus the clock at its start, which holds even
-- where steps overlap or an op outlasts its step.
-- @include _segments
,
-- The time from each mark to the next, so that the clocks run over few rows.
between_marks AS (
  SELECT profile_id, host, device, step_index, mark_ns AS time_ns,
    CASE WHEN class = 'mark' THEN sign END AS mark_sign,
    sum(CASE WHEN activity = 'compute' THEN length_ns END) AS compute_ns,
    sum(CASE WHEN activity = 'collective' THEN length_ns END) AS collective_ns,
    sum(CASE WHEN activity = 'transfer' THEN length_ns END) AS transfer_ns,
    sum(CASE WHEN activity = 'input' THEN length_ns END) AS input_ns,
    sum(CASE WHEN has_communication THEN length_ns END) AS communication_ns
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
)
