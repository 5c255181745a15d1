-- Self time by the first parts of the op's name, such as a layer, laid out as in `top_ops`.
--
-- An HLO op goes by the name of the framework op that it came from, as its event or else its
-- instruction records it.
-- @column run, device_type, kind: Where the ops ran, and their kind of work.
-- @column scope: The name, cut to `depth` parts.
-- @column count: Executions. On a GPU, each kernel is one.
-- @column total_ns, per_step_ns: Self time in all, and on average in one step of one host.
-- @column median_ns, p95_ns: Self time of one execution.
-- @column share_percent: Of all self time on this type of device. A `launch` row is a share of launch time.
-- @column format: `step_stats`, `xspace` or `chrome_trace`.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
WITH
-- @include _ranked_scopes
SELECT run, device_type, kind, label AS scope, run_count AS count, total_ns, per_step_ns, median_ns, p95_ns,
  share_percent, format, capture, loop_name
FROM ranked
ORDER BY run, format, capture NULLS LAST, loop_rank, section, device_type NULLS LAST, place
