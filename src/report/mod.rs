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

// `data` runs the analyses, and `sections` turn their rows into the parts that `model`, `plot` and
// `table` define. `page` lays those out with its templates.
mod data;
mod model;
mod page;
mod plot;
mod sections;
mod subject;
mod table;

use std::cmp::Reverse;

use self::data::PageData;
use crate::control::Control;
use crate::diagnostic::Severity;
use crate::error::Result;
use crate::outcome::Outcome;
use crate::query::Session;

/// The most runs that a page shows. More do not fit side by side, and have no colours that can be
/// told apart.
pub const MAX_RUNS: usize = 8;

const MAX_LISTED_PROBLEMS: usize = 10;

/// What to add to the page. Start from `ReportOptions::default()` and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Warnings of your own for the top of the page, as plain text. A long one is shortened.
    pub notes: Vec<String>,
}

/// A finished page.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The whole page, with its styles and its script. It loads nothing else.
    pub html: String,
    /// The runs that the page shows, in order of name.
    pub runs: Vec<String>,
    /// The runs after the first [`MAX_RUNS`], which it does not show.
    pub left_out_runs: Vec<String>,
    /// The warnings at the top of the page, as plain text: those of the options, then whether runs
    /// are left out, then the worst problems with the inputs.
    pub notes: Vec<String>,
}

/// Runs the analyses behind the page, in one pass over the raw files, and lays out their results.
///
/// Of more than [`MAX_RUNS`] runs, the page shows the first by name, and says so. All of them are
/// still read. To choose the runs, and save that work, call
/// [`Inputs::keep_runs`](crate::Inputs::keep_runs) before you make the session.
///
/// # Errors
/// If nothing could be read, on damage in strict mode, if an analysis cannot keep within the
/// session's memory limit, or if it is cancelled.
pub fn build(session: &Session, options: &ReportOptions, control: &Control) -> Result<Report> {
    let mut data = PageData::of(session, control)?;
    data.add_charted_levels(&sections::charted_profiles(&data), session, control)?;

    let mut notes = options.notes.clone();
    if !data.left_out_runs.is_empty() {
        notes.push(format!(
            "The page shows the first {MAX_RUNS} of {} runs, by name.",
            data.runs.len() + data.left_out_runs.len()
        ));
    }
    notes.extend(problem_notes(&session.outcome()));
    let notes: Vec<String> = notes.iter().map(|note| model::sentence(note)).collect();

    let html = page::render(&data.runs, &notes, &sections::all(&data))?;
    Ok(Report {
        html,
        runs: data.runs,
        left_out_runs: data.left_out_runs,
        notes,
    })
}

/// The errors and warnings from reading the inputs, the worst first.
fn problem_notes(outcome: &Outcome) -> Vec<String> {
    let mut problems: Vec<_> = outcome.diagnostics.iter().collect();
    problems.retain(|problem| problem.severity > Severity::Info);
    problems.sort_by_key(|problem| Reverse(problem.severity));

    let mut notes = Vec::new();
    for problem in problems.iter().take(MAX_LISTED_PROBLEMS) {
        notes.push(format!("{}: {problem}", problem.severity.name()));
    }
    if problems.len() > MAX_LISTED_PROBLEMS {
        let unlisted_count = problems.len() - MAX_LISTED_PROBLEMS;
        notes.push(format!("… and {unlisted_count} more problems."));
    }
    notes
}
