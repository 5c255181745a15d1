//! The rows of `steps`, and the warnings for steps that could mislead.

use super::list::StepList;
use crate::diagnostic::{Code, Problem};
use crate::formats::timing::problems;
use crate::formats::xspace::first_pass;
use crate::formats::xspace::profile::Profile;
use crate::tables::Rows;
use crate::tables::shared::StepRow;

/// A step is staggered when more than this share of it lies between its devices' markers.
const STAGGERED_GAP_PERCENT: f64 = 50.0;

pub(crate) fn push_rows(profile: &Profile<'_>, rows: &mut Rows) {
    let list = &profile.steps.list;
    let strings = &mut rows.strings;
    let run = profile.run(strings);
    for (step_index, step) in list.steps.iter().enumerate() {
        let wall = profile.steps.wall_times[step_index];
        rows.tables.steps.push(StepRow {
            run,
            profile_id: profile.id,
            step: step.number,
            step_index: step_index as i64,
            host: strings.intern(profile.host),
            origin: strings.intern(list.origin.name()),
            name: strings.non_empty(step.name),
            start_ns: Some(step.start_ns),
            duration_ns: step.end_ns.checked_sub(step.start_ns),
            wall_ns: wall.and_then(|wall| wall.end_ns.checked_sub(wall.start_ns)),
            wall_start_ns: wall.map(|wall| wall.start_ns),
            loop_name: strings.non_empty(step.loop_name),
            is_warm: None,
        });
    }
    let problems = [
        missing_marker(profile),
        repeated_step(list),
        staggered_step(list),
    ];
    for problem in problems.into_iter().flatten() {
        rows.problems.push(problem);
    }
}

fn missing_marker(profile: &Profile<'_>) -> Option<Problem> {
    let name = profile.origin.step_marker?;
    if profile.steps.has_chosen_marker || !first_pass::is_needed(profile.origin.wanted) {
        return None;
    }
    Some(problems::missing_marker(name))
}

fn repeated_step(list: &StepList<'_>) -> Option<Problem> {
    let number = list.repeated_number?;
    let message = format!(
        "step {number} is marked more than once, with other steps between. Join on `step_index`, \
         not `step`"
    );
    Some(Problem::new(Code::RepeatedStep, message))
}

fn staggered_step(list: &StepList<'_>) -> Option<Problem> {
    if !list.is_from_devices {
        return None;
    }
    let step = list
        .steps
        .iter()
        .find(|step| step.gap_percent() > STAGGERED_GAP_PERCENT)?;
    let label = match step.number {
        Some(number) => number.to_string(),
        None => step.name.to_owned(),
    };
    let gap_percent = step.gap_percent();
    let message = format!(
        "the devices run step {label} at different times, and {gap_percent:.0}% of its duration \
         is the gap between them. Step time and idle time include that gap; `analyze stragglers` \
         shows who is late"
    );
    Some(Problem::new(Code::StaggeredStep, message))
}
