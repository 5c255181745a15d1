//! Small helpers for text that people read: units, aligned columns and escaping.
//!
//! They know nothing of profiles, and import nothing from the rest of the crate.

#[cfg(feature = "report")]
pub(crate) mod escape;
#[cfg(feature = "report")]
pub(crate) mod grid;
#[cfg(feature = "report")]
pub(crate) mod shell;
pub(crate) mod suggest;
pub(crate) mod units;
