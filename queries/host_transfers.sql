-- The transfers that an XLA program declares with its host, by key.
--
-- These have no times: `transfers` has the measured copies. A declaration that is saved twice counts once. The two ends
-- of a channel are separate rows, so do not add them up.
-- @needs a HostComputeMetadata, or a graph with XLA host ops such as `XlaHostCompute`. Save the graph or the SavedModel
--   of a program that uses outside compilation.
-- @column run, direction, key: The channel.
-- @column tensor_count: Its tensors.
-- @column size_bytes: Their size; NULL if that of any is unknown.
-- @column known_bytes: The size of those that have one.
-- @column origin, node_name, op_type: What declares it.
WITH declared AS (
  SELECT DISTINCT run, direction, key, origin, node_name, op_type, tensor_index, size_bytes FROM host_transfers
)
SELECT run, direction, key, count(tensor_index) AS tensor_count,
  CAST(CASE WHEN count(declared.size_bytes) = count(tensor_index)
    THEN coalesce(sum(declared.size_bytes), 0) END AS BIGINT) AS size_bytes,
  CAST(coalesce(sum(declared.size_bytes), 0) AS BIGINT) AS known_bytes, origin, node_name, op_type
FROM declared
GROUP BY run, direction, key, origin, node_name, op_type
ORDER BY run, direction, known_bytes DESC, key NULLS LAST, origin, node_name NULLS LAST, op_type NULLS LAST
