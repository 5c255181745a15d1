-- `points`: each step's levels, cut into equal parts of time. A part has its last level and its highest.
-- @param points count = 20: The most rows to show for each step and allocator.
-- @param profile_id int = NULL: Look only at this profile.
-- @include _memory_levels
,
level_parts AS (
  SELECT profile_id, host, allocator_name, step, step_index, time_ns, held_bytes, bytes_in_use, last_ns,
    floor(CAST(time_ns - first_ns AS DOUBLE) * $points / (last_ns - first_ns + 1)) AS part
  FROM (
    SELECT levels.*, min(time_ns) OVER same_step AS first_ns, max(time_ns) OVER same_step AS last_ns
    FROM levels
    WHERE $profile_id IS NULL OR profile_id = $profile_id
    WINDOW same_step AS (PARTITION BY profile_id, host, allocator_name, step_index)
  ) AS with_extent
),
numbered_levels AS (
  SELECT profile_id, host, allocator_name, step, step_index, time_ns, held_bytes, last_ns,
    max(held_bytes) OVER same_part AS highest_bytes, max(bytes_in_use) OVER same_part AS in_use_bytes,
    row_number() OVER (PARTITION BY profile_id, host, allocator_name, step_index, part ORDER BY time_ns DESC) AS nth
  FROM level_parts
  WINDOW same_part AS (PARTITION BY profile_id, host, allocator_name, step_index, part)
),
points AS (
  SELECT profile_id, host, allocator_name, step, step_index, time_ns, held_bytes, highest_bytes, in_use_bytes,
    step_index IS NOT NULL AND time_ns = last_ns AS is_step_end
  FROM numbered_levels
  WHERE nth = 1
)
