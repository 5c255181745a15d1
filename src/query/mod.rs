//! SQL over profiles and datasets, with DataFusion.
//!
//! A statement goes through these parts in order:
//!
//! 1. [`session`] plans it on the DataFusion that [`engine`] sets up, and learns from the optimised
//!    plan which columns it reads.
//! 2. [`cache`] gives it a [`snapshot`] that holds those columns, and decodes the raw files again
//!    if the last one does not.
//! 3. [`provider`] shows that snapshot to DataFusion as tables.
//! 4. [`answer`] streams the rows to the caller, and keeps the snapshot alive until they end.

mod answer;
mod cache;
mod engine;
mod errors;
mod provider;
mod session;
mod small_files;
mod snapshot;
mod wait;
mod workarounds;

pub use self::answer::{Answer, NextBatch};
#[cfg(feature = "analysis")]
pub(crate) use self::session::PreparedQuery;
pub use self::session::{QueryOptions, Session};
