-- `swept`, for a sweep that leaves no profile out.
swept AS (SELECT profile_id FROM profiles)
