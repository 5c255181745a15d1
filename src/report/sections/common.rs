//! What several sections share: grouping rows, naming what they are about, and charts by step.

use std::collections::BTreeMap;

use crate::display::units;
use crate::question::Row;
use crate::report::data::PageData;
use crate::report::model::{self, Part};
use crate::report::plot::{Axis, Plot, Unit};
use crate::report::subject::Subject;
use crate::report::table::{TitledColumn, column};
use crate::summary::RunSummary;
use crate::tables::device::is_cpu;

/// A warm-up step that is longer than this many times the longest other step would flatten the
/// chart. It is drawn at the chart's edge.
const MAX_WARMUP_RATIO: f64 = 1.5;
/// An axis of step time reaches this many times the longest step, to leave room for its dot.
const HEADROOM_RATIO: f64 = 1.08;

/// Groups rows by a key. No group is empty, and they are in the order of their first rows.
pub(super) fn group_by<'a, K: Ord>(
    rows: &[Row<'a>],
    key_of: impl Fn(&Row<'a>) -> K,
) -> Vec<Vec<Row<'a>>> {
    let mut positions = BTreeMap::new();
    let mut groups: Vec<Vec<Row<'a>>> = Vec::new();
    for row in rows {
        let position = *positions.entry(key_of(row)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        groups[position].push(*row);
    }
    groups
}

/// A run's rows of an analysis with a column `format`, for each format that has some.
pub(super) fn by_summary<'a>(
    data: &'a PageData,
    analysis: &str,
    run: usize,
) -> Vec<(&'a RunSummary, Vec<Row<'a>>)> {
    let rows = data.rows_of_run(analysis, run);
    let with_rows = |summary: &'a RunSummary| {
        let mut own = rows.clone();
        own.retain(|row| row.text("format") == summary.format());
        (!own.is_empty()).then_some((summary, own))
    };
    data.subjects[run]
        .summaries
        .iter()
        .filter_map(with_rows)
        .collect()
}

/// Such as ` (in xspace)`, or nothing if the run was traced in one format.
pub(super) fn in_format(subject: &Subject, summary: &RunSummary) -> String {
    match summary.format() {
        Some(format) if subject.summaries.len() > 1 => format!(" (in {})", model::name(format)),
        _ => String::new(),
    }
}

/// For an analysis that does not keep the captures of a run apart.
pub(super) fn whole_run_note(subject: &Subject) -> Option<Part> {
    let is_one_capture = !subject.is_whole_run() && subject.summaries[0].capture().is_some();
    is_one_capture.then(|| Part::note("This covers all the captures of the run."))
}

pub(super) fn incomplete_trace_note(subject: &Subject) -> Option<Part> {
    subject.has_finding("incomplete_trace").then(|| {
        Part::note(
            "The trace is incomplete, so a device may have been at work while it seems idle.",
        )
    })
}

/// A sum that stops at the largest `i64`, since a damaged profile can hold any number.
pub(super) fn total(rows: &[Row<'_>], column: &str) -> i64 {
    let numbers = rows.iter().filter_map(|row| row.int(column));
    numbers.fold(0, i64::saturating_add)
}

/// The line of a row that has `source_file` and `source_line`.
pub(super) fn source_line(row: Row<'_>) -> Option<String> {
    let file = row.text("source_file")?;
    Some(units::source_line(file, row.int("source_line")))
}

/// `columns`, with the host after the first if the rows have several.
pub(super) fn with_host(rows: &[Row<'_>], columns: &[TitledColumn]) -> Vec<TitledColumn> {
    let mut columns = columns.to_vec();
    if has_several_hosts(rows) {
        columns.insert(1, column("host", "Host"));
    }
    columns
}

/// Names the devices or allocators of some rows, adding the host if the rows have several.
#[derive(Clone, Copy)]
pub(super) struct PlaceNamer {
    column: &'static str,
    has_several_hosts: bool,
}

impl PlaceNamer {
    /// `column` holds the name.
    pub(super) fn new(rows: &[Row<'_>], column: &'static str) -> PlaceNamer {
        PlaceNamer {
            column,
            has_several_hosts: has_several_hosts(rows),
        }
    }

    pub(super) fn name(self, row: &Row<'_>) -> String {
        let name = row.text(self.column).unwrap_or("unknown");
        match row.text("host") {
            Some(host) if self.has_several_hosts => model::name(&format!("{name} of {host}")),
            _ => model::name(name),
        }
    }
}

pub(super) fn has_several_hosts(rows: &[Row<'_>]) -> bool {
    rows.windows(2)
        .any(|pair| pair[0].text("host") != pair[1].text("host"))
}

pub(super) fn is_on_accelerator(row: &Row<'_>) -> bool {
    row.text("device").is_some_and(|device| !is_cpu(device))
}

/// Whether the row is host time that was spent queuing work on an accelerator.
pub(super) fn is_launch(row: &Row<'_>) -> bool {
    row.text("kind") == Some("launch")
}

pub(super) fn is_warmup(step: &Row<'_>) -> bool {
    step.is("is_warmup")
}

/// The list that a row of `top_ops`, `scopes` or `op_types` is ranked in: `GPU`, or `GPU launch`.
pub(super) fn ranking_title(row: &Row<'_>) -> String {
    let device_type = model::name(row.text("device_type").unwrap_or("unknown"));
    if is_launch(row) {
        return format!("{device_type} launch");
    }
    device_type
}

/// Without marked steps, there is only total time.
pub(super) fn has_time_per_step(ranking: &[Row<'_>]) -> bool {
    ranking.iter().any(|row| row.int("per_step_ns").is_some())
}

pub(super) fn time_column(ranking: &[Row<'_>]) -> TitledColumn {
    match has_time_per_step(ranking) {
        true => column("per_step_ns", "Per step"),
        false => column("total_ns", "Total"),
    }
}

pub(super) fn step_title(row: &Row<'_>) -> String {
    match row.int("step") {
        Some(step) => format!("step {step}"),
        None => "an unnumbered step".to_owned(),
    }
}

pub(super) fn step_duration_ns(step: &Row<'_>) -> f64 {
    step.int("wall_ns").unwrap_or(0) as f64
}

/// An axis with room for all these steps, except for a very long warm-up.
pub(super) fn step_time_axis<'a>(steps: impl IntoIterator<Item = Row<'a>>) -> Axis {
    let mut longest_ns = 0.0_f64;
    let mut longest_counted_ns = 0.0_f64;
    for step in steps {
        let duration_ns = step_duration_ns(&step);
        longest_ns = longest_ns.max(duration_ns);
        if !is_warmup(&step) {
            longest_counted_ns = longest_counted_ns.max(duration_ns);
        }
    }
    let shown_ns = longest_ns.min(MAX_WARMUP_RATIO * longest_counted_ns);
    Axis::up_to(HEADROOM_RATIO * shown_ns, Unit::Nanoseconds)
}

/// A chart whose x values are positions in `steps`. If every step has a number, the ticks show it.
pub(super) fn plot_by_position(x: Axis, y: Axis, steps: &[Row<'_>]) -> Plot {
    let numbers: Option<Vec<String>> = steps
        .iter()
        .map(|step| Some(step.int("step")?.to_string()))
        .collect();
    match numbers {
        Some(numbers) if !numbers.is_empty() => {
            let mut plot = Plot::new(x, y, "step");
            plot.name_x_positions(&numbers);
            plot
        }
        _ => Plot::new(x, y, "traced steps, in order"),
    }
}
