-- Transfer and collective time that no compute hides, for each device.
--
-- It covers the steps, or the whole of a profile that has none. Overlapping communication counts once.
-- @needs copies or collectives with their times, which only a trace of an accelerator or of several tasks holds.
-- @column run, host, device: The device.
-- @column communication_ns: Time with a transfer or a collective under way.
-- @column exposed_ns: The part of it with no compute on this device.
-- @column exposed_collective_ns, exposed_transfer_ns: That part by kind. An instant with both is collective.
-- @column exposed_percent: Exposed time as a share of communication.
-- @column of_steps_percent: Exposed time as a share of the steps: the most that hiding it could save.
-- @column format: `step_stats`, `xspace` or `chrome_trace`.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
WITH
-- @include _communication_parts
,
-- @include _breakdown
SELECT run, host, device, CAST(sum(communication_ns) AS BIGINT) AS communication_ns,
  CAST(sum(collective_ns + transfer_ns) AS BIGINT) AS exposed_ns,
  CAST(sum(collective_ns) AS BIGINT) AS exposed_collective_ns, CAST(sum(transfer_ns) AS BIGINT) AS exposed_transfer_ns,
  round(10000 * CAST(sum(collective_ns + transfer_ns) AS DOUBLE) / nullif(sum(communication_ns), 0)) / 100
    AS exposed_percent,
  round(10000 * CAST(sum(collective_ns + transfer_ns) AS DOUBLE) / nullif(sum(duration_ns), 0)) / 100
    AS of_steps_percent,
  format, capture, loop_name
FROM breakdown
WHERE is_counted
GROUP BY run, format, capture, loop_name, loop_rank, host, device
HAVING sum(breakdown.communication_ns) > 0
ORDER BY run, format, capture NULLS LAST, loop_rank, host, device NULLS LAST
