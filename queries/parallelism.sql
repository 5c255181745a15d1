-- Time at each level of concurrency, for each device.
--
-- It covers the steps of all loops, or the whole of a profile that has none. An op that encloses others counts only while nothing
-- else runs. Threads inside one op are not traced, so an op is one however many it uses.
-- @column run, host, device: The device.
-- @column concurrency: Ops running at once. 0 is idle.
-- @column total_ns, share_percent: Time at that level, and its share.
-- @column format: `step_stats`, `xspace` or `chrome_trace`.
-- @column capture: The capture, which statistics keep apart.
WITH
-- @include _concurrency
SELECT run, host, device, concurrency, total_ns,
  round(10000 * CAST(total_ns AS DOUBLE) / sum(total_ns) OVER (PARTITION BY run, format, capture, host, device)) / 100
    AS share_percent,
  format, capture
FROM concurrency_times
ORDER BY run, format, capture NULLS LAST, host, device NULLS LAST, concurrency
