-- Each step's time divided into compute, collective, transfer, input and idle.
--
-- There is a row for each step and device. The five parts add up to the step time, minus any time after the device's
-- trace was cut off. A profile that has no steps is treated as one stretch, from its first op to its last.
--
-- If several kinds of work run at the same instant, the instant goes to the first of them in the order compute,
-- collective, transfer, input. So the last three are only the time that is not hidden behind compute. An op that
-- encloses other ops, such as a loop, counts only while nothing else is running.
--
-- Work is counted in the step during which it ran, even if an earlier step queued it. Launches are not counted, since
-- they are the host's work.
-- @param include_warmup bool = true: List the warm-up step too.
-- @column run, step, host, device: The run, the step and the device.
-- @column duration_ns: The part of the step time during which the device was traced.
-- @column compute_ns, collective_ns, transfer_ns, input_ns, idle_ns: The five parts of `duration_ns`.
-- @column idle_percent: `idle_ns` as a share of `duration_ns`.
-- @column is_warmup: Whether this is the warm-up step.
-- @column profile_id, step_index: The key of the step in the table `steps`.
-- @column wall_ns: The whole step time.
-- @column capture, loop_name: The capture and the loop. Each combination has its own rows.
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
