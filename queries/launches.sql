-- The host's time to launch GPU kernels, against the time that they run.
--
-- The first row covers all launches, and the others cover one op each.
--
-- If the launch calls take about as long as their kernels, and the delay is short, the GPU is waiting for the host.
-- Fuse the ops, use a larger batch, or replay a CUDA graph. A long delay is good, because it means that the host is
-- running ahead of the GPU. If the host gets so far ahead that the GPU's queue is full, the calls block, and then they
-- are long too.
-- @param top count = 20: How many ops to show for each run.
-- @needs GPU kernels with their launch calls. In PyTorch, profile both the `CPU` and the `CUDA` activity. A RunMetadata
--   does not link the two.
-- @column run: The run.
-- @column measure: The kind of row: `all` or `op`.
-- @column op, call_name: The op, and the call into the GPU's runtime. `op` is NULL if one call ran several ops, as the
--   launch of a CUDA graph does.
-- @column call_count, call_ns: The number of calls, and their time on the host. This leaves out the framework's own
--   time around the calls.
-- @column kernel_count, kernel_ns: The number of kernels that they launched, and those kernels' time on the GPU.
-- @column call_to_kernel_percent: `call_ns` as a percentage of `kernel_ns`.
-- @column mean_delay_ns: The average time from the end of a call to the start of its first kernel.
-- @column short_count, short_percent: The number and the share of the kernels that took less than `short_ns`.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH
-- @include _launch_times
,
listed AS (
  SELECT run, format, capture, loop_name, loop_rank, 'all' AS measure, CAST(NULL AS STRING) AS op,
    CAST(NULL AS STRING) AS call_name, CAST(sum(call_count) AS BIGINT) AS call_count,
    CAST(sum(call_ns) AS BIGINT) AS call_ns, CAST(sum(kernel_count) AS BIGINT) AS kernel_count,
    CAST(sum(kernel_ns) AS BIGINT) AS kernel_ns, CAST(sum(short_count) AS BIGINT) AS short_count,
    CAST(sum(delay_ns) AS BIGINT) AS delay_ns, CAST(0 AS BIGINT) AS place
  FROM launch_times
  GROUP BY run, format, capture, loop_name, loop_rank
  UNION ALL
  SELECT run, format, capture, loop_name, loop_rank, 'op' AS measure, op, call_name, call_count, call_ns, kernel_count,
    kernel_ns, short_count, delay_ns,
    CAST(row_number() OVER (PARTITION BY series_id ORDER BY call_ns DESC, op NULLS LAST, call_name NULLS LAST) AS BIGINT)
      AS place
  FROM launch_times
)
SELECT run, measure, op, call_name, call_count, call_ns, kernel_count, kernel_ns,
  round(10000 * CAST(call_ns AS DOUBLE) / nullif(kernel_ns, 0)) / 100 AS call_to_kernel_percent,
  CAST(floor(CAST(delay_ns AS DOUBLE) / call_count) AS BIGINT) AS mean_delay_ns, short_count,
  round(10000 * CAST(short_count AS DOUBLE) / kernel_count) / 100 AS short_percent, format, capture, loop_name
FROM listed
WHERE place <= $top
ORDER BY run, format, capture NULLS LAST, loop_rank, place
