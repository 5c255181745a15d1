//! The functions that were traced or compiled, and why.

use super::common::{total, with_host};
use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::{self, Part};
use crate::report::table::{self, Cell, TitledColumn, column};

const COMPILES: Cut = Cut {
    limit: 20,
    noun: "compile",
    kept: "that took longest, with those after warm-up first",
};

const COLUMNS: &[TitledColumn] = &[
    column("function_name", "Function").drawn_by(function_cell),
    column("duration_ns", "Time"),
    column("step", "Step").drawn_by(step_cell),
    column("details", "What had changed").drawn_by(change_cell),
];

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let mut compiles = data.rows_of_run("compilations", run);
    if compiles.is_empty() {
        return Vec::new();
    }
    let mut verdict = format!(
        "{} took {}.",
        model::count(compiles.len(), "compile"),
        model::time(total(&compiles, "duration_ns"))
    );
    if data.has_rows_of_run("steps", run) {
        let late_count = compiles
            .iter()
            .filter(|it| it.is("is_after_warmup"))
            .count();
        verdict += &match late_count {
            0 => " None held up a step after warm-up.".to_owned(),
            count => format!(" {count} held up a step after warm-up."),
        };
    }
    let columns = with_host(&compiles, COLUMNS);
    let note = COMPILES.apply(&mut compiles, |compile| {
        (compile.is("is_after_warmup"), compile.int("duration_ns"))
    });
    let parts = [Part::Verdict(verdict), table::of_rows(&compiles, &columns)];
    parts.into_iter().chain(note).collect()
}

fn function_cell(compile: Row<'_>, column: &str) -> Cell {
    Cell::text(compile.text(column).unwrap_or("an unnamed function"))
}

fn step_cell(compile: Row<'_>, column: &str) -> Cell {
    let is_warmup = compile.int(column).is_some() && !compile.is("is_after_warmup");
    Cell::of(compile, column).with_details(is_warmup.then(|| "warm-up".to_owned()))
}

fn change_cell(compile: Row<'_>, column: &str) -> Cell {
    Cell::text(
        compile
            .text(column)
            .or(compile.text("changed"))
            .unwrap_or_default(),
    )
}
