-- The transfers that an XLA program declares between itself and its host.
--
-- These are declarations, so they have no times. For measured copies, use `transfers`. A declaration that was saved
-- twice counts once. The two ends of a channel are separate rows, so do not add them up.
-- @needs HLO that sends, receives or offloads; a HostComputeMetadata; or a graph with XLA host ops such as
--   `XlaHostCompute`. Save the graph or the SavedModel of a program that uses outside compilation.
-- @column run, direction, key: The run, and the direction and name of the channel.
-- @column tensor_count: How many tensors the channel carries.
-- @column size_bytes: Their total size, or NULL if the size of any of them is unknown. A transfer inside a loop counts
--   once.
-- @column known_bytes: The total size of those whose size is known.
-- @column origin, node_name, op_type: Where the transfer is declared, and the name and type of the op that declares it.
-- @column hlo_module, program_id: The program, if the transfer is declared in HLO.
WITH
-- @include _distinct_programs
,
declared AS (
  SELECT DISTINCT t.run, t.direction, t.key, t.origin, t.node_name, t.op_type, t.tensor_index, t.size_bytes,
    p.hlo_module, p.program_id, p.profile_id
  FROM distinct_programs AS p
  RIGHT JOIN host_transfers AS t ON t.profile_id = p.profile_id AND t.program_id = p.program_id
  WHERE t.program_id IS NULL OR p.program_id IS NOT NULL
)
SELECT run, direction, key, count(tensor_index) AS tensor_count,
  CAST(CASE WHEN count(declared.size_bytes) = count(tensor_index)
    THEN coalesce(sum(declared.size_bytes), 0) END AS BIGINT) AS size_bytes,
  CAST(coalesce(sum(declared.size_bytes), 0) AS BIGINT) AS known_bytes, origin, node_name, op_type, hlo_module, program_id
FROM declared
GROUP BY run, direction, key, origin, node_name, op_type, hlo_module, program_id, profile_id
ORDER BY run, direction, known_bytes DESC, key NULLS LAST, origin, node_name NULLS LAST, op_type NULLS LAST,
  hlo_module NULLS LAST, program_id NULLS LAST
