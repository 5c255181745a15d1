//! What the lines of the user's program cost: in time, and in the memory of XLA's programs.

use super::common::has_time_per_step;
use crate::display::units;
use crate::question::Row;
use crate::report::data::PageData;
use crate::report::model::{self, Part};
use crate::report::table::{Cell, Header, Table, TitledColumn, column};

const HOLDERS: &[TitledColumn] = &[
    column("argument", "Argument"),
    column("role", "Role"),
    column("largest_shape", "Largest"),
    column("held_bytes", "Size"),
    column("share_percent", "Share"),
];

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let mut parts = Vec::new();
    let lines = data.rows_of_run("source_lines", run);
    for lines in lines.chunk_by(|a, b| a.text("device_type") == b.text("device_type")) {
        let device_type = model::name(lines[0].text("device_type").unwrap_or("unknown"));
        let time = match has_time_per_step(lines) {
            true => column("per_step_ns", "Per step"),
            false => column("total_ns", "Total"),
        };
        let columns = [
            column("phase", "Phase"),
            time,
            column("share_percent", "Share"),
        ];
        parts.push(Part::Heading(format!("{device_type} time")));
        parts.push(by_line(lines, &columns, "no line"));
    }

    let holders = data.rows_of_run("program_memory", run);
    if let Some(first) = holders.first() {
        let name = model::name(first.text("hlo_module").unwrap_or_default());
        let peak = Cell::of(*first, "peak_bytes").text;
        parts.push(Part::Heading(format!(
            "Memory of {name}, at its peak of {peak}"
        )));
        parts.push(by_line(&holders, HOLDERS, ""));
    }
    parts
}

/// The line of a row that has `source_file` and `source_line`.
pub(super) fn line_cell(row: Row<'_>, if_none: &str) -> Cell {
    match row.text("source_file") {
        Some(file) => Cell::text(&units::source_line(file, row.int("source_line"))),
        None => Cell::text(if_none),
    }
}

fn by_line(rows: &[Row<'_>], columns: &[TitledColumn], if_none: &str) -> Part {
    let mut headers = vec![Header::new("Line")];
    headers.extend(columns.iter().map(|column| Header::new(column.title)));
    let cells_of = |row: &Row<'_>| {
        let mut cells = vec![line_cell(*row, if_none)];
        cells.extend(columns.iter().map(|column| Cell::of(*row, column.name)));
        cells
    };
    Part::Table(Table::new(headers, rows.iter().map(cells_of).collect()))
}
