-- `parts`, of at least the runs that have a collective or a transfer.
swept AS (
  SELECT profile_id FROM profiles WHERE run IN (SELECT run FROM ops WHERE kind = 'collective' OR kind = 'transfer')
),
-- @include _swept_parts
