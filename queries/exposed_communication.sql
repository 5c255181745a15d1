-- The time that each device spends on communication and not computing.
--
-- Communication means collectives and copies. It is *hidden* while the same device also computes, and *exposed*
-- otherwise. If several transfers overlap, that time counts once. The analysis covers the steps, or the whole of a
-- profile that has no steps.
-- @needs copies or collectives with their times, which only a trace of an accelerator or of several tasks holds.
-- @column run, host, device: The run and the device.
-- @column communication_ns: The time in which a copy or a collective was under way.
-- @column exposed_ns: The part of that time in which this device was not computing.
-- @column exposed_collective_ns, exposed_transfer_ns: The exposed time divided into collectives and copies. An instant
--   that has both counts as collective.
-- @column exposed_percent: The exposed time as a share of `communication_ns`.
-- @column of_steps_percent: The exposed time as a share of the step time. This is the most that hiding it could save.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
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
