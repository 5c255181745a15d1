-- `input_times`: the time of each op of an input pipeline, and of each of the user's functions inside a `DataLoader`.
--
-- An op has its self time, and a function, whose `op_type` is `function`, its whole time. A frame is the user's if it is
-- its own source line.
-- @include _counted_ops
,
input_times AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, host, name, op_type,
    CAST(sum(coalesce(num_occurrences, 1)) AS BIGINT) AS call_count, CAST(sum(time_ns) AS BIGINT) AS total_ns
  FROM (
    SELECT series_id, run, format, capture, loop_name, loop_rank, host, name, op_type, num_occurrences, self_ns AS time_ns
    FROM counted_ops
    WHERE kind = 'input'
    UNION ALL
    SELECT p.series_id, p.run, p.format, p.capture, p.loop_name, p.loop_rank, e.host, e.op_name AS name,
      'function' AS op_type, e.num_occurrences, e.duration_ns AS time_ns
    FROM step_slots AS p
    JOIN events AS e ON e.profile_id = p.profile_id AND coalesce(e.step_index, -1) = coalesce(p.step_index, -1)
    WHERE p.is_counted AND e.kind = 'span' AND e.tf_op_name LIKE '%enumerate(DataLoader)%'
      AND substr(e.op_name, 1, length(e.source_file)) = e.source_file
  ) AS inputs
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, host, name, op_type
)
