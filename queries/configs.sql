-- TensorFlow's session settings, side by side across runs.
--
-- It shows the thread counts, and every setting that at least one config changes from its default. The settings that
-- differ come first. If a run has several configs that disagree, it has a row for each value.
-- @needs a ConfigProto, which traces do not hold. Save `str(config)` as `config.pbtxt` in the run's folder, or give a
--   SavedModel.
-- @column setting: The path of the field in ConfigProto.
-- @column run, value: The run, and its value for the setting. The value is `(default)` if the run does not set it.
-- @column differs: Whether the configs disagree on this setting.
WITH
settings AS (
  SELECT setting
  FROM (
    SELECT setting, row_number() OVER (PARTITION BY setting ORDER BY setting) AS nth
    FROM (
      SELECT setting FROM config_settings
      UNION ALL SELECT 'inter_op_parallelism_threads' AS setting
      UNION ALL SELECT 'intra_op_parallelism_threads' AS setting
    ) AS named
  ) AS numbered
  WHERE nth = 1
),
run_values AS (
  SELECT DISTINCT s.setting, c.run, coalesce(v.value, '(default)') AS value
  FROM settings AS s
  CROSS JOIN session_configs AS c
  LEFT JOIN config_settings AS v
    ON v.source_id = c.source_id AND v.config_index = c.config_index AND v.setting = s.setting
)
SELECT setting, run, value, min(value) OVER (PARTITION BY setting) <> max(value) OVER (PARTITION BY setting) AS differs
FROM run_values
ORDER BY differs DESC, setting, run, value
