-- The memory peak of each profile, host and allocator.
--
-- It gives two peaks. The traced peak adds up the allocations in the trace, and the peak in use is what the allocator
-- itself reported. They differ because the trace has no records of reserved memory, or of memory that was allocated
-- before it began, such as the weights.
--
-- Every profile is listed, including the warm-up step, since that can be the step that runs out of memory.
-- @column run, step, host, allocator_name: The run, the step in which the peak came, the host and the allocator.
-- @column traced_peak_bytes: The highest running sum of the traced allocations and frees.
-- @column peak_in_use_bytes: The highest total that the allocator itself reported, if it reports one.
-- @column limit_bytes: The most that the allocator could hold, if it says.
-- @column reserved_bytes: In an XSpace, the part of the peak in use that is reserved as the stack of running programs.
-- @column before_trace_bytes: The part of the peak in use that was allocated before the trace began. It is NULL in a
--   StepStats.
-- @column peak_offset_ns, peak_time_ns: When the traced peak was first reached: as the time since the trace began, and
--   on the same clock as `start_ns` in the tables.
-- @column profile_id: The key of its profile.
WITH
-- @include _distinct_profiles
,
-- @include _traced_peaks
,
-- @include _fullest
,
peaks AS (
  SELECT profile_id, host, allocator_name, max(traced_peak_bytes) AS traced_peak_bytes,
    max(peak_time_ns) AS peak_time_ns, max(step) AS step, max(peak_in_use_bytes) AS peak_in_use_bytes,
    max(limit_bytes) AS limit_bytes
  FROM (
    SELECT profile_id, host, allocator_name, traced_peak_bytes, peak_time_ns, step, peak_in_use_bytes, limit_bytes
    FROM traced_peaks
    UNION ALL
    SELECT profile_id, host, allocator_name, NULL AS traced_peak_bytes, NULL AS peak_time_ns, NULL AS step,
      max(allocator_bytes_in_use) AS peak_in_use_bytes, NULL AS limit_bytes
    FROM node_memory
    WHERE allocator_bytes_in_use > 0
    GROUP BY profile_id, host, allocator_name
  ) AS both_kinds
  GROUP BY profile_id, host, allocator_name
)
SELECT p.run, coalesce(k.step, p.step) AS step, k.host, k.allocator_name, k.traced_peak_bytes, k.peak_in_use_bytes,
  k.limit_bytes, k.peak_time_ns - coalesce(p.origin_ns, 0) AS peak_offset_ns, k.peak_time_ns, p.profile_id,
  f.reserved_bytes, f.before_trace_bytes
FROM distinct_profiles AS p
JOIN peaks AS k ON k.profile_id = p.profile_id
LEFT JOIN fullest AS f ON f.profile_id = k.profile_id AND f.host = k.host
  AND coalesce(f.allocator_name, '') = coalesce(k.allocator_name, '')
ORDER BY p.run, k.host, k.allocator_name NULLS LAST, k.peak_time_ns NULLS LAST, p.profile_id
