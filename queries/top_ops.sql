-- The ops that take the most self time.
--
-- The ops of accelerators come first, and then those of the CPU. Last come the `launch` rows, which are the host's time
-- spent launching an accelerator's ops, and are never added to the device's time. Times are summed over all devices of
-- one type.
-- @column run, device_type, kind: The run, the type of device that ran the op, and its kind of work.
-- @column name, op_type: The name and the type of the op.
-- @column count: The number of executions. On a GPU, each kernel counts as one.
-- @column total_ns, per_step_ns: The total self time, and the average in one step of one host.
-- @column median_ns, p95_ns: The median and the 95th percentile of the self time of one execution.
-- @column share_percent: The share of all self time on this type of device. In a `launch` row, it is the share of all
--   launch time.
-- @column hlo_module: The XLA program that the op is in. Different programs can have ops of the same name.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
-- @column source_file, source_line: The line of your code that led to the op, if the profile records it.
WITH
-- @include _ranked_ops
SELECT run, device_type, kind, label AS name, op_type, run_count AS count, total_ns, per_step_ns, median_ns, p95_ns,
  share_percent, hlo_module, format, capture, loop_name, source_file, source_line
FROM ranked
ORDER BY run, format, capture NULLS LAST, loop_rank, section, device_type NULLS LAST, place
