-- `ranked`: the leaders with their median and p95. Only their rows are sorted, in a second scan.
--
-- An aggregated event has no single times, so it is in the totals alone.
-- @param percentiles bool = true: Whether to work out the median and p95, which takes a second pass over the data.
-- @include _leaders
,
ranked AS (
  SELECT series_id, run, format, capture, loop_name, loop_rank, section, device_type, place, kind, label, op_type,
    hlo_module, source_file, source_line, run_count, total_ns, per_step_ns, share_percent,
    CAST(floor(avg(CASE WHEN 2 * nth BETWEEN single_count AND single_count + 2 THEN CAST(time_ns AS DOUBLE) END))
      AS BIGINT) AS median_ns,
    min(CASE WHEN 100 * nth >= 95 * single_count THEN time_ns END) AS p95_ns
  FROM (
    SELECT l.*, c.time_ns,
      CAST(row_number() OVER (PARTITION BY l.leader_id ORDER BY c.time_ns NULLS LAST) AS BIGINT) AS nth
    FROM (
      SELECT leaders.*, row_number() OVER (ORDER BY series_id, section, device_type, place) AS leader_id FROM leaders
    ) AS l
    LEFT JOIN (SELECT * FROM chosen WHERE $percentiles AND num_occurrences IS NULL) AS c
      ON c.series_id = l.series_id AND coalesce(c.label, '') = coalesce(l.label, '')
      -- One condition, so that it is tested only on the rows that the keys match.
      AND CASE WHEN c.kind = l.kind AND (c.op_type IS NOT DISTINCT FROM l.op_type) THEN
        (c.hlo_module IS NOT DISTINCT FROM l.hlo_module) AND (c.label IS NOT DISTINCT FROM l.label)
        AND (split_part(c.device, ':', 1) IS NOT DISTINCT FROM l.device_type)
        AND (c.source_file IS NOT DISTINCT FROM l.source_file) AND (c.source_line IS NOT DISTINCT FROM l.source_line)
      END
  ) AS sorted
  GROUP BY series_id, run, format, capture, loop_name, loop_rank, section, device_type, place, kind, label, op_type,
    hlo_module, source_file, source_line, run_count, total_ns, per_step_ns, share_percent
)
