-- The time of Python functions, and how much of it the device waited for.
--
-- Your own functions come first, then annotations, and then the functions of libraries. Each group is sorted by self
-- time. The times are summed over all hosts, and over the counted steps of all loops.
--
-- JAX and TensorFlow record only the name of a Python file, and not its folder. In their traces, a file counts as a
-- library's if Python or one of those frameworks has a file of that name.
-- @param top count = 15: How many rows to show for each run and owner.
-- @param include_warmup bool = false: Count the warm-up step too.
-- @not_portable steplake walks the host's call stacks itself, outside SQL.
-- @needs Python frames or annotations. Trace with `with_stack=True` in PyTorch, or `python_tracer_level=1` in JAX and
--   TensorFlow.
-- @column run: The run.
-- @column owner: Whose code it is: `user`, `annotation` or `library`.
-- @column name: The function with its file and line, or the name of the annotation.
-- @column count: The number of calls.
-- @column self_ns, total_ns: Its time without the functions and ops inside it, and its time with them.
-- @column self_waited_ns, waited_ns: The parts of those two times in which every accelerator sat idle and waited for
--   the host. In a job without accelerators, it is the CPU that waits. Only functions on the thread that runs the job's
--   loop have such time.
-- @column format, capture: The format of the trace, and the capture. Each combination has its own rows.
SELECT run, owner, name, call_count AS count, self_ns, total_ns, self_waited_ns, waited_ns, format, capture
FROM (
  SELECT times.*, row_number() OVER (PARTITION BY series_id, owner ORDER BY self_ns DESC, name) AS place
  FROM function_times($include_warmup) AS times
) AS placed
WHERE place <= $top
ORDER BY run, format, capture NULLS LAST, CASE owner WHEN 'user' THEN 1 WHEN 'annotation' THEN 2 ELSE 3 END, place
