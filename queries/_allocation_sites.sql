-- `allocation_sites`: the host event around each allocator event of an XSpace or a PyTorch trace, up to the highest peaks.
-- @include _highest_peaks
,
allocation_sites AS (
  SELECT a.profile_id, a.event_id, parent.name AS allocated_in
  FROM highest_peaks AS k
  JOIN allocations AS a ON a.profile_id = k.profile_id AND a.host = k.host
    AND coalesce(a.allocator_name, '') = coalesce(k.allocator_name, '')
  JOIN events AS e ON e.profile_id = a.profile_id AND e.event_id = a.event_id
  JOIN events AS parent ON parent.profile_id = e.profile_id AND parent.event_id = e.parent_event_id
  WHERE a.time_ns <= k.peak_time_ns
)
