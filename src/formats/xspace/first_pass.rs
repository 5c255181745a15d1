//! The first pass over the events: it puts each timeline in time order, and lets `steps`, `ops` and
//! `memory` note what they need in order to tie the timelines together.
//!
//! Apart from those notes, it keeps five bytes for each event: its offset and its [`EventFlags`].

use super::decode::{DEVICE_TIMES, Event, Interval, Timeline};
use super::maybe_index::MaybeIndex;
use super::memory::{Frees, MemoryClues};
use super::ops::{self, LaunchClues, Launches};
use super::problems;
use super::profile::Profile;
use super::steps::{StepAssignment, StepClues};
use crate::diagnostic::Problems;
use crate::parallel;
use crate::tables::{Builder, Wanted, shared, xspace};

/// The columns of `events` and `event_stats` that depend on the order, nesting or steps of events.
const PLACED_COLUMNS: &[&str] = &[
    "step",
    "step_index",
    "event_id",
    "device",
    "kind",
    "self_ns",
    "depth",
    "parent_event_id",
];

/// The columns of `events` that a kernel can take from the op that launched it.
const INHERITED_COLUMNS: &[&str] = &[
    "op_name",
    "op_type",
    "tf_op_name",
    "tf_op_type",
    "hlo_op",
    "hlo_module",
];

/// Whether anything that is wanted depends on the first pass.
pub(super) fn is_needed(wanted: &Wanted) -> bool {
    wanted.has_any(xspace::Events::TABLE, PLACED_COLUMNS)
        || wanted.has_any(xspace::Events::TABLE, INHERITED_COLUMNS)
        || wanted.has_any(xspace::EventStats::TABLE, PLACED_COLUMNS)
        || wanted.has_table(shared::Steps::TABLE)
        || wanted.has_table(shared::Allocations::TABLE)
        || wanted.has_table(shared::Transfers::TABLE)
        // These two depend on whether any event is malformed.
        || wanted.has_table(shared::Diagnostics::TABLE)
        || wanted.has_any(shared::Profiles::TABLE, &["is_partial"])
}

/// The events of one timeline, as the second pass takes them.
pub(super) struct TimelineEvents {
    /// After the first pass, the sound events in time order. Without it, all events in file order.
    pub offsets: Vec<u32>,
    /// One for each offset, or `None` without the first pass.
    pub flags: Option<Vec<EventFlags>>,
}

impl TimelineEvents {
    pub(super) fn unscanned(offsets: Vec<u32>) -> TimelineEvents {
        TimelineEvents {
            offsets,
            flags: None,
        }
    }
}

/// What the second pass needs to know about an event, so that it seldom has to decode stats.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct EventFlags(u8);

impl EventFlags {
    /// The low bits hold how many nodes the event added to the graph of steps: three at most.
    const NODE_COUNT: u8 = 0b11;
    const IS_OP: u8 = 1 << 2;
    const IS_DEVICE_CALL: u8 = 1 << 3;
    const HAS_DEVICE_TIMES: u8 = 1 << 4;

    #[inline(always)]
    fn set(&mut self, flag: u8, is_set: bool) {
        if is_set {
            self.0 |= flag;
        }
    }

    #[inline(always)]
    fn set_node_count(&mut self, node_count: usize) {
        debug_assert!(node_count <= usize::from(EventFlags::NODE_COUNT));
        self.0 |= node_count as u8;
    }

    #[inline(always)]
    pub(super) fn node_count(self) -> usize {
        usize::from(self.0 & EventFlags::NODE_COUNT)
    }

    #[inline(always)]
    pub(super) fn is_op(self) -> bool {
        self.0 & EventFlags::IS_OP != 0
    }

    /// Whether the event is a call by which the host queues work for a device.
    #[inline(always)]
    pub(super) fn is_device_call(self) -> bool {
        self.0 & EventFlags::IS_DEVICE_CALL != 0
    }

    /// Whether the second pass has to decode the event's stats as well as its times.
    #[inline(always)]
    pub(super) fn needs_stats(self) -> bool {
        self.0 & (EventFlags::IS_DEVICE_CALL | EventFlags::HAS_DEVICE_TIMES) != 0
    }
}

/// Scans all timelines, and fills in the profile's steps, launches and frees. `offsets` has the
/// events of each timeline in file order.
pub(super) fn run(
    profile: &mut Profile<'_>,
    offsets: Vec<Vec<u32>>,
    problems: &mut Problems,
) -> Vec<TimelineEvents> {
    let threads = profile.origin.threads;
    let scans = parallel::collect_in_order(
        threads,
        profile.timelines.iter().zip(offsets),
        |(timeline, offsets)| Scan::of(timeline, offsets),
    );

    let mut events = Vec::new();
    let mut step_clues = Vec::new();
    let mut launch_clues = Vec::new();
    let mut memory_clues = Vec::new();
    for (timeline, (scan, offsets)) in profile.timelines.iter().zip(scans) {
        for offset in scan.malformed_offsets {
            problems.push(problems::malformed_event(profile, timeline, offset));
        }
        events.push(TimelineEvents {
            offsets,
            flags: Some(scan.flags),
        });
        step_clues.push(scan.steps);
        launch_clues.push(scan.launches);
        memory_clues.push(scan.memory);
    }
    profile.steps = StepAssignment::resolve(&profile.timelines, step_clues, threads);
    profile.frees = Frees::resolve(memory_clues);
    profile.launches = Launches::resolve(&profile.timelines, launch_clues);
    events
}

