//! The analyses that the page is drawn from, and their rows.

use std::collections::BTreeMap;

use super::model::Query;
use crate::analysis::summary::{self, RunSummary};
use crate::analysis::{self, Analysis, Row, Rows, Statement};
use crate::{Result, Session};

/// For each run and type of device.
pub(super) const TOP_OPS: usize = 200;
pub(super) const TOP_SCOPES: usize = 8;
pub(super) const TOP_HOLDERS: usize = 8;
/// For each step.
const MEMORY_POINTS: usize = 300;
const TIMELINE_OPS: usize = 200_000;

/// Each analysis with its parameters.
const ANALYSES: [(&str, Option<(&str, usize)>); 14] = [
    ("steps", None),
    ("step_breakdown", None),
    ("top_ops", Some(("top", TOP_OPS))),
    ("scopes", Some(("top", TOP_SCOPES))),
    ("op_types", Some(("top", TOP_SCOPES))),
    ("memory_peak", None),
    ("memory_timeline", Some(("points", MEMORY_POINTS))),
    ("live_at_peak", Some(("top", TOP_HOLDERS))),
    ("transfers", None),
    ("exposed_communication", None),
    ("host_transfers", None),
    ("typical_step", Some(("top", TIMELINE_OPS))),
    ("critical_path", None),
    ("configs", None),
];

pub(super) struct Results {
    pub runs: Vec<String>,
    pub summaries: Vec<RunSummary>,
    /// In the order of `ANALYSES`.
    answers: Vec<(Statement, Rows)>,
}

impl Results {
    pub(super) fn of(session: &Session) -> Result<Results> {
        let bind = |(name, value): (&str, Option<(&str, usize)>)| {
            analysis::find(name)?.bind(value.map(|(key, value)| (key, value.to_string())).as_slice())
        };
        let statements = ANALYSES.into_iter().map(bind).collect::<Result<Vec<_>>>()?;
        let rows = analysis::run(session, &statements)?;
        let summaries = summary::summarise(session)?;
        let mut runs: Vec<_> = summaries.iter().map(|summary| summary.run.clone()).collect();
        runs.dedup();
        Ok(Results { runs, summaries, answers: statements.into_iter().zip(rows).collect() })
    }

    fn answer(&self, name: &str) -> Option<&(Statement, Rows)> {
        self.answers.get(ANALYSES.iter().position(|(asked, _)| *asked == name)?)
    }

    pub(super) fn rows(&self, name: &str) -> impl Iterator<Item = Row<'_>> {
        self.answer(name).into_iter().flat_map(|(_, rows)| rows.iter())
    }

    pub(super) fn of_run(&self, name: &str, run: usize) -> Vec<Row<'_>> {
        self.rows(name).filter(|row| row.text("run") == Some(&self.runs[run])).collect()
    }

    /// The statement as it was run; for an analysis that only a finding points to, with its defaults.
    pub(super) fn query(&self, name: &str) -> Option<Query> {
        let value = ANALYSES.iter().find(|(asked, _)| *asked == name).and_then(|(_, value)| *value);
        let option = value.map(|(key, value)| format!(" --param {key}={value}")).unwrap_or_default();
        let sql = match self.answer(name) {
            Some((statement, _)) => statement.sql.clone(),
            None => analysis::find(name).and_then(Analysis::with_defaults).ok()?.sql,
        };
        Some(Query { command: format!("steplake analyze {name}{option}"), sql })
    }
}

/// Groups in order of their first row.
pub(super) fn group_by<'a, K: Ord>(rows: &[Row<'a>], key_of: impl Fn(&Row<'a>) -> K) -> Vec<Vec<Row<'a>>> {
    let (mut positions, mut groups) = (BTreeMap::new(), Vec::<Vec<_>>::new());
    for row in rows {
        let position = *positions.entry(key_of(row)).or_insert(groups.len());
        groups.resize_with(positions.len(), Vec::new);
        groups[position].push(*row);
    }
    groups
}
