//! Tables, whose cells take their unit from the name of their column.

use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use serde::Serialize;

use super::model::{self, Part};
use crate::analysis::Row;
use crate::display::units;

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

    /// Empty for NULL.
    pub(super) fn of(row: Row<'_>, column: &str) -> Cell {
        let Some(array) = row.any(column) else {
            return Cell::default();
        };
        let number = match array.data_type() {
            DataType::Int64 => row.int(column).unwrap_or(0) as f64,
            DataType::Float64 => row.float(column).unwrap_or(0.0),
            _ => return Cell::text(&array_value_to_string(&array, 0).unwrap_or_default()),
        };
        let text = match column.rsplit('_').next() {
            Some("ns") => units::duration(number),
            Some("bytes") => units::bytes(number),
            Some("second") => format!("{}/s", units::bytes(number)),
            // So that a tiny negative share has no sign.
            Some("percent") if number.abs() < 0.05 => "0.0%".to_owned(),
            Some("percent") => format!("{number:.1}%"),
            Some("count") => units::number(number as u64),
            _ => number.to_string(),
        };
        let percent = column
            .ends_with("_percent")
            .then(|| number.clamp(0.0, 100.0));
        Cell {
            text,
            number: Some(number),
            percent,
            ..Cell::default()
        }
    }
}

#[derive(Serialize)]
struct Column {
    title: String,
    is_numeric: bool,
    /// The run that it is about, in a table of several.
    run: Option<usize>,
}

#[derive(Serialize)]
pub(super) struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
    pub has_filter: bool,
}

impl Table {
    /// `columns` are titles, each with its run. A column with nothing in it is left out.
    pub(super) fn new(columns: Vec<(String, Option<usize>)>, mut rows: Vec<Vec<Cell>>) -> Table {
        let has =
            |column: usize, test: fn(&Cell) -> bool| rows.iter().any(|row| test(&row[column]));
        let is_kept: Vec<_> = (0..columns.len())
            .map(|column| has(column, |cell| !cell.text.is_empty()))
            .collect();
        let describe = |(index, (title, run))| Column {
            title,
            run,
            is_numeric: has(index, |it| it.number.is_some()),
        };
        let columns = columns
            .into_iter()
            .enumerate()
            .filter(|(index, _)| is_kept[*index])
            .map(describe)
            .collect();
        for row in &mut rows {
            let mut is_kept = is_kept.iter();
            row.retain(|_| is_kept.next() == Some(&true));
        }
        Table {
            columns,
            rows,
            has_filter: false,
        }
    }

    /// `columns` are names in the result, each with its title.
    pub(super) fn of(rows: &[Row<'_>], columns: &[(&str, &str)]) -> Table {
        let cells = |row: &Row<'_>| {
            columns
                .iter()
                .map(|(name, _)| Cell::of(*row, name))
                .collect()
        };
        Table::new(
            columns
                .iter()
                .map(|(_, title)| (title.to_string(), None))
                .collect(),
            rows.iter().map(cells).collect(),
        )
    }
}

/// The first `limit` rows under a heading, with a note if there are more. Nothing if there are none.
pub(super) fn titled(
    heading: &str,
    rows: &[Row<'_>],
    columns: &[(&str, &str)],
    limit: usize,
) -> Vec<Part> {
    if rows.is_empty() {
        return Vec::new();
    }
    let table = Part::Table(Table::of(&rows[..limit.min(rows.len())], columns));
    let note = (rows.len() > limit).then(|| {
        format!(
            "Summarised: {limit} of {}.",
            model::count(rows.len(), "row")
        )
    });
    [Part::Heading(heading.to_owned()), table]
        .into_iter()
        .chain(note.map(Part::Note))
        .collect()
}
