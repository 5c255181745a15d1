-- `counted_steps`: every step once. `is_counted` says whether statistics include it.
-- @include _step_slots
,
counted_steps AS (SELECT * FROM step_slots WHERE step_index IS NOT NULL)
