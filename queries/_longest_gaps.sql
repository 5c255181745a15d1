-- `longest_gaps`: for each capture and type of device, the longest times in which a device ran nothing.
-- @param top count = 20: How many gaps to show for each run and type of device.
-- @include _counted_profiles
,
-- @include _work
,
-- @include _cuts
,
gaps AS (
  SELECT profile_id, step_index, host, device, name AS op_after, start_ns AS end_ns,
    max(end_ns) OVER earlier AS start_ns, max(step_index) OVER earlier AS latest_step_index
  FROM work
  WINDOW earlier AS (
    PARTITION BY profile_id, host, device ORDER BY start_ns, end_ns, name NULLS LAST, step_index NULLS LAST
    ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
longest AS (
  SELECT *
  FROM (
    SELECT p.run, p.format, p.capture, g.profile_id, g.step_index, g.host, g.device, g.op_after, g.start_ns,
      g.end_ns - g.start_ns AS gap_ns,
      row_number() OVER (
        PARTITION BY p.series_id, split_part(g.device, ':', 1)
        ORDER BY g.end_ns - g.start_ns DESC, g.start_ns, g.profile_id, g.host, g.device NULLS LAST) AS place
    FROM counted_profiles AS p
    JOIN gaps AS g ON g.profile_id = p.profile_id
    LEFT JOIN cuts AS c ON c.profile_id = g.profile_id AND c.device = g.device
    WHERE g.end_ns > g.start_ns AND (c.cut_ns IS NULL OR g.end_ns < c.cut_ns)
      AND (NOT p.skips_first_step OR coalesce(g.latest_step_index, g.step_index, 1) > 0)
  ) AS placed
  WHERE place <= $top
),
with_before AS (
  SELECT l.*, w.name AS op_before,
    row_number() OVER (
      PARTITION BY l.profile_id, l.host, l.device, l.start_ns ORDER BY w.start_ns DESC, w.name NULLS LAST) AS nth
  FROM longest AS l
  JOIN work AS w ON w.profile_id = l.profile_id AND w.end_ns = l.start_ns AND w.host = l.host
    AND coalesce(w.device, '') = coalesce(l.device, '')
),
longest_gaps AS (
  SELECT b.run, b.format, b.capture, s.step, b.host, b.device, b.gap_ns, b.op_before, b.op_after, b.start_ns,
    b.profile_id, b.place
  FROM with_before AS b
  LEFT JOIN steps AS s ON s.profile_id = b.profile_id AND s.step_index = b.step_index
  WHERE b.nth = 1
)
