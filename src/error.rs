//! Failures that stop a whole call. Trouble with one input is a [`Diagnostic`] instead.

use std::fmt::Display;
use std::io;

use crate::{Diagnostic, Outcome};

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
    #[error("nothing could be read{}", explain(.0))]
    NothingRead(Box<Outcome>),
    /// Strict reading met damaged input.
    #[error("{0} (strict mode makes this a failure)")]
    Strict(Box<Diagnostic>),
    /// A statement could not be planned or run.
    #[error("{0}")]
    Query(String),
    /// The user stopped the work.
    #[error("cancelled")]
    Cancelled,
    /// Rows could not be encoded.
    #[error("cannot encode rows: {0}")]
    Encoding(String),
}

fn explain(outcome: &Outcome) -> String {
    match outcome
        .diagnostics
        .iter()
        .max_by_key(|diagnostic| diagnostic.severity)
    {
        Some(diagnostic) => format!(": {diagnostic}"),
        None => format!(
            ": found no profile, and passed over {} other file(s). Name a file directly to learn why it is not one",
            outcome.files_passed_over
        ),
    }
}

impl Error {
    /// For `map_err`: attaches the action and the path to a system error.
    pub(crate) fn io(action: &'static str, path: impl Display) -> impl FnOnce(io::Error) -> Error {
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

    pub(crate) fn encoding(cause: impl Display) -> Error {
        Error::Encoding(cause.to_string())
    }
}
