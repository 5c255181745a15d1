//! The ops of a timeline, summed up just enough to say when each step's work ends.

use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::xspace::decode::{Event, LineRole, Timeline};

/// Ops that follow each other on a timeline, and are sure to have the same step.
pub(super) struct Stint {
    pub node: MaybeIndex,
    /// The recorded start of the first op, which tells the module that they are in.
    pub start_ns: i64,
    pub end_ns: i64,
    pub op_time_ns: i64,
}

pub(super) struct Stints {
    pub all: Vec<Stint>,
    /// The times still to come at which the device starts or ends a module or a step, latest first.
    borders_ns: Vec<i64>,
}

impl Stints {
    pub(super) fn new(timelines: &[Timeline<'_>], own: &Timeline<'_>) -> Stints {
        let mut borders_ns = Vec::new();
        if own.role != LineRole::HostThread && !holds_device_runs(own) {
            // The timelines are in order of plane.
            let first = timelines.partition_point(|other| other.plane_index < own.plane_index);
            let of_plane = timelines[first..]
                .iter()
                .take_while(|other| other.plane_index == own.plane_index);
            for timeline in of_plane.filter(|other| holds_device_runs(other)) {
                add_borders(timeline, &mut borders_ns);
            }
            borders_ns.sort_unstable_by(|a, b| b.cmp(a));
        }
        Stints {
            all: Vec::new(),
            borders_ns,
        }
    }

    /// Adds the next op, as a stint of its own or as more of the last one.
    #[inline(always)]
    pub(super) fn add(&mut self, op: Stint) {
        let mut has_crossed_border = false;
        while self.borders_ns.pop_if(|at| *at <= op.start_ns).is_some() {
            has_crossed_border = true;
        }
        match self.all.last_mut() {
            Some(last) if last.node == op.node && !has_crossed_border => {
                last.end_ns = last.end_ns.max(op.end_ns);
                last.op_time_ns = last.op_time_ns.saturating_add(op.op_time_ns);
            }
            _ => self.all.push(op),
        }
    }
}

fn add_borders(timeline: &Timeline<'_>, borders_ns: &mut Vec<i64>) {
    let mut event = Event::default();
    for offset in timeline.event_offsets() {
        if timeline.decode_times(offset, &mut event).is_ok()
            && let Some(interval) = event.recorded_interval
        {
            borders_ns.push(timeline.time_ns(interval.start_ps));
            borders_ns.push(timeline.time_ns(interval.end_ps));
        }
    }
}

/// XProf likewise takes a TPU's steps and modules as the parents of its other events (XLA,
/// `ConnectIntraThreadTPU` in xla/tsl/profiler/utils/group_events.cc).
#[inline(always)]
pub(super) fn holds_device_runs(timeline: &Timeline<'_>) -> bool {
    matches!(timeline.role, LineRole::Modules | LineRole::Steps)
}
