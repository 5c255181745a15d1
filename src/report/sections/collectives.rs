//! Each collective's time, its bandwidth, and the rank that the others waited for.

use super::common::{by_summary, in_format};
use crate::question::Row;
use crate::report::data::{PageData, TOP_KERNELS};
use crate::report::model::Part;
use crate::report::table::{self, Cell, TitledColumn, column};

const COLUMNS: &[TitledColumn] = &[
    column("name", "Op").drawn_by(op_cell),
    column("total_ns", "Time"),
    column("wait_percent", "Spent waiting"),
    column("late_device", "Last to arrive").drawn_by(late_cell),
    column("count", "Count"),
    column("size_bytes", "Size"),
    column("bytes_per_second", "Bandwidth"),
    column("bus_bytes_per_second", "On the links"),
];

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let mut parts = Vec::new();
    for (summary, rows) in by_summary(data, "collectives", run) {
        let heading = format!("Each collective{}", in_format(&data.subjects[run], summary));
        parts.extend(table::with_heading(&heading, &rows, COLUMNS));
        if rows.iter().any(|row| row.int("wait_ns").is_none()) {
            parts.push(Part::note(
                "Where no second rank could be matched, the waiting is unknown. The bandwidth \
                 then includes it, and so can read too low.",
            ));
        }
        if rows.len() >= TOP_KERNELS {
            let note = format!("Summarised: the {TOP_KERNELS} collectives with most time.");
            parts.push(Part::Note(note));
        }
    }
    parts
}

/// One op runs collectives of many sizes, so the size is part of what names a row.
fn op_cell(row: Row<'_>, column: &str) -> Cell {
    let size = row
        .int("size_bytes")
        .map(|_| Cell::of(row, "size_bytes").text);
    let ranks = row.int("rank_count").zip(row.int("group_size"));
    let ranks = ranks.filter(|(traced_count, group_size)| traced_count < group_size);
    let details = [
        row.text("collective").map(str::to_owned),
        size,
        row.text("process_group")
            .map(|group| format!("group {group}")),
        ranks.map(|(traced_count, group_size)| {
            format!("{traced_count} of {group_size} ranks traced")
        }),
    ];
    Cell::text(row.text(column).unwrap_or("unnamed")).with_details(details.into_iter().flatten())
}

fn late_cell(row: Row<'_>, column: &str) -> Cell {
    let names: Vec<_> = [column, "late_host"]
        .into_iter()
        .filter_map(|it| row.text(it))
        .collect();
    Cell::text(&names.join(" of "))
}
