-- Each instant of a step, for each device, as compute, collective, transfer, input or idle.
--
-- The parts add up to the step's wall time, less any after the device's trace was cut off.
-- An instant with several kinds of work goes to the first of that list, so collective,
-- transfer and input are the time that no compute hides. An op that encloses others, such as a loop, gives way to
-- all four. Work is placed by when it ran, whichever step queued it. Launches are not device work. A profile with no
-- steps is one stretch, from its first op to its last.
-- @param include_warmup bool = true: List the warm-up step too.
-- @column run, step, host, device: The step, and the device.
-- @column duration_ns: The wall time in which the device was traced.
-- @column compute_ns, collective_ns, transfer_ns, input_ns, idle_ns: Its parts.
-- @column idle_percent: The idle part as a share.
-- @column is_warmup: Whether it is the first step of several.
-- @column profile_id, step_index: The key of the table `steps`.
-- @column wall_ns: The step's whole wall time.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
WITH
-- @include _parts
,
-- @include _breakdown
SELECT run, step, host, device, duration_ns, compute_ns, collective_ns, transfer_ns, input_ns,
  duration_ns - compute_ns - collective_ns - transfer_ns - input_ns AS idle_ns,
  round(10000 * CAST(duration_ns - compute_ns - collective_ns - transfer_ns - input_ns AS DOUBLE)
    / nullif(duration_ns, 0)) / 100 AS idle_percent,
  is_warmup, profile_id, step_index, wall_ns, capture, loop_name
FROM breakdown
WHERE is_counted
ORDER BY run, format, capture NULLS LAST, start_ns, profile_id, step_index NULLS LAST, host, device NULLS LAST
