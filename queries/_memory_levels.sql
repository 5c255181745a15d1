-- `levels`: the bytes that traced allocations hold after all the records of one timestamp.
-- @needs allocation records. In PyTorch, profile with `profile_memory=True`. The profiler of TF2 and JAX records them on
--   GPUs and TPUs. On a CPU, JAX records none, and TF2 needs `TF_CPU_ALLOCATOR_USE_BFC=true`. In TF1, run with
--   `RunOptions(trace_level=FULL_TRACE)`.
levels AS (
  SELECT profile_id, host, allocator_name, time_ns, step, step_index, bytes_in_use, bytes_available,
    CAST(sum(alloc_bytes) OVER (
      PARTITION BY profile_id, host, allocator_name ORDER BY time_ns
      RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS BIGINT) AS held_bytes
  FROM allocations
  WHERE time_ns IS NOT NULL
)
