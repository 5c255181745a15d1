-- Which source lines hold each XLA program's memory at its peak.
--
-- These figures are the compiler's plan for one device, so they need no traced allocations. If the job runs out of
-- memory before you can trace it, give steplake XLA's dump instead.
--
-- Arrays that the job holds outside a program are not included, and the peaks of different programs cannot be added up.
-- The programs that ran during the trace come first, and within each group the largest comes first.
-- @param top count = 20: How many rows to show for each program.
-- @param programs count = 5: How many programs to show for each run.
-- @needs the HLO of an optimised program. A capture of JAX or XLA holds it, and so does a dump made with
--   XLA_FLAGS='--xla_dump_to=FOLDER --xla_dump_hlo_as_proto'.
-- @column run, hlo_module: The run and the program.
-- @column role: What the memory is for: `parameter`, `output`, `constant` or `temporary`.
-- @column source_file, source_line, phase: The line of your code that made the buffers, and its phase. They are NULL
--   for arguments, and for copies that the compiler added.
-- @column argument: For an argument, the name of the function's parameter.
-- @column held_bytes, share_percent: How much the buffers hold at the peak, and their share of it.
-- @column padding_bytes: How much of that only pads arrays to the tile size of the device.
-- @column buffer_count: The number of buffers.
-- @column largest_name, largest_shape: The instruction that defines the largest of the buffers, and that buffer's
--   shape.
-- @column peak_bytes, total_bytes: The program's peak, and all the memory that it needs in order to run.
-- @column has_run: Whether the trace has any ops of this program. It is NULL for a dump.
-- @column program_id: An id that tells apart programs with the same name.
WITH
-- @include _distinct_programs
,
programs AS (
  SELECT distinct_programs.*, row_number() OVER (
    PARTITION BY run
    ORDER BY CASE WHEN has_run THEN 0 ELSE 1 END, peak_bytes DESC, hlo_module, program_id, profile_id) AS program_place
  FROM distinct_programs
  WHERE peak_bytes > 0
),
holders AS (
  SELECT p.run, p.program_place, p.hlo_module, p.program_id, p.peak_bytes, p.total_bytes, p.has_run, b.role,
    b.source_file, b.source_line, b.phase, split_part(split_part(b.argument_name, '[', 1), '.', 1) AS argument,
    b.at_peak_bytes, b.padding_bytes, b.name, b.buffer_shape, b.buffer_id
  FROM programs AS p
  JOIN hlo_buffers AS b ON b.profile_id = p.profile_id AND b.program_id = p.program_id
  WHERE p.program_place <= $programs AND b.memory_space = 0 AND b.at_peak_bytes > 0
),
by_line AS (
  SELECT run, program_place, hlo_module, program_id, peak_bytes, total_bytes, has_run, role, source_file, source_line,
    phase, argument, CAST(sum(at_peak_bytes) AS BIGINT) AS held_bytes,
    CAST(coalesce(sum(sized.padding_bytes), 0) AS BIGINT) AS padding_bytes, count(*) AS buffer_count,
    max(CASE WHEN nth = 1 THEN name END) AS largest_name, max(CASE WHEN nth = 1 THEN buffer_shape END) AS largest_shape,
    min(buffer_id) AS first_id
  FROM (
    SELECT holders.*, row_number() OVER (
      PARTITION BY run, program_place, role, source_file, source_line, phase, argument
      ORDER BY at_peak_bytes DESC, buffer_id) AS nth
    FROM holders
  ) AS sized
  GROUP BY run, program_place, hlo_module, program_id, peak_bytes, total_bytes, has_run, role, source_file, source_line,
    phase, argument
)
SELECT run, hlo_module, role, source_file, source_line, phase, argument, held_bytes,
  round(10000 * CAST(held_bytes AS DOUBLE) / peak_bytes) / 100 AS share_percent, padding_bytes, buffer_count,
  largest_name, largest_shape, peak_bytes, total_bytes, has_run, program_id
FROM (
  SELECT by_line.*, row_number() OVER (PARTITION BY run, program_place ORDER BY held_bytes DESC, first_id) AS place
  FROM by_line
) AS placed
WHERE place <= $top
ORDER BY run, program_place, place
