//! The analyses that the page is drawn from, and their rows.

use std::collections::{BTreeMap, BTreeSet};

use super::commands::Reading;
use super::comparison::Comparison;
use super::model::ShownQuery;
use super::op_ids::OpIds;
use super::subject::Subject;
use super::trend::Trend;
use super::{MAX_RUNS, cut, natural};
use crate::analysis::{self, Statement};
use crate::control::Control;
use crate::diff::step_times;
use crate::error::Result;
use crate::query::Session;
use crate::question::{self, Analysis, ResultSet, Row};
use crate::summary::gather;

/// The rows to ask of `top_ops`, for each run and type of device.
pub(super) const TOP_OPS: usize = 200;
/// The same for `scopes`, `op_types` and `source_lines`.
pub(super) const TOP_SCOPES: usize = 8;
/// The rows to ask of `kernels` and `collectives`, for each run.
pub(super) const TOP_KERNELS: usize = 12;
/// The rows to ask of `live_at_peak` and `memory_growth` for each allocator, and of
/// `program_memory` for each program.
pub(super) const TOP_HOLDERS: usize = 8;
pub(super) const TOP_PROGRAMS: usize = 3;
/// The rows to ask of `memory_timeline`, for each step and allocator of a profile that is charted.
const MEMORY_POINTS: usize = 300;
/// The rows to ask of `typical_step`, for each step.
const TIMELINE_OPS: usize = 200_000;

/// Each has a column `run`.
const ANALYSES: [&str; 22] = [
    "steps",
    "step_breakdown",
    "idle_causes",
    "input_pipeline",
    "compilations",
    "top_ops",
    "kernels",
    "scopes",
    "op_types",
    "source_lines",
    "program_memory",
    "memory_peak",
    "memory_timeline",
    "live_at_peak",
    "memory_growth",
    "collectives",
    "transfers",
    "exposed_communication",
    "host_transfers",
    "typical_step",
    "critical_path",
    "configs",
];

/// What the rows of [`PROBLEMS_SQL`] go by, among those of the analyses.
pub(super) const PROBLEMS: &str = "diagnostics";
/// A dataset's problems were reported when it was written, so reading it does not report them again.
const PROBLEMS_SQL: &str = "SELECT d.run, s.path, d.severity, d.code, d.message \
    FROM diagnostics AS d JOIN sources AS s ON s.source_id = d.source_id \
    WHERE d.severity IN ('warning', 'error') ORDER BY d.severity, d.run, s.path, d.message";

