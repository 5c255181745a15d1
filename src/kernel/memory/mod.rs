//! The kernels that follow each allocator through time.

pub(super) mod fullest;
pub(super) mod growth;
pub(super) mod holders;
pub(super) mod peaks;
pub(super) mod points;
pub(super) mod records;
pub(super) mod sites;
pub(super) mod spikes;
