//! The tables' declarations as rows, for `steplake schema` and for the reference page.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};

use crate::tables::{ColumnSpec, TABLES, Table, ops::OPS};
use crate::{Error, Result};

/// The view first, since it is where most questions start.
pub(crate) fn tables_and_views() -> impl Iterator<Item = &'static Table> + Clone {
    std::iter::once(OPS).chain(TABLES.iter().copied())
}

fn texts<'a>(values: impl Iterator<Item = &'a str>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}

/// One row for each column of `tables`.
pub(crate) fn columns(tables: &[&'static Table]) -> Result<RecordBatch> {
    let rows: Vec<_> = tables
        .iter()
        .flat_map(|table| table.columns.iter().map(|column| (table.name, column)))
        .collect();
    let of_column =
        |text: fn(&ColumnSpec) -> &'static str| texts(rows.iter().map(|(_, column)| text(column)));
    RecordBatch::try_from_iter([
        ("table", texts(rows.iter().map(|(table, _)| *table))),
        ("column", of_column(|column| column.name)),
        ("type", of_column(|column| column.column_type.sql_name())),
        ("unit", of_column(ColumnSpec::unit)),
        ("meaning", of_column(ColumnSpec::meaning)),
    ])
    .map_err(Error::encoding)
}

/// A section of Markdown for one table.
pub(crate) fn markdown(table: &Table) -> String {
    let row = |column: &ColumnSpec| {
        format!(
            "| `{}` | `{}` | {} | {} |\n",
            column.name,
            column.column_type.sql_name(),
            column.unit(),
            column.meaning()
        )
    };
    let rows: String = table.columns.iter().map(row).collect();
    format!(
        "## {}\n\n{}\n\n| Column | Type | Unit | Meaning |\n|---|---|---|---|\n{rows}",
        table.name,
        table.description()
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Code;

    const INTRODUCTION: &str = "\
<!-- Generated from src/tables and src/diagnostic.rs by `UPDATE_DOCS=1 cargo test --lib`. -->
# Tables

A recorded field keeps its protobuf name and its value. A derived column ends in its unit, and is NULL where it is \
unknown. [How the numbers are derived](definitions.md) has the rules. `steplake schema TABLE` prints these sections.
";

    #[test]
    fn the_reference_page_is_current() {
        let contents: Vec<_> = tables_and_views()
            .map(|table| format!("[{0}](#{0})", table.name))
            .collect();
        let sections: Vec<_> = tables_and_views().map(markdown).collect();
        let code = |(code, meaning): &(Code, &str)| {
            format!(
                "| `{}` | {} | `{}` |{meaning} |\n",
                code.name(),
                code.severity().name(),
                code.status().name()
            )
        };
        let codes: String = Code::DOCUMENTED.iter().map(code).collect();
        let page = format!(
            "{INTRODUCTION}\n{}\n\n{}\n## Diagnostic codes\n\n| Code | Severity | `sources.status` | Meaning |\n|---|---|---|---|\n{codes}",
            contents.join(" · "),
            sections.join("\n")
        );
        crate::testing::check_generated_page("docs/tables.md", &page);
    }
}
