//! The analyses that the page is drawn from, and their rows.

use std::collections::BTreeMap;

use super::model::Query;
use crate::analysis::{self, ResultSet, Row, Statement};
use crate::summary::{RunSummary, gather};
use crate::{Result, Session};

/// For each run and type of device.
pub(super) const TOP_OPS: usize = 200;
pub(super) const TOP_SCOPES: usize = 8;
pub(super) const TOP_HOLDERS: usize = 8;
/// For each step.
const MEMORY_POINTS: usize = 300;
const TIMELINE_OPS: usize = 200_000;

const ANALYSES: [&str; 14] = [
    "steps",
    "step_breakdown",
    "top_ops",
    "scopes",
    "op_types",
    "memory_peak",
    "memory_timeline",
    "live_at_peak",
    "transfers",
    "exposed_communication",
    "host_transfers",
    "typical_step",
    "critical_path",
    "configs",
];

/// Those that the page does not leave at their defaults.
fn parameters(analysis: &str) -> Vec<(&'static str, String)> {
    match analysis {
        "top_ops" => vec![("top", TOP_OPS.to_string())],
        "scopes" | "op_types" => vec![
            ("top", TOP_SCOPES.to_string()),
            ("percentiles", false.to_string()),
        ],
        "memory_timeline" => vec![("points", MEMORY_POINTS.to_string())],
        "live_at_peak" => vec![("top", TOP_HOLDERS.to_string())],
        "typical_step" => vec![("top", TIMELINE_OPS.to_string())],
        _ => Vec::new(),
    }
}

fn statement(analysis: &str) -> Result<Statement> {
    analysis::find(analysis)?.bind(&parameters(analysis))
}

/// The command and the SQL behind an analysis's figures.
pub(super) fn query(analysis: &str) -> Option<Query> {
    let options: String = parameters(analysis)
        .iter()
        .map(|(key, value)| format!(" --param {key}={value}"))
        .collect();
    Some(Query {
        command: format!("steplake analyze {analysis}{options}"),
        sql: statement(analysis).ok()?.sql,
    })
}

pub(super) struct Results {
    pub runs: Vec<String>,
    pub summaries: Vec<RunSummary>,
    answers: BTreeMap<&'static str, ResultSet>,
}

impl Results {
    pub(super) fn of(session: &Session, control: &crate::control::Control) -> Result<Results> {
        let mut statements = ANALYSES
            .into_iter()
            .map(statement)
            .collect::<Result<Vec<_>>>()?;
        statements.extend(gather::statements()?);
        let (mut streams, mut answers) = (
            analysis::start_in_turn(session, &statements, control)?,
            BTreeMap::new(),
        );
        // In turn, so that only one at a time holds its sorts in memory.
        for (name, stream) in ANALYSES.into_iter().zip(&mut streams) {
            answers.insert(name, stream?.into_result_set()?);
        }
        let summaries = gather::from_results(analysis::at_once(streams)?, &answers["memory_peak"])?;
        let mut runs: Vec<_> = summaries
            .iter()
            .map(|summary| summary.name().to_owned())
            .collect();
        runs.dedup();
        Ok(Results {
            runs,
            summaries,
            answers,
        })
    }

    pub(super) fn rows(&self, name: &str) -> impl Iterator<Item = Row<'_>> {
        self.answers.get(name).into_iter().flat_map(ResultSet::iter)
    }

    pub(super) fn of_run(&self, name: &str, run: usize) -> Vec<Row<'_>> {
        self.rows(name)
            .filter(|row| row.text("run") == Some(&self.runs[run]))
            .collect()
    }
}

/// Groups in order of their first row.
pub(super) fn group_by<'a, K: Ord>(
    rows: &[Row<'a>],
    key_of: impl Fn(&Row<'a>) -> K,
) -> Vec<Vec<Row<'a>>> {
    let (mut positions, mut groups) = (BTreeMap::new(), Vec::<Vec<_>>::new());
    for row in rows {
        let position = *positions.entry(key_of(row)).or_insert(groups.len());
        groups.resize_with(positions.len(), Vec::new);
        groups[position].push(*row);
    }
    groups
}
