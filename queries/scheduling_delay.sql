-- The ops that spend the most time queued before they start.
--
-- In a StepStats, the delay is the time from when a node is scheduled until the executor picks it up. Long delays there
-- mean that there are too few inter-op threads.
--
-- In the other formats, the delay is the time from the end of a launch call until its GPU kernel starts. Long delays
-- there mean that the host is running ahead, and short ones mean that the GPU is waiting for the host. The rows are
-- ordered and summed as in `top_ops`.
-- @needs scheduled times, which a RunMetadata traced with `RunOptions(trace_level=FULL_TRACE)` has, or a trace with GPU
--   kernels and their launch calls. A trace of a CPU or a TPU has neither.
-- @column run, device_type, kind, name, op_type: The run, the type of device, and the op's kind of work, name and type.
-- @column count: The number of executions whose delay is known.
-- @column total_ns, per_step_ns: The total time queued, and the average in one step. Many ops can be queued at once, so
--   this can be longer than the step.
-- @column median_ns, p95_ns: The median and the 95th percentile of the delay of one execution.
-- @column share_percent: Its share of all the time queued on this type of device.
-- @column hlo_module: The XLA program that the op is in. Different programs can have ops of the same name.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH
-- @include _ranked_delays
SELECT run, device_type, kind, label AS name, op_type, run_count AS count, total_ns, per_step_ns, median_ns, p95_ns,
  share_percent, hlo_module, format, capture, loop_name
FROM ranked
ORDER BY run, format, capture NULLS LAST, loop_rank, section, device_type NULLS LAST, place
