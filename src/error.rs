//! Failures that stop a whole call. Trouble with one input is a [`Diagnostic`] instead.
//!
//! A message here speaks in the library's terms. The command adds the flag or subcommand that
//! helps, in `cli/advice.rs`.

use std::fmt::Display;
use std::io;
use std::ops::RangeInclusive;

use crate::diagnostic::Diagnostic;
use crate::display::suggest;
use crate::outcome::Outcome;

/// More runs than this would bury the rest of a message.
const MAX_NAMED_RUNS: usize = 20;

/// The result of a steplake call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Each message names the place, the cause and, where there is one, the way out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments make no sense together.
    #[error("{0}")]
    Usage(String),
    /// A file, folder or bucket could not be used.
    #[error("cannot {action} {path}: {cause}")]
    #[non_exhaustive]
    Io {
        /// What was being done, such as `write`.
        action: &'static str,
        /// The path or URL.
        path: String,
        /// What the system answered.
        cause: io::Error,
    },
    /// A folder is not a dataset that this version can use.
    #[error("{path}: {problem}")]
    #[non_exhaustive]
    Dataset {
        /// The dataset, or the file in it.
        path: String,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// No source held a readable profile. The outcome says what was found instead.
    #[error("nothing could be read{}", why_nothing_was_read(.0))]
    NothingRead(Box<Outcome>),
    /// Strict reading met damaged input.
    #[error("{0} (strict mode makes this a failure)")]
    Strict(Box<Diagnostic>),
    /// A statement could not be planned or run, for a reason that has no variant of its own.
    #[error("{0}")]
    Query(String),
    /// The call was stopped through its [`Control`](crate::Control).
    #[error("cancelled")]
    Cancelled,
    /// Rows could not be encoded.
    #[error("cannot encode rows: {0}")]
    Encoding(String),
    /// The inputs hold no run of this name.
    #[error("there is no run `{name}`.{} The runs include {}", suggest::question(name, .known), first_runs(&suggest::nearest_first(name, .known)))]
    #[non_exhaustive]
    UnknownRun {
        /// The name that was asked for.
        name: String,
        /// The runs that there are.
        known: Vec<String>,
    },
    /// A pattern, a label or a step of a [`Selection`](crate::Selection) matches nothing.
    #[error("no {what} matches `{pattern}`. {}", nearest_names(.known))]
    #[non_exhaustive]
    NothingChosen {
        /// `label`, `capture`, `host`, `device` or `step`.
        what: &'static str,
        /// What was asked for.
        pattern: String,
        /// What there is, the nearest first.
        known: Vec<String>,
    },
    /// A statement names a table that does not exist.
    #[error("there is no table `{name}`.{}", suggest::question(name, .known))]
    #[non_exhaustive]
    UnknownTable {
        /// The name in the statement.
        name: String,
        /// The tables and views that there are.
        known: Vec<String>,
    },
    /// A statement names a column that its tables do not have.
    #[error("there is no column `{name}` here.{}", column_hints(.closest, .found_in))]
    #[non_exhaustive]
    UnknownColumn {
        /// The name in the statement.
        name: String,
        /// The usable column whose name is nearest, if one is near.
        closest: Option<String>,
        /// Some other tables that have a column of this name.
        found_in: Vec<String>,
    },
    /// A statement would write files or change a table.
    #[error("steplake only reads")]
    ReadOnly,
    /// Part of a query needs more memory than the limit allows, and cannot spill to disk.
    #[error(
        "this part of the query cannot spill to disk, and needs more memory ({operator}). Raise the memory limit"
    )]
    #[non_exhaustive]
    MemoryLimit {
        /// The engine's name for that part.
        operator: String,
    },
    /// There is no built-in analysis of this name.
    #[error("there is no analysis `{name}`.{}", suggest::question(name, .known))]
    #[non_exhaustive]
    UnknownAnalysis {
        /// The name that was asked for.
        name: String,
        /// The built-in analyses.
        known: Vec<String>,
    },
    /// The text of an analysis is not in the form that the manual describes.
    #[error("{problem}")]
    #[non_exhaustive]
    InvalidAnalysis {
        /// The analysis, or its file.
        name: String,
        /// Where it is wrong, and how. It begins with `name`.
        problem: String,
    },
    /// An analysis was given a parameter that it does not have.
    #[error("`{analysis}` has no parameter `{name}`.{} It takes {}", suggest::question(name, .known), list_or_none(.known))]
    #[non_exhaustive]
    UnknownParameter {
        /// The analysis.
        analysis: String,
        /// The name that was given.
        name: String,
        /// The parameters that it has.
        known: Vec<String>,
    },
    /// An analysis has a parameter with no default, and was given no value for it.
    #[error("`{analysis}` needs a value for its parameter `{name}`")]
    #[non_exhaustive]
    MissingParameter {
        /// The analysis.
        analysis: String,
        /// The parameter.
        name: String,
    },
    /// A parameter was given a value of the wrong type.
    #[error("parameter `{name}` takes {expected}, not `{value}`")]
    #[non_exhaustive]
    InvalidParameter {
        /// The parameter.
        name: String,
        /// What it takes, such as `a whole number`.
        expected: &'static str,
        /// What it was given.
        value: String,
    },
    /// A parameter was given a value that is not among its choices.
    #[error("parameter `{name}` takes one of {}, not `{value}`", choices.join(", "))]
    #[non_exhaustive]
    InvalidChoice {
        /// The parameter.
        name: String,
        /// The values that it takes.
        choices: Vec<String>,
        /// What it was given.
        value: String,
    },
    /// One side of a diff holds no timings.
    #[error(
        "the {side} holds no timings to compare. The `health` analysis says what it holds, and how to capture more"
    )]
    #[non_exhaustive]
    NothingToCompare {
        /// `base` or `candidate`.
        side: &'static str,
    },
    /// A timeline was asked of inputs with no timed events.
    #[error(
        "there is nothing to draw: the sources hold no timed events. The `health` analysis says what they hold"
    )]
    NothingToDraw,
    /// The inputs hold none of the steps that were chosen.
    #[error("the chosen steps match no step. {}", known_steps(*.count, .range))]
    #[non_exhaustive]
    UnknownStep {
        /// How many different step numbers there are.
        count: u64,
        /// From the lowest to the highest. `None` if no step has a number.
        range: Option<RangeInclusive<i64>>,
    },
}

