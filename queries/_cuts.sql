-- `cuts`: from when the trace of a device is missing, because its tracer dropped events.
cuts AS (
  SELECT profile_id, device, min(cut_ns) AS cut_ns FROM diagnostics WHERE cut_ns IS NOT NULL GROUP BY profile_id, device
)
