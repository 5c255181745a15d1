//! What each colour of the page means. A colour is a class of the style sheet, and has one meaning.

use std::collections::BTreeSet;

use serde::Serialize;

use super::model::{Block, Part};

/// The hops of the critical path: while an op runs, and between two of them.
pub(super) const CRITICAL: &str = "critical";
pub(super) const WAITING: &str = "waiting";
pub(super) const IDLE: &str = "idle";
/// The two levels of an allocator.
pub(super) const TRACED: &str = "traced";
pub(super) const GAUGE: &str = "gauge";
pub(super) const OTHER_RUN: &str = "other-run";
/// These two go with another colour, on a column and on a dot.
pub(super) const STRIPED: &str = "striped";
pub(super) const HOLLOW: &str = "hollow";

/// In the order of a legend. Those without a constant are each a `kind` of op.
const MEANINGS: [(&str, &str); 13] = [
    (CRITICAL, "on the critical path"),
    (WAITING, "gap in the critical path"),
    ("compute", "compute"),
    ("collective", "collective"),
    ("transfer", "transfer"),
    ("input", "input"),
    ("launch", "launch, on the host"),
    (IDLE, "idle"),
    (TRACED, "traced memory"),
    (GAUGE, "memory in use"),
    (OTHER_RUN, "other runs"),
    (STRIPED, "striped: warm-up"),
    (HOLLOW, "hollow: warm-up"),
];

#[derive(Serialize)]
pub(super) struct LegendEntry {
    /// If this is the colour of a run, its position. The template has its name.
    run: Option<usize>,
    colour: &'static str,
    meaning: &'static str,
}

impl LegendEntry {
    /// A dashed line has the colour of what it belongs to, so its meaning is the chart's to give.
    pub(super) fn dashed(meaning: &'static str) -> LegendEntry {
        LegendEntry {
            run: None,
            colour: "dashed",
            meaning,
        }
    }
}

/// The colour of the run at this position.
pub(super) fn of_run(run: usize) -> String {
    format!("run{run}")
}

/// What stands for the run at this position, for those who cannot tell its colour.
pub(super) fn letter_of_run(run: usize) -> String {
    ('A'..='Z').nth(run).map(String::from).unwrap_or_default()
}

/// An entry for each colour in `styles`, each of which is some classes with spaces between them.
pub(super) fn entries<'a>(styles: impl IntoIterator<Item = &'a str>) -> Vec<LegendEntry> {
    let used: BTreeSet<&str> = styles.into_iter().flat_map(|it| it.split(' ')).collect();
    let runs = (0..super::MAX_RUNS).filter(|run| used.contains(of_run(*run).as_str()));
    let of_runs = runs.map(|run| LegendEntry {
        run: Some(run),
        colour: "",
        meaning: "",
    });
    let others = MEANINGS.into_iter().filter(|it| used.contains(it.0));
    let others = others.map(|(colour, meaning)| LegendEntry {
        run: None,
        colour,
        meaning,
    });
    of_runs.chain(others).collect()
}

pub(super) fn legend_of<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> Part {
    Part::Legend(entries(blocks.into_iter().map(|it| it.colour.as_str())))
}
