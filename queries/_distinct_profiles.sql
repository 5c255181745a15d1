-- `distinct_profiles`: one copy of each profile of a run. Copies have the same timings.
distinct_profiles AS (
  SELECT run, profile_id, step, host, capture, origin_ns, fingerprint,
    CASE WHEN message_type = 'XSpace' THEN 'xspace' ELSE 'step_stats' END AS format
  FROM (
    SELECT run, profile_id, step, host, capture, origin_ns, fingerprint, message_type,
      row_number() OVER (
        PARTITION BY run, fingerprint ORDER BY is_partial, message_type, step NULLS LAST, profile_id) AS copy_number
    FROM profiles
    WHERE fingerprint IS NOT NULL
  ) AS copies
  WHERE copy_number = 1
)
