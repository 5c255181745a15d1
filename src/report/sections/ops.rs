//! The table of ops: a row for each op, with the figures of all runs side by side.

use std::cmp::Reverse;

use super::common::{group_by, has_time_per_step, is_launch, left_out_note, ranking_title};
use super::lines::line_cell;
use crate::question::Row;
use crate::report::data::{PageData, TOP_OPS};
use crate::report::model::{self, Part};
use crate::report::subject::Subject;
use crate::report::table::{Cell, Header, Table, TitledColumn, column};

const MAX_ROWS: usize = 1000;
const MAX_MODULE_WIDTH: usize = 32;

const TOTAL: TitledColumn = column("total_ns", "Total");
const PER_STEP: TitledColumn = column("per_step_ns", "Per step");
const SHARE: TitledColumn = column("share_percent", "Share");
/// There is room for all of these only if one run has ops.
const ALL_MEASURES: &[TitledColumn] = &[
    column("count", "Count"),
    TOTAL,
    PER_STEP,
    column("median_ns", "Median"),
    column("p95_ns", "p95"),
    SHARE,
];

pub(super) fn of_all_runs(data: &PageData) -> Vec<Part> {
    let rows: Vec<_> = data.rows("top_ops").collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let columns = OpColumns::new(data, &rows);
    let mut ops = group_by(&rows, |row| columns.key_of(row));
    ops.sort_by_cached_key(|op| sort_key(op));

    let shown = ops.iter().take(MAX_ROWS);
    let cells = shown.map(|op| columns.cells(op)).collect();
    let mut table = Table::new(columns.headers(), cells);
    table.has_filter = true;

    let mut parts = vec![Part::Table(table)];
    if has_full_ranking(&rows) {
        parts.push(Part::Note(format!(
            "Summarised: the {TOP_OPS} ops with most time, for each run and type of device. An \
             empty cell may be an op below those."
        )));
    }
    parts.extend(left_out_note(ops.len(), MAX_ROWS, "op", "the first"));
    parts
}

/// Accelerators come first and launches last, as in the analysis. Within those, ops are in order
/// of their highest share in any run.
fn sort_key(op: &[Row<'_>]) -> impl Ord + use<> {
    let shares = op.iter().filter_map(|row| row.float("share_percent"));
    let share_hundredths = (shares.fold(0.0, f64::max) * 100.0) as i64;
    let is_on_cpu = op[0].text("device_type") == Some("CPU");
    (is_launch(&op[0]), is_on_cpu, Reverse(share_hundredths))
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
    line: String,
    format: Option<&'a str>,
}

/// A column of one run's figures.
struct Measure {
    run: usize,
    column: TitledColumn,
}

/// The columns of the table: those that say what an op is, and then the measures.
struct OpColumns<'a> {
    runs: &'a [Subject],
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
            let columns = if ops.is_empty() {
                &[]
            } else if run_count == 1 {
                ALL_MEASURES
            } else if has_time_per_step(&ops) {
                &[PER_STEP, SHARE]
            } else {
                &[TOTAL, SHARE]
            };
            measures.extend(columns.iter().map(|&column| Measure { run, column }));
        }
        OpColumns {
            runs: &data.subjects,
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
            line: line_cell(*row, "").text,
            format: row.text("format").filter(|_| self.shows_format),
        }
    }

    fn headers(&self) -> Vec<Header> {
        let mut headers =
            Vec::from(["Op", "Line", "Type", "Module", "On", "Format"].map(Header::new));
        for Measure { run, column } in &self.measures {
            if self.runs.len() > 1 {
                headers.push(Header::of_run(column.title, *run));
            } else {
                headers.push(Header::new(column.title));
            }
        }
        headers
    }

    /// `op` has a row for each run that ranks it.
    fn cells(&self, op: &[Row<'_>]) -> Vec<Cell> {
        let key = self.key_of(&op[0]);
        let module = model::text(key.hlo_module.unwrap_or_default(), MAX_MODULE_WIDTH);
        let mut cells = vec![
            Cell::of(op[0], "name"),
            line_cell(op[0], ""),
            Cell::of(op[0], "op_type"),
            Cell::text(&module),
            Cell::text(&key.ranking),
            Cell::text(key.format.unwrap_or_default()),
        ];
        for Measure { run, column } in &self.measures {
            match op.iter().find(|row| self.runs[*run].holds(row)) {
                Some(row) => cells.push(Cell::of(*row, column.name)),
                None => cells.push(Cell::default()),
            }
        }
        cells
    }
}
