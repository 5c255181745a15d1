-- `breakdown`: the rows of `parts`, each with its step. Follows `_parts` or `_communication_parts`.
-- @include _step_slots
,
breakdown AS (
  SELECT parts.*, s.run, s.format, s.capture, s.loop_name, s.loop_rank, s.step, s.wall_ns, s.is_warmup, s.is_counted
  FROM parts
  JOIN step_slots AS s
    ON s.profile_id = parts.profile_id AND coalesce(s.step_index, -1) = coalesce(parts.step_index, -1)
)
