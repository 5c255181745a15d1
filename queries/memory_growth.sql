-- What is still held at the end of each step, by who allocated it, and how fast that grows.
--
-- Each allocator has a row for its total, and then its holders, the fastest growing first. The slope leaves out the first
-- step and the largest rise, so what is made once, such as an optimizer's state, is no leak. Nor is what stops growing, or
-- what is freed after the last step, or what only replaces memory from before the trace.
-- @param top count = 10: Holders for each allocator.
-- @not_portable steplake itself follows the holders from step to step.
-- @needs allocation records over three steps or more of one trace. Use `profile_memory=True` in PyTorch, and
--   TF_CPU_ALLOCATOR_USE_BFC=true for TensorFlow on a CPU. A RunMetadata is only one step.
-- @column run, host, allocator_name: The allocator.
-- @column holder: The op, with its scope and line where known. JAX names none, so its buffers go by size. NULL for the total.
-- @column bytes_per_step: The slope.
-- @column is_leak: Whether it keeps growing, and the allocator's total does too.
-- @column first_bytes, last_bytes: What it has taken since the trace began, at the end of the first step and of the last.
-- @column rising_count, step_count: The steps after the first in which it grew, and all the steps.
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
