-- What each source holds, what is wrong with it, and what data its run lacks.
--
-- Run this when another analysis gives no rows. The table `diagnostics` has every problem in full, with its place in
-- the file.
-- @column run, path, status: The source, as in the table `sources`.
-- @column profile_count, step_count, op_count, allocation_count: How many profiles, steps, ops and allocation records
--   it holds.
-- @column holds: The kinds of data in it.
-- @column repeated_count: How many of its profiles are copies of another profile in the run. The analyses count the
--   other one instead.
-- @column problem_count, first_problem: How many errors and warnings it has, and the most serious of them.
-- @column cannot_serve: Analyses for which no source of the run has the data. `compilations`, `host_functions`,
--   `idle_causes` and `memory_growth` are never listed here.
WITH
-- @include _distinct_profiles
,
-- @include _bulk_facts
,
-- @include _used_devices
,
facts AS (
  SELECT profile_id, 'steps' AS fact, count(*) AS n FROM steps GROUP BY profile_id
  UNION ALL SELECT profile_id, fact, n FROM bulk_facts
  UNION ALL SELECT profile_id, 'transfers' AS fact, count(*) AS n FROM transfers GROUP BY profile_id
  UNION ALL SELECT profile_id, 'host_transfers' AS fact, count(*) AS n FROM host_transfers GROUP BY profile_id
  UNION ALL SELECT profile_id, 'graphs' AS fact, count(*) AS n FROM profile_graphs GROUP BY profile_id
  UNION ALL SELECT profile_id, 'costs' AS fact, count(*) AS n FROM op_costs GROUP BY profile_id
  UNION ALL SELECT profile_id, 'configs' AS fact, count(*) AS n FROM session_configs GROUP BY profile_id
  UNION ALL SELECT profile_id, CASE WHEN peak_bytes > 0 THEN 'planned' ELSE 'programs' END AS fact, 1 AS n FROM hlo_modules
  UNION ALL
  SELECT p.profile_id, 'repeated' AS fact, 1 AS n
  FROM profiles AS p
  LEFT JOIN distinct_profiles AS d ON d.profile_id = p.profile_id
  WHERE p.fingerprint IS NOT NULL AND d.profile_id IS NULL
),
contents AS (
  SELECT p.run, p.source_id,
    CAST(sum(CASE WHEN fact = 'steps' THEN n END) AS BIGINT) AS n_steps,
    CAST(sum(CASE WHEN fact = 'allocations' THEN n END) AS BIGINT) AS n_allocations,
    CAST(sum(CASE WHEN fact = 'gauges' THEN n END) AS BIGINT) AS n_gauges,
    CAST(sum(CASE WHEN fact IN ('queues', 'calls') THEN n END) AS BIGINT) AS n_queues,
    CAST(sum(CASE WHEN fact = 'calls' THEN n END) AS BIGINT) AS n_calls,
    CAST(sum(CASE WHEN fact = 'collectives' THEN n END) AS BIGINT) AS n_collectives,
    CAST(sum(CASE WHEN fact = 'input' THEN n END) AS BIGINT) AS n_input,
    CAST(sum(CASE WHEN fact IN ('collectives', 'copies') THEN n END) AS BIGINT) AS n_communication,
    CAST(sum(CASE WHEN fact = 'flops' THEN n END) AS BIGINT) AS n_flops,
    CAST(sum(CASE WHEN fact = 'transfers' THEN n END) AS BIGINT) AS n_transfers,
    CAST(sum(CASE WHEN fact = 'host_transfers' THEN n END) AS BIGINT) AS n_host_transfers,
    CAST(sum(CASE WHEN fact = 'graphs' THEN n END) AS BIGINT) AS n_graphs,
    CAST(sum(CASE WHEN fact = 'costs' THEN n END) AS BIGINT) AS n_costs,
    CAST(sum(CASE WHEN fact = 'configs' THEN n END) AS BIGINT) AS n_configs,
    CAST(sum(CASE WHEN fact IN ('planned', 'programs') THEN n END) AS BIGINT) AS n_programs,
    CAST(sum(CASE WHEN fact = 'planned' THEN n END) AS BIGINT) AS n_planned,
    CAST(sum(CASE WHEN fact = 'lines' THEN n END) AS BIGINT) AS n_lines,
    CAST(sum(CASE WHEN fact = 'repeated' THEN n END) AS BIGINT) AS n_repeated,
    CAST(sum(CASE WHEN fact IN ('compute', 'flops', 'input', 'collectives', 'copies') THEN n END) AS BIGINT) AS n_work,
    CAST(sum(CASE WHEN fact IN ('compute', 'flops', 'input', 'collectives', 'copies', 'launches') THEN n END) AS BIGINT)
      AS n_ops
  FROM profiles AS p
  JOIN facts AS f ON f.profile_id = p.profile_id
  GROUP BY p.run, p.source_id
),
run_contents AS (
  SELECT run,
    max(n_steps) AS n_steps, max(n_allocations) AS n_allocations, max(n_gauges) AS n_gauges,
    max(n_queues) AS n_queues, max(n_input) AS n_input, max(n_communication) AS n_communication,
    max(n_flops) AS n_flops, max(n_transfers) AS n_transfers, max(n_host_transfers) AS n_host_transfers,
    max(n_graphs) AS n_graphs, max(n_costs) AS n_costs, max(n_configs) AS n_configs,
    max(n_work) AS n_work, max(n_ops) AS n_ops, max(n_planned) AS n_planned,
    max(n_lines) AS n_lines, max(n_calls) AS n_calls, max(n_collectives) AS n_collectives
  FROM contents
  GROUP BY run
),
peers AS (
  SELECT run, count(CASE WHEN device NOT LIKE 'CPU%' THEN 1 END) AS accelerator_count, count(*) AS device_count,
    count(CASE WHEN device LIKE 'GPU%' THEN 1 END) AS gpu_count
  FROM used_devices
  GROUP BY run
),
problems AS (
  SELECT source_id, message, count(*) OVER (PARTITION BY source_id) AS problem_count,
    row_number() OVER (PARTITION BY source_id ORDER BY severity, byte_offset NULLS LAST, message) AS nth
  FROM diagnostics
  WHERE severity <> 'info'
),
checked AS (
  SELECT s.run, s.source_id, s.path, s.status, s.profile_count, c.n_steps, c.n_ops, c.n_allocations, c.n_repeated,
    concat_ws(', ',
      CASE WHEN c.n_steps > 0 THEN 'steps' END,
      CASE WHEN c.n_ops > 0 THEN 'ops' END,
      CASE WHEN c.n_allocations > 0 THEN 'allocations' END,
      CASE WHEN c.n_transfers > 0 THEN 'transfers' END,
      CASE WHEN c.n_host_transfers > 0 THEN 'host transfers' END,
      CASE WHEN c.n_graphs > 0 THEN 'graphs' END,
      CASE WHEN c.n_programs > 0 THEN 'programs' END,
      CASE WHEN c.n_costs > 0 THEN 'costs' END,
      CASE WHEN c.n_configs > 0 THEN 'configs' END) AS holds,
    coalesce(k.accelerator_count > 1 OR (k.accelerator_count = 0 AND k.device_count > 1), FALSE) AS has_peers,
    coalesce(k.gpu_count, 0) > 0 AS has_gpu,
    coalesce(r.n_calls, 0) > 0 AS has_calls,
    coalesce(r.n_collectives, 0) > 0 AS has_collectives,
    coalesce(r.n_steps, 0) > 0 AS has_steps,
    coalesce(r.n_allocations, 0) > 0 AS has_allocations,
    coalesce(r.n_gauges, 0) > 0 AS has_gauges,
    coalesce(r.n_queues, 0) > 0 AS has_queues,
    coalesce(r.n_input, 0) > 0 AS has_input,
    coalesce(r.n_communication, 0) > 0 AS has_communication,
    coalesce(r.n_flops, 0) > 0 AS has_flops,
    coalesce(r.n_transfers, 0) > 0 AS has_transfers,
    coalesce(r.n_host_transfers, 0) > 0 AS has_host_transfers,
    coalesce(r.n_graphs, 0) > 0 AS has_graphs,
    coalesce(r.n_costs, 0) > 0 AS has_costs,
    coalesce(r.n_configs, 0) > 0 AS has_configs,
    coalesce(r.n_planned, 0) > 0 AS has_planned,
    coalesce(r.n_lines, 0) > 0 AS has_lines,
    coalesce(r.n_work, 0) > 0 AS has_work,
    coalesce(r.n_ops, 0) > 0 AS has_ops
  FROM sources AS s
  LEFT JOIN contents AS c ON c.source_id = s.source_id
  LEFT JOIN peers AS k ON k.run = s.run
  LEFT JOIN run_contents AS r ON r.run = s.run
)
SELECT c.run, c.path, c.status, c.profile_count, coalesce(c.n_steps, 0) AS step_count, coalesce(c.n_ops, 0) AS op_count,
  coalesce(c.n_allocations, 0) AS allocation_count, c.holds, coalesce(c.n_repeated, 0) AS repeated_count,
  coalesce(d.problem_count, 0) AS problem_count, d.message AS first_problem,
  concat_ws(', ',
    CASE WHEN NOT has_collectives THEN 'collectives' END,
    CASE WHEN NOT has_configs THEN 'configs' END,
    CASE WHEN NOT (has_costs AND has_work) THEN 'cost_vs_actual' END,
    CASE WHEN NOT (has_graphs AND has_ops) THEN 'critical_path' END,
    CASE WHEN NOT has_communication THEN 'exposed_communication' END,
    CASE WHEN NOT has_host_transfers THEN 'host_transfers' END,
    CASE WHEN NOT has_work THEN 'idle_gaps, parallelism, step_breakdown' END,
    CASE WHEN NOT has_input THEN 'input_pipeline' END,
    CASE WHEN NOT has_gpu THEN 'kernels' END,
    CASE WHEN NOT (has_gpu AND has_calls) THEN 'launches' END,
    CASE WHEN NOT has_allocations THEN 'live_at_peak, memory_timeline' END,
    CASE WHEN NOT (has_allocations OR has_gauges) THEN 'memory_peak' END,
    CASE WHEN NOT has_ops THEN 'op_types, scopes, top_ops, typical_step' END,
    CASE WHEN NOT has_planned THEN 'program_memory' END,
    CASE WHEN NOT has_flops THEN 'roofline' END,
    CASE WHEN NOT has_queues THEN 'scheduling_delay' END,
    CASE WHEN NOT has_lines THEN 'source_lines' END,
    CASE WHEN NOT has_steps THEN 'steps' END,
    CASE WHEN NOT has_peers THEN 'stragglers' END,
    CASE WHEN NOT has_transfers THEN 'transfers' END) AS cannot_serve
FROM checked AS c
LEFT JOIN (SELECT * FROM problems WHERE nth = 1) AS d ON d.source_id = c.source_id
ORDER BY c.run, c.path, c.source_id
