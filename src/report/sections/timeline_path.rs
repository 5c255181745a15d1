//! What the critical path of the typical step comes to: its longest hops, and why its ops waited.

use super::common::total;
use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::model::{self, Part, percent};
use crate::report::op_ids::OpIds;
use crate::report::table::{Cell, Header, Table, TitledColumn, column};

const HOPS: Cut = Cut {
    limit: 8,
    noun: "op",
    kept: "that add most to the path",
};
/// Ops queue for a moment in any step. A wait of less of the step than this is not remarked on.
const MIN_QUEUED_PERCENT: f64 = 1.0;

const COLUMNS: &[TitledColumn] = &[
    column("name", "Op").drawn_by(op_cell),
    column("running_ns", "Running"),
    column("waiting_ns", "Gap before it"),
    column("waited_for", "Waited for").drawn_by(wait_cell),
];

/// `hops` are the step's rows of `critical_path`.
pub(super) fn parts(mut hops: Vec<Row<'_>>, step_ns: i64, op_ids: &OpIds) -> Vec<Part> {
    if hops.is_empty() {
        return Vec::new();
    }
    let mut parts = vec![Part::heading("The critical path"), verdict(&hops, step_ns)];
    let length_ns = |hop: &Row<'_>| {
        let running_ns = hop.int("running_ns").unwrap_or(0);
        running_ns.saturating_add(hop.int("waiting_ns").unwrap_or(0))
    };
    let note = HOPS.apply(&mut hops, length_ns);
    hops.sort_by_key(|hop| std::cmp::Reverse(length_ns(hop)));

    let cells = |hop: &Row<'_>| {
        let mut cells: Vec<_> = COLUMNS.iter().map(|column| column.cell(*hop)).collect();
        cells[0].op_id = op_ids.get(hop);
        cells
    };
    let headers = COLUMNS.iter().map(|it| Header::new(it.title)).collect();
    parts.push(Part::Table(Table::new(
        headers,
        hops.iter().map(cells).collect(),
    )));
    parts.extend(note);
    parts
}

fn verdict(hops: &[Row<'_>], step_ns: i64) -> Part {
    let mut text = format!(
        "This chain of {} set the step's length. They ran for {}, and {} passed between them.",
        model::count(hops.len(), "op"),
        model::time(total(hops, "running_ns")),
        model::time(total(hops, "waiting_ns"))
    );
    for resource in ["thread", "device"] {
        let queued = hops
            .iter()
            .filter(|hop| hop.text("waited_for") == Some(resource));
        let queued_ns = |hop: &Row<'_>| hop.int("queued_ns").unwrap_or(0);
        if let Some(longest) = queued.clone().max_by_key(|hop| queued_ns(hop))
            && percent(queued_ns(longest) as f64, step_ns as f64) >= MIN_QUEUED_PERCENT
        {
            text += &format!(
                " {} of them had all inputs ready and waited for a {resource}, for up to {}. \
                 There the chain goes on through the op that held the {resource}.",
                queued.count(),
                model::time(queued_ns(longest))
            );
        }
    }
    Part::Verdict(text)
}

fn op_cell(hop: Row<'_>, column: &str) -> Cell {
    let details = ["op_type", "device"]
        .into_iter()
        .filter_map(|it| hop.text(it));
    Cell::of(hop, column).with_details(details.map(str::to_owned))
}

fn wait_cell(hop: Row<'_>, column: &str) -> Cell {
    match (hop.text(column), hop.int("queued_ns"), hop.text("received")) {
        (Some(resource), Some(queued_ns), _) => {
            Cell::text(&format!("a {resource}, for {}", model::time(queued_ns)))
        }
        (Some(_), None, Some(_)) => Cell::text("an input from another device"),
        (Some(_), None, None) => Cell::text("its input"),
        (None, ..) => Cell::default(),
    }
}
