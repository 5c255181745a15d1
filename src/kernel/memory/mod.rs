//! The kernels that follow each allocator through time.

pub(super) mod fullest;
pub(super) mod peaks;
pub(super) mod points;
pub(super) mod records;
pub(super) mod sites;
