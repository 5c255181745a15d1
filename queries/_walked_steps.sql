-- `walked_steps`: the median step of each series, among those that the parameters allow.
-- @param step int = NULL: The step to walk, warm-up or not.
-- @param profile_id int = NULL: Only the steps of this profile, warm-up or not.
-- @include _counted_steps
,
walked_steps AS (
  SELECT *
  FROM (
    SELECT counted_steps.*, count(*) OVER (PARTITION BY series_id) AS step_count,
      CAST(row_number() OVER (PARTITION BY series_id ORDER BY wall_ns, profile_id, step_index) AS BIGINT) AS nth
    FROM counted_steps
    WHERE ($step IS NULL OR step = $step) AND ($profile_id IS NULL OR profile_id = $profile_id)
      AND (is_counted OR $step IS NOT NULL OR $profile_id IS NOT NULL)
  ) AS numbered
  WHERE 2 * nth BETWEEN step_count AND step_count + 1
)
