-- `work`: the ops that occupy a device, each with the class that it gives an instant.
--
-- An op that only encloses others, such as a loop, is `enclosing`, so that it does not hide what is inside it.
-- An op lasts until the work that it left to a thread pool is done.
-- `is_input_wait` marks the consumer's end of an input pipeline, as against its background threads.
work AS (
  SELECT profile_id, step_index, host, device, name, start_ns, coalesce(done_ns, start_ns + duration_ns) AS end_ns,
    self_ns < duration_ns AS is_enclosing,
    CASE WHEN kind = 'compute' AND self_ns < duration_ns THEN 'enclosing' ELSE kind END AS class,
    CASE
      WHEN kind <> 'input' THEN FALSE
      WHEN lane LIKE 'tf_data%' AND lane NOT LIKE 'tf_data_iterator_get_next%' THEN FALSE
      WHEN op_type = 'Dataset' THEN split_part(name, '::', 3) = ''
      ELSE coalesce(device NOT LIKE 'CPU%' OR op_type LIKE 'IteratorGetNext%' OR op_type LIKE 'QueueDequeue%'
        OR op_type = 'DataLoader' OR lower(op_type) LIKE 'infeed%', FALSE)
    END AS is_input_wait
  FROM ops
  WHERE kind <> 'launch' AND start_ns IS NOT NULL AND duration_ns >= 0
)