impl Error {
    /// An [`Error::Io`] for `map_err`: it attaches the action and the path to a system error.
    ///
    /// A client can use it to report its own file operations as the library's are reported.
    pub fn io(action: &'static str, path: impl Display) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::Io {
            action,
            path: path.to_string(),
            cause,
        }
    }

    pub(crate) fn dataset(path: impl Display, problem: impl Display) -> Error {
        Error::Dataset {
            path: path.to_string(),
            problem: problem.to_string(),
        }
    }

    pub(crate) fn unknown_run(name: &str, runs: &[impl AsRef<str>]) -> Error {
        let known: std::collections::BTreeSet<_> =
            runs.iter().map(|run| run.as_ref().to_owned()).collect();
        Error::UnknownRun {
            name: name.to_owned(),
            known: known.into_iter().collect(),
        }
    }

    pub(crate) fn nothing_chosen(
        what: &'static str,
        pattern: &str,
        mut known: Vec<String>,
    ) -> Error {
        known.sort_unstable();
        known.dedup();
        Error::NothingChosen {
            what,
            pattern: pattern.to_owned(),
            known: suggest::nearest_first(pattern, &known),
        }
    }

    pub(crate) fn encoding(cause: impl Display) -> Error {
        Error::Encoding(cause.to_string())
    }
}

fn why_nothing_was_read(outcome: &Outcome) -> String {
    let diagnostics = outcome.diagnostics.iter();
    match diagnostics.max_by_key(|diagnostic| diagnostic.severity) {
        Some(worst) => format!(": {worst}"),
        None => format!(
            ": found no profile, and passed over {} other file(s). Name a file directly to learn \
             why it is not one",
            outcome.files_passed_over
        ),
    }
}

fn first_runs(runs: &[String]) -> String {
    runs[..runs.len().min(MAX_NAMED_RUNS)].join(", ")
}

fn nearest_names(known: &[String]) -> String {
    match known {
        [] => "The sources have none".to_owned(),
        _ => format!("The nearest are {}", first_runs(known)),
    }
}

fn list_or_none(names: &[String]) -> String {
    if names.is_empty() {
        return "none".to_owned();
    }
    names.join(", ")
}

fn column_hints(closest: &Option<String>, found_in: &[String]) -> String {
    let mut hints = String::new();
    if let Some(closest) = closest {
        hints += &format!(" Did you mean `{closest}`?");
    }
    if !found_in.is_empty() {
        hints += &format!(" It is a column of {}.", found_in.join(", "));
    }
    hints
}

fn known_steps(count: u64, range: &Option<RangeInclusive<i64>>) -> String {
    match range {
        Some(range) => format!(
            "The sources hold {}, from {} to {}",
            crate::display::units::count(count, "step number"),
            range.start(),
            range.end()
        ),
        None => "No step of the sources has a number".to_owned(),
    }
}
