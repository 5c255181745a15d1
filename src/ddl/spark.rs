//! Spark's statements, and how a path is written in them.
//!
//! Spark hands the path to Hadoop, which takes it for a pattern.

use super::{SpelledColumn, TableFolder, select_no_rows};
use crate::tables::{ColumnSpec, Table};

pub(super) const CREATE_VIEW: &str = "CREATE OR REPLACE TEMPORARY VIEW";

const HADOOP_WILDCARDS: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// The statement that makes a view of one table.
pub(super) fn attach(table: &Table, folder: &TableFolder) -> String {
    let columns: Vec<_> = table.columns.iter().map(spell).collect();
    if folder.file_names.is_empty() {
        return format!(
            "{CREATE_VIEW} {} AS {}",
            table.name,
            select_no_rows(&columns)
        );
    }
    let declarations: Vec<_> = columns
        .iter()
        .map(|column| format!("{} {}", column.quoted_name, column.type_name))
        .collect();
    format!(
        "{CREATE_VIEW} {} (\n  {}\n) USING parquet OPTIONS ({}, pathGlobFilter '*.parquet')",
        table.name,
        declarations.join(",\n  "),
        path_options(&folder.location)
    )
}

fn spell(column: &ColumnSpec) -> SpelledColumn {
    SpelledColumn {
        quoted_name: format!("`{}`", column.name),
        type_name: column.sql_type(),
    }
}

/// The options that point Spark at `folder`, and at nothing else.
fn path_options(folder: &str) -> String {
    let url = hadoop_url(folder);
    // Hadoop cannot match any pattern under a folder with a colon in its name, such as a time. This
    // option turns patterns off (Spark, `GLOB_PATHS_KEY` in DataSource.scala).
    let has_colon_after_scheme = url.matches(':').count() > 1;
    if has_colon_after_scheme && folder.contains(HADOOP_WILDCARDS) {
        return format!("path {}, __globPaths__ 'false'", text_literal(&url));
    }
    format!("path {}", text_literal(&escape_wildcards(&url)))
}

/// Hadoop calls S3 `s3a`, and looks on HDFS for a path that has no scheme.
fn hadoop_url(folder: &str) -> String {
    match folder.split_once("://") {
        Some(("s3", rest)) => format!("s3a://{rest}"),
        Some(("gs", _)) => folder.to_owned(),
        _ if cfg!(windows) => format!("file:///{}", folder.replace('\\', "/")),
        _ => format!("file://{folder}"),
    }
}

fn escape_wildcards(url: &str) -> String {
    let mut pattern = String::new();
    for character in url.chars() {
        if HADOOP_WILDCARDS.contains(&character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

/// A literal for `text` that has no semicolon and no line break in it.
fn text_literal(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if matches!(character, '\'' | '\\') {
            escaped.extend(['\\', character]);
        } else if matches!(character, ';' | '$') || character.is_control() {
            // The dollar is here because Spark would substitute a variable for `${name}`.
            escaped += &format!(r"\u{:04X}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    format!("'{escaped}'")
}
