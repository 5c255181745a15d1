-- Each time that a function was traced or compiled, and what had changed.
--
-- It covers `jax.jit`, `tf.function` and `torch.compile`. To say what had changed, it compares the new version of the
-- function with the previous one, which must have run during the trace. In JAX it compares their arguments. In the
-- other frameworks it compares the shapes of their ops.
-- @not_portable steplake walks the host's call stacks itself, outside SQL.
-- @needs a compilation during the trace, which a job that has warmed up should not have. If this is a TensorFlow
--   dataset from an older version, export it again.
-- @column run, host, step: Where it happened, and the step that it delayed.
-- @column framework: `JAX`, `TensorFlow` or `PyTorch`.
-- @column function_name: The function. Without `with_stack=True`, PyTorch gives only its number.
-- @column duration_ns: The time from the call until the function was ready to run.
-- @column compiler_ns: In JAX, how much of that time XLA took. The rest went to tracing and lowering.
-- @column changed: What had changed: `shapes`, `types`, or `structure`, which is the number of arrays. `static` means
--   that the shapes are the same, so a static argument or a Python value changed. It is NULL if the profile does not
--   show.
-- @column details: The first difference, in words.
-- @column is_after_warmup: Whether it delayed a step other than the warm-up.
-- @column start_ns, profile_id: When it began, on the same clock as `start_ns` in the tables, and the key of its
--   profile.
-- @column format, capture, loop_name: The format of the trace, the capture and the loop. Each combination has its own
--   rows.
SELECT run, host, step, framework, function_name, duration_ns, compiler_ns, changed, details, is_after_warmup, start_ns,
  profile_id, format, capture, loop_name
FROM compiles()
ORDER BY run, format, capture NULLS LAST, host, start_ns, profile_id
