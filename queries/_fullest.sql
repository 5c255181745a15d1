-- `fullest`: what the gauge of an XSpace or a PyTorch trace is made of when it is highest. Each record has its own gauge,
-- so here they count one at a time.
-- A free that follows no allocation at its address is of memory from before the trace.
fullest AS (
  SELECT profile_id, host, allocator_name, bytes_reserved AS reserved_bytes,
    CAST(bytes_in_use - coalesce(bytes_reserved, 0) - held_bytes AS BIGINT) AS before_trace_bytes
  FROM (
    SELECT profile_id, host, allocator_name, bytes_in_use, bytes_reserved,
      sum(CASE WHEN alloc_bytes > 0 OR previous_bytes > 0 THEN coalesce(alloc_bytes, 0) ELSE 0 END) OVER (
        PARTITION BY profile_id, host, allocator_name ORDER BY time_ns, event_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS held_bytes,
      row_number() OVER (
        PARTITION BY profile_id, host, allocator_name ORDER BY bytes_in_use DESC NULLS LAST, time_ns, event_id) AS nth
    FROM (
      SELECT profile_id, host, allocator_name, time_ns, event_id, alloc_bytes, bytes_in_use, bytes_reserved,
        lag(alloc_bytes) OVER (
          PARTITION BY profile_id, host, allocator_name, addr ORDER BY time_ns, event_id) AS previous_bytes
      FROM allocations
      WHERE event_id IS NOT NULL AND time_ns IS NOT NULL
    ) AS records
  ) AS summed
  WHERE nth = 1
)
