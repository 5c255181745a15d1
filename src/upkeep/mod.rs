//! Looking after a dataset: dropping sources, and checking every stored byte.

mod remove;
mod verify;

#[cfg(test)]
pub(crate) use self::remove::remove_from;
pub use self::remove::{RemoveOptions, RemovedSource, remove};
pub use self::verify::{Verification, verify};
