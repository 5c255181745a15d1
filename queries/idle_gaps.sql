-- The longest gaps in which a device ran nothing, with the ops on either side.
--
-- In an XSpace or a Chrome trace, gaps between steps count too. The gap just before the first counted step is left out
-- as part of the warm-up. Time in which the tracer dropped events does not count as a gap.
-- @needs a device that pauses between timed ops. In TF1, run with `RunOptions(trace_level=FULL_TRACE)` and save the
--   RunMetadata. In TF2 or JAX, start the profiler and read the `.xplane.pb` that it writes. In PyTorch, save
--   `torch.profiler`'s Chrome trace.
-- @column run, host, device: The run and the device.
-- @column step: The step of the op that ended the gap.
-- @column gap_ns: How long the gap lasted.
-- @column op_before, op_after: The last op to end before the gap, and the first op to start after it.
-- @column start_ns, profile_id: When the gap began, and the key of its profile.
-- @column capture: The capture.
WITH
-- @include _longest_gaps
SELECT run, step, host, device, gap_ns, op_before, op_after, start_ns, profile_id, capture
FROM longest_gaps
ORDER BY run, format, capture NULLS LAST, device LIKE 'CPU%' NULLS LAST, split_part(device, ':', 1) NULLS LAST, place
