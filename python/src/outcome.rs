//! The fields of Python's `Outcome` and `Diagnostic`.

use pyo3::prelude::*;
use steplake::Setting;

#[derive(IntoPyObject)]
pub(crate) struct Outcome {
    sources_read: u64,
    sources_unchanged: u64,
    files_passed_over: u64,
    files_repeated: u64,
    bytes_read: u64,
    profiles: u64,
    rows_written: u64,
    bytes_written: u64,
    is_damaged: bool,
    diagnostics: Vec<Diagnostic>,
}

#[derive(IntoPyObject)]
pub(crate) struct Diagnostic {
    path: String,
    byte_offset: Option<u64>,
    severity: &'static str,
    code: &'static str,
    message: String,
}

impl From<steplake::Outcome> for Outcome {
    fn from(outcome: steplake::Outcome) -> Outcome {
        Outcome {
            sources_read: outcome.sources_read,
            sources_unchanged: outcome.sources_unchanged,
            files_passed_over: outcome.files_passed_over,
            files_repeated: outcome.files_repeated,
            bytes_read: outcome.bytes_read,
            profiles: outcome.profiles,
            rows_written: outcome.rows_written,
            bytes_written: outcome.bytes_written,
            is_damaged: outcome.is_damaged(),
            diagnostics: outcome.diagnostics.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<steplake::Diagnostic> for Diagnostic {
    fn from(diagnostic: steplake::Diagnostic) -> Diagnostic {
        Diagnostic {
            path: diagnostic.path,
            byte_offset: diagnostic.byte_offset,
            severity: diagnostic.severity.name(),
            code: diagnostic.code,
            message: with_argument(diagnostic.message, diagnostic.setting),
        }
    }
}

/// A message that has a setting ends in the advice to change it.
pub(crate) fn with_argument(message: String, setting: Option<Setting>) -> String {
    let argument = match setting {
        Some(Setting::InputType) => "input_type=…",
        Some(Setting::Run) => "run=…",
        Some(Setting::Replace) => "replace=True",
        Some(Setting::StepMarker) => "step_marker=…",
        _ => return message,
    };
    format!("{message} ({argument})")
}
