//! The errors and warnings of the sources. They are the evidence for distrusting a trace.

use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::data::{PROBLEMS, PageData};
use crate::report::model::{self, Part};
use crate::report::table::{self, Cell, TitledColumn, column};

const LISTED: Cut = Cut {
    limit: 20,
    noun: "problem",
    kept: "that are gravest",
};

const COLUMNS: &[TitledColumn] = &[
    column("message", "Problem").drawn_by(problem_cell),
    column("run", "Run"),
    column("severity", "Severity"),
];

pub(super) fn of_all_runs(data: &PageData) -> Vec<Part> {
    let mut problems: Vec<_> = data.rows(PROBLEMS).collect();
    if problems.is_empty() {
        return Vec::new();
    }
    let note = LISTED.apply(&mut problems, |problem| {
        let is_a_finding = matches!(
            problem.text("code"),
            Some("incomplete_trace" | "out_of_memory")
        );
        (is_a_finding, problem.text("severity") == Some("error"))
    });
    [table::of_rows(&problems, COLUMNS)]
        .into_iter()
        .chain(note)
        .collect()
}

fn problem_cell(problem: Row<'_>, column: &str) -> Cell {
    let message = Cell {
        text: model::sentence(problem.text(column).unwrap_or_default()),
        ..Cell::default()
    };
    message.with_details(problem.text("path").map(str::to_owned))
}
