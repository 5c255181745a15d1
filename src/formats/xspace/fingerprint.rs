//! A profile's fingerprint, by which two copies of one capture are known for the same.
//!
//! Datasets store it, so the way it is computed must not change.

use super::decode::{Event, Timeline};
use super::profile::Profile;
use crate::hash;

/// A hash of the host's name, and of each timeline's number of events and the ends of its first
/// and last. `offsets` has the events of each timeline in file order. `None` if there are none.
pub(super) fn of_profile(profile: &Profile<'_>, offsets: &[Vec<u32>]) -> Option<i64> {
    if offsets.iter().all(Vec::is_empty) {
        return None;
    }
    let mut event = Event::default();
    let mut state = 0;
    for (timeline, offsets) in profile.timelines.iter().zip(offsets) {
        let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else {
            continue;
        };
        for offset in [first, last] {
            let time = end_or_duration(timeline, offset, &mut event);
            state = hash::of_pair(state ^ offsets.len() as u64, time as u64);
        }
    }
    Some(hash::id(state, hash::of_bytes(profile.host)))
}

/// The event's end in nanoseconds, or its duration in picoseconds if it has no place in time. If
/// it is malformed, the duration is that of the event last decoded into `event`.
fn end_or_duration<'a>(timeline: &Timeline<'a>, offset: u32, event: &mut Event<'a>) -> i64 {
    if timeline.decode(offset, event).is_ok()
        && let Some(interval) = event.interval
    {
        return timeline.time_ns(interval.end_ps);
    }
    event.duration_ps
}
