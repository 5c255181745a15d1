//! The table of ops: a row for each op, with the figures of all runs side by side.

use std::cmp::Reverse;

use super::common::{group_by, is_launch, ranking_title, source_line, time_column};
use crate::question::Row;
use crate::report::cut::Cut;
use crate::report::data::{PageData, TOP_OPS};
use crate::report::model::{self, Part};
use crate::report::table::{Cell, Header, Table, TitledColumn, column};

const OPS: Cut = Cut {
    limit: 1000,
    noun: "op",
    kept: "with the highest share in any run",
};
const MAX_MODULE_WIDTH: usize = 32;

/// There is room for all of these only if one run has ops.
const ALL_MEASURES: &[TitledColumn] = &[
    column("per_step_ns", "Per step"),
    column("total_ns", "Total"),
    column("share_percent", "Share"),
    column("count", "Count"),
    column("median_ns", "Median"),
    column("p95_ns", "p95"),
];

pub(super) fn of_all_runs(data: &PageData) -> Vec<Part> {
    let rows: Vec<_> = data.rows("top_ops").collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let columns = OpColumns::new(data, &rows);
    let mut ops = group_by(&rows, |row| columns.key_of(row));
    ops.sort_by_cached_key(|op| sort_key(op));

    let cut_note = OPS.apply(&mut ops, |op| highest_share_hundredths(op));

    let cells = ops.iter().map(|op| columns.cells(op)).collect();
    let mut table = Table::new(columns.headers(), cells);
    table.is_long = true;

    let mut parts = vec![Part::Table(table)];
    if has_full_ranking(&rows) {
        parts.push(Part::Note(format!(
            "Summarised: the {TOP_OPS} ops with most time, for each run and type of device. An \
             empty cell may be an op below those."
        )));
    }
    parts.extend(cut_note);
    parts
}

/// Accelerators come first and launches last, as in the analysis. Within those, ops are in order
/// of their highest share in any run.
fn sort_key(op: &[Row<'_>]) -> impl Ord + use<> {
    let is_on_cpu = op[0].text("device_type") == Some("CPU");
    (
        is_launch(&op[0]),
        is_on_cpu,
        Reverse(highest_share_hundredths(op)),
    )
}

fn highest_share_hundredths(op: &[Row<'_>]) -> i64 {
    let shares = op.iter().filter_map(|row| row.float("share_percent"));
    (shares.fold(0.0, f64::max) * 100.0).round() as i64
}

/// With several runs, each has one column, so that all are in view.
fn time_over_share(op: Row<'_>, column: &str) -> Cell {
    let share = Cell::of(op, "share_percent");
    let time = match op.int(column) {
        Some(_) => Cell::of(op, column),
        None => Cell::text("in no step"),
    };
    Cell {
        percent: share.percent,
        ..time.with_details([share.text])
    }
}

/// Whether the analysis gave as many ops as it was asked for somewhere, so that there may be more.
fn has_full_ranking(rows: &[Row<'_>]) -> bool {
    rows.chunk_by(|a, b| a.text("run") == b.text("run") && ranking_title(a) == ranking_title(b))
        .any(|ranking| ranking.len() >= TOP_OPS)
}

/// What makes rows of different runs the same op.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct OpKey<'a> {
    ranking: String,
    name: Option<&'a str>,
    op_type: Option<&'a str>,
    kind: Option<&'a str>,
    hlo_module: Option<&'a str>,
    /// Namesakes from different lines are different ops.
    line: Option<String>,
    format: Option<&'a str>,
}

/// A column of one run's figures.
struct Measure {
    run: usize,
    column: TitledColumn,
}

/// The columns of the table: the op, its measures, and its type.
struct OpColumns<'a> {
    data: &'a PageData,
    /// Whether some run was traced in several formats, each of which then gets rows of its own.
    /// Otherwise an op shares its row with runs of any format.
    shows_format: bool,
    measures: Vec<Measure>,
}

impl<'a> OpColumns<'a> {
    fn new(data: &'a PageData, rows: &[Row<'_>]) -> OpColumns<'a> {
        let run_of = |row: &Row<'_>| data.subjects.iter().position(|it| it.holds(row));
        let run_count = group_by(rows, run_of).len();
        let series_count = group_by(rows, |row| (run_of(row), row.text("format"))).len();
        let mut measures = Vec::new();
        for run in 0..data.runs.len() {
            let ops = data.rows_of_run("top_ops", run);
            let columns = match run_count {
                _ if ops.is_empty() => Vec::new(),
                1 => ALL_MEASURES.to_vec(),
                _ => vec![time_column(&ops).drawn_by(time_over_share)],
            };
            measures.extend(columns.into_iter().map(|column| Measure { run, column }));
        }
        OpColumns {
            data,
            shows_format: series_count > run_count,
            measures,
        }
    }

    fn key_of<'r>(&self, row: &Row<'r>) -> OpKey<'r> {
        OpKey {
            ranking: ranking_title(row),
            name: row.text("name"),
            op_type: row.text("op_type"),
            kind: row.text("kind"),
            hlo_module: row.text("hlo_module"),
            line: source_line(*row),
            format: row.text("format").filter(|_| self.shows_format),
        }
    }

    fn headers(&self) -> Vec<Header> {
        let mut headers = vec![Header::new("Op")];
        for Measure { run, column } in &self.measures {
            if self.data.runs.len() > 1 {
                headers.push(Header::of_run(column.title, *run));
            } else {
                headers.push(Header::new(column.title));
            }
        }
        headers.push(Header::new("Type"));
        headers
    }

    /// `op` has a row for each run that ranks it.
    fn cells(&self, op: &[Row<'_>]) -> Vec<Cell> {
        let key = self.key_of(&op[0]);
        let details = [
            Some(key.ranking),
            key.line,
            key.hlo_module
                .map(|name| model::text(name, MAX_MODULE_WIDTH)),
            key.format.map(str::to_owned),
        ];
        let name = Cell {
            op_id: self.data.op_ids.get(&op[0]),
            ..Cell::text(key.name.unwrap_or("unnamed"))
        };
        let mut cells = vec![name.with_details(details.into_iter().flatten())];
        for Measure { run, column } in &self.measures {
            let own = op.iter().find(|row| self.data.subjects[*run].holds(row));
            cells.push(own.map(|row| column.cell(*row)).unwrap_or_default());
        }
        cells.push(Cell::of(op[0], "op_type"));
        cells
    }
}
