//! Sums over the work of GPUs, and over the calls that launched it.

pub(super) mod kernel_times;
pub(super) mod launch_times;
