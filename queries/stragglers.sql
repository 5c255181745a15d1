-- Which host or device finishes last in each step, by how much, and how often.
--
-- Where a step ran on accelerators, they are compared; otherwise the CPUs are. The hosts of one capture are matched by
-- step number. They are compared on their clocks, so skew between those shows as lag; if a profile has no Unix time,
-- each host is timed from its own start of the step. A profile with no steps is one stretch.
-- @needs a step that ran on two or more accelerators, or on two or more CPU devices or hosts. Put the `.xplane.pb` of
--   every host in one capture folder, and mark the steps with `step_num`.
-- @column run, step: The step.
-- @column host, device: Whose work ended last.
-- @column lag_ns, spread_ns: How long after the next to last, and after the first.
-- @column device_count: Devices compared.
-- @column times_last, step_count: In how many steps this device was last, and out of how many.
-- @column profile_id, step_index: The key of the table `steps`.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
WITH
-- @include _step_slots
,
-- @include _work_spans
,
numbered_steps AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, origin_ns, profile_id, step, step_index, start_ns,
    is_counted,
    -- Hosts meet at the nth time that each recorded a number. With no number, only a capture joins them.
    CASE WHEN step IS NULL AND capture IS NULL THEN profile_id ELSE 0 END AS lone_id,
    row_number() OVER (
      PARTITION BY series_id, profile_host, step ORDER BY start_ns NULLS LAST, profile_id, step_index) AS nth
  FROM step_slots
  WHERE step_index IS NOT NULL OR profile_step_count = 0
),
finishes AS (
  SELECT s.series_id, s.run, s.format, s.capture, s.loop_name, s.loop_rank, s.step, s.lone_id, s.nth, s.profile_id,
    s.step_index, f.host, f.device, coalesce(f.device, 'CPU') NOT LIKE 'CPU%' AS is_accelerator,
    max(CASE WHEN f.device NOT LIKE 'CPU%' THEN 1 ELSE 0 END) OVER same_step = 1 AS has_accelerator,
    min(CASE WHEN s.is_counted THEN 1 ELSE 0 END) OVER same_step = 1 AS is_counted,
    min(coalesce(s.start_ns, 0)) OVER same_step AS start_ns,
    f.end_ns - CASE WHEN count(s.origin_ns) OVER same_step = count(*) OVER same_step
      THEN 0 ELSE coalesce(s.start_ns, 0) END AS finish_ns
  FROM numbered_steps AS s
  JOIN work_spans AS f ON f.profile_id = s.profile_id AND coalesce(f.step_index, -1) = coalesce(s.step_index, -1)
  WINDOW same_step AS (PARTITION BY s.series_id, s.step, s.lone_id, s.nth)
),
placed AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, step, profile_id, step_index, host, device, start_ns,
    row_number() OVER last_first AS place, finish_ns - lead(finish_ns) OVER last_first AS lag_ns,
    finish_ns - min(finish_ns) OVER same_step AS spread_ns, count(*) OVER same_step AS device_count
  FROM finishes
  WHERE is_counted AND is_accelerator = has_accelerator
  WINDOW same_step AS (PARTITION BY series_id, step, lone_id, nth),
    last_first AS (PARTITION BY series_id, step, lone_id, nth
      ORDER BY finish_ns DESC, host, device NULLS LAST, profile_id)
)
SELECT run, step, host, device, lag_ns, spread_ns, device_count,
  count(*) OVER (PARTITION BY series_id, host, device) AS times_last,
  count(*) OVER (PARTITION BY series_id) AS step_count, profile_id, step_index, capture, loop_name
FROM placed
WHERE place = 1 AND device_count > 1
ORDER BY run, format, capture NULLS LAST, loop_rank, start_ns, step NULLS LAST, profile_id, step_index NULLS LAST
