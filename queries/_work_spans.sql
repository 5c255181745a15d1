-- `work_spans`: from the first op of each device to its last, for each step and for the work outside the steps.
-- @include _work
,
work_spans AS (
  SELECT profile_id, step_index, host, device, min(start_ns) AS start_ns, max(end_ns) AS end_ns
  FROM work
  GROUP BY profile_id, step_index, host, device
)
