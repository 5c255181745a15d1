-- The size, time and bandwidth of measured copies, by device and direction.
--
-- A `network` transfer is timed from the moment that it was requested, so its time includes waiting for the sender.
-- @needs GPU copies or RecvTensor calls between tasks, which only a trace of such a job holds. For the copies of a TPU,
--   use `exposed_communication`. For transfers that a program declares, use `host_transfers`.
-- @column run, host, device, direction: The run, the device, and the direction of the copies.
-- @column count, total_bytes, largest_bytes: The number of copies, their total size, and the size of the largest.
-- @column total_ns: The sum of their durations.
-- @column bytes_per_second: Their size divided by their time, for the copies that record both.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH
-- @include _step_slots
SELECT p.run, t.host, t.device, t.direction, count(*) AS count, CAST(sum(t.size_bytes) AS BIGINT) AS total_bytes,
  max(t.size_bytes) AS largest_bytes, CAST(sum(t.duration_ns) AS BIGINT) AS total_ns,
  round(1e9 * CAST(sum(CASE WHEN t.duration_ns > 0 THEN t.size_bytes END) AS DOUBLE)
    / nullif(sum(CASE WHEN t.size_bytes IS NOT NULL THEN t.duration_ns END), 0)) AS bytes_per_second,
  p.format, p.capture, p.loop_name
FROM step_slots AS p
JOIN transfers AS t ON t.profile_id = p.profile_id AND coalesce(t.step_index, -1) = coalesce(p.step_index, -1)
WHERE p.is_counted
GROUP BY p.run, p.format, p.capture, p.loop_name, p.loop_rank, t.host, t.device, t.direction
ORDER BY p.run, p.format, p.capture NULLS LAST, p.loop_rank, t.host, t.device NULLS LAST, t.direction NULLS LAST
