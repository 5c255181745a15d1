-- Bytes held over time, and what is left at each step's end.
--
-- Levels are running sums within a profile. A RunMetadata is one step, so its level starts from 0; elsewhere, a
-- level at the end that rises from step to step is a leak. Each step is cut into equal parts, and each part with a
-- record gives a row. Records outside every step are treated as one more step.
-- @column run, step, host, allocator_name: Whose memory it is.
-- @column offset_ns, time_ns: The part's last record: after the trace began, and as in `start_ns`.
-- @column held_bytes: What traced allocations held after it.
-- @column highest_bytes: The most that they held during the part, so that no peak is missed.
-- @column in_use_bytes: The allocator's own highest gauge during the part. NULL in StepStats.
-- @column is_step_end: Whether this is the step's last record: `held_bytes` is then what is left.
-- @column profile_id, step_index: The key of the table `steps`.
WITH
-- @include _distinct_profiles
,
-- @include _memory_points
SELECT p.run, t.step, t.host, t.allocator_name, t.time_ns - coalesce(p.origin_ns, 0) AS offset_ns, t.held_bytes,
  t.highest_bytes, t.in_use_bytes, t.is_step_end, t.time_ns, t.profile_id, t.step_index
FROM distinct_profiles AS p
JOIN points AS t ON t.profile_id = p.profile_id
ORDER BY p.run, t.host, t.allocator_name NULLS LAST, t.time_ns, t.profile_id, t.step_index NULLS LAST
