//! Reasons to distrust what the other findings say.

use super::{Finding, Kind};
use crate::display::units::count;
use crate::summary::run::RunSummary;

pub(super) fn findings(run: &RunSummary) -> Vec<Finding> {
    let rules = [damage, incomplete_trace, nothing_traced];
    rules.iter().filter_map(|rule| rule(run)).collect()
}

fn damage(run: &RunSummary) -> Option<Finding> {
    let path = run.evidence.damaged_path.as_ref()?;
    let (damaged, sources) = (run.damaged_source_count, count(run.source_count, "source"));
    let message = format!("{damaged} of {sources} could not be read in full");
    Some(Kind::DamagedInput.about(path, None, message))
}

/// What a diagnostic says before its advice.
pub(super) fn first_sentence(message: &str) -> &str {
    message.split(". ").next().unwrap_or(message)
}

fn incomplete_trace(run: &RunSummary) -> Option<Finding> {
    let (first, others) = run.evidence.trace_faults.split_first()?;
    let mut message = format!(
        "The trace is incomplete: {}",
        first_sentence(&first.message)
    );
    if !others.is_empty() {
        message += &format!(", and {} more", others.len());
    }
    let subject = first.device.as_deref().unwrap_or(&run.name);
    Some(Kind::IncompleteTrace.about(subject, None, message))
}

fn nothing_traced(run: &RunSummary) -> Option<Finding> {
    if !run.top_ops.is_empty() || !run.is_main_loop {
        return None;
    }
    let finding = Kind::IncompleteTrace.about(&run.name, None, "No timed ops".to_owned());
    Some(
        finding.with_advice(
            "Trace with FULL_TRACE in TF1, or with the profiler in PyTorch, TF2 or JAX",
        ),
    )
}
