-- The ops that take the most self time.
--
-- Accelerators come first, then the CPU, then the host time spent launching accelerator ops, which is never added to
-- device time. Devices of one type are summed.
-- @column run, device_type, kind: Where the op ran, and its kind of work.
-- @column name, op_type: The graph node or HLO op.
-- @column count: Executions. On a GPU, each kernel is one.
-- @column total_ns, per_step_ns: Self time in all, and on average in one step of one host.
-- @column median_ns, p95_ns: Self time of one execution.
-- @column share_percent: Of all self time on this type of device. A `launch` row is a share of launch time.
-- @column hlo_module: HLO op names repeat between modules.
-- @column format: `step_stats`, `xspace` or `chrome_trace`.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
-- @column source_file, source_line: The user's line that led to it, where the profile has one.
WITH
-- @include _ranked_ops
SELECT run, device_type, kind, label AS name, op_type, run_count AS count, total_ns, per_step_ns, median_ns, p95_ns,
  share_percent, hlo_module, format, capture, loop_name, source_file, source_line
FROM ranked
ORDER BY run, format, capture NULLS LAST, loop_rank, section, device_type NULLS LAST, place
