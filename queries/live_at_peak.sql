-- Which ops hold memory at the traced peak.
--
-- For each run, host and allocator, it takes the profile with the highest traced peak, and lists the *holders* of the
-- memory at that moment. In a StepStats, a holder is a graph node. In the other formats, it is all the buffers that
-- have the same op, size and shape. If the trace names no op, `allocated_in` shows what asked for the memory.
--
-- The column `live_bytes` adds up to exactly the traced peak. The row `(other holders)` sums the holders beyond `top`.
-- The row `(remainder)` is the part that no live buffer explains, and it is negative if memory from before the trace
-- was freed.
--
-- Memory that is reserved, or that was allocated before the trace began, has no records and therefore no holder. It can
-- be most of the peak in use. `memory_peak` shows how large it is.
-- @param top count = 20: How many holders to show for each allocator.
-- @param by op|scope|line = op: Whether to group the buffers by `op`, `scope` or `line`. A scope is the path of
--   PyTorch's modules, or else the name of an op without its last part. Only PyTorch records lines. For the lines of a
--   JAX program, use `program_memory`.
-- @column run, step, host, allocator_name: The run, the step in which the peak came, the host and the allocator.
-- @column name, op_type: The op that allocated the memory, or its scope or line. Only a StepStats gives the op's type.
-- @column live_bytes, share_percent: How much it holds, and its share of the peak.
-- @column scratch_bytes: How much of that is temporary memory, rather than an op's output.
-- @column buffer_count: How many live buffers it has.
-- @column dtype, shape: The element type and the dimensions of its buffers. In a StepStats, they are those of its
--   largest live output.
-- @column allocated_in: The host event during which the memory was allocated. It is NULL in a StepStats.
-- @column traced_peak_bytes, profile_id: The traced peak, and the key of its profile.
WITH
-- @include _highest_peaks
,
-- @include _allocation_sites
,
-- One row for each address, where the last record decides. Without addresses, an execution's frees cancel its
-- allocations of the same size.
buffers AS (
  SELECT run, peak_step, profile_id, host, allocator_name, traced_peak_bytes, exec_id, event_id, node_name, dtype,
    shape, region_type, abs(alloc_bytes) AS size_bytes,
    CAST(greatest(coalesce(CASE WHEN addr IS NULL THEN net_bytes ELSE alloc_bytes END, 0), 0) AS BIGINT) AS live_bytes
  FROM (
    SELECT records.*, sum(alloc_bytes) OVER (PARTITION BY profile_id, host, allocator_name, exec_id, buffer_key)
      AS net_bytes,
      row_number() OVER (
        PARTITION BY profile_id, host, allocator_name, exec_id, buffer_key
        ORDER BY time_ns DESC, event_id DESC NULLS LAST) AS nth
    FROM (
      SELECT k.run, k.peak_step, k.profile_id, k.host, k.allocator_name, k.traced_peak_bytes, a.exec_id, a.event_id,
        CASE $by WHEN 'op' THEN a.node_name
          WHEN 'scope' THEN coalesce(a.scope, regexp_replace(a.node_name, '/[^/]*$', ''))
          ELSE a.source_file || ':' || CAST(a.source_line AS STRING) END AS node_name,
        a.dtype, a.shape, a.region_type, a.alloc_bytes, a.addr, a.time_ns,
        coalesce(a.addr, abs(a.alloc_bytes)) AS buffer_key
      FROM highest_peaks AS k
      JOIN allocations AS a ON a.profile_id = k.profile_id AND a.host = k.host
        AND coalesce(a.allocator_name, '') = coalesce(k.allocator_name, '')
      WHERE a.time_ns <= k.peak_time_ns
    ) AS records
  ) AS numbered
  WHERE nth = 1
),
-- A buffer is an output if its execution has one of that size. The others are scratch, up to what it declared.
described AS (
  SELECT *
  FROM (
    SELECT b.run, b.peak_step, b.profile_id, b.host, b.allocator_name, b.traced_peak_bytes, b.exec_id, b.node_name,
      CASE WHEN $by = 'op' THEN n.op_type END AS op_type, CASE WHEN $by = 'op' THEN e.allocated_in END AS allocated_in,
      b.size_bytes, b.live_bytes, CASE WHEN $by = 'op' THEN coalesce(b.dtype, o.dtype) END AS dtype,
      CASE WHEN $by = 'op' THEN coalesce(b.shape, o.shape) END AS shape,
      CASE
        WHEN b.region_type = 'temp' THEN b.live_bytes
        WHEN b.exec_id IS NULL THEN 0
        ELSE least(
          greatest(b.live_bytes - b.size_bytes * count(o.exec_id) OVER same_buffer, 0),
          greatest(coalesce(n.temp_memory_size, 0) + coalesce(n.device_temp_memory_size, 0), 0))
      END AS scratch_bytes,
      row_number() OVER (
        PARTITION BY b.profile_id, b.host, b.allocator_name, b.exec_id, b.event_id, b.size_bytes
        ORDER BY o.slot NULLS LAST) AS nth
    FROM buffers AS b
    LEFT JOIN node_outputs AS o ON o.profile_id = b.profile_id AND o.exec_id = b.exec_id
      AND b.size_bytes IN (o.requested_bytes, o.allocated_bytes)
    LEFT JOIN node_stats AS n ON n.profile_id = b.profile_id AND n.exec_id = b.exec_id
    LEFT JOIN allocation_sites AS e ON e.profile_id = b.profile_id AND e.event_id = b.event_id
    WINDOW same_buffer AS (PARTITION BY b.profile_id, b.host, b.allocator_name, b.exec_id, b.event_id, b.size_bytes)
  ) AS with_outputs
  WHERE nth = 1
),
holders AS (
  SELECT *
  FROM (
    SELECT run, peak_step, profile_id, host, allocator_name, traced_peak_bytes, node_name, op_type, allocated_in, dtype,
      shape, size_key, sum(live_bytes) OVER holder AS live_bytes, sum(scratch_bytes) OVER holder AS scratch_bytes,
      sum(CAST(live_bytes AS DOUBLE) / nullif(size_bytes, 0)) OVER holder AS buffer_count,
      row_number() OVER (
        PARTITION BY profile_id, host, allocator_name, node_name, allocated_in, size_key, dtype_key, shape_key
        ORDER BY live_bytes > 0 DESC, dtype IS NULL, size_bytes DESC NULLS LAST, exec_id NULLS LAST) AS nth
    FROM (
      SELECT described.*, CASE WHEN exec_id IS NULL AND $by = 'op' THEN size_bytes END AS size_key,
        CASE WHEN exec_id IS NULL THEN dtype END AS dtype_key,
        CASE WHEN exec_id IS NULL THEN CAST(shape AS STRING) END AS shape_key
      FROM described
    ) AS keyed
    WINDOW holder AS (PARTITION BY profile_id, host, allocator_name, node_name, allocated_in, size_key, dtype_key,
      shape_key)
  ) AS summed
  WHERE nth = 1
),
placed AS (
  SELECT numbered.*, sum(live_bytes) OVER same_peak AS explained_bytes,
    sum(CASE WHEN place > $top THEN live_bytes END) OVER same_peak AS other_bytes,
    sum(CASE WHEN place > $top THEN scratch_bytes END) OVER same_peak AS other_scratch_bytes,
    sum(CASE WHEN place > $top THEN buffer_count END) OVER same_peak AS other_count
  FROM (
    SELECT holders.*, CAST(row_number() OVER (
      PARTITION BY profile_id, host, allocator_name
      ORDER BY live_bytes DESC, node_name NULLS LAST, allocated_in NULLS LAST, size_key NULLS LAST, dtype NULLS LAST,
        replace(replace(CAST(shape AS STRING), ' ', ''), ']', '') NULLS LAST) AS BIGINT) AS place
    FROM holders
  ) AS numbered
  WINDOW same_peak AS (PARTITION BY profile_id, host, allocator_name)
),
-- The first holder of each peak also yields the two closing rows.
lines AS (
  SELECT placed.*, part,
    CAST(CASE part WHEN 1 THEN live_bytes WHEN 2 THEN other_bytes ELSE traced_peak_bytes - explained_bytes END
      AS BIGINT) AS line_bytes
  FROM (SELECT 1 AS part UNION ALL SELECT 2 AS part UNION ALL SELECT 3 AS part) AS parts
  CROSS JOIN placed
  WHERE place = 1 OR (part = 1 AND place <= $top)
)
SELECT run, peak_step AS step, host, allocator_name,
  CASE part WHEN 1 THEN node_name WHEN 2 THEN '(other holders)' ELSE '(remainder)' END AS name,
  CASE WHEN part = 1 THEN op_type END AS op_type, line_bytes AS live_bytes,
  round(10000 * CAST(line_bytes AS DOUBLE) / nullif(traced_peak_bytes, 0)) / 100 AS share_percent,
  CAST(CASE part WHEN 1 THEN scratch_bytes WHEN 2 THEN other_scratch_bytes END AS BIGINT) AS scratch_bytes,
  CAST(CASE part WHEN 1 THEN buffer_count WHEN 2 THEN other_count END AS BIGINT) AS buffer_count,
  CASE WHEN part = 1 THEN dtype END AS dtype, CASE WHEN part = 1 THEN shape END AS shape,
  CASE WHEN part = 1 THEN allocated_in END AS allocated_in, traced_peak_bytes, profile_id
FROM lines
WHERE line_bytes <> 0
ORDER BY run, host, allocator_name NULLS LAST, profile_id, part, place
