-- Each time that a function was traced or compiled, and what had changed since its last version.
--
-- It covers `jax.jit`, `tf.function` and `torch.compile`. JAX's versions are compared by their arguments, and the others by
-- the shapes of their ops. Both need the last version to have run in the trace.
-- @not_portable steplake itself walks the call stacks of the host.
-- @needs a compile during the trace, which a job that has warmed up should not have. If a dataset of TensorFlow is from an
--   older version, export it again.
-- @column run, host, step: Where it happened, and the step that it held up.
-- @column framework: `JAX`, `TensorFlow` or `PyTorch`.
-- @column function_name: The function. Without `with_stack=True`, PyTorch gives only its number.
-- @column duration_ns: From the call until the function could run.
-- @column compiler_ns: In JAX, the part of that which XLA took. The rest is tracing and lowering.
-- @column changed: `shapes`, `types`, `structure` (the number of arrays), or `static` if the shapes are the same. NULL if the
--   profile does not show it.
-- @column details: The first difference, in words.
-- @column is_after_warmup: Whether it held up a step other than the warm-up.
-- @column start_ns, profile_id: Its start on the axis of the tables, and the key of its profile.
-- @column format, capture, loop_name: The format, the capture and the loop.
SELECT run, host, step, framework, function_name, duration_ns, compiler_ns, changed, details, is_after_warmup, start_ns,
  profile_id, format, capture, loop_name
FROM compiles()
ORDER BY run, format, capture NULLS LAST, host, start_ns, profile_id
