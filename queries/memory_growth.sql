-- How fast memory grows from step to step, and what allocates it.
--
-- Use this to find a leak. It looks at how much memory is still held at the end of each step. Each allocator has a row
-- for its total, followed by a row for each holder, the fastest growing first.
--
-- The rate of growth leaves out the first step and the largest single rise, so something that is allocated once, such
-- as an optimizer's state, does not look like a leak. Memory is also not called a leak if it stops growing, if it is
-- freed after the last step, or if it only replaces memory from before the trace.
-- @param top count = 10: How many holders to show for each allocator.
-- @not_portable steplake follows the holders from step to step itself, outside SQL.
-- @needs allocation records over three steps or more of one trace. Use `profile_memory=True` in PyTorch, and
--   `TF_CPU_ALLOCATOR_USE_BFC=true` for TensorFlow on a CPU. A RunMetadata holds only one step.
-- @column run, host, allocator_name: The run, the host and the allocator.
-- @column holder: The op that allocated the memory, with its scope and line if they are known. JAX names no op, so its
--   buffers are grouped by size. It is NULL in the row of the total.
-- @column bytes_per_step: The rate of growth.
-- @column is_leak: Whether it keeps growing, and the allocator's total keeps growing too.
-- @column first_bytes, last_bytes: How much more it holds than when the trace began, at the end of the first step and
--   at the end of the last.
-- @column rising_count, step_count: The number of steps after the first in which it grew, and the number of all steps.
-- @column profile_id: The key of its profile.
SELECT run, host, allocator_name, holder, bytes_per_step, is_leak, first_bytes, last_bytes, rising_count, step_count,
  profile_id
FROM (
  SELECT holders.*, CAST(row_number() OVER (
    PARTITION BY profile_id, host, allocator_name
    ORDER BY holder IS NOT NULL, bytes_per_step DESC, last_bytes DESC, holder) AS BIGINT) - 1 AS place
  FROM growth() AS holders
) AS placed
WHERE place <= $top
ORDER BY run, host, allocator_name NULLS LAST, profile_id, place
