-- `launch_times`: the host's calls that launched kernels, summed by call and op for each series.
--
-- A call and its kernels share a correlation id. Where several host events have one id, the longest is the call. A copy
-- is no launch, since its call can last as long as the copy does.
-- @param short_ns count = 10000: A kernel counts as short if it takes fewer nanoseconds than this.
-- @include _step_slots
,
launched AS (
  SELECT profile_id, correlation_id, min(coalesce(step_index, -1)) AS step_index,
    CASE WHEN min(op_name) = max(op_name) THEN min(op_name) END AS op, min(start_ns) AS start_ns,
    count(*) AS kernel_count, sum(duration_ns) AS kernel_ns,
    count(CASE WHEN duration_ns < $short_ns THEN 1 END) AS short_count
  FROM events
  WHERE correlation_id IS NOT NULL AND start_ns IS NOT NULL AND duration_ns IS NOT NULL AND plane NOT LIKE '/host:%'
    AND kind IN ('compute', 'collective')
  GROUP BY profile_id, correlation_id
),
calls AS (
  SELECT profile_id, correlation_id, name, start_ns, duration_ns,
    row_number() OVER (PARTITION BY profile_id, correlation_id ORDER BY duration_ns DESC, start_ns, event_id) AS nth
  FROM events
  WHERE correlation_id IS NOT NULL AND start_ns IS NOT NULL AND duration_ns IS NOT NULL AND plane LIKE '/host:%'
    AND kind <> 'duplicate'
),
launch_times AS (
  SELECT p.series_id, p.run, p.format, p.capture, p.loop_name, p.loop_rank, c.name AS call_name, k.op,
    count(*) AS call_count, CAST(sum(c.duration_ns) AS BIGINT) AS call_ns,
    CAST(sum(k.kernel_count) AS BIGINT) AS kernel_count, CAST(sum(k.kernel_ns) AS BIGINT) AS kernel_ns,
    CAST(sum(k.short_count) AS BIGINT) AS short_count,
    CAST(sum(greatest(k.start_ns - c.start_ns - c.duration_ns, 0)) AS BIGINT) AS delay_ns
  FROM step_slots AS p
  JOIN launched AS k ON k.profile_id = p.profile_id AND k.step_index = coalesce(p.step_index, -1)
  JOIN calls AS c ON c.profile_id = k.profile_id AND c.correlation_id = k.correlation_id
  WHERE p.is_counted AND c.nth = 1
  GROUP BY p.series_id, p.run, p.format, p.capture, p.loop_name, p.loop_rank, c.name, k.op
)
