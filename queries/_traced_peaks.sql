-- `traced_peaks`: for each profile, host and allocator, the highest level and when it was first reached.
-- @include _memory_levels
,
traced_peaks AS (
  SELECT profile_id, host, allocator_name, max(held_bytes) AS traced_peak_bytes,
    min(CASE WHEN held_bytes = highest_bytes THEN time_ns END) AS peak_time_ns,
    min(CASE WHEN held_bytes = highest_bytes THEN step END) AS step,
    max(bytes_in_use) AS peak_in_use_bytes, max(bytes_in_use + bytes_available) AS limit_bytes
  FROM (
    SELECT levels.*, max(held_bytes) OVER (PARTITION BY profile_id, host, allocator_name) AS highest_bytes FROM levels
  ) AS with_highest
  GROUP BY profile_id, host, allocator_name
)
