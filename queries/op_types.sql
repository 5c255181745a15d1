-- Self time by type of op, such as `MatMul`.
--
-- The rows are ordered and summed as in `top_ops`.
-- @column run, device_type, kind: The run, the type of device that ran the ops, and their kind of work.
-- @column op_type: The type of op. It is NULL for kernels that name no op.
-- @column count: The number of executions. On a GPU, each kernel counts as one.
-- @column total_ns, per_step_ns: The total self time, and the average in one step of one host.
-- @column median_ns, p95_ns: The median and the 95th percentile of the self time of one execution.
-- @column share_percent: The share of all self time on this type of device. In a `launch` row, it is the share of all
--   launch time.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH
-- @include _ranked_types
SELECT run, device_type, kind, label AS op_type, run_count AS count, total_ns, per_step_ns, median_ns, p95_ns,
  share_percent, format, capture, loop_name
FROM ranked
ORDER BY run, format, capture NULLS LAST, loop_rank, section, device_type NULLS LAST, place
