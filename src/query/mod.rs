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
//!
//! The built-in analyses also read a snapshot without SQL, through [`scan`], and hand what they work
//! out to their statements as [`computed`] tables. [`built_in`] has those steps.

mod answer;
mod batch_scan;
#[cfg(feature = "analysis")]
mod built_in;
mod cache;
mod catalog;
#[cfg(feature = "analysis")]
mod computed;
mod engine;
mod errors;
mod limits;
mod named_runs;
mod narrowing;
mod parquet_file;
mod provider;
#[cfg(feature = "analysis")]
mod scan;
mod session;
mod small_files;
mod snapshot;
mod wait;
mod workarounds;

pub use self::answer::{Answer, NextBatch};
#[cfg(feature = "analysis")]
pub(crate) use self::built_in::OptimisedPlan;
#[cfg(feature = "analysis")]
pub(crate) use self::computed::ComputedTable;
pub use self::named_runs::runs_named_in;
#[cfg(feature = "analysis")]
pub(crate) use self::scan::{Reservation, Scan};
pub use self::session::{QueryOptions, Session};
