-- The chain of ops that set the step's length: from the last op back through what each op waited for.
--
-- That is usually the input that finished last. But an op can have its inputs and still wait for a thread, or for its GPU.
-- If other ops ran there for at least half of the wait, and the last of them ended in its second half, the chain goes on
-- through that op.
--
-- It takes one step of each run: that of median duration, unless `step` says which. The walk passes through nodes
-- that left no row, and from a `_Recv` to its `_Send`. Running and waiting times add up to the time from the step's
-- start to the last op's end. A node on a GPU lasts from its first kernel to its last. The graph is the one saved with
-- the step, or else another of the run's.
-- @not_portable the statement only fetches the step's ops and graph. steplake walks them itself.
-- @needs a graph and timed ops of the same names in one run. Trace with
--   `RunOptions(trace_level=FULL_TRACE, output_partition_graphs=True)`. An XSpace or a Chrome trace holds no graph.
-- @column run, step: The step.
-- @column hop: 1 is the last op, 2 the op that it waited for, and so on.
-- @column name, op_type, host, device: The op.
-- @column offset_ns: Its start, after the step's.
-- @column running_ns: How long it ran.
-- @column waiting_ns: From the end of the op that it waited for, or the start of the step, to its own start.
-- @column received: The tensor, if it waited for an input that came through a `_Send` and a `_Recv`.
-- @column start_ns, profile_id: Its start on the axis of the tables, and the key of its profile.
-- @column waited_for: `input` if the next hop made its latest input, and `thread` or `device` if the next hop held what it
--   needed to run on. NULL where the chain ends.
-- @column queued_ns: If it waited for a thread or a device, how long it had been ready to run.
WITH
-- @include _walked_steps
,
chosen_steps AS (SELECT * FROM walked_steps WHERE run IN (SELECT run FROM profile_graphs)),
-- Partitions are the graph as it ran. A copy of the step may hold them where the counted one does not.
chosen_graphs AS (
  SELECT run, step_profile_id, source_id, graph_id
  FROM (
    SELECT c.run, c.profile_id AS step_profile_id, holder.source_id, g.graph_id,
      dense_rank() OVER (
        PARTITION BY c.profile_id
        ORDER BY g.role NOT LIKE '%partition', coalesce(holder.fingerprint = own.fingerprint, FALSE) DESC,
          holder.source_id <> own.source_id, g.profile_id, g.role) AS preference
    FROM chosen_steps AS c
    JOIN profiles AS own ON own.profile_id = c.profile_id
    JOIN profile_graphs AS g ON g.run = c.run
    JOIN profiles AS holder ON holder.profile_id = g.profile_id
  ) AS candidates
  WHERE preference = 1
)
SELECT c.run, c.profile_id, c.step, c.start_ns AS step_start_ns, o.framework_name AS name, o.op_type, o.host, o.device,
  o.kind, o.start_ns, o.duration_ns, NULL AS inputs, NULL AS tensor_name, NULL AS route, executed.queued_ns
FROM chosen_steps AS c
JOIN ops AS o ON o.profile_id = c.profile_id AND o.step_index = c.step_index
LEFT JOIN node_stats AS executed ON executed.profile_id = o.profile_id AND executed.exec_id = o.exec_id
WHERE o.framework_name IS NOT NULL AND o.start_ns IS NOT NULL AND o.duration_ns >= 0
UNION ALL
SELECT g.run, g.step_profile_id AS profile_id, NULL AS step, NULL AS step_start_ns, n.node_name AS name, n.op_type,
  n.host, n.device, 'node' AS kind, NULL AS start_ns, NULL AS duration_ns,
  array_to_string(n.inputs, ' ') AS inputs, n.attrs['tensor_name'] AS tensor_name,
  concat(n.attrs['send_device'], ' ', n.attrs['recv_device']) AS route, NULL AS queued_ns
FROM chosen_graphs AS g
JOIN graph_nodes AS n ON n.source_id = g.source_id AND n.graph_id = g.graph_id
WHERE n.function_name IS NULL
