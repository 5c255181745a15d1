//! The first pass over the events: it puts each timeline in time order, and lets `steps`, `ops` and
//! `memory` note what they need in order to tie the timelines together.
//!
//! Apart from those notes, it keeps five bytes for each event: its offset and its [`EventFlags`].

use super::decode::{DEVICE_TIMES, Event, Interval, NameClass, Timeline};
use super::event_flags::EventFlags;
use super::memory::{Frees, MemoryClues};
use super::ops::{
    Completions, EnclosingOp, InPipeline, LaunchClues, Launches, OpContext, OpScope, PipelineClues,
    Pipelines, ProgramsRun, Recogniser,
};
use super::problems;
use super::profile::Profile;
use super::programs::COLUMNS_FROM_HLO;
use super::steps::{ClueContext, StepAssignment, StepClues, StepScope};
use crate::diagnostic::Problems;
use crate::parallel;
use crate::tables::{Builder, Wanted, hlo, shared, xspace};

/// The columns of `events` and `event_stats` that depend on the order, nesting or steps of events.
const PLACED_COLUMNS: &[&str] = &[
    "step",
    "step_index",
    "event_id",
    "device",
    "kind",
    "duration_ns",
    "self_ns",
    "done_ns",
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
        || wanted.has_any(xspace::Events::TABLE, COLUMNS_FROM_HLO)
        || wanted.has_any(xspace::EventStats::TABLE, PLACED_COLUMNS)
        || wanted.has_table(shared::Steps::TABLE)
        || wanted.has_table(shared::Allocations::TABLE)
        || wanted.has_table(shared::Transfers::TABLE)
        || wanted.has_any(shared::Profiles::TABLE, &["end_ns"])
        || wanted.has_any(hlo::HloModules::TABLE, &["has_run"])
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

/// Scans all timelines, and fills in what ties the profile's events together. `offsets` has the
/// events of each timeline in file order.
pub(super) fn run(
    profile: &mut Profile<'_>,
    offsets: Vec<Vec<u32>>,
    problems: &mut Problems,
) -> Vec<TimelineEvents> {
    let threads = profile.origin.threads;
    let step_marker = profile.origin.step_marker;
    let context = ClueContext::new(profile.space, &profile.timelines, step_marker);
    let op_context = OpContext::new(profile.space, &profile.timelines);
    let scans = parallel::collect_in_order(
        threads,
        profile.timelines.iter().zip(offsets).enumerate(),
        |(index, (timeline, offsets))| {
            let event_count = offsets.len();
            let recogniser = op_context.recogniser(timeline, &offsets);
            let start = || Scan::new(event_count, recogniser, context.start(index, event_count));
            Scan::of(timeline, offsets, start)
        },
    );

    let mut events = Vec::new();
    let mut step_clues = Vec::new();
    let mut launch_clues = Vec::new();
    let mut memory_clues = Vec::new();
    let mut pipeline_clues = Vec::new();
    for (timeline, (scan, offsets)) in profile.timelines.iter().zip(scans) {
        for offset in scan.malformed_offsets {
            problems.push(problems::malformed_event(profile, timeline, offset));
        }
        events.push(TimelineEvents {
            offsets,
            flags: Some(scan.flags),
        });
        let end_ns = scan.last_end_ps.map(|end_ps| timeline.time_ns(end_ps));
        profile.last_end_ns = profile.last_end_ns.max(end_ns);
        step_clues.push(scan.steps);
        launch_clues.push(scan.launches);
        memory_clues.push(scan.memory);
        pipeline_clues.push(scan.pipelines);
        profile.completions.merge(scan.completions);
        profile.programs_run.merge(scan.programs_run);
    }
    // Much of the work on steps is for one thread, and the rest needs nothing from it.
    parallel::both(
        threads,
        || profile.steps = StepAssignment::resolve(&profile.timelines, step_clues, threads),
        || {
            profile.pipelines = Pipelines::resolve(pipeline_clues);
            profile.frees = Frees::resolve(memory_clues);
            profile.launches = Launches::resolve(&profile.timelines, launch_clues);
        },
    );
    events
}

/// What the first pass learns from one timeline.
struct Scan<'t, 'a> {
    /// One for each sound event.
    flags: Vec<EventFlags>,
    malformed_offsets: Vec<u32>,
    last_end_ps: Option<i64>,
    steps: StepClues<'t, 'a>,
    launches: LaunchClues,
    memory: MemoryClues,
    pipelines: PipelineClues,
    completions: Completions,
    programs_run: ProgramsRun<'a>,
    recogniser: Recogniser,
}

/// What an event hands down to those inside it.
#[derive(Clone, Copy)]
struct Enclosing {
    end_ps: i64,
    step_scope: StepScope,
    op_scope: OpScope,
    /// The innermost op that is it or encloses it.
    op: Option<EnclosingOp>,
}

impl Enclosing {
    /// What an outermost event is handed.
    const NOTHING: Enclosing = Enclosing {
        end_ps: i64::MAX,
        step_scope: StepScope::NOTHING,
        op_scope: OpScope::NOTHING,
        op: None,
    };
}

impl<'t, 'a> Scan<'t, 'a> {
    fn new(event_count: usize, recogniser: Recogniser, steps: StepClues<'t, 'a>) -> Self {
        Scan {
            flags: Vec::with_capacity(event_count),
            malformed_offsets: Vec::new(),
            last_end_ps: None,
            steps,
            launches: LaunchClues::default(),
            memory: MemoryClues::default(),
            pipelines: PipelineClues::default(),
            completions: Completions::default(),
            programs_run: ProgramsRun::default(),
            recogniser,
        }
    }

    /// Returns the scan, and the offsets of the sound events in time order.
    ///
    /// The profiler sorts its lines (XLA,
    /// xla/tsl/profiler/convert/post_process_single_host_xplane.cc), so file order is tried first.
    fn of(
        timeline: &Timeline<'a>,
        mut offsets: Vec<u32>,
        start: impl Fn() -> Self,
    ) -> (Self, Vec<u32>) {
        let mut scan = start();
        if !scan.add_while_in_order(timeline, &offsets) {
            scan = start();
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
    fn add_while_in_order(&mut self, timeline: &Timeline<'a>, offsets: &[u32]) -> bool {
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
            } else {
                let is_op = self.recogniser.is_op(timeline, &event, OpScope::NOTHING);
                flags.set(EventFlags::IS_OP, is_op);
            }
            if flags.has(EventFlags::IS_OP) {
                self.programs_run.note(&event);
            }
            self.flags.push(flags);
        }
        true
    }

    /// Notes an event that has a place in time, and returns what it hands down.
    #[inline(always)]
    fn note(
        &mut self,
        timeline: &Timeline<'a>,
        event: &Event<'a>,
        offset: u32,
        interval: Interval,
        outer: Enclosing,
        flags: &mut EventFlags,
    ) -> Enclosing {
        let mut own = Enclosing {
            end_ps: interval.end_ps,
            ..outer
        };
        let class = timeline.name_class(event);
        let is_op = self.recogniser.is_op(timeline, event, outer.op_scope);
        flags.set(EventFlags::IS_OP, is_op);
        flags.set(EventFlags::IS_DEVICE_WAIT, class == NameClass::DeviceWait);
        if is_op {
            own.op = Some(EnclosingOp::new(event, offset));
        }
        if let Some(eager_op) = own.op_scope.enter(class, is_op, self.flags.len()) {
            self.flags[eager_op].set(EventFlags::IS_OP, false);
        }
        match self
            .pipelines
            .note(timeline, event, interval, outer.op_scope)
        {
            InPipeline::Yes => flags.set(EventFlags::IS_IN_PIPELINE, true),
            InPipeline::Perhaps => flags.set(EventFlags::MAY_BE_IN_PIPELINE, true),
            InPipeline::No => {}
        }
        self.completions.note(timeline, event, interval, is_op);
        self.last_end_ps = self.last_end_ps.max(Some(interval.end_ps));
        let scope = &mut own.step_scope;
        let node_count = self.steps.note(event, offset, interval, is_op, scope);
        flags.set_node_count(node_count);
        let is_device_call = self.launches.note(timeline, event, own.op);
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
