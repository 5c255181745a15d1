-- How much of the time each device runs no op, one op, two ops, and so on.
--
-- It covers the steps of all loops, or the whole of a profile that has no steps. An op that encloses other ops counts
-- only while nothing else is running. The threads inside an op are not traced, so an op counts as one however many
-- threads it uses.
-- @column run, host, device: The run and the device.
-- @column concurrency: The number of ops running at once. 0 means that the device is idle.
-- @column total_ns, share_percent: The time spent with that many ops running, and its share of the device's time.
-- @column format, capture: The format of the trace, and the capture. Each combination has its own rows.
WITH
-- @include _concurrency
SELECT run, host, device, concurrency, total_ns,
  round(10000 * CAST(total_ns AS DOUBLE) / sum(total_ns) OVER (PARTITION BY run, format, capture, host, device)) / 100
    AS share_percent,
  format, capture
FROM concurrency_times
ORDER BY run, format, capture NULLS LAST, host, device NULLS LAST, concurrency
