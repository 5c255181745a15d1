-- `input_stages`: the time of each stage of an input pipeline. The one to speed up has what takes the time `inside` it.
--
-- A tf.data stage runs its function on other threads, and the trace does not say which op is whose. So the costliest op
-- goes to the slowest of the stages that have a function, if it takes a third as long. A stage that only buffers shows
-- its consumer's wait, and is the slowest only if there is no other.
-- @include _input_times
,
stage_times AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, host, stage, op_type,
    CAST(sum(call_count) AS BIGINT) AS call_count, CAST(sum(total_ns) AS BIGINT) AS total_ns,
    CASE WHEN stage LIKE '%::Prefetch' OR stage LIKE '%::Root' OR stage LIKE '%::Model' THEN 1 ELSE 0 END AS is_buffer,
    CASE WHEN op_type = 'DataLoader' THEN 1 WHEN regexp_replace(stage, '^.*::', '') LIKE '%Map%'
      OR stage LIKE '%::Generator' OR stage LIKE '%::Filter' OR regexp_replace(stage, '^.*::', '') LIKE '%Interleave%'
      THEN 1 ELSE 0 END AS has_function
  FROM (
    -- Drops indices such as [3]. Only Spark replaces more than one at a time, and the engines spell a backslash
    -- differently.
    SELECT series_id, run, format, capture, loop_name, loop_rank, host, op_type, call_count, total_ns,
      regexp_replace(regexp_replace(regexp_replace(regexp_replace(name,
        chr(92) || '[[0-9]+]', ''), chr(92) || '[[0-9]+]', ''),
        chr(92) || '[[0-9]+]', ''), chr(92) || '[[0-9]+]', '') AS stage
    FROM input_times
    WHERE op_type IN ('Dataset', 'DataLoader')
  ) AS named
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, host, stage, op_type
),
-- Of the ops and functions that take at least half as long as the longest, the shortest is the innermost.
insides AS (
  SELECT series_id, host, name, total_ns,
    row_number() OVER (PARTITION BY series_id, host
      ORDER BY CASE WHEN op_type = 'function' THEN total_ns ELSE -total_ns END, name NULLS LAST) AS nth
  FROM (
    SELECT input_times.*, max(total_ns) OVER (PARTITION BY series_id, host) AS longest_ns
    FROM input_times
    WHERE coalesce(op_type, '') NOT IN ('Dataset', 'DataLoader') AND coalesce(op_type, '') NOT LIKE 'IteratorGetNext%'
  ) AS candidates
  WHERE total_ns >= longest_ns - total_ns
),
input_stages AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, host, stage, call_count, total_ns, place = 1 AS is_slowest,
    CASE WHEN place = 1 AND holds_it = 1 THEN name END AS inside,
    CASE WHEN place = 1 AND holds_it = 1 THEN inside_ns END AS inside_ns
  FROM (
    SELECT joined.*, row_number() OVER (
      PARTITION BY series_id, host ORDER BY holds_it DESC, is_buffer, total_ns DESC NULLS LAST, stage NULLS LAST) AS place
    FROM (
      SELECT s.*, i.name, i.total_ns AS inside_ns,
        CASE WHEN s.has_function = 1 AND 3 * CAST(i.total_ns AS DOUBLE)
          >= max(CASE WHEN s.is_buffer = 0 THEN s.total_ns END) OVER (PARTITION BY s.series_id, s.host)
          THEN 1 ELSE 0 END AS holds_it
      FROM stage_times AS s
      LEFT JOIN (SELECT * FROM insides WHERE nth = 1) AS i ON i.series_id = s.series_id AND i.host = s.host
    ) AS joined
  ) AS placed
)
