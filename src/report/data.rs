//! The analyses that the page is drawn from, and their rows.

use std::collections::{BTreeMap, BTreeSet};

use super::MAX_RUNS;
use super::model::ShownQuery;
use super::subject::Subject;
use crate::analysis::{self, Statement};
use crate::control::Control;
use crate::error::Result;
use crate::query::Session;
use crate::question::{ResultSet, Row};
use crate::summary::gather;

/// The rows to ask of `top_ops`, for each run and type of device.
pub(super) const TOP_OPS: usize = 200;
/// The same for `scopes`, `op_types` and `source_lines`.
pub(super) const TOP_SCOPES: usize = 8;
/// The rows to ask of `live_at_peak`, for each allocator, and of `program_memory`.
const TOP_HOLDERS: usize = 8;
/// The rows to ask of `memory_timeline`, for each step and allocator of a profile that is charted.
const MEMORY_POINTS: usize = 300;
/// The rows to ask of `typical_step`, for each step.
const TIMELINE_OPS: usize = 200_000;

/// Each has a column `run`.
const ANALYSES: [&str; 15] = [
    "steps",
    "step_breakdown",
    "top_ops",
    "scopes",
    "op_types",
    "source_lines",
    "program_memory",
    "memory_peak",
    "live_at_peak",
    "transfers",
    "exposed_communication",
    "host_transfers",
    "typical_step",
    "critical_path",
    "configs",
];

/// The names and values of the parameters that the page does not leave at their defaults.
fn parameters(analysis: &str) -> Vec<(&'static str, String)> {
    match analysis {
        "top_ops" => vec![("top", TOP_OPS.to_string())],
        "scopes" | "op_types" => vec![
            ("top", TOP_SCOPES.to_string()),
            ("percentiles", false.to_string()),
        ],
        "source_lines" => vec![("top", TOP_SCOPES.to_string())],
        "program_memory" => vec![
            ("top", TOP_HOLDERS.to_string()),
            ("programs", 1.to_string()),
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
pub(super) fn shown_query(analysis: &str) -> Option<ShownQuery> {
    let mut command = format!("steplake analyze {analysis}");
    for (name, value) in parameters(analysis) {
        command += &format!(" --param {name}={value}");
    }
    let sql = statement(analysis).ok()?.sql().to_owned();
    Some(ShownQuery { command, sql })
}

/// Everything that the sections draw from. They refer to a run by its position in `runs`.
pub(super) struct PageData {
    /// The titles of `subjects`.
    pub runs: Vec<String>,
    pub left_out_runs: Vec<String>,
    /// Those that the page shows, in order of name.
    pub subjects: Vec<Subject>,
    /// By analysis.
    results: BTreeMap<&'static str, ResultSet>,
    /// Rows of `memory_timeline` in full detail, for each profile that has a chart of its own. The
    /// rows for all profiles have one point for each step, since a long log has millions of levels.
    charted_levels: BTreeMap<i64, ResultSet>,
}

impl PageData {
    /// The analyses and the summary share their passes over the raw files and the ops.
    pub(super) fn of(session: &Session, control: &Control) -> Result<PageData> {
        let mut statements = Vec::new();
        for analysis in ANALYSES {
            statements.push(statement(analysis)?);
        }
        statements.push(analysis::find("memory_timeline")?.bind(&[("points", "1")])?);
        statements.extend(gather::statements()?);
        let mut streams = analysis::start_in_turn(session, &statements, control)?;

        // Each analysis ends before the next starts, so that only one holds its sorts in memory.
        let mut results = BTreeMap::new();
        for (analysis, stream) in ANALYSES
            .into_iter()
            .chain(["memory_timeline"])
            .zip(&mut streams)
        {
            results.insert(analysis, stream?.into_result_set()?);
        }
        let summaries = gather::from_answers(streams, &results["memory_peak"])?;

        let mut subjects = Subject::all(&summaries);
        let mut runs: Vec<String> = subjects.iter().map(|it| it.title().to_owned()).collect();
        let left_out_runs = runs.split_off(MAX_RUNS.min(runs.len()));
        subjects.truncate(runs.len());
        Ok(PageData {
            runs,
            left_out_runs,
            subjects,
            results,
            charted_levels: BTreeMap::new(),
        })
    }

    /// Fetches the detailed levels of these profiles. The raw files need not be decoded again.
    pub(super) fn add_charted_levels(
        &mut self,
        profile_ids: &BTreeSet<i64>,
        session: &Session,
        control: &Control,
    ) -> Result<()> {
        let mut statements = Vec::new();
        for profile_id in profile_ids {
            let mut values = parameters("memory_timeline");
            values.push(("profile_id", profile_id.to_string()));
            statements.push(analysis::find("memory_timeline")?.bind(&values)?);
        }
        let answers = analysis::start_in_turn(session, &statements, control)?;
        for (profile_id, answer) in profile_ids.iter().zip(answers) {
            self.charted_levels
                .insert(*profile_id, answer?.into_result_set()?);
        }
        Ok(())
    }

    pub(super) fn charted_levels(&self, profile_id: Option<i64>) -> impl Iterator<Item = Row<'_>> {
        let levels = profile_id.and_then(|id| self.charted_levels.get(&id));
        levels.into_iter().flat_map(ResultSet::iter)
    }

    /// An analysis's rows for all the runs that are shown.
    pub(super) fn rows(&self, analysis: &str) -> impl Iterator<Item = Row<'_>> {
        let result = self.results.get(analysis);
        let rows = result.into_iter().flat_map(ResultSet::iter);
        rows.filter(|row| self.is_shown(row))
    }

    pub(super) fn rows_of_run(&self, analysis: &str, run: usize) -> Vec<Row<'_>> {
        let rows = self.rows(analysis);
        rows.filter(|row| self.subjects[run].holds(row)).collect()
    }

    fn is_shown(&self, row: &Row<'_>) -> bool {
        if self.left_out_runs.is_empty() {
            return true;
        }
        self.subjects.iter().any(|subject| subject.holds(row))
    }
}
