-- The time of each stage of the input pipeline, and each step's wait for input.
--
-- The result has two kinds of row. A `stage` row gives the self time of one stage of tf.data, or of PyTorch's
-- `DataLoader`. A stage that only buffers, such as `Prefetch`, shows how long its consumer waited. The stage to speed
-- up is the slowest one that feeds it, which runs in the background, and `is_slowest` marks that stage.
--
-- A `wait` row gives the time for which one step waited for input. A wait is an `IteratorGetNext`, a dequeue, an
-- infeed, a fetch from a `DataLoader`, or the outermost iterator on a thread that does not belong to tf.data. Waits
-- count only while they hold the step up, and time in which several overlap counts once. A step that fetches no input
-- has no row. The waits before the first step and after the last share one row for each profile.
-- @needs input ops. Feed the model from `tf.data`, a queue or a `DataLoader` while it is traced. Feeds and NumPy arrays
--   leave nothing in a trace.
-- @column run, host: The run, and the host that runs the pipeline.
-- @column measure: The kind of row: `stage` or `wait`.
-- @column stage: The name of the stage. It comes after the names of the stages that it feeds, as in `Prefetch::Map`.
-- @column step: The step that waited.
-- @column count, total_ns: The number of calls, and their total time.
-- @column share_percent: For a stage, its share of the time of all stages. For a wait, its share of the step, or of the
--   whole profile if it is in no step.
-- @column profile_id, step_index: For a wait, the key of its step in the table `steps`.
-- @column capture, loop_name: The capture and the loop. Each combination has its own rows.
-- @column is_slowest: Whether this is the stage to speed up.
-- @column inside, inside_ns: The op, or the function of yours, that takes most of that stage's time, and how long it
--   takes.
WITH
-- @include _step_slots
,
-- @include _input_stages
,
-- @include _work_spans
,
-- @include _input_waits
,
measures AS (
  SELECT run, format, capture, loop_name, loop_rank, host, 'stage' AS measure, stage,
    CAST(NULL AS BIGINT) AS step, call_count, total_ns,
    CAST(sum(total_ns) OVER (PARTITION BY run, format, capture, loop_rank, host) AS BIGINT) AS whole_ns,
    CAST(NULL AS BIGINT) AS profile_id, CAST(NULL AS BIGINT) AS step_index, -total_ns AS position, is_slowest,
    inside, inside_ns
  FROM input_stages
  UNION ALL
  SELECT s.run, s.format, s.capture, s.loop_name, s.loop_rank, w.host, 'wait' AS measure, CAST(NULL AS STRING) AS stage,
    s.step, w.wait_count AS call_count, w.wait_ns AS total_ns, coalesce(s.wall_ns, e.duration_ns) AS whole_ns,
    w.profile_id, w.step_index, s.start_ns AS position, CAST(NULL AS BOOLEAN) AS is_slowest,
    CAST(NULL AS STRING) AS inside, CAST(NULL AS BIGINT) AS inside_ns
  FROM step_slots AS s
  JOIN input_waits AS w ON w.profile_id = s.profile_id AND coalesce(w.step_index, -1) = coalesce(s.step_index, -1)
  JOIN (SELECT profile_id, max(end_ns) - min(start_ns) AS duration_ns FROM work_spans GROUP BY profile_id) AS e
    ON e.profile_id = s.profile_id
  WHERE s.is_counted
)
SELECT run, host, measure, stage, step, call_count AS count, total_ns,
  round(10000 * CAST(total_ns AS DOUBLE) / nullif(whole_ns, 0)) / 100 AS share_percent, profile_id, step_index, capture,
  loop_name, is_slowest, inside, inside_ns
FROM measures
ORDER BY run, format, capture NULLS LAST, loop_rank, host, measure, position NULLS LAST, stage NULLS LAST,
  profile_id NULLS LAST, step_index NULLS LAST
