-- `device_activity`: the view of that name.
-- @include _every_profile
,
-- @include _segments
,
device_activity AS (
  SELECT p.run, p.format, p.capture, s.profile_id, s.host, s.device, s.time_ns AS start_ns, s.length_ns AS duration_ns,
    s.activity, s.has_communication, s.concurrency, s.is_counted
  FROM captured_profiles AS p
  JOIN segments AS s ON s.profile_id = p.profile_id
  WHERE s.length_ns > 0
)
