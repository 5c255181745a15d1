//! What the profiler's own errors and warnings say about the trace.
//!
//! They are free text in `XSpace.errors` and `XSpace.warnings`. Unless a comment says otherwise, the
//! files named here are XLA's, in xla/backends/profiler/gpu.

use std::collections::BTreeSet;

use crate::formats::xspace::decode::Space;

/// A file can hold any number of errors, and each is a diagnostic of its own already.
const MAX_REPORTS: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Report {
    /// A tracer ran out of room for the devices' events.
    DroppedEvents,
    /// The GPU tracer ran out of room for the host's calls, but kept all the devices' events.
    DroppedLaunches,
    CuptiNotAllowed,
    CuptiNotLoaded,
    /// Any other failure, in the profiler's words.
    OtherFailure(String),
}

impl Report {
    pub(super) fn explains_missing_gpu_work(&self) -> bool {
        matches!(
            self,
            Report::DroppedEvents | Report::CuptiNotAllowed | Report::CuptiNotLoaded
        )
    }
}

/// Each kind of report once.
pub(super) fn all(space: &Space<'_>) -> Vec<Report> {
    let mut reports = BTreeSet::new();
    for text in &space.errors {
        reports.extend(of_error(&String::from_utf8_lossy(text)));
    }
    for text in &space.warnings {
        reports.extend(of_warning(&String::from_utf8_lossy(text)));
    }
    reports.into_iter().take(MAX_REPORTS).collect()
}

/// The texts about the GPU are those of `CuptiTracer::ErrorIfAny` in cupti_tracer.cc.
fn of_error(text: &str) -> Option<Report> {
    // A build for GPUs writes the first on every machine that has none. The second is about an
    // option that was ignored.
    if text.contains("No GPU detected") || text.contains("advanced_configuration") {
        None
    } else if text.contains("Insufficient privilege to run libcupti") {
        Some(Report::CuptiNotAllowed)
    } else if text.contains("Failed to load libcupti") {
        Some(Report::CuptiNotLoaded)
    } else {
        dropped(text).or_else(|| Some(Report::OtherFailure(text.to_owned())))
    }
}

fn of_warning(text: &str) -> Option<Report> {
    if text.contains("advanced_configuration") {
        return None;
    }
    // From `SubprocessProfilingSession::CollectData`.
    if text.contains("No XSpace data returned from subprocess") {
        return Some(Report::OtherFailure(text.to_owned()));
    }
    dropped(text)
}

/// CUPTI's text is `Detected GPU events dropped on HOST: ...`, and then `N events dropped because
/// REASON` for each reason (`ReportNumEventsIfDropped` in cupti_collector.cc). One reason is about
/// the host's calls. All the others are about the devices' *activity* records: their limit, a
/// buffer past that limit, or a buffer that CUPTI itself could not fill. Tracers of other vendors
/// have their own wording, so the test is a loose one.
fn dropped(text: &str) -> Option<Report> {
    let text = text.to_ascii_lowercase();
    let names_data = ["event", "buffer", "record"]
        .iter()
        .any(|noun| text.contains(noun));
    let is_about_dropping = text.contains("dropped") && names_data;
    if !is_about_dropping && !text.contains("buffer full") {
        return None;
    }
    let reasons: Vec<&str> = text.split("events dropped because ").skip(1).collect();
    let is_about_calls = |reason: &&str| reason.starts_with("total driver(callback) events");
    if !reasons.is_empty() && reasons.iter().all(is_about_calls) {
        return Some(Report::DroppedLaunches);
    }
    Some(Report::DroppedEvents)
}
