//! Tables, whose cells take their unit from the name of their column in the analysis.

use std::collections::BTreeMap;

use arrow::datatypes::DataType;
use arrow::util::display::array_value_to_string;
use serde::Serialize;

use super::model::{self, Part};
use crate::display::units;
use crate::question::Row;

/// In columns of text. The name of a kernel can be a template of several thousand.
const MAX_WHOLE_WIDTH: usize = 2000;

#[derive(Default, Serialize)]
pub(super) struct Cell {
    pub text: String,
    /// Small print under the text.
    pub detail: String,
    /// If the text has been shortened, what it was. It shows on request.
    pub whole: Option<String>,
    /// What a column of numbers sorts by.
    pub number: Option<f64>,
    /// The length of a bar behind the text.
    pub percent: Option<f64>,
    /// The op that choosing this cell highlights in the timeline.
    pub op_id: Option<usize>,
    /// The position of the run whose colour and name stand in place of the text.
    pub run: Option<usize>,
}

impl Cell {
    pub(super) fn text(text: &str) -> Cell {
        Cell::shortened(text, model::MAX_NAME_WIDTH)
    }

    pub(super) fn shortened(text: &str, max_width: usize) -> Cell {
        let shown = model::text(text, max_width);
        let whole = model::text(text, MAX_WHOLE_WIDTH);
        Cell {
            whole: (whole != shown).then_some(whole),
            text: shown,
            ..Cell::default()
        }
    }

    pub(super) fn number(number: f64, text: String) -> Cell {
        Cell {
            text,
            number: Some(number),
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
        Cell::in_unit_of(column, number)
    }

    /// The last word of a column's name is its unit, as in `total_ns` and `bytes_per_second`.
    pub(super) fn in_unit_of(column: &str, number: f64) -> Cell {
        let text = match column.rsplit('_').next() {
            Some("ns") => units::duration(number),
            Some("bytes") => units::bytes(number),
            Some("second") => format!("{}/s", units::bytes(number)),
            // A tiny negative share would otherwise show as `-0.0%`.
            Some("percent") if number.abs() < 0.05 => "0.0%".to_owned(),
            Some("percent") => format!("{number:.1}%"),
            Some("count") => units::number(number as u64),
            _ => number.to_string(),
        };
        let has_bar = column.ends_with("_percent");
        Cell {
            percent: has_bar.then(|| number.clamp(0.0, 100.0)),
            ..Cell::number(number, text)
        }
    }

    /// Adds these to the small print, apart from those that are empty or repeat the text.
    pub(super) fn with_details(mut self, details: impl IntoIterator<Item = String>) -> Cell {
        for detail in details {
            if detail.is_empty() || detail == self.text {
                continue;
            }
            if !self.detail.is_empty() {
                self.detail += " · ";
            }
            self.detail += &model::name(&detail);
        }
        self
    }
}

/// The top of a column.
#[derive(Serialize)]
pub(super) struct Header {
    title: String,
    /// The run that the column is about, in a table of several.
    run: Option<usize>,
    /// [`Table::new`] works this out from the cells.
    is_numeric: bool,
}

impl Header {
    pub(super) fn new(title: &str) -> Header {
        Header {
            title: title.to_owned(),
            run: None,
            is_numeric: false,
        }
    }

    pub(super) fn of_run(title: &str, run: usize) -> Header {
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
    cell_of: fn(Row<'_>, &str) -> Cell,
}

pub(super) const fn column(name: &'static str, title: &'static str) -> TitledColumn {
    TitledColumn {
        name,
        title,
        cell_of: Cell::of,
    }
}

impl TitledColumn {
    /// `cell_of` gets the row and the column's name.
    pub(super) const fn drawn_by(self, cell_of: fn(Row<'_>, &str) -> Cell) -> TitledColumn {
        TitledColumn { cell_of, ..self }
    }

    pub(super) fn cell(&self, row: Row<'_>) -> Cell {
        (self.cell_of)(row, self.name)
    }
}

#[derive(Serialize)]
pub(super) struct Table {
    headers: Vec<Header>,
    rows: Vec<Vec<Cell>>,
    /// Whether it scrolls in a box of its own, under a filter.
    pub is_long: bool,
}

impl Table {
    /// Each row has a cell for each header, and its first cell says what it is about. Any other
    /// column with nothing in it is left out.
    pub(super) fn new(mut headers: Vec<Header>, mut rows: Vec<Vec<Cell>>) -> Table {
        // From the right, so that removing a column does not move those still to be looked at.
        for position in (0..headers.len()).rev() {
            if position > 0 && rows.iter().all(|row| row[position].text.is_empty()) {
                headers.remove(position);
                for row in &mut rows {
                    row.remove(position);
                }
            } else {
                let has_number = rows.iter().any(|row| row[position].number.is_some());
                headers[position].is_numeric = has_number;
            }
        }
        number_namesakes(&mut rows);
        Table {
            headers,
            rows,
            is_long: false,
        }
    }
}

/// Rows whose words are all the same get `no. 1 of 2`, so that none looks like a repeat.
fn number_namesakes(rows: &mut [Vec<Cell>]) {
    let mut positions_by_words = BTreeMap::<_, Vec<_>>::new();
    for (position, row) in rows.iter().enumerate() {
        let is_words = |(column, cell): &(usize, &Cell)| *column == 0 || cell.number.is_none();
        let cells = row.iter().enumerate().filter(is_words);
        let words: Vec<_> = cells
            .filter(|(_, cell)| !cell.text.is_empty())
            .map(|(_, cell)| (cell.text.clone(), cell.detail.clone()))
            .collect();
        positions_by_words.entry(words).or_default().push(position);
    }
    for positions in positions_by_words.values().filter(|it| it.len() > 1) {
        for (number, position) in (1..).zip(positions) {
            let first = &mut rows[*position][0];
            let detail = format!("no. {number} of {}", positions.len());
            *first = std::mem::take(first).with_details([detail]);
        }
    }
}

/// A table of these columns of an analysis.
pub(super) fn of_rows(rows: &[Row<'_>], columns: &[TitledColumn]) -> Part {
    let headers = columns.iter().map(|column| Header::new(column.title));
    let cells_of = |row: &Row<'_>| columns.iter().map(|column| column.cell(*row)).collect();
    let cells = rows.iter().map(cells_of).collect();
    Part::Table(Table::new(headers.collect(), cells))
}

/// [`of_rows`] under a heading. With no rows, there is no heading either.
pub(super) fn with_heading(heading: &str, rows: &[Row<'_>], columns: &[TitledColumn]) -> Vec<Part> {
    if rows.is_empty() {
        return Vec::new();
    }
    vec![Part::heading(heading), of_rows(rows, columns)]
}
