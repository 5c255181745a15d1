-- `bulk_facts`: what the large tables hold for each profile, as a `fact` and a count. A fact can have several rows.
bulk_facts AS (
  SELECT profile_id, fact, count(*) AS n
  FROM (
    SELECT profile_id, CASE WHEN kind = 'launch' THEN 'launches' WHEN kind = 'input' THEN 'input'
      WHEN kind = 'collective' THEN 'collectives' WHEN kind <> 'compute' THEN 'copies'
      WHEN flops > 0 OR bytes_accessed > 0 THEN 'flops' ELSE 'compute' END AS fact
    FROM ops
  ) AS classed
  GROUP BY profile_id, fact
  UNION ALL SELECT profile_id, 'lines' AS fact, count(*) AS n
    FROM ops WHERE source_file IS NOT NULL AND kind <> 'launch' GROUP BY profile_id
  UNION ALL SELECT profile_id, 'allocations' AS fact, count(*) AS n FROM allocations GROUP BY profile_id
  UNION ALL SELECT profile_id, 'gauges' AS fact, count(*) AS n
    FROM node_memory WHERE allocator_bytes_in_use > 0 GROUP BY profile_id
  UNION ALL SELECT profile_id, 'queues' AS fact, count(*) AS n
    FROM node_stats WHERE queued_ns IS NOT NULL GROUP BY profile_id
  UNION ALL
  SELECT profile_id, 'calls' AS fact, count(*) AS n
  FROM events WHERE correlation_id IS NOT NULL AND plane LIKE '/host:%' GROUP BY profile_id
)
