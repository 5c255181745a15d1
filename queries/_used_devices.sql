-- `used_devices`: the devices that ran an op.
used_devices AS (SELECT DISTINCT run, host, device FROM ops WHERE kind <> 'launch')
