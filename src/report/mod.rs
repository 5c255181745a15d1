//! One HTML page of findings, charts and tables, which opens offline.
//!
//! ```
//! use steplake::report::{self, ReportOptions};
//! use steplake::{Control, Inputs, QueryOptions, ReadOptions, Session};
//!
//! let inputs = Inputs::open(["samples/recorded/cnn/step_stats.pb"], &ReadOptions::default())?;
//! let session = Session::new(inputs, &QueryOptions::default())?;
//!
//! let report = report::build(&session, &ReportOptions::default(), &Control::new())?;
//! assert_eq!(report.runs, ["cnn"]);
//! assert!(report.html.contains("Where each step goes"));
//! # Ok::<(), steplake::Error>(())
//! ```

// `data` runs the analyses, and `trend` and `comparison` set the runs against each other. `sections`
// turn those into the parts that `model`, `plot` and `table` define, and `page` lays the parts out.
mod colours;
mod commands;
mod comparison;
mod cut;
mod data;
mod model;
mod natural;
mod op_ids;
mod page;
mod plot;
mod sections;
mod subject;
mod table;
mod trend;

use std::cmp::Reverse;
use std::collections::HashSet;

use self::data::PageData;
use self::subject::Subject;
use self::trend::Trend;
use crate::control::Control;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, Result};
use crate::query::Session;

/// The most runs that a page shows in full. More do not fit side by side, and have no colours that
/// can be told apart.
pub const MAX_RUNS: usize = 8;

const MAX_LISTED_PROBLEMS: usize = 10;

/// What to add to the page. Start from `ReportOptions::default()` and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Warnings of your own for the top of the page, as plain text. A long one is shortened.
    pub notes: Vec<String>,
    /// Adds a trend of step time and peak memory over the runs, in this order. Without it, a page
    /// of more than [`MAX_RUNS`] runs has a trend by time.
    pub trend_by: Option<TrendBy>,
}

/// The order of the runs in a trend.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrendBy {
    /// When their first profiles were recorded.
    Time,
    /// The value of this label. Numbers are in order of size. Other values, such as commits, are in
    /// the order of their first runs.
    Label(String),
}

/// A finished page.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The whole page, with its styles and its script. It loads nothing else.
    pub html: String,
    /// The runs that the page shows in full, in order of name. `b64` is before `b128`.
    pub runs: Vec<String>,
    /// The runs beyond [`MAX_RUNS`], in the same order. At most the trend shows them.
    pub left_out_runs: Vec<String>,
    /// The warnings at the top of the page, as plain text: those of the options, then whether runs
    /// are left out, then the worst problems with the inputs.
    pub notes: Vec<String>,
}

/// Runs the analyses behind the page, in one pass over the raw files, and lays out their results.
///
/// A trend takes a pass of its own, which reads no ops. Of more than [`MAX_RUNS`] runs, the other
/// sections then show the last in the trend, and the page says so. To choose the runs yourself,
/// set [`ReadOptions::selection`](crate::ReadOptions::selection).
///
/// # Errors
/// If nothing could be read, on damage in strict mode, if an analysis cannot keep within the
/// session's memory limit, or if it is cancelled. [`Error::NothingChosen`] if no run
/// has the label of the trend.
pub fn build(session: &Session, options: &ReportOptions, control: &Control) -> Result<Report> {
    let has_many_runs = session.inputs().runs().len() > MAX_RUNS;
    let trend_by = options.trend_by.clone();
    let trend_by = trend_by.or(has_many_runs.then_some(TrendBy::Time));
    let trend = trend_by.map(|by| Trend::of_runs(session, &by, control));
    let trend = trend.transpose()?;

    // A new session would lose the tables that a caller has replaced.
    let mut of_last_runs = match &trend {
        Some(trend) if has_many_runs && session.has_original_tables(control)? => {
            Some(session.of_runs(&trend.last(MAX_RUNS))?)
        }
        _ => None,
    };
    let data = PageData::of(
        of_last_runs.as_ref().unwrap_or(session),
        trend.clone(),
        control,
    );
    let mut data = match data {
        // A chosen host or step may be only in the other runs.
        Err(Error::NothingChosen { .. }) if of_last_runs.is_some() => {
            of_last_runs = None;
            PageData::of(session, trend, control)?
        }
        data => data?,
    };
    let detailed = of_last_runs.as_ref().unwrap_or(session);
    data.add_charted_levels(&sections::charted_profiles(&data), detailed, control)?;

    let mut notes = options.notes.clone();
    notes.extend(left_out_note(&data));
    let mut problems = session.outcome().diagnostics;
    problems.extend(of_last_runs.iter().flat_map(|it| it.outcome().diagnostics));
    notes.extend(problem_notes(problems));
    let notes: Vec<String> = notes.iter().map(|note| model::sentence(note)).collect();

    let html = page::render(&data, &notes, &sections::all(&data))?;
    Ok(Report {
        html,
        runs: data.runs,
        left_out_runs: data.left_out_runs,
        notes,
    })
}

fn left_out_note(data: &PageData) -> Option<String> {
    if data.left_out_runs.is_empty() {
        return None;
    }
    let (shown_count, left_out_count) = (data.runs.len(), data.left_out_runs.len());
    Some(match &data.trend {
        Some(trend) if trend.points.len() > MAX_RUNS => {
            let mut runs: Vec<_> = data.subjects.iter().map(Subject::run_name).collect();
            runs.dedup();
            let last_count = if trend.is_of_captures {
                shown_count
            } else {
                runs.len()
            };
            format!(
                "The trend has all {} {}s. The other sections show the last {last_count}.",
                trend.points.len(),
                trend.noun()
            )
        }
        _ => format!(
            "The page shows {shown_count} of {} captures and loops. It keeps main loops before others.",
            shown_count + left_out_count
        ),
    })
}

/// The errors and warnings from reading the inputs, the worst first, and each once.
fn problem_notes(mut problems: Vec<Diagnostic>) -> Vec<String> {
    problems.retain(|problem| problem.severity > Severity::Info);
    problems.sort_by_key(|problem| Reverse(problem.severity));
    let spell = |problem: &Diagnostic| format!("{}: {problem}", problem.severity.name());
    let mut notes: Vec<String> = problems.iter().map(spell).collect();
    let mut seen = HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));

    if notes.len() > MAX_LISTED_PROBLEMS {
        let unlisted_count = notes.split_off(MAX_LISTED_PROBLEMS).len();
        notes.push(format!("… and {unlisted_count} more problems."));
    }
    notes
}
