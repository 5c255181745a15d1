//! What holds the memory that XLA planned for each program.

use super::common::{source_line, whole_run_note};
use crate::question::Row;
use crate::report::data::{PageData, TOP_HOLDERS, TOP_PROGRAMS};
use crate::report::model::{self, Part};
use crate::report::table::{self, Cell, TitledColumn, column};

const COLUMNS: &[TitledColumn] = &[
    column("source_file", "Line or argument").drawn_by(holder_cell),
    column("held_bytes", "Size"),
    column("share_percent", "Share"),
    column("role", "Role"),
    column("buffer_count", "Buffers"),
];

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let rows = data.rows_of_run("program_memory", run);
    let is_same_program = |a: &Row<'_>, b: &Row<'_>| {
        let mut numbers = ["program_id", "peak_bytes"].into_iter();
        a.text("hlo_module") == b.text("hlo_module") && numbers.all(|it| a.int(it) == b.int(it))
    };
    let programs: Vec<_> = rows.chunk_by(is_same_program).collect();
    let mut parts = Vec::new();
    for holders in &programs {
        let name = model::name(holders[0].text("hlo_module").unwrap_or_default());
        let peak = Cell::of(holders[0], "peak_bytes").text;
        let mut heading = format!("Memory of {name}, at its peak of {peak}");
        if holders[0].any("has_run").is_some() && !holders[0].is("has_run") {
            heading += " (it has no ops in the trace)";
        }
        parts.extend(table::with_heading(&heading, holders, COLUMNS));
    }
    if programs.len() >= TOP_PROGRAMS || programs.iter().any(|it| it.len() >= TOP_HOLDERS) {
        parts.push(Part::Note(format!(
            "Summarised: up to {TOP_PROGRAMS} programs, with those that ran first and then the \
             largest, and the {TOP_HOLDERS} largest holders of each."
        )));
    }
    if !parts.is_empty() {
        parts.extend(whole_run_note(&data.subjects[run]));
    }
    parts
}

fn holder_cell(holder: Row<'_>, _: &str) -> Cell {
    let argument = holder.text("argument").filter(|name| !name.is_empty());
    let name = source_line(holder).or(argument.map(|name| format!("argument {name}")));
    let largest = ["largest_name", "largest_shape"]
        .into_iter()
        .filter_map(|it| holder.text(it));
    let largest = Vec::from_iter(largest).join(" ");
    let details = [
        holder.text("phase").map(str::to_owned),
        (!largest.is_empty()).then(|| format!("largest: {largest}")),
    ];
    Cell::text(name.as_deref().unwrap_or("no line")).with_details(details.into_iter().flatten())
}
