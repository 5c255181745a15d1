//! `steplake schema --ddl`: the statements that attach a dataset in DuckDB or Spark.
//!
//! Every statement names all of today's columns, so that files of any age fit it. Semicolons and line breaks in a
//! path are escaped, so that the output can be split at each semicolon.

use std::collections::HashSet;
use std::path::Path;

use crate::cli::output::OutputArgs;
use crate::cli::{Exit, terminal};
use crate::dataset::Dataset;
use crate::display::units;
use crate::storage::store::store_at;
use crate::tables::shared::Sources;
use crate::tables::{Builder, ColumnSpec, ColumnType, TABLES, ops};
use crate::{Error, FileFormat, Outcome, Result, Table};

const DUCKDB_WILDCARDS: [char; 3] = ['*', '?', '['];
const HADOOP_WILDCARDS: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Engine {
    Duckdb,
    Spark,
}

pub(super) fn run(engine: Engine, location: &Path, output: &OutputArgs) -> Result<Exit> {
    let (store, dataset) = (store_at(location)?, Dataset::open(store_at(location)?)?);
    if dataset.format != FileFormat::Parquet {
        let advice = "holds Arrow files, and the statements need Parquet. Convert it: steplake export --parquet NEW DIR";
        return Err(Error::dataset(store.describe(""), advice));
    }
    // DuckDB splits a pattern at backslashes on every system.
    let root = store.describe("");
    let is_beyond_patterns =
        matches!(engine, Engine::Duckdb) && root.contains('\\') && !cfg!(windows);
    if is_beyond_patterns {
        if root.contains(DUCKDB_WILDCARDS) {
            return Err(Error::dataset(
                root,
                "DuckDB cannot read a path with a backslash and a wildcard. Rename it",
            ));
        }
        terminal::note(
            "warning: the path has a backslash, so DuckDB is given each file by name. Redo this after an export",
        );
    }
    let mut outcome = Outcome::default();
    let sources = dataset.committed_sources(&mut outcome)?;
    let committed: HashSet<_> = sources
        .iter()
        .flat_map(|source| &source.files)
        .map(|file| &file.path)
        .collect();

    let (mut script, mut strays) = (String::new(), Vec::new());
    for table in TABLES {
        let folder = store.describe(table.name);
        let mut files = store.list(table.name).map_err(Error::io("list", &folder))?;
        files.retain(|(name, _)| name.ends_with(".parquet"));
        let place = match engine {
            Engine::Duckdb if is_beyond_patterns => duckdb_list(&folder, &files),
            Engine::Duckdb => duckdb_pattern(&folder),
            Engine::Spark => spark_options(&folder),
        };
        // A dataset from an older version can lack a table, and both engines refuse a folder with no files.
        script += &engine.view(table, (!files.is_empty()).then_some(&place));
        script += ";\n\n";
        let with_rows = files
            .iter()
            .filter(|(name, _)| name != "empty.parquet" && *table != Sources::TABLE);
        let paths = with_rows.map(|(name, _)| format!("{}/{name}", table.name));
        strays.extend(paths.filter(|path| !committed.contains(path)));
    }
    output.write_text(&format!(
        "{script}{} ops AS\n{};\n",
        engine.create_view(),
        ops::view_sql()
    ))?;

    terminal::print_diagnostics(&outcome.diagnostics);
    if let Some(first) = strays.first() {
        terminal::note(&format!(
            "warning: other engines will read {} that steplake leaves out, such as {}. Export the sources again",
            units::count(strays.len() as u64, "file"),
            store.describe(first)
        ));
    }
    Ok(Exit::after(&outcome))
}

