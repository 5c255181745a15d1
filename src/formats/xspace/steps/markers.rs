//! Markers: the events that say where a step begins and ends.

use crate::formats::xspace::decode::{Event, Interval, KnownStat, LineRole, Timeline};

/// An event of a host thread that has a `step_num`, or any event of a device's `Steps` line.
#[derive(Debug)]
pub(super) struct Marker {
    pub step_number: Option<i64>,
    pub group_id: Option<i64>,
    pub name: String,
    pub start_ns: i64,
    pub end_ns: i64,
    pub is_on_device: bool,
}

impl Marker {
    /// The event as a marker, if it is one.
    #[inline]
    pub(super) fn of(
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        interval: Interval,
    ) -> Option<Marker> {
        let step_number = event.known.quantity(KnownStat::StepNumber);
        let is_on_device = match timeline.role {
            LineRole::Steps => true,
            LineRole::HostThread if step_number.is_some() => false,
            _ => return None,
        };
        Some(Marker {
            step_number,
            group_id: event.known.id(KnownStat::GroupId),
            name: timeline.name(event).to_owned(),
            start_ns: timeline.time_ns(interval.start_ps),
            end_ns: timeline.time_ns(interval.end_ps),
            is_on_device,
        })
    }

    /// The best number there is for the marker's step. A device's marker may have no `step_num`,
    /// but it usually has a `group_id`, or a number for a name.
    pub(super) fn best_number(&self) -> Option<i64> {
        self.step_number
            .or(self.group_id)
            .or_else(|| self.name.parse().ok())
    }
}
