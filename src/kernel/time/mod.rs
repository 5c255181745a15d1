//! The kernels that follow each device through time.

pub(super) mod concurrency;
pub(super) mod gaps;
pub(super) mod parts;
pub(super) mod spans;
pub(super) mod stretches;
pub(super) mod waits;
pub(super) mod work;
