-- The memory peak of each profile, host and allocator.
--
-- The two peaks differ because the allocation records miss what is reserved, and what was allocated before the trace
-- began, such as the weights. Every profile is listed, the warm-up step too: it can be the one that runs out of memory.
-- @column run, step, host, allocator_name: Whose peak it is. `step` is the one that the peak fell in.
-- @column traced_peak_bytes: The highest running sum of the traced allocations and frees.
-- @column peak_in_use_bytes: The highest gauge that the allocator itself recorded, if it keeps one.
-- @column limit_bytes: What the allocator could hold at most, if it says.
-- @column reserved_bytes: In an XSpace, the part of the peak in use that is reserved as the stack of running programs.
-- @column before_trace_bytes: The part that was allocated before the trace, and is still held. NULL in StepStats.
-- @column peak_offset_ns, peak_time_ns: When the traced peak first came: after the trace began, and as in `start_ns`.
-- @column profile_id: The key of `profiles`.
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
