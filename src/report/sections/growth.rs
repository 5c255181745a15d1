//! Memory that is still held at the end of each step, and whether it keeps growing.

use super::common::{PlaceNamer, group_by};
use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::data::{PageData, TOP_HOLDERS};
use crate::report::model::{self, Part};
use crate::report::table::{self, Cell, TitledColumn, column};

const ALLOCATORS: Cut = Cut {
    limit: 2,
    noun: "growing allocator",
    kept: "that grow fastest",
};

const COLUMNS: &[TitledColumn] = &[
    column("holder", "Holder").drawn_by(holder_cell),
    column("bytes_per_step", "Growth per step").drawn_by(rate_cell),
    column("first_bytes", "After the first step"),
    column("last_bytes", "After the last"),
];

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let subject = &data.subjects[run];
    let rows = data.rows_of_run("memory_growth", run);
    if rows.is_empty() {
        return Vec::new();
    }
    let namer = PlaceNamer::new(&rows, "allocator_name");
    // The first row of each is the allocator's total.
    let mut allocators = group_by(&rows, |row| {
        (
            row.int("profile_id"),
            row.text("host"),
            row.text("allocator_name"),
        )
    });
    allocators.retain(|rows| rows[0].is("is_leak"));
    if allocators.is_empty() {
        let verdict = "No allocator keeps growing from step to step.";
        return vec![Part::Verdict(verdict.to_owned())];
    }

    let rate = |row: &Row<'_>| row.int("bytes_per_step");
    for rows in &mut allocators {
        rows.retain(|row| row.is("is_leak") || rate(row) > Some(0));
    }
    let note = ALLOCATORS.apply(&mut allocators, |rows| {
        (subject.has_finding_on_allocator(&rows[0]), rate(&rows[0]))
    });
    allocators.sort_by_key(|rows| std::cmp::Reverse(rate(&rows[0])));
    let mut parts = Vec::new();
    for rows in &allocators {
        let steps = model::count(rows[0].int("step_count").unwrap_or(0) as usize, "step");
        let heading = format!("{} keeps growing, over {steps}", namer.name(&rows[0]));
        parts.extend(table::with_heading(&heading, rows, COLUMNS));
    }
    if !subject.has_finding("memory_leak") {
        parts.push(Part::note("That is too slow to be a finding."));
    }
    if allocators.iter().any(|rows| rows.len() > TOP_HOLDERS) {
        let note = format!("Summarised: the {TOP_HOLDERS} holders that grow fastest.");
        parts.push(Part::Note(note));
    }
    parts.extend(note);
    parts
}

fn holder_cell(row: Row<'_>, column: &str) -> Cell {
    let Some(holder) = row.text(column) else {
        return Cell::text("All holders together");
    };
    Cell::text(holder).with_details(row.is("is_leak").then(|| "keeps growing".to_owned()))
}

fn rate_cell(row: Row<'_>, column: &str) -> Cell {
    let cell = |bytes: i64| Cell::in_unit_of("bytes", bytes as f64);
    row.int(column).map(cell).unwrap_or_default()
}
