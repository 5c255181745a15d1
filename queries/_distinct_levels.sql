-- `distinct_levels`: the view `memory_levels`.
-- @include _distinct_profiles
,
-- @include _memory_levels
,
distinct_levels AS (SELECT p.run, levels.* FROM distinct_profiles AS p JOIN levels ON levels.profile_id = p.profile_id)
