-- `line_times`: self time by source line and phase, for each series and type of device. `label` is the phase.
--
-- Ops without a line are one row. Launches are left out, since they are not the device's time.
-- @param device string = '': Look only at this device (`GPU:1`) or type of device (`GPU`).
-- @include _counted_ops
,
line_times AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, device_type, source_file, source_line, label,
    CAST(sum(coalesce(num_occurrences, 1)) AS BIGINT) AS run_count, CAST(sum(self_ns) AS BIGINT) AS total_ns,
    CAST(floor(CAST(sum(CASE WHEN step_index IS NOT NULL THEN self_ns END) AS DOUBLE) / nullif(series_step_count, 0))
      AS BIGINT) AS per_step_ns
  FROM (
    SELECT counted_ops.*, split_part(device, ':', 1) AS device_type,
      CASE WHEN source_file IS NOT NULL THEN phase END AS label
    FROM counted_ops
  ) AS labelled
  WHERE kind <> 'launch' AND ($device = '' OR device = $device OR device_type = $device)
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, series_step_count, device_type, source_file,
    source_line, label
)
