//! The wait for input, and the stage that causes it.

use super::idle::{idle_ns, idle_times};
use super::{Finding, Kind, MIN_PERCENT, Time, largest_first, percent, total};
use crate::display::units::count;
use crate::kernel::Cause;
use crate::python::Call;
use crate::summary::device_time::Activity;
use crate::summary::run::RunSummary;

pub(super) fn wait(run: &RunSummary, time: &Time<'_>) -> Option<Finding> {
    let (share, mut message) = wait_in_steps(run, time).or_else(|| wait_outside_steps(run))?;
    let stages = run.evidence.slowest_stages.iter();
    if let Some(stage) = stages.max_by_key(|stage| stage.total_ns) {
        let name = match stage.name.split_once("::") {
            Some((_, stages)) => stages.trim_start_matches("Root::"),
            None => "the DataLoader",
        };
        let subject = match &stage.inside {
            Some(inside) => format!("{} of {name}", Call::of_torch(inside).title),
            None => name.to_owned(),
        };
        message += &format!(", mostly in {subject}");
        let finding = Kind::InputWait.about(subject, share, message);
        let has_workers = stage.name.contains("_MultiProcessingDataLoaderIter");
        return Some(match has_workers && stage.inside.is_none() {
            true => finding.with_advice(super::advice::ON_LOADER_WORKERS),
            false => finding,
        });
    }
    // A plain Python iterator has no stages.
    let waits = idle_times(run, time).filter(|idle| idle.cause == Cause::Input);
    let longest =
        largest_first(waits.filter_map(|idle| Some((idle.subject.as_deref()?, idle.idle_ns))));
    let Some((subject, _)) = longest.first() else {
        return Some(Kind::InputWait.about(time.subject(), share, message));
    };
    message += &format!(", in {subject}");
    Some(
        Kind::InputWait
            .about(*subject, share, message)
            .shown_by("idle_causes"),
    )
}

/// Only the time in which the device does nothing else counts.
fn wait_in_steps(run: &RunSummary, time: &Time<'_>) -> Option<(f64, String)> {
    let mut share = time.percent(idle_ns(run, time, Cause::Input));
    let running_input = time.together.percent(Activity::Input);
    if time.is_on_accelerators() || run.steps.is_empty() {
        share += if time.is_on_accelerators() {
            running_input
        } else {
            running_input.min(outside_percent(run))
        };
    } else {
        // On a CPU the waits are ops, as is the pipeline's work in the background, which is no wait.
        let wait_ns = total(run.waits_in_steps.iter().map(|wait| wait.wait_ns));
        share += running_input.min(percent(
            wait_ns,
            total(run.steps.iter().map(|step| step.duration_ns)),
        ));
    }
    if share < MIN_PERCENT {
        return None;
    }
    let mut message = format!("{share:.0}% of {} waits for input", time.name);
    let is_long = |wait_ns, stretch_ns| percent(wait_ns, stretch_ns) >= MIN_PERCENT;
    let waiting_count = run
        .waits_in_steps
        .iter()
        .filter(|it| is_long(it.wait_ns, it.stretch_ns))
        .count();
    if waiting_count > 0 && 2 * waiting_count < run.steps.len() {
        message += &format!(
            ", mainly in {waiting_count} of {}",
            count(run.steps.len() as u64, "step")
        );
    }
    Some((share, message))
}

fn outside_percent(run: &RunSummary) -> f64 {
    percent(
        run.wait_outside_steps.wait_ns,
        run.wait_outside_steps.stretch_ns,
    )
}

fn wait_outside_steps(run: &RunSummary) -> Option<(f64, String)> {
    let share = outside_percent(run);
    let message = format!("{share:.0}% of the trace waits for input outside the steps");
    (share >= MIN_PERCENT && !run.steps.is_empty()).then_some((share, message))
}
