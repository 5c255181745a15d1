-- `distinct_programs`: one copy of each program of a run, however many hosts and dumps hold it.
--
-- A dump also holds a program as it was before it was optimised. That counts only if the run has no later form of it.
distinct_programs AS (
  SELECT run, profile_id, program_id, hlo_module, total_bytes, peak_bytes, has_run
  FROM (
    SELECT run, profile_id, program_id, hlo_module, total_bytes, peak_bytes, has_run,
      row_number() OVER (
        PARTITION BY run, hlo_module, fingerprint ORDER BY has_run DESC NULLS LAST, program_id, profile_id) AS copy_number,
      count(total_bytes) OVER (PARTITION BY run, hlo_module) AS optimised_count
    FROM hlo_modules
  ) AS copies
  WHERE copy_number = 1 AND (total_bytes IS NOT NULL OR optimised_count = 0)
)
