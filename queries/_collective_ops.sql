-- `collective_ops`: each collective on each device.
collective_ops AS (
  SELECT profile_id, step_index, host, device, name, op_type, collective, collective_bytes, group_size, process_group,
    start_ns, duration_ns
  FROM ops
  WHERE kind = 'collective' AND start_ns IS NOT NULL AND duration_ns IS NOT NULL
)
