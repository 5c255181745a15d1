//! PyTorch, JAX, TensorFlow and XLA profiles as Arrow batches, Parquet datasets and SQL tables, and
//! the findings that say why a job is slow or out of memory.
//!
//! [`Inputs`] finds and recognises profiles. From there, [`Inputs::read`] streams Arrow batches,
//! and [`Inputs::export`] writes a dataset.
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
//! lost. Every call blocks, so from async code run it on a thread that may. A long call takes a
//! [`Control`], through which another thread can watch it or cancel it.
//!
//! | Feature | Adds |
//! |---|---|
//! | `query` | `Session`, which runs SQL |
//! | `analysis` | The modules `analysis`, `summary` and `diff`, with `query` |
//! | `report` | The module `report`, with `analysis` |
//! | `timeline` | The module `timeline` |
//! | `buckets` | `s3://` and `gs://` locations |
//! | `cli` (default) | All of these, and the `steplake` command |

// The command names the library as any other client does. See `tests/client_check.rs`.
#[cfg(feature = "cli")]
extern crate self as steplake;

// A module imports only from the layers above it here. `tests/suite/layers.rs` checks that, and
// `docs/architecture.md` says what each one is for.

// What everything shares.
mod control;
mod diagnostic;
mod display;
mod error;
mod fragments;
mod hash;
mod outcome;
mod parallel;
mod runtime;
mod selection;
mod text;

// Rows, protobuf, and places that hold bytes.
mod proto;
mod python;
mod storage;
mod tables;
mod wire;

// From bytes to rows, and from rows to bytes.
mod formats;
mod write;

// One source: read from its file, or stored.
mod dataset;
mod import;

// All the sources of a call.
mod inputs;

// What is done with them.
pub mod ddl;
mod export;
#[cfg(feature = "query")]
mod query;
#[cfg(feature = "timeline")]
pub mod timeline;
mod upkeep;

// Answers, as data.
#[cfg(feature = "analysis")]
mod kernel;

#[cfg(feature = "analysis")]
mod question;

#[cfg(feature = "analysis")]
pub mod diff;
#[cfg(feature = "analysis")]
pub mod summary;

#[cfg(feature = "analysis")]
pub mod analysis;

#[cfg(feature = "report")]
pub mod report;

// A client of the public API.
#[cfg(feature = "cli")]
pub mod cli;

#[cfg(all(test, feature = "analysis"))]
mod oracle;
#[cfg(test)]
mod testing;

/// The version of Arrow that batches belong to.
pub use arrow;
pub use control::{Control, Progress};
pub use diagnostic::{Diagnostic, Setting, Severity};
pub use display::units::{bytes as format_bytes, duration as format_duration};
pub use error::{Error, Result};
pub use export::ExportOptions;
pub use formats::InputType;
pub use inputs::{
    Input, InputFile, Inputs, ListedFile, Listing, ReadOptions, check_output, is_profile,
};
pub use outcome::Outcome;
#[cfg(feature = "query")]
pub use query::{Answer, NextBatch, QueryOptions, Session, runs_named_in};
pub use selection::Selection;
pub use storage::output::write_output;
pub use tables::{ColumnSpec, Table, tables, views};
pub use upkeep::{RemoveOptions, RemovedSource, Verification, remove, verify};
pub use write::{Compression, FileFormat};
