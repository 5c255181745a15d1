//! Bars of time by the scope of an op's name, and by its type.

use super::common::{group_by, has_time_per_step, ranking_title};
use crate::question::Row;
use crate::report::colours;
use crate::report::data::{PageData, TOP_SCOPES};
use crate::report::model::{self, Bar, Block, Part, percent};
use crate::report::table::Cell;

/// A way to add up the time of ops.
struct Grouping {
    analysis: &'static str,
    /// The column that names a group.
    label_column: &'static str,
    /// What a heading calls a group.
    noun: &'static str,
}

const GROUPINGS: [Grouping; 2] = [
    Grouping {
        analysis: "scopes",
        label_column: "scope",
        noun: "scope",
    },
    Grouping {
        analysis: "op_types",
        label_column: "op_type",
        noun: "type",
    },
];

pub(super) fn of_run(data: &PageData, run: usize) -> Vec<Part> {
    let mut charts = Vec::new();
    let mut has_full_ranking = false;
    for grouping in &GROUPINGS {
        let rows = data.rows_of_run(grouping.analysis, run);
        for ranking in group_by(&rows, |row| (row.text("format"), ranking_title(row))) {
            charts.push(grouping.chart(data, &ranking));
            has_full_ranking |= ranking.len() >= TOP_SCOPES;
        }
    }
    if charts.is_empty() {
        return Vec::new();
    }
    let mut parts = vec![Part::Groups(charts)];
    if has_full_ranking {
        let note = format!("Summarised: the {TOP_SCOPES} largest of each list.");
        parts.push(Part::Note(note));
    }
    parts
}

impl Grouping {
    /// A heading, and a bar for each row of `ranking`.
    fn chart(&self, data: &PageData, ranking: &[Row<'_>]) -> Vec<Part> {
        let title = ranking_title(&ranking[0]);
        let is_per_step = has_time_per_step(ranking);
        let time_column = if is_per_step {
            "per_step_ns"
        } else {
            "total_ns"
        };
        let period = if is_per_step { "per step" } else { "in all" };

        // All runs share one scale, so that their bars can be compared.
        let longest_ns = data
            .rows(self.analysis)
            .filter(|row| ranking_title(row) == title)
            .filter_map(|row| row.int(time_column))
            .max()
            .unwrap_or(0);
        let bars: Vec<_> = ranking
            .iter()
            .map(|row| self.bar(row, row.int(time_column), longest_ns))
            .collect();
        vec![
            Part::Heading(format!("{title} by {}, {period}", self.noun)),
            colours::legend_of(bars.iter().flat_map(|bar| &bar.blocks)),
            Part::Bars(bars),
        ]
    }

    fn bar(&self, row: &Row<'_>, time_ns: Option<i64>, longest_ns: i64) -> Bar {
        let label = model::name(row.text(self.label_column).unwrap_or("unnamed"));
        let kind = model::name(row.text("kind").unwrap_or_default());
        let time = time_ns.map_or("in no step".to_owned(), model::time);
        let value = format!("{time} · {}", Cell::of(*row, "share_percent").text);
        let block = Block {
            width: percent(time_ns.unwrap_or(0) as f64, longest_ns as f64),
            tip: format!("{label}\n{kind}, {value}"),
            colour: kind,
            ..Block::default()
        };
        Bar {
            label,
            value,
            blocks: vec![block],
        }
    }
}
