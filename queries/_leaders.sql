-- `leaders`: the largest sums of `time_ns` in `timed`, for each series and device type, with launches apart.
--
-- `timed` has series_id, step_index, device, kind, label, op_type, hlo_module, source_file, source_line, time_ns and
-- num_occurrences.
-- @param top count = 20: How many rows to show for each run and type of device. Launches get that many of their own.
-- @param device string = '': Look only at this device (`GPU:1`) or type of device (`GPU`).
chosen AS (
  SELECT * FROM timed WHERE $device = '' OR device = $device OR split_part(device, ':', 1) = $device
),
totals AS (
  SELECT series_id, split_part(device, ':', 1) AS device_type, kind, label, op_type, hlo_module, source_file, source_line,
    CAST(sum(single_count + coalesce(aggregated_count, 0)) AS BIGINT) AS run_count,
    CAST(sum(single_count) AS BIGINT) AS single_count,
    CAST(sum(total_ns) AS BIGINT) AS total_ns,
    CAST(sum(CASE WHEN is_in_step THEN total_ns END) AS DOUBLE) AS in_steps_ns
  FROM (
    SELECT series_id, device, kind, label, op_type, hlo_module, source_file, source_line,
      step_index IS NOT NULL AS is_in_step,
      count(*) - count(num_occurrences) AS single_count, sum(num_occurrences) AS aggregated_count,
      sum(time_ns) AS total_ns
    FROM chosen
    GROUP BY series_id, device, kind, label, op_type, hlo_module, source_file, source_line, step_index IS NOT NULL
  ) AS by_device
  GROUP BY series_id, split_part(device, ':', 1), kind, label, op_type, hlo_module, source_file, source_line
),
leaders AS (
  SELECT s.run, s.format, s.capture, s.loop_name, s.loop_rank, t.series_id, t.device_type, t.kind, t.label, t.op_type,
    t.hlo_module, t.source_file, t.source_line, t.run_count, t.single_count, t.total_ns, t.share_percent, t.place,
    CAST(floor(t.in_steps_ns / nullif(s.series_step_count, 0)) AS BIGINT) AS per_step_ns,
    CASE WHEN t.kind = 'launch' THEN 3 WHEN t.device_type = 'CPU' THEN 2 ELSE 1 END AS section
  FROM (
    SELECT series_id, device_type, kind, label, op_type, hlo_module, source_file, source_line, run_count, single_count,
      total_ns, in_steps_ns,
      round(10000 * CAST(total_ns AS DOUBLE)
        / nullif(sum(total_ns) OVER (PARTITION BY series_id, device_type, kind = 'launch'), 0)) / 100 AS share_percent,
      row_number() OVER (
        PARTITION BY series_id, device_type, kind = 'launch'
        ORDER BY total_ns DESC NULLS LAST, label NULLS LAST, op_type NULLS LAST, hlo_module NULLS LAST, kind,
          source_file NULLS LAST, source_line NULLS LAST) AS place
    FROM totals
  ) AS t
  JOIN (
    SELECT DISTINCT series_id, run, format, capture, loop_name, loop_rank, series_step_count FROM step_slots
  ) AS s ON s.series_id = t.series_id
  WHERE t.place <= $top
)
