//! Remarks on a comparison: what its figures do not show, and how far to trust them.

use super::both::Both;
use super::change::{Change, Metric, Verdict};
use super::comparison::Comparison;
use super::noise::{MIN_STEPS, run_medians};
use super::timings::Timings;
use crate::display::units;

/// Repeats of one job differ by tens of percent. Runs this far apart do different work.
const UNLIKE_RUNS_RATIO: f64 = 1.75;

/// A remark on a comparison, such as that there were too few steps.
#[derive(Debug, Clone, PartialEq)]
pub struct Note {
    message: String,
    analysis: Option<&'static str>,
    suggests_pairs: bool,
}

impl Note {
    pub(super) fn new(message: impl Into<String>) -> Note {
        Note {
            message: message.into(),
            analysis: None,
            suggests_pairs: false,
        }
    }

    pub(super) fn shown_by(self, analysis: &'static str) -> Note {
        let analysis = Some(analysis);
        Note { analysis, ..self }
    }

    /// The remark, in sentences for people. The wording can change between versions.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the built-in analysis that says more, if there is one.
    pub fn analysis(&self) -> Option<&str> {
        self.analysis
    }

    /// Whether [`compare_pairs`](super::compare_pairs) would serve these runs better.
    pub fn suggests_pairs(&self) -> bool {
        self.suggests_pairs
    }
}

/// The reasons to doubt a comparison of timings.
pub(super) fn doubts_about(comparison: &Comparison) -> Vec<Note> {
    let coverage = &comparison.coverage;
    let mut notes = Vec::new();
    if coverage.all(|side| !side.has_steps) {
        let note = Note::new("Neither side marks its steps, so whole profiles are compared.");
        notes.push(note.shown_by("steps"));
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

/// Says so if the runs of a side are plainly not repeats of one job.
pub(super) fn unlike_runs(timings: Both<&Timings>) -> Option<Note> {
    let sides = [("base", timings.base), ("candidate", timings.candidate)];
    sides.into_iter().find_map(|(side, timings)| {
        let mut medians_ns = Vec::new();
        for run in timings.runs() {
            let times = run.iter().filter_map(|step| step.wall_ns.or(step.marker_ns));
            let times_ns: Vec<i64> = times.collect();
            if !times_ns.is_empty() {
                medians_ns.extend(run_medians(&times_ns, &[times_ns.len()]));
            }
        }
        let fastest_ns = medians_ns.iter().copied().reduce(f64::min)?;
        let slowest_ns = medians_ns.iter().copied().reduce(f64::max)?;
        (slowest_ns > UNLIKE_RUNS_RATIO * fastest_ns).then(|| Note {
            suggests_pairs: true,
            ..Note::new(format!(
                "The runs of the {side} are not repeats of one job: their steps take from {} to {}. \
                 That counts as noise, and can hide a regression.",
                units::duration(fastest_ns),
                units::duration(slowest_ns)
            ))
        })
    })
}

fn is_changed_step_time(change: &Change) -> bool {
    let is_changed = matches!(change.verdict(), Verdict::Worse | Verdict::Better);
    change.metric() == Metric::StepTime && is_changed
}
