-- `concurrency_times`: for each capture and device, the time of the counted stretches at each level of concurrency.
-- @include _device_activity
,
concurrency_times AS (
  SELECT run, format, capture, host, device, concurrency, CAST(sum(duration_ns) AS BIGINT) AS total_ns
  FROM device_activity
  WHERE is_counted
  GROUP BY run, format, capture, host, device, concurrency
)
