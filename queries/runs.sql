-- Each run's time, hardware, step time and peak memory.
--
-- It does not read the ops, so it is quick on a large dataset. It uses the counted steps of each capture's main loop,
-- which is the loop that takes the most time. If a run was traced in several formats, it uses the format that has the
-- most steps.
-- @not_portable the engines have different syntax for maps and ordered lists.
-- @column run, labels: The run, and the labels of its sources, each as `KEY=VALUE`.
-- @column time: When its first profile was recorded, in UTC. It is NULL if no profile has a time.
-- @column host_count, hardware: How many hosts were traced, and the models of their accelerators.
-- @column step_count, median_step_ns: The number of steps, summed over the hosts, and their median step time.
-- @column peak_bytes: The highest peak of any allocator.
-- @column status: The worst `status` among its sources.
-- @column source_count: The number of its sources.
WITH
-- @include _step_slots
,
-- @include _traced_peaks
,
of_sources AS (
  SELECT run, count(*) AS source_count,
    max(CASE status WHEN 'ok' THEN 1 WHEN 'truncated' THEN 2 WHEN 'partial' THEN 3 WHEN 'damaged' THEN 4 ELSE 5 END) AS worst
  FROM sources
  GROUP BY run
),
run_labels AS (
  SELECT run, string_agg(DISTINCT label, ' ' ORDER BY label) AS labels
  FROM (
    SELECT run, label_key || '=' || label_value AS label
    FROM (SELECT run, unnest(map_keys(labels)) AS label_key, unnest(map_values(labels)) AS label_value FROM sources) AS pairs
  ) AS spelled
  GROUP BY run
),
of_profiles AS (
  SELECT run, min(coalesce(CAST(wall_time AS TIMESTAMP), to_timestamp_nanos(origin_ns))) AS first_time,
    count(DISTINCT CASE WHEN fingerprint IS NOT NULL THEN host END) AS host_count
  FROM profiles
  GROUP BY run
),
models AS (SELECT run, string_agg(DISTINCT model, ', ' ORDER BY model) AS hardware FROM devices GROUP BY run),
of_steps AS (
  SELECT run, count(*) AS step_count, CAST(floor(median(CAST(wall_ns AS DOUBLE))) AS BIGINT) AS median_step_ns,
    row_number() OVER (PARTITION BY run ORDER BY count(*) DESC, format) AS nth
  FROM step_slots
  WHERE is_counted AND step_index IS NOT NULL AND loop_rank = 1
  GROUP BY run, format
),
peaks AS (
  SELECT p.run, max(k.peak_bytes) AS peak_bytes
  FROM profiles AS p
  JOIN (
    SELECT profile_id, greatest(traced_peak_bytes, peak_in_use_bytes) AS peak_bytes FROM traced_peaks
    UNION ALL
    SELECT profile_id, max(allocator_bytes_in_use) AS peak_bytes FROM node_memory WHERE allocator_bytes_in_use > 0
    GROUP BY profile_id
  ) AS k ON k.profile_id = p.profile_id
  GROUP BY p.run
)
SELECT s.run, l.labels, date_trunc('second', p.first_time) AS time, coalesce(p.host_count, 0) AS host_count, m.hardware,
  coalesce(t.step_count, 0) AS step_count, t.median_step_ns, k.peak_bytes,
  CASE s.worst WHEN 1 THEN 'ok' WHEN 2 THEN 'truncated' WHEN 3 THEN 'partial' WHEN 4 THEN 'damaged' ELSE 'unreadable' END
    AS status,
  s.source_count
FROM of_sources AS s
LEFT JOIN run_labels AS l ON l.run = s.run
LEFT JOIN of_profiles AS p ON p.run = s.run
LEFT JOIN models AS m ON m.run = s.run
LEFT JOIN (SELECT * FROM of_steps WHERE nth = 1) AS t ON t.run = s.run
LEFT JOIN peaks AS k ON k.run = s.run
ORDER BY s.run
