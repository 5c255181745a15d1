//! TensorFlow, JAX and XLA profiles as Arrow batches, Parquet datasets and SQL tables.
//!
//! [`Inputs`] finds and recognises profiles. From there, [`Inputs::read`] streams Arrow batches,
//! [`Inputs::export`] writes a dataset, and `Session` (with the `query` feature) runs SQL.
//!
//! ```
//! use steplake::{Inputs, ReadOptions};
//!
//! let bytes = std::fs::read("samples/recorded/cnn/run_metadata.pb")?;
//! let inputs = Inputs::from_bytes("run_metadata.pb", bytes, &ReadOptions::default());
//!
//! let mut executions = 0;
//! let outcome = inputs.read(|table, batch| {
//!     if table.name() == "node_stats" {
//!         executions += batch.num_rows();
//!     }
//! })?;
//! assert_eq!(executions, 74);
//! assert!(!outcome.is_damaged());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A damaged file is not an error: its sound rows are delivered, and the [`Outcome`] says what was
//! lost. Every call blocks, so from async code run it on a thread that may.

// Parts of the crate serve only the command, and other parts only SQL.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

#[cfg(feature = "cli")]
mod analysis;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod dataset;
mod diagnostic;
#[cfg(feature = "cli")]
mod diff;
mod error;
mod formats;
mod hash;
mod import;
mod input;
mod parallel;
mod proto;
#[cfg(feature = "query")]
mod query;
#[cfg(feature = "cli")]
mod render;
#[cfg(feature = "cli")]
mod report;
#[cfg(feature = "query")]
mod suggest;
mod tables;
#[cfg(test)]
mod testing;
#[cfg(feature = "cli")]
mod timeline;
mod wire;
mod write;

/// The version of Arrow that batches belong to.
pub use arrow;
pub use dataset::{ExportOptions, FileFormat};
pub use diagnostic::{Diagnostic, Severity};
pub use error::{Error, Result};
pub use formats::InputType;
pub use import::Outcome;
pub use input::{Inputs, ReadOptions};
#[cfg(feature = "query")]
pub use query::{Answer, QueryOptions, Session};
pub use tables::{Table, tables};
pub use write::Compression;
