-- The ops that spend the most time queued, laid out as in `top_ops`.
--
-- In StepStats, that is the time from being scheduled until the executor picks the node up: long delays mean too few
-- inter-op threads. Elsewhere it is the time from the end of a launch call until its GPU kernel starts: long delays
-- mean that the host runs ahead, and short ones that the GPU waits for it.
-- @needs scheduled times, which a RunMetadata traced with `RunOptions(trace_level=FULL_TRACE)` has, or a trace with
--   GPU kernels and their launch calls. A trace of a CPU or a TPU has neither.
-- @column run, device_type, kind, name, op_type: The op.
-- @column count: Executions whose delay is known.
-- @column total_ns, per_step_ns: Time queued in all, and on average in one step. Ops queue side by side, so this can
--   exceed the step.
-- @column median_ns, p95_ns: The delay of one execution.
-- @column share_percent: Of all the time queued on this type of device.
-- @column hlo_module: HLO op names repeat between modules.
-- @column format: `step_stats`, `xspace` or `chrome_trace`.
-- @column capture, loop_name: The capture and the loop, which statistics keep apart.
WITH
-- @include _ranked_delays
SELECT run, device_type, kind, label AS name, op_type, run_count AS count, total_ns, per_step_ns, median_ns, p95_ns,
  share_percent, hlo_module, format, capture, loop_name
FROM ranked
ORDER BY run, format, capture NULLS LAST, loop_rank, section, device_type NULLS LAST, place
