//! The statements that attach a Parquet dataset in DuckDB or Spark.
//!
//! ```
//! use steplake::ddl::{self, Engine};
//! use steplake::{ExportOptions, Inputs, ReadOptions};
//!
//! let lake = tempfile::tempdir()?;
//! let inputs = Inputs::open(["samples/made/gpu_streams.pbtxt"], &ReadOptions::default())?;
//! inputs.export(lake.path(), &ExportOptions::default())?;
//!
//! let script = ddl::script(lake.path(), Engine::DuckDb)?;
//! assert!(script.statements[0].starts_with("CREATE OR REPLACE VIEW sources"));
//! assert!(script.warnings.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each table becomes a view that names all of this version's columns, so that files from any
//! version fit it. A column that a file lacks is NULL, and a table that the dataset lacks is empty.

// `tests/engines` runs the statements in both engines, and so checks what these modules say of
// the engines' behaviour.
mod duckdb;
mod spark;

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::dataset::Dataset;
use crate::display::units;
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::storage::store::{Store, store_at};
use crate::tables::shared::Sources;
use crate::tables::views::RULE_VIEWS;
use crate::tables::{Builder, TABLES, Table, ops};
use crate::write::FileFormat;

/// The `problem` of the [`Error::Dataset`] for a dataset of Arrow files. The command adds advice.
#[doc(hidden)]
pub const NEEDS_PARQUET: &str = "holds Arrow files, and the statements need Parquet";

/// Another engine that can read a dataset.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// DuckDB.
    DuckDb,
    /// Spark SQL. Its views are temporary, and list their files once.
    Spark,
}

/// What [`script`] returns.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Script {
    /// One statement for each table and then for each view, to be run in this order. None holds a
    /// semicolon, since those in a path are escaped.
    pub statements: Vec<String>,
    /// The ways in which the engine's rows can differ from steplake's.
    pub warnings: Vec<Warning>,
    /// Has a diagnostic for each source whose export is incomplete.
    pub outcome: Outcome,
}

/// A way in which another engine's rows can differ from steplake's. It displays as a sentence.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// No pattern can match the dataset's path, so the statements name each file. They miss the
    /// files of later exports.
    FilesListedByName,
    /// Some files belong to no whole source. steplake leaves them out, but other engines read every
    /// file in a folder.
    #[non_exhaustive]
    StrayFiles {
        /// How many there are.
        count: u64,
        /// The path or URL of one.
        example: String,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Warning::FilesListedByName => out.write_str(
                "the path has a backslash, so DuckDB is given each file by name. Redo this after \
                 an export",
            ),
            Warning::StrayFiles { count, example } => write!(
                out,
                "other engines will read {} that steplake leaves out, such as {example}. Export \
                 the sources again",
                units::count(*count, "file")
            ),
        }
    }
}

/// The statements that attach the dataset at `location`, a folder or a bucket URL, in `engine`.
///
/// # Errors
/// If `location` is not a dataset or cannot be read, if it holds Arrow files, or if `engine` has no
/// way to spell its path.
pub fn script(location: impl AsRef<Path>, engine: Engine) -> Result<Script> {
    let store = store_at(location.as_ref())?;
    let dataset = Arc::new(Dataset::open(store_at(location.as_ref())?)?);
    let root = store.describe("");
    if dataset.format != FileFormat::Parquet {
        return Err(Error::dataset(root, NEEDS_PARQUET));
    }
    let mut warnings = Vec::new();
    if engine == Engine::DuckDb && duckdb::needs_file_names(&root) {
        duckdb::check_file_names_are_literal(&root)?;
        warnings.push(Warning::FilesListedByName);
    }

    let mut outcome = Outcome::default();
    let empty_file_name = dataset.empty_file_name();
    let committed_paths: HashSet<String> = dataset
        .committed_sources(&mut outcome)?
        .into_iter()
        .flat_map(|source| source.files)
        .map(|file| file.path)
        .collect();

    let mut statements = Vec::new();
    let mut stray_paths = Vec::new();
    for table in TABLES {
        let folder = TableFolder::list(&*store, table)?;
        statements.push(match engine {
            Engine::DuckDb => duckdb::attach(table, &folder),
            Engine::Spark => spark::attach(table, &folder),
        });
        // The files of `sources` are the commits themselves, which no commit lists.
        if *table == Sources::TABLE {
            continue;
        }
        for name in &folder.file_names {
            let path = format!("{}/{name}", table.name);
            if *name != empty_file_name && !committed_paths.contains(&path) {
                stray_paths.push(path);
            }
        }
    }
    let create_view = match engine {
        Engine::DuckDb => duckdb::CREATE_VIEW,
        Engine::Spark => spark::CREATE_VIEW,
    };
    let rule_views = RULE_VIEWS.iter().map(|view| (view.table.name, view.sql()));
    for (name, sql) in [(ops::OPS.name, ops::view_sql())]
        .into_iter()
        .chain(rule_views)
    {
        statements.push(format!("{create_view} {name} AS\n{sql}"));
    }

    if let Some(first) = stray_paths.first() {
        warnings.push(Warning::StrayFiles {
            count: stray_paths.len() as u64,
            example: store.describe(first),
        });
    }
    Ok(Script {
        statements,
        warnings,
        outcome,
    })
}

/// A table's folder in the dataset.
struct TableFolder {
    /// The absolute path, or the URL.
    location: String,
    /// Of its Parquet files. There are none if the dataset is older than the table. Both engines
    /// refuse to read such a folder.
    file_names: Vec<String>,
}

impl TableFolder {
    fn list(store: &dyn Store, table: &Table) -> Result<TableFolder> {
        let location = store.describe(table.name);
        let mut file_names = store
            .names(table.name)
            .map_err(Error::io("list", &location))?;
        file_names.retain(|name| name.ends_with(".parquet"));
        Ok(TableFolder {
            location,
            file_names,
        })
    }
}

/// A column's name and type as one engine spells them.
struct SpelledColumn {
    quoted_name: String,
    type_name: &'static str,
}

/// A query that has these columns and no rows.
fn select_no_rows(columns: &[SpelledColumn]) -> String {
    let nulls: Vec<_> = columns
        .iter()
        .map(|column| {
            format!(
                "CAST(NULL AS {}) AS {}",
                column.type_name, column.quoted_name
            )
        })
        .collect();
    format!("SELECT\n  {}\nWHERE false", nulls.join(",\n  "))
}
