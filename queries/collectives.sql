-- Each collective's size, bandwidth, and time spent waiting for the last rank.
--
-- A collective cannot finish until every rank has joined it. So the shortest time that any rank spent in it is taken as
-- the time of the transfer itself, and whatever the other ranks spent beyond that is waiting.
--
-- The ranks' records are matched by step, op, process group and order, so their clocks need not agree. If a record has
-- no match on another rank, `transfer_ns` and `wait_ns` are NULL, and the bandwidth includes the waiting.
-- @param top count = 20: How many rows to show for each run.
-- @needs collectives, which only a trace of several devices or ranks holds. Put the trace of every rank in one folder.
-- @column run: The run.
-- @column collective, name, process_group: The kind of collective, the name of its op, and PyTorch's name for its group
--   of ranks.
-- @column size_bytes: Its size on one rank. In PyTorch this is the larger of its input and its output. In XLA it is its
--   input.
-- @column count: How often it ran. One collective counts once, however many ranks took part.
-- @column rank_count, group_size: How many of its ranks were traced, and how many took part.
-- @column total_ns: The total time that one rank spent in it, averaged over the ranks.
-- @column transfer_ns, wait_ns, wait_percent: That time divided into transferring and waiting, and the waiting as a
--   share of it.
-- @column bytes_per_second: `size_bytes` divided by the time of one transfer. It is NULL for the start and the end of
--   an asynchronous collective on a TPU, because the bytes move between the two.
-- @column bus_bytes_per_second: That rate adjusted for the traffic on the links, to compare with their peak. It uses
--   the factors of `busbw` in nccl-tests.
-- @column late_host, late_device: The rank that the others waited for longest.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
WITH
-- @include _numbered_slots
,
-- @include _collective_ops
,
ordered AS (
  SELECT s.series_id, s.run, s.format, s.capture, s.loop_name, s.loop_rank, s.step, s.lone_id, s.nth, c.profile_id, c.host,
    c.device, c.name, coalesce(c.collective, c.op_type) AS collective, c.process_group, c.collective_bytes, c.group_size,
    c.duration_ns,
    c.device NOT LIKE 'GPU%' AND (concat_ws(' ', c.name, c.op_type) LIKE '%-start%'
      OR concat_ws(' ', c.name, c.op_type) LIKE '%-done%') AS is_one_end,
    row_number() OVER (
      PARTITION BY c.profile_id, c.step_index, c.host, c.device, c.name, coalesce(c.collective, c.op_type), c.process_group
      ORDER BY c.start_ns, c.duration_ns, c.collective_bytes NULLS LAST, c.group_size NULLS LAST) AS turn,
    -- A rank that recorded more of them in a step, or fewer, would be matched with the wrong ones.
    count(*) OVER (
      PARTITION BY c.profile_id, c.step_index, c.host, c.device, c.name, coalesce(c.collective, c.op_type), c.process_group)
      AS turn_count
  FROM numbered_slots AS s
  JOIN collective_ops AS c ON c.profile_id = s.profile_id AND coalesce(c.step_index, -1) = coalesce(s.step_index, -1)
  WHERE s.is_counted
),
matched AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, collective, name, process_group,
    max(collective_bytes) AS size_bytes, max(group_size) AS group_size, count(*) AS rank_count,
    max(CASE WHEN is_one_end THEN 1 ELSE 0 END) AS is_one_end, min(duration_ns) AS least_ns,
    CAST(floor(CAST(sum(duration_ns) AS DOUBLE) / count(*)) AS BIGINT) AS mean_ns,
    max(CASE WHEN place = 1 THEN host END) AS host, max(CASE WHEN place = 1 THEN device END) AS device
  FROM (
    SELECT ordered.*, row_number() OVER (
      PARTITION BY series_id, step, lone_id, nth, collective, name, process_group, turn_count, turn
      ORDER BY duration_ns, host, device NULLS LAST) AS place
    FROM ordered
  ) AS shortest_first
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, step, lone_id, nth, collective, name, process_group,
    turn_count, turn
),
by_late_rank AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, collective, name, process_group, size_bytes, rank_count,
    host, device, max(group_size) AS group_size, max(is_one_end) AS is_one_end, count(*) AS run_count,
    sum(least_ns) AS least_ns, sum(mean_ns) AS total_ns,
    row_number() OVER (
      PARTITION BY series_id, collective, name, process_group, size_bytes, rank_count
      ORDER BY sum(mean_ns - least_ns) DESC, host, device NULLS LAST) AS lateness
  FROM matched
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, collective, name, process_group, size_bytes, rank_count,
    host, device
),
totals AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, collective, name, process_group, size_bytes, rank_count,
    max(group_size) AS group_size, CAST(sum(run_count) AS BIGINT) AS run_count, CAST(sum(total_ns) AS BIGINT) AS total_ns,
    CASE WHEN rank_count > 1 THEN CAST(sum(least_ns) AS BIGINT) END AS transfer_ns,
    CASE WHEN max(is_one_end) = 0
      THEN 1e9 * CAST(size_bytes AS DOUBLE) * CAST(sum(run_count) AS DOUBLE) / nullif(CAST(sum(least_ns) AS DOUBLE), 0)
    END AS rate,
    max(CASE WHEN lateness = 1 AND total_ns > least_ns THEN host END) AS late_host,
    max(CASE WHEN lateness = 1 AND total_ns > least_ns THEN device END) AS late_device
  FROM by_late_rank
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, collective, name, process_group, size_bytes, rank_count
)
SELECT run, collective, name, process_group, size_bytes, run_count AS count, rank_count, group_size, total_ns, transfer_ns,
  total_ns - transfer_ns AS wait_ns,
  round(10000 * CAST(total_ns - transfer_ns AS DOUBLE) / nullif(total_ns, 0)) / 100 AS wait_percent,
  round(rate) AS bytes_per_second,
  -- The factors are those of NVIDIA's nccl-tests, doc/PERFORMANCE.md.
  round(CASE WHEN collective = 'all-reduce' THEN 2 * rate * (group_size - 1) / nullif(group_size, 0)
    -- Their size for an all-gather is its output, which is `group_size` times the input that XLA gives.
    WHEN collective = 'all-gather' AND format = 'xspace' THEN rate * (group_size - 1)
    WHEN collective IN ('all-gather', 'reduce-scatter', 'all-to-all') THEN rate * (group_size - 1) / nullif(group_size, 0)
    ELSE rate END) AS bus_bytes_per_second,
  late_host, late_device, format, capture, loop_name
FROM (
  SELECT totals.*, row_number() OVER (
    PARTITION BY series_id
    ORDER BY total_ns DESC, collective NULLS LAST, name NULLS LAST, process_group NULLS LAST, size_bytes NULLS LAST,
      rank_count) AS place
  FROM totals
) AS placed
WHERE place <= $top
ORDER BY run, format, capture NULLS LAST, loop_rank, place