/// What the first pass learns from one timeline.
struct Scan {
    /// One for each sound event.
    flags: Vec<EventFlags>,
    malformed_offsets: Vec<u32>,
    steps: StepClues,
    launches: LaunchClues,
    memory: MemoryClues,
}

/// What an event hands down to those inside it.
#[derive(Clone, Copy)]
struct Enclosing {
    end_ps: i64,
    /// The node that decides its step.
    step_node: MaybeIndex,
    /// The offset of the innermost op that is it or encloses it.
    op_offset: Option<u32>,
}

impl Enclosing {
    /// What an outermost event is handed.
    const NOTHING: Enclosing = Enclosing {
        end_ps: i64::MAX,
        step_node: MaybeIndex::NONE,
        op_offset: None,
    };
}

impl Scan {
    fn for_event_count(event_count: usize) -> Scan {
        Scan {
            flags: Vec::with_capacity(event_count),
            malformed_offsets: Vec::new(),
            steps: StepClues::for_event_count(event_count),
            launches: LaunchClues::default(),
            memory: MemoryClues::default(),
        }
    }

    /// Returns the scan, and the offsets of the sound events in time order.
    ///
    /// The profiler sorts its lines (XLA,
    /// xla/tsl/profiler/convert/post_process_single_host_xplane.cc), so file order is tried first.
    fn of(timeline: &Timeline<'_>, mut offsets: Vec<u32>) -> (Scan, Vec<u32>) {
        let mut scan = Scan::for_event_count(offsets.len());
        if !scan.add_while_in_order(timeline, &offsets) {
            scan = Scan::for_event_count(offsets.len());
            sort_by_time(timeline, &mut offsets);
            scan.add_while_in_order(timeline, &offsets);
        }
        if !scan.malformed_offsets.is_empty() {
            scan.malformed_offsets.sort_unstable();
            offsets.retain(|offset| scan.malformed_offsets.binary_search(offset).is_err());
        }
        (scan, offsets)
    }

    /// Returns false as soon as an event is out of time order.
    fn add_while_in_order(&mut self, timeline: &Timeline<'_>, offsets: &[u32]) -> bool {
        let mut event = Event::default();
        let mut previous_key = None;
        // The events that have begun and may still enclose others, outermost first.
        let mut open: Vec<Enclosing> = Vec::new();
        for &offset in offsets {
            if timeline.decode(offset, &mut event).is_err() {
                self.malformed_offsets.push(offset);
                continue;
            }
            let mut flags = EventFlags::default();
            flags.set(EventFlags::IS_OP, ops::is_op(timeline, &event));
            let has_device_times = event.known.has_any(DEVICE_TIMES);
            flags.set(EventFlags::HAS_DEVICE_TIMES, has_device_times);

            if let Some(interval) = event.interval {
                let key = Some(interval.sort_key());
                if key < previous_key {
                    return false;
                }
                previous_key = key;
                while let Some(outer) = open.last()
                    && !interval.is_inside(outer.end_ps)
                {
                    open.pop();
                }
                let outer = open.last().copied().unwrap_or(Enclosing::NOTHING);
                open.push(self.note(timeline, &event, offset, interval, outer, &mut flags));
            }
            self.flags.push(flags);
        }
        true
    }

    /// Notes an event that has a place in time, and returns what it hands down.
    #[inline(always)]
    fn note(
        &mut self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        offset: u32,
        interval: Interval,
        outer: Enclosing,
        flags: &mut EventFlags,
    ) -> Enclosing {
        let mut own = Enclosing {
            end_ps: interval.end_ps,
            ..outer
        };
        if flags.is_op() {
            own.op_offset = Some(offset);
        }
        let node_count = self
            .steps
            .note(timeline, event, offset, interval, &mut own.step_node);
        flags.set_node_count(node_count);
        let is_device_call = self.launches.note(timeline, event, own.op_offset);
        flags.set(EventFlags::IS_DEVICE_CALL, is_device_call);
        self.memory.note(timeline, event, offset, interval);
        own
    }
}

/// Events that have no place in time, or cannot be decoded, go last and keep their order.
fn sort_by_time(timeline: &Timeline<'_>, offsets: &mut [u32]) {
    const AFTER_ALL: Interval = Interval {
        start_ps: i64::MAX,
        end_ps: i64::MIN,
    };
    let mut event = Event::default();
    offsets.sort_by_cached_key(|offset| {
        let interval = match timeline.decode(*offset, &mut event) {
            Ok(()) => event.interval,
            Err(_) => None,
        };
        interval.unwrap_or(AFTER_ALL).sort_key()
    });
}
