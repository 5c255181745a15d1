-- Self time by the first parts of the op's name, such as a layer, laid out as in `top_ops`.
--
-- An HLO op goes by the name of the framework op that it came from, if it has one.
-- @param depth count = 2: How many `/`-separated parts to keep. Above 12, the whole name.
-- @column run, device_type, kind: Where the ops ran, and their kind of work.
-- @column scope: The name, cut to `depth` parts.
-- @column count: Executions. On a GPU, each kernel is one.
-- @column total_ns, per_step_ns: Self time in all, and on average in one step of one host.
-- @column median_ns, p95_ns: Self time of one execution.
-- @column share_percent: Of all self time on this type of device. A `launch` row is a share of launch time.
-- @column format: `step_stats` or `xspace`.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
WITH
-- @include _counted_ops
,
timed AS (
  SELECT series_id, step_index, device, kind, '' AS op_type, '' AS hlo_module, self_ns AS time_ns, num_occurrences,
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
SELECT run, device_type, kind, label AS scope, run_count AS count, total_ns, per_step_ns, median_ns, p95_ns,
  share_percent, format, capture, loop_name
FROM ranked
ORDER BY run, format, capture NULLS LAST, loop_rank, section, device_type NULLS LAST, place