impl Engine {
    fn create_view(self) -> &'static str {
        match self {
            Engine::Duckdb => "CREATE OR REPLACE VIEW",
            Engine::Spark => "CREATE OR REPLACE TEMPORARY VIEW",
        }
    }

    /// `place` is how the engine is told of the table's files, if it has any.
    fn view(self, table: &Table, place: Option<&str>) -> String {
        let each_column = |item: &dyn Fn(&ColumnSpec) -> String| {
            table
                .columns
                .iter()
                .map(|column| format!("\n  {}", item(column)))
                .collect::<Vec<_>>()
                .join(",")
        };
        let null = |it: &ColumnSpec| {
            format!(
                "CAST(NULL AS {}) AS {}",
                self.type_name(it),
                self.column_name(it)
            )
        };
        let no_rows = format!("SELECT{}\nWHERE false", each_column(&null));
        let definition = match (self, place) {
            (_, None) => format!("AS {no_rows}"),
            // With partitioning on, a parent folder named `run=x` would overwrite the `run` column.
            (Engine::Duckdb, Some(place)) => format!(
                "AS SELECT {} FROM ({no_rows}\nUNION ALL BY NAME\n\
                 SELECT * FROM read_parquet({place}, union_by_name = true, hive_partitioning = false))",
                table
                    .columns
                    .iter()
                    .map(|it| self.column_name(it))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            (Engine::Spark, Some(place)) => format!(
                "({}\n) USING parquet OPTIONS ({place}, pathGlobFilter '*.parquet')",
                each_column(&|it| format!("{} {}", self.column_name(it), self.type_name(it)))
            ),
        };
        format!("{} {} {definition}", self.create_view(), table.name)
    }

    fn column_name(self, column: &ColumnSpec) -> String {
        match self {
            Engine::Duckdb => format!("\"{}\"", column.name),
            Engine::Spark => format!("`{}`", column.name),
        }
    }

    fn type_name(self, column: &ColumnSpec) -> &'static str {
        match (self, column.column_type) {
            (Engine::Duckdb, ColumnType::Timestamp) => "TIMESTAMPTZ",
            (Engine::Duckdb, ColumnType::IntList) => "BIGINT[]",
            (Engine::Duckdb, ColumnType::TextList) => "STRING[]",
            (Engine::Duckdb, ColumnType::TextMap) => "MAP(STRING, STRING)",
            (_, shared) => shared.sql_name(),
        }
    }
}

/// An expression for the pattern that matches the Parquet files in `folder`, and no others.
fn duckdb_pattern(folder: &str) -> String {
    let literally = |it: char| {
        if DUCKDB_WILDCARDS.contains(&it) {
            format!("[{it}]")
        } else {
            it.to_string()
        }
    };
    duckdb_text(&format!(
        "{}/*.parquet",
        folder.chars().map(literally).collect::<String>()
    ))
}

fn duckdb_list(folder: &str, files: &[(String, u64)]) -> String {
    let paths: Vec<_> = files
        .iter()
        .map(|(name, _)| duckdb_text(&format!("{folder}/{name}")))
        .collect();
    format!("[{}]", paths.join(", "))
}

fn duckdb_text(text: &str) -> String {
    let escape = |character: char| match character {
        '\'' => "''".to_owned(),
        _ if character == ';' || character.is_control() => {
            format!("' || chr({}) || '", character as u32)
        }
        _ => character.to_string(),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}

/// The path for Hadoop, which takes it as a pattern, calls S3 `s3a`, and looks on HDFS for a bare path.
fn spark_options(folder: &str) -> String {
    let url = match folder.split_once("://") {
        Some(("s3", rest)) => format!("s3a://{rest}"),
        Some(("gs", _)) => folder.to_owned(),
        _ if cfg!(windows) => format!("file:///{}", folder.replace('\\', "/")),
        _ => format!("file://{folder}"),
    };
    // Hadoop cannot match any pattern under a folder with a colon in its name, such as a time.
    let is_pattern = !(folder.contains(HADOOP_WILDCARDS) && url.matches(':').count() > 1);
    let literally = |it: char| {
        (is_pattern && HADOOP_WILDCARDS.contains(&it))
            .then_some('\\')
            .into_iter()
            .chain([it])
    };
    let escape = |character: char| match character {
        '\'' | '\\' => format!("\\{character}"),
        // Spark would substitute `${name}`.
        _ if matches!(character, ';' | '$') || character.is_control() => {
            format!(r"\u{:04X}", character as u32)
        }
        _ => character.to_string(),
    };
    let path: String = url.chars().flat_map(literally).map(escape).collect();
    format!(
        "path '{path}'{}",
        if is_pattern {
            ""
        } else {
            ", __globPaths__ 'false'"
        }
    )
}
