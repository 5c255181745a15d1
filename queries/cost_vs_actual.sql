-- The times in TensorFlow's cost model, against the measured times.
--
-- The largest differences come first. An op's time in one step is defined as in TensorFlow's cost graph: it is its
-- longest execution on a CPU, and the sum of its kernels on an accelerator. Both the cost and the measured time are
-- medians.
--
-- A cost graph is itself a measurement, so it agrees with the step that it was made from.
-- @param top count = 20: How many rows to show for each run and origin.
-- @needs costs and timed ops with the same names in one run. Trace with `GraphOptions(build_cost_model=1)` in the
--   ConfigProto, or put an OpPerformanceList in the folder of the trace.
-- @column run, name, op_type: The run, and the name and type of the graph node.
-- @column origin: Where the cost comes from: `cost_graph` or `op_performance`.
-- @column cost_ns, actual_ns: The time in the cost model, and the time in the trace.
-- @column error_ns, actual_over_cost: The actual time minus the cost, and the actual time divided by the cost.
-- @column step_count: The number of steps in which it was measured.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH
-- @include _counted_ops
,
costs AS (
  SELECT run, origin, node_name, median(CAST(cost_ns AS DOUBLE)) AS cost_ns
  FROM (
    SELECT c.run, c.origin, c.node_name, max(c.compute_cost_ns) AS cost_ns
    FROM profiles AS p
    JOIN op_costs AS c ON c.profile_id = p.profile_id
    WHERE c.compute_cost_ns IS NOT NULL
    GROUP BY c.run, c.origin, c.node_name, coalesce(p.fingerprint, p.profile_id)
  ) AS once
  GROUP BY run, origin, node_name
),
actuals AS (
  SELECT run, format, capture, loop_name, loop_rank, name, min(op_type) AS op_type,
    median(CAST(time_ns AS DOUBLE)) AS actual_ns, count(*) AS step_count
  FROM (
    SELECT run, format, capture, loop_name, loop_rank, name, min(op_type) AS op_type, max(time_ns) AS time_ns
    FROM (
      SELECT run, format, capture, loop_name, loop_rank, profile_id, step_index, framework_name AS name,
        min(op_type) AS op_type,
        CASE WHEN device LIKE 'CPU%' THEN max(duration_ns) ELSE CAST(sum(self_ns) AS BIGINT) END AS time_ns
      FROM counted_ops
      WHERE kind <> 'launch' AND num_occurrences IS NULL AND run IN (SELECT run FROM op_costs)
      GROUP BY run, format, capture, loop_name, loop_rank, profile_id, step_index, host, device, framework_name
    ) AS by_device
    GROUP BY run, format, capture, loop_name, loop_rank, profile_id, step_index, name
  ) AS by_step
  GROUP BY run, format, capture, loop_name, loop_rank, name
),
compared AS (
  SELECT c.run, a.format, a.name, a.op_type, c.origin, CAST(floor(c.cost_ns) AS BIGINT) AS cost_ns,
    CAST(floor(a.actual_ns) AS BIGINT) AS actual_ns, a.step_count, a.capture, a.loop_name, a.loop_rank,
    row_number() OVER (PARTITION BY c.run, a.format, a.capture, a.loop_rank, c.origin
      ORDER BY abs(a.actual_ns - c.cost_ns) DESC, a.name) AS place
  FROM costs AS c
  JOIN actuals AS a ON a.run = c.run AND a.name = c.node_name
)
SELECT run, name, op_type, origin, cost_ns, actual_ns, actual_ns - cost_ns AS error_ns,
  round(1000 * CAST(actual_ns AS DOUBLE) / nullif(cost_ns, 0)) / 1000 AS actual_over_cost, step_count, format,
  capture, loop_name
FROM compared
WHERE place <= $top
ORDER BY run, format, capture NULLS LAST, loop_rank, origin, place
