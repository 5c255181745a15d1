//! The runs' steps, each held against those of the run with the shortest median.

use super::subject::Subject;
use crate::control::Control;
use crate::diff::step_times::{self, StepVerdicts};
use crate::error::Result;
use crate::question::{ResultSet, Row};
use crate::summary::RunSummary;

/// The main loop of a run.
pub(super) struct Contender {
    /// The position of the run.
    pub run: usize,
    pub format: Option<String>,
    pub loop_name: Option<String>,
    pub step_count: u64,
    pub median_ns: f64,
    pub mean_ns: f64,
}

pub(super) struct Comparison {
    pub fastest: Contender,
    /// There is at least one. Each has the verdicts that a diff against `fastest` gives.
    pub others: Vec<(Contender, StepVerdicts)>,
}

impl Comparison {
    /// `None` unless two of `subjects` have steps. `steps` answers [`step_times::statement`].
    pub(super) fn of(
        subjects: &[Subject],
        steps: &ResultSet,
        control: &Control,
    ) -> Result<Option<Comparison>> {
        let mut entrants: Vec<_> = subjects.iter().enumerate().collect();
        entrants.retain(|(_, subject)| {
            let has_steps = subject.summary_with_most_steps().step_durations().is_some();
            subject.is_main_loop() && has_steps
        });
        if entrants.len() < 2 {
            return Ok(None);
        }
        // Each tracer has its own overhead, so a format that all the runs have is the fairest.
        let mut formats = entrants[0].1.summaries.iter().map(RunSummary::format);
        let shared_format = formats.find(|format| {
            let mut subjects = entrants.iter();
            subjects.all(|(_, subject)| with_steps_in(subject, *format).is_some())
        });

        let mut all = Vec::new();
        for (run, subject) in entrants {
            let in_shared_format = shared_format.and_then(|format| with_steps_in(subject, format));
            let summary = in_shared_format.unwrap_or(subject.summary_with_most_steps());
            let is_own = |step: &Row<'_>| {
                subject.holds(step)
                    && step.text("format") == summary.format()
                    && step.int("step_index").is_some()
            };
            let rows: Vec<_> = steps.iter().filter(is_own).collect();
            all.extend(Contender::of(run, summary, &rows).map(|contender| (contender, rows)));
        }
        let medians_ns = all.iter().map(|(it, _)| it.median_ns).enumerate();
        let shortest = medians_ns.min_by(|a, b| a.1.total_cmp(&b.1));
        let Some((position, _)) = shortest.filter(|_| all.len() > 1) else {
            return Ok(None);
        };
        let (fastest, fastest_rows) = all.remove(position);
        let mut others = Vec::new();
        for (contender, rows) in all {
            others.push((contender, step_times::judge(&fastest_rows, &rows, control)?));
        }
        Ok(Some(Comparison { fastest, others }))
    }
}

fn with_steps_in<'a>(subject: &'a Subject, format: Option<&str>) -> Option<&'a RunSummary> {
    let mut summaries = subject.summaries.iter();
    summaries.find(|summary| summary.format() == format && summary.step_durations().is_some())
}

impl Contender {
    /// `steps` are the counted steps of `summary`.
    fn of(run: usize, summary: &RunSummary, steps: &[Row<'_>]) -> Option<Contender> {
        let durations = summary.step_durations().filter(|_| !steps.is_empty())?;
        let times_ns = steps.iter().filter_map(|step| step.int("wall_ns"));
        Some(Contender {
            run,
            format: summary.format().map(str::to_owned),
            loop_name: summary.loop_name().map(str::to_owned),
            step_count: durations.count,
            median_ns: durations.median_ns,
            mean_ns: times_ns.map(|ns| ns as f64).sum::<f64>() / steps.len() as f64,
        })
    }
}
