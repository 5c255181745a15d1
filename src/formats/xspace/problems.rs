//! The ways in which an XSpace can be damaged. `incomplete` has those in which a sound one lacks work.

use super::decode::Timeline;
use super::profile::Profile;
use crate::diagnostic::{Code, Problem, Problems};
use crate::wire::Break;

/// Adds what is known before any event is decoded: the places where the file is cut off or
/// damaged, and what the profiler itself reported.
pub(super) fn add_from_index(profile: &Profile<'_>, problems: &mut Problems) {
    for broken in &profile.space.breaks {
        problems.push_break(of_break(profile, *broken));
    }
    for text in &profile.space.errors {
        let message = String::from_utf8_lossy(text);
        problems.push(Problem::new(Code::ProfilerError, message));
    }
    for text in &profile.space.warnings {
        let message = String::from_utf8_lossy(text);
        problems.push(Problem::new(Code::ProfilerWarning, message));
    }
}

/// The problem for an event that cannot be decoded.
pub(super) fn malformed_event(
    profile: &Profile<'_>,
    timeline: &Timeline<'_>,
    offset: u32,
) -> Problem {
    of_break(profile, Break::invalid(timeline.bytes_at(offset)))
}

fn of_break(profile: &Profile<'_>, broken: Break<'_>) -> Problem {
    let file = profile.space.file;
    profile.origin.broken("XSpace", file, None, broken)
}
