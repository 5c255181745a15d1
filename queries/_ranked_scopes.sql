-- `ranked`, of scopes, by self time.
-- @param depth count = 2: How many `/`-separated parts of the name to keep. A value above 12 keeps the whole name.
-- @include _counted_ops
,
timed AS (
  SELECT series_id, step_index, device, kind, '' AS op_type, '' AS hlo_module, self_ns AS time_ns, num_occurrences,
    CAST(NULL AS STRING) AS source_file, CAST(NULL AS BIGINT) AS source_line,
    CASE WHEN $depth > 12 THEN full_name ELSE concat_ws('/', split_part(full_name, '/', 1),
      CASE WHEN $depth >= 2 THEN nullif(split_part(full_name, '/', 2), '') END,
      CASE WHEN $depth >= 3 THEN nullif(split_part(full_name, '/', 3), '') END,
      CASE WHEN $depth >= 4 THEN nullif(split_part(full_name, '/', 4), '') END,
      CASE WHEN $depth >= 5 THEN nullif(split_part(full_name, '/', 5), '') END,
      CASE WHEN $depth >= 6 THEN nullif(split_part(full_name, '/', 6), '') END,
      CASE WHEN $depth >= 7 THEN nullif(split_part(full_name, '/', 7), '') END,
      CASE WHEN $depth >= 8 THEN nullif(split_part(full_name, '/', 8), '') END,
      CASE WHEN $depth >= 9 THEN nullif(split_part(full_name, '/', 9), '') END,
      CASE WHEN $depth >= 10 THEN nullif(split_part(full_name, '/', 10), '') END,
      CASE WHEN $depth >= 11 THEN nullif(split_part(full_name, '/', 11), '') END,
      CASE WHEN $depth >= 12 THEN nullif(split_part(full_name, '/', 12), '') END)
    END AS label
  FROM (SELECT counted_ops.*, coalesce(framework_name, name) AS full_name FROM counted_ops) AS named
),
-- @include _ranked
