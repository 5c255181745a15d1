//! Tables, whose cells take their unit from the name of their column in the analysis.

use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use serde::Serialize;

use super::model::{self, Part};
use crate::display::units;
use crate::question::Row;

#[derive(Default, Serialize)]
pub(super) struct Cell {
    pub text: String,
    /// Small print under the text.
    pub detail: String,
    /// What a column of numbers sorts by.
    pub number: Option<f64>,
    /// The length of a bar behind the text.
    pub percent: Option<f64>,
}

impl Cell {
    pub(super) fn text(text: &str) -> Cell {
        Cell {
            text: model::name(text),
            ..Cell::default()
        }
    }

    /// The cell is empty for NULL.
    pub(super) fn of(row: Row<'_>, column: &str) -> Cell {
        let Some(array) = row.any(column) else {
            return Cell::default();
        };
        let number = match array.data_type() {
            DataType::Int64 => row.int(column).unwrap_or(0) as f64,
            DataType::Float64 => row.float(column).unwrap_or(0.0),
            _ => return Cell::text(&array_value_to_string(&array, 0).unwrap_or_default()),
        };
        let has_bar = column.ends_with("_percent");
        Cell {
            text: with_unit(number, column),
            detail: String::new(),
            number: Some(number),
            percent: has_bar.then(|| number.clamp(0.0, 100.0)),
        }
    }
}

/// The last word of a column's name is its unit, as in `total_ns` and `bytes_per_second`.
fn with_unit(number: f64, column: &str) -> String {
    match column.rsplit('_').next() {
        Some("ns") => units::duration(number),
        Some("bytes") => units::bytes(number),
        Some("second") => format!("{}/s", units::bytes(number)),
        // A tiny negative share would otherwise show as `-0.0%`.
        Some("percent") if number.abs() < 0.05 => "0.0%".to_owned(),
        Some("percent") => format!("{number:.1}%"),
        Some("count") => units::number(number as u64),
        _ => number.to_string(),
    }
}

/// The top of a column.
#[derive(Serialize)]
pub(super) struct Header {
    title: &'static str,
    /// The run that the column is about, in a table of several.
    run: Option<usize>,
    /// [`Table::new`] works this out from the cells.
    is_numeric: bool,
}

impl Header {
    pub(super) fn new(title: &'static str) -> Header {
        Header {
            title,
            run: None,
            is_numeric: false,
        }
    }

    pub(super) fn of_run(title: &'static str, run: usize) -> Header {
        Header {
            run: Some(run),
            ..Header::new(title)
        }
    }
}

/// A column of an analysis, and what the page calls it.
#[derive(Clone, Copy)]
pub(super) struct TitledColumn {
    pub name: &'static str,
    pub title: &'static str,
}

pub(super) const fn column(name: &'static str, title: &'static str) -> TitledColumn {
    TitledColumn { name, title }
}

#[derive(Serialize)]
pub(super) struct Table {
    headers: Vec<Header>,
    rows: Vec<Vec<Cell>>,
    pub has_filter: bool,
}

impl Table {
    /// Each row has a cell for each header. A column with nothing in it is left out.
    pub(super) fn new(mut headers: Vec<Header>, mut rows: Vec<Vec<Cell>>) -> Table {
        // From the right, so that removing a column does not move those still to be looked at.
        for position in (0..headers.len()).rev() {
            if rows.iter().all(|row| row[position].text.is_empty()) {
                headers.remove(position);
                for row in &mut rows {
                    row.remove(position);
                }
            } else {
                let has_number = rows.iter().any(|row| row[position].number.is_some());
                headers[position].is_numeric = has_number;
            }
        }
        Table {
            headers,
            rows,
            has_filter: false,
        }
    }

    fn of_columns(rows: &[Row<'_>], columns: &[TitledColumn]) -> Table {
        let headers = columns.iter().map(|column| Header::new(column.title));
        let mut cells = Vec::new();
        for row in rows {
            let of_row = columns.iter().map(|column| Cell::of(*row, column.name));
            cells.push(of_row.collect());
        }
        Table::new(headers.collect(), cells)
    }
}

/// The first `limit` rows under a heading, with a note if there are more. With no rows, there is
/// no heading either.
pub(super) fn with_heading(
    heading: &str,
    rows: &[Row<'_>],
    columns: &[TitledColumn],
    limit: usize,
) -> Vec<Part> {
    if rows.is_empty() {
        return Vec::new();
    }
    let table = Table::of_columns(&rows[..limit.min(rows.len())], columns);
    let mut parts = vec![Part::heading(heading), Part::Table(table)];
    if rows.len() > limit {
        let all = model::count(rows.len(), "row");
        parts.push(Part::Note(format!("Summarised: {limit} of {all}.")));
    }
    parts
}
