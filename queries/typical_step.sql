-- The ops of each loop's median step, in order of time.
--
-- If there are two middle steps, it takes the shorter. If there are several hosts, it shows only the host whose step is
-- the median. An op is listed if it runs during the step, even if another step queued it. For a run that has no steps,
-- it shows the longest profile, from the first op to the last.
-- @param top count = 1000: The most ops to show for each run. If there are more, the longest are kept.
-- @column run, step: The run and the step.
-- @column host, device, kind, name, op_type: The op, as in the view `ops`.
-- @column offset_ns, duration_ns: How long after the start of the step the op began, and how long it took.
-- @column step_start_ns, step_duration_ns, op_count: When the step began, its step time, and how many ops it has,
--   including those that are not listed.
-- @column profile_id, step_index: The key of the step in the table `steps`.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH
-- @include _typical_slots
,
candidates AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, profile_id, step_index, step, wall_start_ns AS start_ns,
    wall_ns AS duration_ns, TRUE AS is_chosen
  FROM typical_slots
  WHERE series_step_count > 0
  UNION ALL
  SELECT p.series_id, p.run, p.format, p.capture, p.loop_name, p.loop_rank, p.profile_id, p.step_index,
    p.profile_step AS step, e.start_ns, e.end_ns - e.start_ns AS duration_ns,
    row_number() OVER (PARTITION BY p.series_id ORDER BY e.end_ns - e.start_ns DESC NULLS LAST, p.profile_id) = 1 AS is_chosen
  FROM typical_slots AS p
  JOIN (
    SELECT profile_id, min(start_ns) AS start_ns, max(start_ns + duration_ns) AS end_ns FROM ops GROUP BY profile_id
  ) AS e ON e.profile_id = p.profile_id
  WHERE p.series_step_count = 0
),
during AS (
  SELECT c.run, c.step, o.host, o.device, o.kind, o.name, o.op_type, o.start_ns - c.start_ns AS offset_ns, o.duration_ns,
    c.start_ns AS step_start_ns, c.duration_ns AS step_duration_ns, c.profile_id, c.step_index, c.format,
    c.capture, c.loop_name, c.loop_rank,
    coalesce(o.exec_id, o.event_id) AS row_id, count(*) OVER (PARTITION BY c.series_id) AS op_count,
    row_number() OVER (PARTITION BY c.series_id ORDER BY o.duration_ns DESC, coalesce(o.exec_id, o.event_id)) AS place
  FROM candidates AS c
  JOIN ops AS o ON o.profile_id = c.profile_id
  WHERE c.is_chosen AND o.start_ns <= c.start_ns + c.duration_ns AND o.start_ns + o.duration_ns >= c.start_ns
    -- Wall times meet at the end of an op, which is not also in the step on the other side.
    AND (o.duration_ns = 0 OR (o.start_ns < c.start_ns + c.duration_ns AND o.start_ns + o.duration_ns > c.start_ns))
)
SELECT run, step, host, device, kind, name, op_type, offset_ns, duration_ns, step_start_ns, step_duration_ns, op_count,
  profile_id, step_index, format, capture, loop_name
FROM during
WHERE place <= $top
ORDER BY run, format, capture NULLS LAST, loop_rank, offset_ns, duration_ns DESC, row_id
