-- Self time by type of op, laid out as in `top_ops`.
-- @column run, device_type, kind: Where the ops ran, and their kind of work.
-- @column op_type: Such as `MatMul`. NULL for kernels that name no op.
-- @column count: Executions. On a GPU, each kernel is one.
-- @column total_ns, per_step_ns: Self time in all, and on average in one step of one host.
-- @column median_ns, p95_ns: Self time of one execution.
-- @column share_percent: Of all self time on this type of device. A `launch` row is a share of launch time.
-- @column format: `step_stats`, `xspace` or `chrome_trace`.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
WITH
-- @include _ranked_types
SELECT run, device_type, kind, label AS op_type, run_count AS count, total_ns, per_step_ns, median_ns, p95_ns,
  share_percent, format, capture, loop_name
FROM ranked
ORDER BY run, format, capture NULLS LAST, loop_rank, section, device_type NULLS LAST, place
