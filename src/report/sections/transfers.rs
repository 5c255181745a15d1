//! Copies between devices: those measured, the time that they cost, and those that XLA declares.

use super::common::{by_summary, in_format, whole_run_note, with_host};
use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::{self, Part};
use crate::report::table::{self, Cell, TitledColumn, column};

const MAX_ROWS: usize = 40;

/// A table of an analysis that has a row for each device.
struct Listing {
    analysis: &'static str,
    heading: &'static str,
    columns: &'static [TitledColumn],
    /// The column by which a cut keeps rows.
    weight: &'static str,
}

const LISTINGS: [Listing; 2] = [
    Listing {
        analysis: "transfers",
        heading: "Measured copies",
        columns: &[
            column("device", "Device").drawn_by(with_direction),
            column("total_ns", "Time"),
            column("total_bytes", "Size"),
            column("bytes_per_second", "Bandwidth"),
            column("count", "Count"),
        ],
        weight: "total_ns",
    },
    Listing {
        analysis: "exposed_communication",
        heading: "Copies and collectives that no compute hides",
        columns: &[
            column("device", "Device"),
            column("exposed_ns", "Not hidden"),
            column("of_steps_percent", "Of the time"),
            column("communication_ns", "Under way"),
        ],
        weight: "exposed_ns",
    },
];

const DECLARED: &[TitledColumn] = &[
    column("key", "Key").drawn_by(declaration_cell),
    column("size_bytes", "Size").drawn_by(size_cell),
    column("tensor_count", "Tensors"),
];

const fn cut(kept: &'static str) -> Cut {
    Cut {
        limit: MAX_ROWS,
        noun: "row",
        kept,
    }
}

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let subject = &data.subjects[run];
    let mut parts = Vec::new();
    for listing in &LISTINGS {
        for (summary, mut rows) in by_summary(data, listing.analysis, run) {
            let heading = format!("{}{}", listing.heading, in_format(subject, summary));
            let columns = with_host(&rows, listing.columns);
            let note = cut("with most time").apply(&mut rows, |row| row.int(listing.weight));
            parts.extend(table::with_heading(&heading, &rows, &columns));
            parts.extend(note);
        }
    }

    // A declaration belongs to a program, so it has no host.
    let mut declared = data.rows_of_run("host_transfers", run);
    if !declared.is_empty() {
        let note = cut("that are largest").apply(&mut declared, |row| row.int("known_bytes"));
        parts.extend(table::with_heading(
            "Declared host transfers",
            &declared,
            DECLARED,
        ));
        parts.extend(note);
        parts.extend(whole_run_note(subject));
    }
    parts
}

fn with_direction(row: Row<'_>, column: &str) -> Cell {
    let name = row.text(column).unwrap_or("unnamed");
    Cell::text(name).with_details(row.text("direction").map(str::to_owned))
}

fn declaration_cell(row: Row<'_>, column: &str) -> Cell {
    let declarers = ["hlo_module", "node_name"]
        .into_iter()
        .filter_map(|it| row.text(it));
    with_direction(row, column).with_details(declarers.map(str::to_owned))
}

/// A transfer has no size if one of its tensors has none. The others still say how large it is.
fn size_cell(row: Row<'_>, column: &str) -> Cell {
    match (row.int(column), row.int("known_bytes")) {
        (Some(_), _) => Cell::of(row, column),
        (None, Some(bytes)) if bytes > 0 => {
            Cell::number(bytes as f64, format!("at least {}", model::size(bytes)))
        }
        _ => Cell::text("unknown"),
    }
}
