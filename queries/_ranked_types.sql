-- `ranked`, of types of op, by self time.
-- @include _counted_ops
,
timed AS (
  SELECT series_id, step_index, device, kind, op_type AS label, '' AS op_type, '' AS hlo_module, self_ns AS time_ns,
    num_occurrences, CAST(NULL AS STRING) AS source_file, CAST(NULL AS BIGINT) AS source_line
  FROM counted_ops
),
-- @include _ranked
