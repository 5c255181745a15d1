-- The time of Python functions and annotations, and how much of it the device waited for.
--
-- The user's own functions come first, then annotations, then the functions of libraries, each by self time. It covers
-- the counted steps of all loops, and all hosts are summed. JAX and TensorFlow record only the last part of a file's path,
-- so there a file counts as a library's if one of them, or Python, has a file of that name.
-- @param top count = 15: Rows for each run and owner.
-- @param include_warmup bool = false: Count the warm-up step too.
-- @not_portable steplake itself walks the call stacks of the host.
-- @needs Python frames or annotations. Trace with `with_stack=True` in PyTorch, or `python_tracer_level=1` in JAX and
--   TensorFlow.
-- @column run: The run.
-- @column owner: `user`, `annotation` or `library`.
-- @column name: The function with its file and line, or the annotation.
-- @column count: Calls.
-- @column self_ns, total_ns: Its time without the functions and ops inside it, and with them.
-- @column self_waited_ns, waited_ns: The parts of those two in which every accelerator, or else the CPU, sat idle and waited
--   for the host. Only the thread that runs the job's loop has any.
-- @column format, capture: The format and the capture, which statistics keep apart.
SELECT run, owner, name, call_count AS count, self_ns, total_ns, self_waited_ns, waited_ns, format, capture
FROM (
  SELECT times.*, row_number() OVER (PARTITION BY series_id, owner ORDER BY self_ns DESC, name) AS place
  FROM function_times($include_warmup) AS times
) AS placed
WHERE place <= $top
ORDER BY run, format, capture NULLS LAST, CASE owner WHEN 'user' THEN 1 WHEN 'annotation' THEN 2 ELSE 3 END, place
