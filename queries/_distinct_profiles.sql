-- `distinct_profiles`: one copy of each profile of a run. Copies have the same timings.
-- A format is named after its message, but for RunMetadata, whose timings are a StepStats inside it.
distinct_profiles AS (
  SELECT run, profile_id, step, host, capture, origin_ns, end_ns, fingerprint,
    CASE WHEN message_type IN ('RunMetadata', 'StepStats') THEN 'step_stats'
      WHEN message_type = 'ChromeTrace' THEN 'chrome_trace' ELSE lower(message_type) END AS format
  FROM (
    SELECT run, profile_id, step, host, capture, origin_ns, end_ns, fingerprint, message_type,
      row_number() OVER (
        PARTITION BY run, fingerprint ORDER BY is_partial, message_type, step NULLS LAST, profile_id) AS copy_number
    FROM profiles
    WHERE fingerprint IS NOT NULL
  ) AS copies
  WHERE copy_number = 1
)
