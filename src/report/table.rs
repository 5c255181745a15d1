//! Tables, whose cells take their unit from the name of their column.

use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use serde::Serialize;

use super::model::{self, Part};
use super::results::Line;
use crate::render::units;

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
        Cell { text: model::name(text), ..Cell::default() }
    }

    /// Empty for NULL.
    pub(super) fn of(line: Line<'_>, column: &str) -> Cell {
        let Some(array) = line.batch.column_by_name(column).filter(|array| array.is_valid(line.index)) else {
            debug_assert!(line.batch.column_by_name(column).is_some(), "no column `{column}`");
            return Cell::default();
        };
        let number = match array.data_type() {
            DataType::Int64 => line.int(column).unwrap_or(0) as f64,
            DataType::Float64 => line.float(column).unwrap_or(0.0),
            _ => return Cell::text(&array_value_to_string(array, line.index).unwrap_or_default()),
        };
        let text = match column.rsplit('_').next() {
            Some("ns") => units::duration(number),
            Some("bytes") => units::bytes(number),
            Some("second") => format!("{}/s", units::bytes(number)),
            Some("percent") => format!("{number:.1}%"),
            Some("count") => units::count(number as u64, "").trim_end_matches([' ', 's']).to_owned(),
            _ => number.to_string(),
        };
        let percent = column.ends_with("_percent").then(|| number.clamp(0.0, 100.0));
        Cell { text, number: Some(number), percent, ..Cell::default() }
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
        let has = |column: usize, test: fn(&Cell) -> bool| rows.iter().any(|row| test(&row[column]));
        let is_kept: Vec<_> = (0..columns.len()).map(|column| has(column, |cell| !cell.text.is_empty())).collect();
        let describe = |(index, (title, run))| Column { title, run, is_numeric: has(index, |it| it.number.is_some()) };
        let columns = columns.into_iter().enumerate().filter(|(index, _)| is_kept[*index]).map(describe).collect();
        for row in &mut rows {
            let mut is_kept = is_kept.iter();
            row.retain(|_| is_kept.next() == Some(&true));
        }
        Table { columns, rows, has_filter: false }
    }

    /// `columns` are names in the result, each with its title.
    pub(super) fn of(lines: &[Line<'_>], columns: &[(&str, &str)]) -> Table {
        let cells = |line: &Line<'_>| columns.iter().map(|(name, _)| Cell::of(*line, name)).collect();
        Table::new(
            columns.iter().map(|(_, title)| (title.to_string(), None)).collect(),
            lines.iter().map(cells).collect(),
        )
    }
}

/// The first `limit` lines under a heading, with a note if there are more. Nothing if there are none.
pub(super) fn titled(heading: &str, lines: &[Line<'_>], columns: &[(&str, &str)], limit: usize) -> Vec<Part> {
    if lines.is_empty() {
        return Vec::new();
    }
    let table = Part::Table(Table::of(&lines[..limit.min(lines.len())], columns));
    let note = (lines.len() > limit).then(|| format!("Summarised: {limit} of {}.", model::count(lines.len(), "row")));
    [Part::Heading(heading.to_owned()), table].into_iter().chain(note.map(Part::Note)).collect()
}
