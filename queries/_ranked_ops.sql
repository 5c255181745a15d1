-- `ranked`, of ops, by self time.
-- @include _counted_ops
,
timed AS (
  SELECT series_id, step_index, device, kind, name AS label, op_type, hlo_module, source_file, source_line,
    self_ns AS time_ns, num_occurrences
  FROM counted_ops
),
-- @include _ranked
