//! Reasons to distrust what the other findings say.

use std::collections::BTreeMap;

use super::{Finding, Kind};
use crate::display::units::count;
use crate::summary::run::RunSummary;

pub(super) fn findings(run: &RunSummary) -> Vec<Finding> {
    let rules = [damage, incomplete_trace, nothing_traced, mixed_recordings];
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

/// PyTorch has no folder for each capture, so a job that is traced twice can leave both traces in
/// one run. One recording never uses a step number twice, even over the cycles of its schedule.
fn mixed_recordings(run: &RunSummary) -> Option<Finding> {
    if run.format() != Some("chrome_trace") || run.loop_name() != Some("ProfilerStep") {
        return None;
    }
    let mut uses = BTreeMap::<_, u64>::new();
    for step in &run.steps {
        *uses
            .entry((step.host.as_deref(), step.number?))
            .or_default() += 1;
    }
    let ((_, number), use_count) = uses.into_iter().rev().max_by_key(|(_, uses)| *uses)?;
    let message = format!(
        "The figures mix {use_count} recordings of one host: each has its own step {number}"
    );
    (use_count > 1).then(|| Kind::MixedRecordings.about(&run.name, None, message))
}
