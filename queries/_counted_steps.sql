-- `counted_steps`: every step once. `is_counted` says whether statistics include it. Follows `_counted_profiles`.
counted_steps AS (
  SELECT p.series_id, p.run, p.format, p.capture, s.profile_id, s.step_index, s.step, s.host, s.start_ns, s.duration_ns,
    p.has_warmup AND s.step_index = 0 AS is_warmup,
    NOT (p.skips_first_step AND s.step_index = 0) AS is_counted
  FROM counted_profiles AS p
  JOIN steps AS s ON s.profile_id = p.profile_id
)
