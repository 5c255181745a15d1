-- `parts`, of every profile.
-- @include _every_profile
,
-- @include _swept_parts
