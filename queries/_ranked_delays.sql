-- `ranked`, of ops, by the time that they were queued.
-- @include _step_slots
,
delays AS (
  SELECT profile_id, CAST(0 AS BIGINT) AS step_index, device, kind, op_name, op_type,
    CAST(NULL AS STRING) AS hlo_module, queued_ns
  FROM node_stats
  WHERE queued_ns IS NOT NULL AND kind <> 'span' AND kind <> 'duplicate'
  UNION ALL
  SELECT profile_id, step_index, device, kind, op_name, op_type, hlo_module,
    greatest(start_ns - launched_ns, 0) AS queued_ns
  FROM (
    SELECT profile_id, step_index, device, plane, kind, op_name, op_type, hlo_module, start_ns,
      max(CASE WHEN plane LIKE '/host:%' THEN start_ns + duration_ns END)
        OVER (PARTITION BY profile_id, correlation_id) AS launched_ns
    FROM events
    WHERE correlation_id IS NOT NULL AND start_ns IS NOT NULL AND kind <> 'duplicate'
  ) AS correlated
  WHERE launched_ns IS NOT NULL AND plane NOT LIKE '/host:%' AND kind <> 'span'
),
timed AS (
  SELECT p.series_id, d.step_index, d.device, d.kind, d.op_name AS label, d.op_type, d.hlo_module,
    d.queued_ns AS time_ns, CAST(NULL AS BIGINT) AS num_occurrences,
    CAST(NULL AS STRING) AS source_file, CAST(NULL AS BIGINT) AS source_line
  FROM step_slots AS p
  JOIN delays AS d ON d.profile_id = p.profile_id AND coalesce(d.step_index, -1) = coalesce(p.step_index, -1)
  WHERE p.is_counted
),
-- @include _ranked
