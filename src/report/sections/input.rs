//! The stages of the input pipeline, and the steps that waited for it.

use super::common::{step_title, with_host};
use crate::python::Call;
use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::data::PageData;
use crate::report::model::Part;
use crate::report::table::{self, Cell, TitledColumn, column};

const STAGES: Cut = Cut {
    limit: 8,
    noun: "stage",
    kept: "that cost most",
};
const WAITS: Cut = Cut {
    limit: 5,
    noun: "wait",
    kept: "that took longest",
};

const STAGE_COLUMNS: &[TitledColumn] = &[
    column("stage", "Stage").drawn_by(stage_cell),
    column("total_ns", "Self time"),
    column("share_percent", "Of all stages"),
    column("count", "Calls"),
];
const WAIT_COLUMNS: &[TitledColumn] = &[
    column("step", "When").drawn_by(step_cell),
    column("total_ns", "Waited"),
    column("share_percent", "Of the step"),
];

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let rows = data.rows_of_run("input_pipeline", run).into_iter();
    let (mut stages, mut waits): (Vec<_>, Vec<_>) =
        rows.partition(|row| row.text("measure") == Some("stage"));

    let columns = with_host(&stages, STAGE_COLUMNS);
    let note = STAGES.apply(&mut stages, |it| (it.is("is_slowest"), it.int("total_ns")));
    let mut parts = table::with_heading("Stages", &stages, &columns);
    parts.extend(note);

    let columns = with_host(&waits, WAIT_COLUMNS);
    let note = WAITS.apply(&mut waits, |wait| wait.int("total_ns"));
    parts.extend(table::with_heading("Waits for input", &waits, &columns));
    parts.extend(note);
    parts
}

fn stage_cell(stage: Row<'_>, column: &str) -> Cell {
    let mut details = Vec::new();
    if stage.is("is_slowest") {
        details.push("the slowest stage".to_owned());
    }
    if let Some(inside) = stage.text("inside") {
        let inside = Call::of_torch(inside).title;
        let time = Cell::of(stage, "inside_ns").text;
        details.push(format!("it runs {inside}, which takes {time}"));
    }
    Cell::of(stage, column).with_details(details)
}

fn step_cell(wait: Row<'_>, _: &str) -> Cell {
    match wait.int("step_index") {
        Some(_) => Cell::text(&step_title(&wait)),
        None => Cell::text("outside the steps")
            .with_details(["its share is of the whole trace".to_owned()]),
    }
}
