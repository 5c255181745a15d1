-- The memory held over time, and what is left at the end of each step.
--
-- Each step is cut into equal intervals of time, and every interval in which something was allocated or freed gives one
-- row. The records that are in no step are treated as one more step.
--
-- The levels are running sums within one profile. A RunMetadata holds a single step, so its level starts from 0 in
-- every step. In the other formats, a level at the step's end that rises from step to step points to a leak.
-- @column run, step, host, allocator_name: The run, the step, the host and the allocator.
-- @column offset_ns, time_ns: When the interval's last record came: as the time since the trace began, and on the same
--   clock as `start_ns` in the tables.
-- @column held_bytes: How much the traced allocations held after that record.
-- @column highest_bytes: The most that they held during the interval, so that no peak is missed.
-- @column in_use_bytes: The highest total that the allocator itself reported during the interval. It is NULL in a
--   StepStats.
-- @column is_step_end: Whether this is the step's last record. If so, `held_bytes` is what the step left behind.
-- @column profile_id, step_index: The key of the step in the table `steps`.
WITH
-- @include _distinct_profiles
,
-- @include _memory_points
SELECT p.run, t.step, t.host, t.allocator_name, t.time_ns - coalesce(p.origin_ns, 0) AS offset_ns, t.held_bytes,
  t.highest_bytes, t.in_use_bytes, t.is_step_end, t.time_ns, t.profile_id, t.step_index
FROM distinct_profiles AS p
JOIN points AS t ON t.profile_id = p.profile_id
ORDER BY p.run, t.host, t.allocator_name NULLS LAST, t.time_ns, t.profile_id, t.step_index NULLS LAST
