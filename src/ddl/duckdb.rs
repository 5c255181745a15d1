//! DuckDB's statements, and how a path is written in them.

use super::{SpelledColumn, TableFolder, select_no_rows};
use crate::error::{Error, Result};
use crate::tables::{ColumnSpec, ColumnType, Table};

pub(super) const CREATE_VIEW: &str = "CREATE OR REPLACE VIEW";

/// With any of these in it, DuckDB takes a path for a pattern.
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The statement that makes a view of one table.
pub(super) fn attach(table: &Table, folder: &TableFolder) -> String {
    let columns: Vec<_> = table.columns.iter().map(spell).collect();
    let no_rows = select_no_rows(&columns);
    if folder.file_names.is_empty() {
        return format!("{CREATE_VIEW} {} AS {no_rows}", table.name);
    }
    let files = if needs_file_names(&folder.location) {
        file_list(folder)
    } else {
        pattern(&folder.location)
    };
    let names: Vec<_> = columns
        .into_iter()
        .map(|column| column.quoted_name)
        .collect();
    // The union with no rows supplies the columns that no file has. With partitioning on, a parent
    // folder named `run=x` would overwrite the `run` column.
    format!(
        "{CREATE_VIEW} {} AS SELECT {} FROM ({no_rows}\nUNION ALL BY NAME\n\
         SELECT * FROM read_parquet({files}, union_by_name = true, hive_partitioning = false))",
        table.name,
        names.join(", ")
    )
}

/// Whether no pattern can match under `location`. DuckDB splits a pattern at backslashes on every
/// system, even where a backslash is part of a name.
pub(super) fn needs_file_names(location: &str) -> bool {
    location.contains('\\') && !cfg!(windows)
}

/// Fails if DuckDB would take even the name of a file under `location` for a pattern.
pub(super) fn check_file_names_are_literal(location: &str) -> Result<()> {
    if location.contains(WILDCARDS) {
        let problem = "DuckDB cannot read a path with a backslash and a wildcard. Rename it";
        return Err(Error::dataset(location, problem));
    }
    Ok(())
}

fn spell(column: &ColumnSpec) -> SpelledColumn {
    let type_name = match column.column_type {
        ColumnType::Timestamp => "TIMESTAMPTZ",
        ColumnType::IntList => "BIGINT[]",
        ColumnType::TextList => "STRING[]",
        ColumnType::TextMap => "MAP(STRING, STRING)",
        other => other.sql_name(),
    };
    SpelledColumn {
        quoted_name: format!("\"{}\"", column.name),
        type_name,
    }
}

/// An expression for the pattern that matches the Parquet files in `folder`, and no others.
fn pattern(folder: &str) -> String {
    let mut pattern = String::new();
    for character in folder.chars() {
        if WILDCARDS.contains(&character) {
            // A class of one character matches just that character.
            pattern.extend(['[', character, ']']);
        } else {
            pattern.push(character);
        }
    }
    text_expression(&format!("{pattern}/*.parquet"))
}

fn file_list(folder: &TableFolder) -> String {
    let paths: Vec<_> = folder
        .file_names
        .iter()
        .map(|name| text_expression(&format!("{}/{name}", folder.location)))
        .collect();
    format!("[{}]", paths.join(", "))
}

/// An expression for `text` that has no semicolon and no line break in it.
fn text_expression(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character == '\'' {
            escaped += "''";
        } else if character == ';' || character.is_control() {
            escaped += &format!("' || chr({}) || '", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    format!("'{escaped}'")
}
