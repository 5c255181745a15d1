//! Hosts and devices, from names such as `/job:worker/replica:0/task:1/device:GPU:0/stream:7`.

/// The number that `text` starts with, after any spaces.
pub(crate) fn leading_number(text: &str) -> Option<i64> {
    let text = text.trim_start();
    let digit_count = text.bytes().take_while(u8::is_ascii_digit).count();
    text[..digit_count].parse().ok()
}

/// Stands in where nothing names the host, since `host` is never NULL.
pub(crate) const UNKNOWN_HOST: &str = "unknown";

/// `/job:worker/task:1`, with the replica only where it is not 0.
pub(crate) fn host(device_name: &str) -> Option<String> {
    let part = |prefix: &str| {
        device_name
            .split('/')
            .find_map(|part| part.strip_prefix(prefix))
    };
    let mut host = format!("/job:{}", part("job:")?);
    if let Some(replica) = part("replica:").filter(|replica| *replica != "0") {
        host = format!("{host}/replica:{replica}");
    }
    Some(
        part("task:")
            .map(|task| format!("{host}/task:{task}"))
            .unwrap_or(host),
    )
}

/// `GPU:0`, however it was spelled. `XLA_GPU:0` is the same card.
pub(crate) fn normalise(device_name: &str) -> Option<String> {
    device_name.split('/').find_map(|part| {
        if part == "host:CPU" || part.starts_with("host:CPU ") {
            return Some("CPU:0".to_owned());
        }
        let (family, index) = part
            .strip_prefix("device:")
            .unwrap_or(part)
            .split_once(':')?;
        if matches!(family, "" | "job" | "replica" | "task" | "stream" | "host") {
            return None;
        }
        let family = family.to_ascii_uppercase();
        Some(format!(
            "{}:{}",
            family.strip_prefix("XLA_").unwrap_or(&family),
            leading_number(index)?
        ))
    })
}

/// Of a name that [`normalise`] gave.
#[cfg(feature = "cli")]
pub(crate) fn is_cpu(device: &str) -> bool {
    device.starts_with("CPU")
}

/// The device whose memory an allocator hands out: `GPU_4_bfc` is on `GPU:4`, `gpu_host_bfc` on the host.
pub(crate) fn of_allocator(allocator_name: &str) -> String {
    let mut words = allocator_name.split('_');
    let family = words.next().unwrap_or_default().to_ascii_uppercase();
    match words.find_map(|word| word.parse::<u32>().ok()) {
        Some(index)
            if matches!(&family[..], "GPU" | "TPU" | "XPU") && !allocator_name.contains("host") =>
        {
            format!("{family}:{index}")
        }
        _ => "CPU:0".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_device_is_normalised() {
        for (name, device, its_host) in [
            (
                "/job:localhost/replica:0/task:0/device:CPU:0",
                Some("CPU:0"),
                Some("/job:localhost/task:0"),
            ),
            (
                "/job:w/replica:2/task:1/gpu:3",
                Some("GPU:3"),
                Some("/job:w/replica:2/task:1"),
            ),
            ("/gpu:0/stream:12", Some("GPU:0"), None),
            (
                "/gpu:1 (Card A/B 16GB)/context#0/stream#1:Kernel",
                Some("GPU:1"),
                None,
            ),
            ("/device:XLA_GPU:2", Some("GPU:2"), None),
            ("/host:CPU", Some("CPU:0"), None),
            ("/host:metadata", None, None),
            ("/job:ps", None, Some("/job:ps")),
            ("/device:GPU:*", None, None),
        ] {
            assert_eq!(
                (normalise(name).as_deref(), host(name).as_deref()),
                (device, its_host),
                "{name}"
            );
        }
    }

    #[test]
    fn allocators_name_their_device() {
        let names = [
            "GPU_4_bfc",
            "gpu_async_1",
            "GPU_collectivememory_2_bfc",
            "gpu_host_bfc",
            "gpu_host_0_bfc",
            "cpu",
        ];
        assert_eq!(
            names.map(of_allocator),
            ["GPU:4", "GPU:1", "GPU:2", "CPU:0", "CPU:0", "CPU:0"]
        );
    }
}
