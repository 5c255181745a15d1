-- Time at each level of concurrency, for each device.
--
-- It covers the steps of all loops, or the whole of a profile that has none. An op that encloses others counts only while nothing
-- else runs. Threads inside one op are not traced, so an op is one however many it uses.
-- @column run, host, device: The device.
-- @column concurrency: Ops running at once. 0 is idle.
-- @column total_ns, share_percent: Time at that level, and its share.
-- @column format: `step_stats` or `xspace`.
-- @column capture: The capture, which statistics keep apart.
WITH
-- @include _stretches
,
edges AS (
  SELECT profile_id, host, device, CASE WHEN sign = 1 THEN start_ns ELSE end_ns END AS time_ns,
    CASE WHEN is_enclosing THEN 0 ELSE sign END AS inner_change, sign AS any_change, 0 AS stretch_change
  FROM signs CROSS JOIN work
  UNION ALL
  SELECT profile_id, host, device, CASE WHEN sign = 1 THEN start_ns ELSE end_ns END AS time_ns,
    0 AS inner_change, 0 AS any_change, sign AS stretch_change
  FROM signs CROSS JOIN stretches
  WHERE is_counted
),
segments AS (
  SELECT profile_id, host, device,
    lead(time_ns) OVER (PARTITION BY profile_id, host, device ORDER BY time_ns) - time_ns AS length_ns,
    sum(inner_change) OVER so_far AS inner_count, sum(any_change) OVER so_far AS any_count,
    sum(stretch_change) OVER so_far AS stretch_count
  FROM edges
  WINDOW so_far AS (PARTITION BY profile_id, host, device ORDER BY time_ns
    RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)
),
levels AS (
  SELECT p.run, p.format, p.capture, s.host, s.device, s.concurrency, CAST(sum(s.length_ns) AS BIGINT) AS total_ns
  FROM captured_profiles AS p
  JOIN (
    SELECT profile_id, host, device, length_ns,
      CAST(CASE WHEN inner_count = 0 AND any_count > 0 THEN 1 ELSE inner_count END AS BIGINT) AS concurrency
    FROM segments
    WHERE stretch_count > 0 AND length_ns > 0
  ) AS s ON s.profile_id = p.profile_id
  GROUP BY p.run, p.format, p.capture, s.host, s.device, s.concurrency
)
SELECT run, host, device, concurrency, total_ns,
  round(10000 * CAST(total_ns AS DOUBLE) / sum(total_ns) OVER (PARTITION BY run, format, capture, host, device)) / 100
    AS share_percent,
  format, capture
FROM levels
ORDER BY run, format, capture NULLS LAST, host, device NULLS LAST, concurrency
