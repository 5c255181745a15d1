-- Which host or device is last in each step, by how much, and how often.
--
-- If a step ran on accelerators, they are compared with each other. Otherwise the CPUs are compared. The hosts of one
-- capture are matched by step number. A profile that has no steps is treated as one stretch.
--
-- Collectives make all ranks finish together. So if every rank ran the same number of collectives, the last rank is the
-- one that spent the least time in them, because the others were waiting there for it.
--
-- Otherwise, the last is the one whose work ended latest. Each host uses its own clock, so a difference between the
-- clocks shows up as lag. If a profile has no Unix time, each host is timed from its own start of the step.
-- @needs a step that ran on two or more accelerators, or on two or more CPU devices or hosts. Put the trace of every
--   host or rank in one folder, and mark the steps with `step_num`, or with a `schedule` in PyTorch.
-- @column run, step: The run and the step.
-- @column host, device: The host and the device that were last.
-- @column lag_ns, spread_ns: How far it was behind the next to last, and how far behind the first.
-- @column device_count: How many devices were compared.
-- @column times_last, step_count: In how many steps this device was last, and out of how many steps.
-- @column profile_id, step_index: The key of the step in the table `steps`.
-- @column capture, loop_name: The capture and the loop. Each combination has its own rows.
-- @column judged_by: Which rule found it: `collectives` for the least time in collectives, or `finish` for the latest
--   end.
WITH
-- @include _numbered_slots
,
-- @include _work_spans
,
finishes AS (
  SELECT s.series_id, s.run, s.format, s.capture, s.loop_name, s.loop_rank, s.step, s.lone_id, s.nth, s.profile_id,
    s.step_index, f.host, f.device, f.collective_count, f.collective_ns,
    coalesce(f.device, 'CPU') NOT LIKE 'CPU%' AS is_accelerator,
    max(CASE WHEN f.device NOT LIKE 'CPU%' THEN 1 ELSE 0 END) OVER same_step = 1 AS has_accelerator,
    min(CASE WHEN s.is_counted THEN 1 ELSE 0 END) OVER same_step = 1 AS is_counted,
    min(coalesce(s.start_ns, 0)) OVER same_step AS start_ns,
    f.end_ns - CASE WHEN count(s.origin_ns) OVER same_step = count(*) OVER same_step
      THEN 0 ELSE coalesce(s.start_ns, 0) END AS finish_ns
  FROM numbered_slots AS s
  JOIN work_spans AS f ON f.profile_id = s.profile_id AND coalesce(f.step_index, -1) = coalesce(s.step_index, -1)
  WHERE s.step_index IS NOT NULL OR s.profile_step_count = 0
  WINDOW same_step AS (PARTITION BY s.series_id, s.step, s.lone_id, s.nth)
),
compared AS (
  SELECT finishes.*,
    min(collective_count) OVER same_step > 0
      AND min(collective_count) OVER same_step = max(collective_count) OVER same_step AS has_collectives
  FROM finishes
  WHERE is_counted AND is_accelerator = has_accelerator
  WINDOW same_step AS (PARTITION BY series_id, step, lone_id, nth)
),
placed AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, step, profile_id, step_index, host, device, start_ns,
    has_collectives, row_number() OVER last_first AS place, late_ns - lead(late_ns) OVER last_first AS lag_ns,
    late_ns - min(late_ns) OVER same_step AS spread_ns, count(*) OVER same_step AS device_count
  FROM (
    SELECT compared.*, CASE WHEN has_collectives THEN -collective_ns ELSE finish_ns END AS late_ns FROM compared
  ) AS judged
  WINDOW same_step AS (PARTITION BY series_id, step, lone_id, nth),
    last_first AS (PARTITION BY series_id, step, lone_id, nth
      ORDER BY late_ns DESC, host, device NULLS LAST, profile_id)
)
SELECT run, step, host, device, lag_ns, spread_ns, device_count,
  count(*) OVER (PARTITION BY series_id, host, device) AS times_last,
  count(*) OVER (PARTITION BY series_id) AS step_count, profile_id, step_index, capture, loop_name,
  CASE WHEN has_collectives THEN 'collectives' ELSE 'finish' END AS judged_by
FROM placed
WHERE place = 1 AND device_count > 1
ORDER BY run, format, capture NULLS LAST, loop_rank, start_ns, step NULLS LAST, profile_id, step_index NULLS LAST
