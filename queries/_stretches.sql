-- `stretches`: the wall time of each step of a profile, once for each of the profile's devices, as far as that device was
-- traced. A profile with no steps is one stretch, from its first op to its last. `signs` turns a row into its start (1)
-- and its end (-1).
-- @include _step_slots
,
-- @include _work
,
-- @include _cuts
,
signs AS (SELECT 1 AS sign UNION ALL SELECT -1 AS sign),
profile_steps AS (SELECT * FROM step_slots WHERE is_timed OR profile_step_count = 0),
stretches AS (
  SELECT profile_id, series_id, host, device, step_index, is_counted, start_ns,
    CASE WHEN cut_ns < end_ns THEN cut_ns ELSE end_ns END AS end_ns
  FROM (
    SELECT s.profile_id, s.series_id, d.host, d.device, s.step_index, s.is_counted, c.cut_ns,
      coalesce(s.wall_start_ns, d.first_ns) AS start_ns, coalesce(s.wall_start_ns + s.wall_ns, d.last_ns) AS end_ns
    FROM profile_steps AS s
    JOIN (
      SELECT profile_id, host, device, min(min(start_ns)) OVER (PARTITION BY profile_id) AS first_ns,
        max(max(end_ns)) OVER (PARTITION BY profile_id) AS last_ns
      FROM work
      GROUP BY profile_id, host, device
    ) AS d ON d.profile_id = s.profile_id
    LEFT JOIN cuts AS c ON c.profile_id = d.profile_id AND c.device = d.device
  ) AS whole
  WHERE cut_ns IS NULL OR cut_ns > start_ns
)
