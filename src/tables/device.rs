//! The `host` and `device` columns, from the names that profiles give to devices.
//!
//! A full name is `/job:worker/replica:0/task:1/device:GPU:0`. Any part can be missing, and older
//! files write `/gpu:0` (TensorFlow, tensorflow/core/util/device_name_utils.h). Tracers add parts
//! such as `/stream:7`, and call the host's own threads `/host:CPU`.

/// Stands in where nothing names the host, since `host` is never NULL.
pub(crate) const UNKNOWN_HOST: &str = "unknown";

/// The device of all work and memory on the host.
const HOST_DEVICE: &str = "CPU:0";

/// `/job:worker/task:1`, with the replica only where it is not 0. `None` if there is no job.
pub(crate) fn host(device_name: &str) -> Option<String> {
    let mut host = format!("/job:{}", part_after(device_name, "job:")?);
    if let Some(replica) = part_after(device_name, "replica:")
        && replica != "0"
    {
        host += "/replica:";
        host += replica;
    }
    if let Some(task) = part_after(device_name, "task:") {
        host += "/task:";
        host += task;
    }
    Some(host)
}

/// The rest of the first part that starts with `prefix`.
fn part_after<'a>(device_name: &'a str, prefix: &str) -> Option<&'a str> {
    device_name
        .split('/')
        .find_map(|part| part.strip_prefix(prefix))
}

/// `GPU:0`, however it was spelled. `None` if no part names one device.
pub(crate) fn normalise(device_name: &str) -> Option<String> {
    device_name.split('/').find_map(device_in_part)
}

fn device_in_part(part: &str) -> Option<String> {
    if part == "host:CPU" || part.starts_with("host:CPU ") {
        return Some(HOST_DEVICE.to_owned());
    }
    let part = part.strip_prefix("device:").unwrap_or(part);
    let (family, index) = part.split_once(':')?;
    if matches!(family, "" | "job" | "replica" | "task" | "stream" | "host") {
        return None;
    }
    let family = family.to_ascii_uppercase();
    // `XLA_GPU:0` is the same card as `GPU:0`.
    let family = family.strip_prefix("XLA_").unwrap_or(&family);
    Some(format!("{family}:{}", leading_number(index)?))
}

/// The number that `text` starts with, after any spaces.
pub(crate) fn leading_number(text: &str) -> Option<i64> {
    let text = text.trim_start();
    let digit_count = text.bytes().take_while(u8::is_ascii_digit).count();
    text[..digit_count].parse().ok()
}

/// Whether a name that [`normalise`] gave is that of a CPU.
#[cfg(any(feature = "analysis", feature = "timeline"))]
pub(crate) fn is_cpu(device: &str) -> bool {
    device.starts_with("CPU")
}

/// The device whose memory an allocator hands out.
///
/// `GPU_4_bfc` is on `GPU:4`, but `gpu_host_bfc` is memory on the host (TensorFlow,
/// tensorflow/core/common_runtime/gpu/gpu_process_state.cc).
pub(crate) fn of_allocator(allocator_name: &str) -> String {
    let mut words = allocator_name.split('_');
    let family = words.next().unwrap_or_default().to_ascii_uppercase();
    let is_on_accelerator =
        matches!(family.as_str(), "GPU" | "TPU" | "XPU") && !allocator_name.contains("host");
    if is_on_accelerator && let Some(index) = words.find_map(|word| word.parse::<u32>().ok()) {
        return format!("{family}:{index}");
    }
    HOST_DEVICE.to_owned()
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
