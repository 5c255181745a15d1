//! The events of one accelerator, as far as they show where its trace ends.

use crate::formats::xspace::decode::{Event, LineRole, Plane, PlaneRole, Timeline};
use crate::formats::xspace::ops;
use crate::formats::xspace::profile::Profile;

/// A TPU's tracer puts an event of this name, on the line `XLA TraceMe`, over the time whose
/// records it had no room for. That tracer is part of libtpu, whose source is closed.
const DROPPED_EVENT_NAME: &str = "Trace Buffers Dropped";

/// A stat of the plane (XLA, `kDroppedTraces` in xla/tsl/profiler/utils/xplane_schema.cc).
const DROPPED_COUNT_STAT: &str = "dropped_traces";

/// A stretch of time on the axis that all rows share.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub start_ns: i64,
    pub end_ns: i64,
}

impl Stretch {
    /// `None` for an event that has no place in time.
    pub(super) fn of(timeline: &Timeline<'_>, event: &Event<'_>) -> Option<Stretch> {
        let interval = event.interval?;
        Some(Stretch {
            start_ns: timeline.time_ns(interval.start_ps),
            end_ns: timeline.time_ns(interval.end_ps),
        })
    }
}

/// The plane of a GPU or a TPU, and its timelines.
#[derive(Clone, Copy)]
pub(super) struct DeviceTrace<'a> {
    /// As in `ops.device`.
    pub name: &'a str,
    pub plane: &'a Plane<'a>,
    timelines: &'a [Timeline<'a>],
    /// The events of each timeline, in file order.
    offsets: &'a [Vec<u32>],
}

impl<'a> DeviceTrace<'a> {
    pub(super) fn all(profile: &'a Profile<'a>, offsets: &'a [Vec<u32>]) -> Vec<DeviceTrace<'a>> {
        let timelines = &profile.timelines;
        let mut devices = Vec::new();
        for (plane_index, plane) in profile.space.planes.iter().enumerate() {
            if matches!(plane.role, PlaneRole::Gpu | PlaneRole::Tpu)
                && let Some(name) = &plane.device
            {
                let first = timelines.partition_point(|it| it.plane_index < plane_index);
                let end = timelines.partition_point(|it| it.plane_index <= plane_index);
                devices.push(DeviceTrace {
                    name,
                    plane,
                    timelines: &timelines[first..end],
                    offsets: &offsets[first..end],
                });
            }
        }
        devices
    }

    fn lines(&self) -> impl Iterator<Item = (&'a Timeline<'a>, &'a Vec<u32>)> {
        self.timelines.iter().zip(self.offsets)
    }

    /// Whether it has any event but those about the GPU tracer itself, such as its overhead.
    pub(super) fn shows_work(&self) -> bool {
        let mut event = Event::default();
        self.lines().any(|(timeline, offsets)| {
            offsets.iter().any(|offset| {
                timeline.role != LineRole::GpuOther
                    || timeline.decode(*offset, &mut event).is_ok()
                        && ops::is_device_op(timeline, &event)
            })
        })
    }

    /// How many events the tracer recorded, without those that XProf made of them.
    pub(super) fn measured_event_count(&self) -> usize {
        let measured = self.lines().filter(|(timeline, _)| !timeline.is_derived);
        measured.map(|(_, offsets)| offsets.len()).sum()
    }

    /// How many records the tracer says that it dropped, if any.
    pub(super) fn dropped_count(&self) -> Option<u64> {
        let count = self.plane.stat(DROPPED_COUNT_STAT).quantity()?;
        u64::try_from(count).ok().filter(|count| *count > 0)
    }

    /// The latest stretch that the tracer marked as dropped.
    pub(super) fn last_dropped_stretch(&self) -> Option<Stretch> {
        let names = &self.plane.event_metadata.entries;
        if !names.iter().any(|entry| entry.name == DROPPED_EVENT_NAME) {
            return None;
        }
        self.latest(usize::MAX, |timeline, event| {
            timeline.name(event) == DROPPED_EVENT_NAME
        })
    }

    /// The op that ends last. This decodes all the events of the device.
    pub(super) fn last_op(&self) -> Option<Stretch> {
        self.latest(usize::MAX, is_traced_op)
    }

    /// An op that ends no later than [`DeviceTrace::last_op`], and is nearly always that op, since
    /// the profiler sorts its lines. This decodes one event of each line.
    pub(super) fn likely_last_op(&self) -> Option<Stretch> {
        self.latest(1, is_traced_op)
    }

    /// The chosen event that ends last, among the last `count_per_line` of each timeline.
    fn latest(
        &self,
        count_per_line: usize,
        is_chosen: impl Fn(&Timeline<'_>, &Event<'_>) -> bool,
    ) -> Option<Stretch> {
        let mut event = Event::default();
        let mut latest: Option<Stretch> = None;
        for (timeline, offsets) in self.lines() {
            for offset in offsets.iter().rev().take(count_per_line) {
                if timeline.decode(*offset, &mut event).is_ok()
                    && let Some(stretch) = Stretch::of(timeline, &event)
                    && latest.is_none_or(|known| stretch.end_ns > known.end_ns)
                    && is_chosen(timeline, &event)
                {
                    latest = Some(stretch);
                }
            }
        }
        latest
    }
}

fn is_traced_op(timeline: &Timeline<'_>, event: &Event<'_>) -> bool {
    ops::is_device_op(timeline, event) && timeline.name(event) != DROPPED_EVENT_NAME
}
