-- The longest gaps in which a device ran nothing, with the ops on either side.
--
-- In an XSpace or a Chrome trace, gaps between steps count too. The gap that leads into the first counted step is part of the warm-up.
-- Time in which the tracer dropped events is no gap.
-- @needs a device that pauses between timed ops. In TF1, run with `RunOptions(trace_level=FULL_TRACE)` and save the
--   RunMetadata; in TF2 or JAX, start the profiler and read the `.xplane.pb` that it writes.
-- @column run, step, host, device: The device, and the step of the op that ended the gap.
-- @column gap_ns: How long it lasted.
-- @column op_before, op_after: The last op to end before it, and the first to start after it.
-- @column start_ns, profile_id: When it began, and in which profile.
-- @column capture: The capture.
WITH
-- @include _longest_gaps
SELECT run, step, host, device, gap_ns, op_before, op_after, start_ns, profile_id, capture
FROM longest_gaps
ORDER BY run, format, capture NULLS LAST, device LIKE 'CPU%' NULLS LAST, split_part(device, ':', 1) NULLS LAST, place
