-- `captured_profiles`: the distinct profiles, each with the capture that it is part of.
--
-- Each host names a capture's folder by its own clock, so one capture can lie in several folders. Those that overlap in
-- time and hold different hosts are one capture, which takes the first of their names.
-- @include _distinct_profiles
,
captured_profiles AS (
  SELECT run, profile_id, step, host, origin_ns, fingerprint, format,
    CASE WHEN max(repeats_host) OVER together = 0 THEN min(capture) OVER together ELSE capture END AS capture
  FROM (
    SELECT numbered.*,
      CASE WHEN has_times AND min(capture) OVER same_host = max(capture) OVER same_host THEN 0 ELSE 1 END AS repeats_host
    FROM (
      SELECT run, profile_id, step, host, origin_ns, fingerprint, format, capture, has_times,
        sum(starts_group) OVER (
          PARTITION BY run, format, has_times ORDER BY first_ns, capture, profile_id
          ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS group_number
      FROM (
        SELECT folders.*,
          CASE WHEN first_ns <= max(last_ns) OVER (
            PARTITION BY run, format, has_times ORDER BY first_ns, capture, profile_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) THEN 0 ELSE 1 END AS starts_group
        FROM (
          SELECT distinct_profiles.*, min(origin_ns) OVER folder AS first_ns, max(end_ns) OVER folder AS last_ns,
            capture IS NOT NULL AND count(origin_ns) OVER folder > 0 AND count(end_ns) OVER folder > 0 AS has_times
          FROM distinct_profiles
          WINDOW folder AS (PARTITION BY run, format, capture)
        ) AS folders
      ) AS chained
    ) AS numbered
    WINDOW same_host AS (PARTITION BY run, format, has_times, group_number, host)
  ) AS checked
  WINDOW together AS (PARTITION BY run, format, has_times, group_number)
)
