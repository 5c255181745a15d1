//! Remarks on a comparison: what its figures do not show, and how far to trust them.

use super::change::{Change, Metric, Verdict};
use super::comparison::Comparison;
use super::noise::MIN_STEPS;
use crate::display::units;

/// A remark on a comparison, such as that there were too few steps.
#[derive(Debug, Clone, PartialEq)]
pub struct Note {
    message: String,
    analysis: Option<&'static str>,
}

impl Note {
    pub(super) fn new(message: impl Into<String>) -> Note {
        Note {
            message: message.into(),
            analysis: None,
        }
    }

    /// The remark, in sentences for people. The wording can change between versions.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the built-in analysis that says more, if there is one.
    pub fn analysis(&self) -> Option<&str> {
        self.analysis
    }
}

/// The reasons to doubt a comparison of timings.
pub(super) fn doubts_about(comparison: &Comparison) -> Vec<Note> {
    let coverage = &comparison.coverage;
    let mut notes = Vec::new();
    if coverage.all(|side| !side.has_steps) {
        notes.push(Note {
            message: "Neither side marks its steps, so whole profiles are compared.".to_owned(),
            analysis: Some("steps"),
        });
    }

    let ops = comparison.ops();
    if coverage.any(|side| side.sample_count < MIN_STEPS as u64) {
        notes.push(Note::new(format!(
            "Telling change from noise takes {MIN_STEPS} steps on each side, after warm-up."
        )));
    } else if !ops.is_empty() && ops.iter().all(|op| op.noise().is_none()) {
        notes.push(Note::new(format!(
            "With {} to test, these steps are too few to single one out. Trace 10 or more.",
            units::count(ops.len() as u64, "op")
        )));
    }

    let has_single_runs = coverage.all(|side| side.runs.len() == 1);
    if has_single_runs && comparison.totals().iter().any(is_changed_step_time) {
        notes.push(Note::new(
            "With one run on each side, noise is only that between steps. Runs of the same code \
             can differ by 20%: give a side several runs to count that too.",
        ));
    }
    notes
}

fn is_changed_step_time(change: &Change) -> bool {
    let is_changed = matches!(change.verdict(), Verdict::Worse | Verdict::Better);
    change.metric() == Metric::StepTime && is_changed
}
