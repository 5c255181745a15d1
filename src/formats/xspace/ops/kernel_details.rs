//! The stat `kernel_details`, which holds a kernel's launch settings as `key:value` words.
//!
//! ```text
//! regs:32 static_shared:0 dynamic_shared:512 grid:8,1,1 block:256,1,1 occ_pct:100
//! ```
//!
//! That is the form for NVIDIA's GPUs (XLA, `ToXStat` in
//! xla/backends/profiler/gpu/cupti_buffer_events.h). For AMD's, shared memory can be `group_mem`
//! instead (`ToXStat` in rocm_collector.h beside it), and older files call it `shm`.

#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct KernelDetails {
    /// Blocks along x, y and z.
    pub grid: Option<[i64; 3]>,
    /// Threads in a block along x, y and z.
    pub block: Option<[i64; 3]>,
    pub registers_per_thread: Option<i64>,
    /// Static and dynamic shared memory together.
    pub shared_memory_bytes: Option<i64>,
    pub occupancy_percent: Option<f64>,
}

impl KernelDetails {
    /// Unknown keys are passed over, and a value that cannot be read is left out.
    pub(crate) fn parse(text: &str) -> KernelDetails {
        let mut details = KernelDetails::default();
        for word in text.split_whitespace() {
            let Some((key, value)) = word.split_once(':') else {
                continue;
            };
            match key {
                "grid" => details.grid = parse_xyz(value),
                "block" => details.block = parse_xyz(value),
                "regs" => details.registers_per_thread = value.parse().ok(),
                "occ_pct" => {
                    let percent = value.parse::<f64>().ok();
                    details.occupancy_percent = percent.filter(|percent| percent.is_finite());
                }
                "static_shared" | "dynamic_shared" | "group_mem" | "shm" => {
                    let so_far = details.shared_memory_bytes.unwrap_or(0);
                    let bytes = value.parse().ok();
                    details.shared_memory_bytes = bytes.and_then(|bytes| so_far.checked_add(bytes));
                }
                _ => {}
            }
        }
        details
    }
}

fn parse_xyz(text: &str) -> Option<[i64; 3]> {
    let mut sizes = text.split(',');
    let x = sizes.next()?.parse().ok()?;
    let y = sizes.next()?.parse().ok()?;
    let z = sizes.next()?.parse().ok()?;
    Some([x, y, z])
}
