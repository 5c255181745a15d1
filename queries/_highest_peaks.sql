-- `highest_peaks`: for each run, format, host and allocator, the traced peak of the profile where it is highest.
-- @param step int = NULL: Look only at the peaks that `memory_peak` lists for this step.
-- @param profile_id int = NULL: Look only at this profile.
-- @include _distinct_profiles
,
-- @include _traced_peaks
,
highest_peaks AS (
  SELECT *
  FROM (
    SELECT p.run, coalesce(k.step, p.step) AS peak_step, k.profile_id, k.host, k.allocator_name, k.traced_peak_bytes,
      k.peak_time_ns,
      row_number() OVER (
        PARTITION BY p.run, p.format, k.host, k.allocator_name
        ORDER BY k.traced_peak_bytes DESC, k.peak_time_ns, k.profile_id) AS place
    FROM distinct_profiles AS p
    JOIN traced_peaks AS k ON k.profile_id = p.profile_id
    WHERE k.traced_peak_bytes IS NOT NULL AND ($profile_id IS NULL OR p.profile_id = $profile_id)
      AND ($step IS NULL OR coalesce(k.step, p.step) = $step)
  ) AS placed
  WHERE place = 1
)
