//! The time that each line of the user's program leads to.

use super::common::{by_summary, in_format, source_line, time_column};
use crate::question::Row;
use crate::report::data::{PageData, TOP_SCOPES};
use crate::report::model::{self, Part};
use crate::report::table::{self, Cell, column};

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut has_full_ranking = false;
    for (summary, rows) in by_summary(data, "source_lines", run) {
        let format = in_format(&data.subjects[run], summary);
        for lines in rows.chunk_by(|a, b| a.text("device_type") == b.text("device_type")) {
            let device_type = model::name(lines[0].text("device_type").unwrap_or("unknown"));
            let columns = [
                column("source_file", "Line").drawn_by(line_cell),
                time_column(lines),
                column("share_percent", "Share"),
                column("phase", "Phase"),
            ];
            let heading = format!("{device_type} time{format}");
            parts.extend(table::with_heading(&heading, lines, &columns));
            has_full_ranking |= lines.len() >= TOP_SCOPES;
        }
    }
    if has_full_ranking {
        let note = format!("Summarised: the {TOP_SCOPES} lines with most time.");
        parts.push(Part::Note(note));
    }
    parts
}

fn line_cell(row: Row<'_>, _: &str) -> Cell {
    Cell::text(source_line(row).as_deref().unwrap_or("no line"))
}
