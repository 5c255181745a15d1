//! The table of ops, and time by scope.

use super::left_out;
use crate::analysis::Row;
use crate::report::model::{self, Bar, Block, Part, percent};
use crate::report::results::{Results, TOP_OPS, TOP_SCOPES, group_by};
use crate::report::table::{Cell, Table};

const MAX_ROWS: usize = 1000;

/// `GPU`, or `GPU launch`.
fn place(row: &Row<'_>) -> String {
    let launch = if row.text("kind") == Some("launch") {
        " launch"
    } else {
        ""
    };
    model::name(row.text("device_type").unwrap_or("unknown")) + launch
}

pub(super) fn table(results: &Results) -> Vec<Part> {
    let rows: Vec<_> = results.rows("top_ops").collect();
    let is_same_list =
        |a: &Row<'_>, b: &Row<'_>| a.text("run") == b.text("run") && place(a) == place(b);
    let is_cut = rows
        .chunk_by(is_same_list)
        .any(|list| list.len() >= TOP_OPS);
    let has_formats = group_by(&rows, |it| (it.text("run"), it.text("format"))).len()
        > group_by(&rows, |it| it.text("run")).len();
    let identity = ["name", "op_type", "kind", "hlo_module", "format"];
    let identity = &identity[..if has_formats { 5 } else { 4 }];
    let mut ops = group_by(&rows, |row| {
        (
            place(row),
            identity.iter().map(|it| row.text(it)).collect::<Vec<_>>(),
        )
    });
    // Accelerators first and launches last, as in the analysis.
    ops.sort_by_cached_key(|op| {
        let share = op
            .iter()
            .filter_map(|row| row.float("share_percent"))
            .fold(0.0, f64::max);
        (
            op[0].text("kind") == Some("launch"),
            op[0].text("device_type") == Some("CPU"),
            -(share * 100.0) as i64,
        )
    });

    let runs: Vec<_> = (0..results.runs.len())
        .map(|run| (run, results.of_run("top_ops", run)))
        .filter(|it| !it.1.is_empty())
        .collect();
    let measures = |rows: &[Row<'_>]| match (
        runs.len(),
        rows.iter().any(|row| row.int("per_step_ns").is_some()),
    ) {
        (1, _) => vec![
            ("count", "Count"),
            ("total_ns", "Total"),
            ("per_step_ns", "Per step"),
            ("median_ns", "Median"),
            ("p95_ns", "p95"),
            ("share_percent", "Share"),
        ],
        (_, true) => vec![("per_step_ns", "Per step"), ("share_percent", "Share")],
        (_, false) => vec![("total_ns", "Total"), ("share_percent", "Share")],
    };
    let measures: Vec<_> = runs
        .iter()
        .flat_map(|(run, rows)| measures(rows).into_iter().map(|it| (*run, it)))
        .collect();
    let cells = |op: &Vec<Row<'_>>| {
        let module = Cell::text(&model::text(
            op[0].text("hlo_module").unwrap_or_default(),
            32,
        ));
        let format = Cell::text(
            op[0]
                .text("format")
                .filter(|_| has_formats)
                .unwrap_or_default(),
        );
        let measure = |(run, (column, _)): &(usize, (&str, &str))| {
            let of_run = op
                .iter()
                .find(|row| row.text("run") == Some(&results.runs[*run]));
            of_run.map(|row| Cell::of(*row, column)).unwrap_or_default()
        };
        let about = [
            Cell::of(op[0], "name"),
            Cell::of(op[0], "op_type"),
            module,
            Cell::text(&place(&op[0])),
            format,
        ];
        about
            .into_iter()
            .chain(measures.iter().map(measure))
            .collect()
    };
    let titles = ["Op", "Type", "Module", "On", "Format"]
        .map(|title| (title.to_owned(), None))
        .into_iter();
    let titles =
        titles.chain(measures.iter().map(|(run, (_, title))| {
            (title.to_string(), (results.runs.len() > 1).then_some(*run))
        }));
    let mut table = Table::new(
        titles.collect(),
        ops.iter().take(MAX_ROWS).map(cells).collect(),
    );
    table.has_filter = true;
    let note = format!(
        "Summarised: the {TOP_OPS} ops with most time, for each run and type of device. An empty cell may be an op below those."
    );
    let notes = is_cut
        .then_some(Part::Note(note))
        .into_iter()
        .chain(left_out(ops.len(), MAX_ROWS, "op", "the first"));
    [Part::Table(table)]
        .into_iter()
        .filter(|_| !ops.is_empty())
        .chain(notes)
        .collect()
}

pub(super) fn scopes(results: &Results, run: usize) -> Vec<Part> {
    let (mut groups, mut is_cut) = (Vec::new(), false);
    for (analysis, column, title) in [
        ("scopes", "scope", "scope"),
        ("op_types", "op_type", "type"),
    ] {
        for list in group_by(&results.of_run(analysis, run), |row| {
            (row.text("format"), place(row))
        }) {
            let is_per_step = list.iter().any(|row| row.int("per_step_ns").is_some());
            let time_ns = |row: &Row<'_>| {
                row.int(if is_per_step {
                    "per_step_ns"
                } else {
                    "total_ns"
                })
            };
            // One scale for all runs, so that their bars can be compared.
            let longest_ns = results
                .rows(analysis)
                .filter(|it| place(it) == place(&list[0]))
                .filter_map(|it| time_ns(&it))
                .max();
            let bar = |row: &Row<'_>| {
                let label = model::name(row.text(column).unwrap_or("unnamed"));
                let (kind, share) = (
                    model::name(row.text("kind").unwrap_or_default()),
                    Cell::of(*row, "share_percent"),
                );
                let width = percent(
                    time_ns(row).unwrap_or(0) as f64,
                    longest_ns.unwrap_or(0) as f64,
                );
                let block = Block {
                    width,
                    tip: format!("{label}\n{kind}"),
                    colour: kind,
                    ..Block::default()
                };
                let time = time_ns(row).map_or_else(|| "in no step".to_owned(), model::time);
                Bar {
                    label,
                    value: format!("{time} · {}", share.text),
                    blocks: vec![block],
                }
            };
            let heading = format!(
                "{} by {title}, {}",
                place(&list[0]),
                if is_per_step { "per step" } else { "in all" }
            );
            groups.push(vec![
                Part::Heading(heading),
                Part::Bars(list.iter().map(bar).collect()),
            ]);
            is_cut |= list.len() >= TOP_SCOPES;
        }
    }
    if groups.is_empty() {
        return Vec::new();
    }
    let note = is_cut.then(|| {
        Part::Note(format!(
            "Summarised: the {TOP_SCOPES} largest of each list."
        ))
    });
    [Part::Groups(groups)].into_iter().chain(note).collect()
}
