//! Descriptions of the tables, for `steplake schema`, the shell and the reference page.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use steplake::{ColumnSpec, Result, Table};

use super::encoding_error;
use super::fit::{Screen, wrap};
use crate::display::grid;

/// The headings of a description's columns, in the order of [`cells`].
const HEADINGS: [&str; 4] = ["column", "type", "unit", "meaning"];

/// The views come first, since they are where most questions start.
pub(crate) fn tables_and_views() -> Vec<&'static Table> {
    [steplake::views(), steplake::tables()].concat()
}

fn cells(column: &ColumnSpec) -> [&'static str; HEADINGS.len()] {
    [
        column.name(),
        column.sql_type(),
        column.unit().unwrap_or_default(),
        column.description(),
    ]
}

/// One row for each column of `tables`.
pub(crate) fn batch(tables: &[&Table]) -> Result<RecordBatch> {
    let mut table_names = Vec::new();
    let mut rows = Vec::new();
    for table in tables {
        for column in table.columns() {
            table_names.push(table.name());
            rows.push(cells(column));
        }
    }
    let mut arrays = vec![("table", text_array(table_names))];
    for (position, heading) in HEADINGS.into_iter().enumerate() {
        let texts = rows.iter().map(|row| row[position]).collect();
        arrays.push((heading, text_array(texts)));
    }
    RecordBatch::try_from_iter(arrays).map_err(encoding_error)
}

fn text_array(texts: Vec<&str>) -> ArrayRef {
    Arc::new(StringArray::from(texts))
}

/// One table's description, and its columns aligned.
pub(crate) fn text(table: &Table, screen: Option<Screen>) -> String {
    let title = format!("{}: {}", table.name(), table.description());
    let columns = match screen {
        Some(screen) => wrapped_columns(table, screen.width),
        None => whole_columns(table),
    };
    format!(
        "{}\n{columns}",
        wrap::beside("", &title, Screen::width_of(screen))
    )
}

fn wrapped_columns(table: &Table, width: usize) -> String {
    let entry_of = |column: &ColumnSpec| {
        let [name, sql_type, unit, meaning] = cells(column);
        let unit = if unit.is_empty() {
            String::new()
        } else {
            format!(", {unit}")
        };
        (name.to_owned(), format!("({sql_type}{unit}) {meaning}"))
    };
    wrap::glossary(&Vec::from_iter(table.columns().iter().map(entry_of)), width)
}

fn whole_columns(table: &Table) -> String {
    let mut rows = vec![HEADINGS.map(String::from).to_vec()];
    for column in table.columns() {
        rows.push(cells(column).map(String::from).to_vec());
    }
    let is_numeric = vec![false; HEADINGS.len()];
    grid::lay_out(&rows, is_numeric, false)
}

/// A section of Markdown for one table.
pub(crate) fn markdown(table: &Table) -> String {
    let mut section = format!("## {}\n\n{}\n\n", table.name(), table.description());
    section += "| Column | Type | Unit | Meaning |\n|---|---|---|---|\n";
    for column in table.columns() {
        let [name, sql_type, unit, meaning] = cells(column);
        section += &format!("| `{name}` | `{sql_type}` | {unit} | {meaning} |\n");
    }
    section
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTRODUCTION: &str = "\
<!-- Generated from src/tables by `UPDATE_DOCS=1 cargo test --lib`. -->
# Tables

This page describes every table and column that you can query. `steplake schema TABLE` prints the \
same for one table. Most questions start from the view `ops` for time, from `steps` for step time, \
or from `allocations` for memory. The [glossary](glossary.md) explains the terms.

- A column that is copied from the profile keeps the name and the value of its protobuf field.
- A time or a size that steplake works out has a name that ends in its unit, and is NULL where it is \
unknown. [How the numbers are derived](definitions.md) has the rules.
- If a description starts with a word such as \"PyTorch:\" or \"XSpace:\", only that kind of profile \
fills the column.
- \"uint64, stored bit for bit\" means that an unsigned number is kept in a signed column, so values \
from 2^63 up appear negative.
- [Diagnostics](diagnostics.md) lists the codes in the table `diagnostics`.
";

    #[test]
    fn the_reference_page_is_current() {
        let mut links = Vec::new();
        let mut sections = Vec::new();
        for table in tables_and_views() {
            links.push(format!("[{0}](#{0})", table.name()));
            sections.push(markdown(table));
        }
        let page = format!(
            "{INTRODUCTION}\n{}\n\n{}",
            links.join(" · "),
            sections.join("\n")
        );
        crate::testing::check_generated_page("docs/tables.md", &page);
    }
}
