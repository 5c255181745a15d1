//! The library's errors and diagnostics as the command words them: with the flag or subcommand
//! that helps.

use steplake::{Diagnostic, Error, Setting};

pub(super) fn for_error(error: &Error) -> String {
    match error {
        Error::Strict(diagnostic) => with_flag(error.to_string(), diagnostic.setting),
        Error::UnknownTable { .. } => format!("{error} `steplake schema` lists the tables"),
        Error::UnknownColumn { .. } => format!("{error} `steplake schema TABLE` lists the columns"),
        Error::ReadOnly => format!("{error}. To save a result, use `-o FILE`"),
        Error::MemoryLimit { .. } => format!("{error} with --memory-limit"),
        Error::UnknownAnalysis { .. } => {
            format!("{error} `steplake analyze --list` shows them all")
        }
        Error::MissingParameter { analysis, name, .. } => {
            format!("`{analysis}` needs --param {name}=VALUE")
        }
        Error::NothingToCompare { .. } | Error::NothingToDraw => {
            format!("{error}: run `steplake analyze health`")
        }
        Error::UnknownStep { range: None, .. } => format!("{error}. Leave --step out"),
        Error::UnknownStep { .. } => format!("{error}. Check --step"),
        _ => error.to_string(),
    }
}

pub(super) fn for_diagnostic(diagnostic: &Diagnostic) -> String {
    with_flag(diagnostic.to_string(), diagnostic.setting)
}

/// Whether the command line was wrong, rather than the data or the system.
pub(super) fn is_wrong_usage(error: &Error) -> bool {
    matches!(
        error,
        Error::Usage(_)
            | Error::UnknownAnalysis { .. }
            | Error::UnknownParameter { .. }
            | Error::MissingParameter { .. }
            | Error::InvalidParameter { .. }
            | Error::InvalidChoice { .. }
    )
}

/// A message that has a setting ends in the advice to change it.
fn with_flag(message: String, setting: Option<Setting>) -> String {
    let flag = match setting {
        Some(Setting::InputType) => "--input-type",
        Some(Setting::Run) => "--run",
        Some(Setting::Replace) => "export --replace",
        Some(Setting::StepMarker) => "--step-marker",
        _ => return message,
    };
    format!("{message} ({flag})")
}