type Parameters = Vec<(&'static str, String)>;

/// The names and values of the parameters that the page does not leave at their defaults.
fn parameters(analysis: &str) -> Parameters {
    let top = |count: usize| ("top", count.to_string());
    match analysis {
        "top_ops" => vec![top(TOP_OPS)],
        "scopes" | "op_types" => vec![top(TOP_SCOPES), ("percentiles", false.to_string())],
        "source_lines" => vec![top(TOP_SCOPES)],
        "kernels" | "collectives" => vec![top(TOP_KERNELS)],
        "program_memory" => vec![top(TOP_HOLDERS), ("programs", TOP_PROGRAMS.to_string())],
        // One point for each step, since a long log has millions of levels.
        "memory_timeline" => vec![("points", 1.to_string())],
        "live_at_peak" | "memory_growth" => vec![top(TOP_HOLDERS)],
        "typical_step" => vec![top(TIMELINE_OPS)],
        _ => Vec::new(),
    }
}

/// Those of `memory_timeline`, for a profile that has a chart of its own.
fn parameters_of_chart(profile_id: i64) -> Parameters {
    vec![
        ("points", MEMORY_POINTS.to_string()),
        ("profile_id", profile_id.to_string()),
    ]
}

fn words_of(analysis: &str, parameters: &Parameters) -> Vec<String> {
    let mut words = vec!["analyze".to_owned(), analysis.to_owned()];
    for (name, value) in parameters {
        words.extend(["--param".to_owned(), format!("{name}={value}")]);
    }
    words
}

/// Everything that the sections draw from. They refer to a run by its position in `runs`.
pub(super) struct PageData {
    /// The titles of `subjects`.
    pub runs: Vec<String>,
    /// In natural order.
    pub left_out_runs: Vec<String>,
    /// Those that the page shows in full, in natural order.
    pub subjects: Vec<Subject>,
    pub trend: Option<Trend>,
    pub comparison: Option<Comparison>,
    pub op_ids: OpIds,
    pub reading: Reading,
    /// By analysis.
    results: BTreeMap<&'static str, ResultSet>,
    /// Rows of `memory_timeline` in full detail, for each profile that has a chart of its own.
    charted_levels: BTreeMap<i64, ResultSet>,
}

impl PageData {
    /// The analyses and the summary share their passes over the raw files and the ops. `trend` can
    /// have runs that `session` lacks.
    pub(super) fn of(
        session: &Session,
        mut trend: Option<Trend>,
        control: &Control,
    ) -> Result<PageData> {
        let mut statements = Vec::new();
        for analysis in ANALYSES {
            statements.push(analysis::find(analysis)?.bind(&parameters(analysis))?);
        }
        statements.push(Analysis::own(PROBLEMS_SQL)?.with_defaults()?);
        statements.push(step_times::statement()?);
        statements.extend(gather::statements()?);
        let mut answers = analysis::start_in_turn(session, &statements, control)?;

        // Each analysis ends before the next starts, so that only one holds its sorts in memory.
        let mut results = BTreeMap::new();
        for (name, answer) in ANALYSES.into_iter().chain([PROBLEMS]).zip(&mut answers) {
            results.insert(name, answer?.into_result_set()?);
        }
        let [counted_steps] = question::first_result_sets(&mut answers)?;
        let mut subjects = Subject::all(&gather::from_answers(answers, &results["memory_peak"])?);
        if trend.is_none() && subjects.iter().filter(|it| it.is_main_loop()).count() > MAX_RUNS {
            trend = Some(Trend::of_captures(&subjects));
        }
        let left_out_runs = keep_what_fits(&mut subjects, trend.as_ref());

        let listed_ops = results["top_ops"].iter();
        Ok(PageData {
            runs: subjects.iter().map(|it| it.title().to_owned()).collect(),
            left_out_runs,
            comparison: Comparison::of(&subjects, &counted_steps, control)?,
            subjects,
            trend,
            op_ids: OpIds::of(listed_ops.chain(results["critical_path"].iter())),
            reading: Reading::of(session.inputs()),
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
            let values = parameters_of_chart(*profile_id);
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

    pub(super) fn has_rows_of_run(&self, analysis: &str, run: usize) -> bool {
        let mut rows = self.rows(analysis);
        rows.any(|row| self.subjects[run].holds(&row))
    }

    fn is_shown(&self, row: &Row<'_>) -> bool {
        if self.left_out_runs.is_empty() {
            return true;
        }
        self.subjects.iter().any(|subject| subject.holds(row))
    }

    /// The commands and the SQL that give the page's rows of an analysis.
    pub(super) fn queries(&self, analysis: &str) -> Vec<ShownQuery> {
        let mut runs: Vec<&str> = self.subjects.iter().map(Subject::run_name).collect();
        runs.dedup();
        let without_sql = |words: &[String]| ShownQuery {
            command: self.reading.command_on(words, &runs),
            sql: None,
        };
        if analysis == PROBLEMS {
            return vec![without_sql(&["query", PROBLEMS_SQL].map(str::to_owned))];
        }
        let values = parameters(analysis);
        let words = words_of(analysis, &values);
        let mut query = without_sql(&words);
        if analysis == "runs" {
            query.command = self.reading.command_on_all_runs(&words);
        }
        if analysis == "runs" || self.results.contains_key(analysis) {
            let statement = analysis::find(analysis).and_then(|it| it.bind(&values));
            query.sql = statement
                .ok()
                .as_ref()
                .map(Statement::sql)
                .map(str::to_owned);
        }
        let mut queries = vec![query];
        if analysis == "memory_timeline" {
            for profile_id in self.charted_levels.keys() {
                let words = words_of(analysis, &parameters_of_chart(*profile_id));
                queries.push(without_sql(&words));
            }
        }
        queries
    }
}

/// Keeps main loops before others, and the last of the trend before the first. Returns the titles
/// of the rest, with the runs that only the trend has.
fn keep_what_fits(subjects: &mut Vec<Subject>, trend: Option<&Trend>) -> Vec<String> {
    let mut positions = BTreeMap::new();
    if let Some(trend) = trend {
        let names = trend.points.iter().map(|point| point.name.as_str());
        positions.extend(names.zip(0_usize..));
    }
    let mut left_out: BTreeSet<String> = positions.keys().map(|it| (*it).to_owned()).collect();
    for subject in subjects.iter() {
        left_out.remove(subject.run_name());
    }
    left_out.extend(subjects.iter().map(|subject| subject.title().to_owned()));

    cut::keep_weightiest(subjects, MAX_RUNS, |subject| {
        let position = positions.get(subject.title());
        let position = position.or(positions.get(subject.run_name())).copied();
        let title = natural::key(subject.title());
        (subject.is_main_loop(), position, title)
    });
    for subject in subjects.iter() {
        left_out.remove(subject.title());
    }
    let mut left_out = Vec::from_iter(left_out);
    left_out.sort_by_cached_key(|title| natural::key(title));
    left_out
}
