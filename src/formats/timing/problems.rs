//! What can be amiss with the events of a sound file, whatever its format.

use crate::diagnostic::{Code, Problem, Setting};

pub(crate) fn no_events() -> Problem {
    Problem::new(
        Code::NoTracedSteps,
        "holds no events. Run at least one step between starting and stopping the profiler",
    )
}

/// `name` is the step marker that the user chose.
pub(crate) fn missing_marker(name: &str) -> Problem {
    let message = format!(
        "no event is named `{name}`, so the steps are found as usual. Choose a name from the \
         table `events` as the step marker"
    );
    Problem::new(Code::NoStepMarker, message).see(Setting::StepMarker)
}
