-- `stretches`: each step of a profile, once for each of the profile's devices. A profile with no steps is one stretch,
-- from its first op to its last. `signs` turns a row into its start (1) and its end (-1).
-- @include _counted_profiles
,
-- @include _work
,
signs AS (SELECT 1 AS sign UNION ALL SELECT -1 AS sign),
profile_steps AS (
  SELECT p.run, p.format, p.profile_id, s.step, s.step_index, s.start_ns, s.duration_ns,
    p.has_warmup AND coalesce(s.step_index, -1) = 0 AS is_warmup,
    NOT (p.skips_first_step AND coalesce(s.step_index, -1) = 0) AS is_counted
  FROM counted_profiles AS p
  LEFT JOIN steps AS s ON s.profile_id = p.profile_id
),
stretches AS (
  SELECT s.profile_id, d.host, d.device, s.step_index, s.is_counted, coalesce(s.start_ns, d.first_ns) AS start_ns,
    coalesce(s.start_ns + s.duration_ns, d.last_ns) AS end_ns
  FROM profile_steps AS s
  JOIN (
    SELECT profile_id, host, device, min(min(start_ns)) OVER (PARTITION BY profile_id) AS first_ns,
      max(max(end_ns)) OVER (PARTITION BY profile_id) AS last_ns
    FROM work
    GROUP BY profile_id, host, device
  ) AS d ON d.profile_id = s.profile_id
)
