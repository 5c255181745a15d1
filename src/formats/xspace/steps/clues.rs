//! What the first pass notes about steps on one timeline.

use super::cpu_runs::{ProgramLaunch, RunSighting};
use super::graph::{Node, StepSource};
use super::links::{self, Producer};
use super::markers::{Marker, MarkerSort};
use super::names::{self, NameRole, StepName, StepNames};
use super::work::{Stint, Stints, holds_device_runs};
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::xspace::decode::{
    Event, Interval, KnownStat, PlaneRole, Space, StatSet, Timeline,
};

/// On most lines, an event with none of these stats and no telling name says nothing about steps.
const STEP_STATS: StatSet = StatSet::of(&[
    KnownStat::StepNumber,
    KnownStat::RootLevel,
    KnownStat::TfFunctionCall,
    KnownStat::GroupId,
    KnownStat::ProducerId,
    KnownStat::ConsumerId,
    KnownStat::CorrelationId,
    KnownStat::RunId,
]);

/// What the clues of every timeline start from.
pub(crate) struct ClueContext<'t, 'a> {
    timelines: &'t [Timeline<'a>],
    /// One for each plane.
    names: Vec<StepNames>,
}

/// What an event hands down to those inside it.
#[derive(Clone, Copy)]
pub(crate) struct StepScope {
    /// The node that decides its step.
    node: MaybeIndex,
    /// The innermost marker that is it or encloses it.
    marker: MaybeIndex,
    is_inside_op: bool,
}

impl StepScope {
    /// What an outermost event is handed.
    pub(crate) const NOTHING: StepScope = StepScope {
        node: MaybeIndex::NONE,
        marker: MaybeIndex::NONE,
        is_inside_op: false,
    };
}

/// A module or a step that a device ran. It lends its step to the device's other lines.
pub(super) struct DeviceRun {
    pub start_ns: i64,
    pub end_ns: i64,
    /// The node of the timeline that knows its step.
    pub node: MaybeIndex,
}

/// Each list is in time order. Nodes and markers are numbered within the timeline.
pub(crate) struct StepClues<'t, 'a> {
    timeline: &'t Timeline<'a>,
    timeline_index: usize,
    event_count: usize,
    names: &'t StepNames,
    /// The marker of the call that made the last of `launches`.
    launching_call: MaybeIndex,
    pub(super) nodes: Vec<Node>,
    pub(super) producers: Vec<Producer>,
    pub(super) markers: Vec<Marker<'a>>,
    pub(super) device_runs: Vec<DeviceRun>,
    pub(super) launches: Vec<ProgramLaunch<'a>>,
    pub(super) sightings: Vec<RunSighting<'a>>,
    pub(super) stints: Stints,
}

impl<'t, 'a> ClueContext<'t, 'a> {
    /// `step_marker` is the name of the events that the user chose as steps.
    pub(crate) fn new(
        space: &Space<'a>,
        timelines: &'t [Timeline<'a>],
        step_marker: Option<&str>,
    ) -> ClueContext<'t, 'a> {
        let planes = space.planes.iter();
        let names = planes.map(|plane| StepNames::of(plane, step_marker));
        ClueContext {
            timelines,
            names: names.collect(),
        }
    }

    pub(crate) fn start(&self, timeline_index: usize, event_count: usize) -> StepClues<'_, 'a> {
        let timeline = &self.timelines[timeline_index];
        StepClues {
            timeline,
            timeline_index,
            names: &self.names[timeline.plane_index],
            launching_call: MaybeIndex::NONE,
            event_count,
            nodes: Vec::new(),
            producers: Vec::new(),
            markers: Vec::new(),
            device_runs: Vec::new(),
            launches: Vec::new(),
            sightings: Vec::new(),
            stints: Stints::new(self.timelines, timeline),
        }
    }
}

impl<'a> StepClues<'_, 'a> {
    /// Notes what an event says about steps, and returns how many nodes it added.
    ///
    /// `scope` is that of the enclosing event. On return it is this event's.
    #[inline(always)]
    pub(crate) fn note(
        &mut self,
        event: &Event<'a>,
        offset: u32,
        interval: Interval,
        is_op: bool,
        scope: &mut StepScope,
    ) -> usize {
        let nodes_before = self.nodes.len();
        let name = self.names.get(event);
        if event.known.has_any(STEP_STATS)
            || name != StepName::default()
            || holds_device_runs(self.timeline)
        {
            self.add_nodes(event, offset, interval, name, scope);
            self.add_lenders(event, interval, scope.node);
            self.note_cpu_run(event, interval, name.role, *scope);
        }
        if is_op || self.timeline.name_class(event) == self.names.end_of_pool_work {
            let is_outermost = is_op && !scope.is_inside_op;
            self.stints.add(Stint {
                node: scope.node,
                start_ns: self.recorded_start_ns(event, interval),
                end_ns: self.timeline.time_ns(interval.end_ps),
                op_time_ns: if is_outermost {
                    interval.duration_ns()
                } else {
                    0
                },
            });
            scope.is_inside_op |= is_op;
        }
        self.nodes.len() - nodes_before
    }

    #[inline(always)]
    fn recorded_start_ns(&self, event: &Event<'_>, interval: Interval) -> i64 {
        let recorded = event.recorded_interval.unwrap_or(interval);
        self.timeline.time_ns(recorded.start_ps)
    }

    /// Adds a node for each place that the event can get its step from. They go from the least
    /// trusted to the most, and each falls back on the one before it.
    fn add_nodes(
        &mut self,
        event: &Event<'a>,
        offset: u32,
        interval: Interval,
        name: StepName,
        scope: &mut StepScope,
    ) {
        let timeline = self.timeline;
        if links::consumed_key(timeline, event).is_some() {
            self.add_node(StepSource::Link { offset }, scope);
        }
        if event.known.id(KnownStat::GroupId).is_some() {
            self.add_node(StepSource::Group { offset }, scope);
        }
        if let Some(sort) = MarkerSort::of(timeline, event, name, scope.is_inside_op) {
            let position = self.markers.len() as u32;
            let is_on_host = timeline.plane.role == PlaneRole::Host;
            self.markers.push(Marker {
                sort,
                is_chosen: name.is_chosen,
                name: timeline.name(event),
                step_number: event.known.quantity(KnownStat::StepNumber),
                group_id: event.known.id(KnownStat::GroupId),
                start_ns: timeline.time_ns(interval.start_ps),
                end_ns: timeline.time_ns(interval.end_ps),
                timeline_index: self.timeline_index,
                device_plane_index: (!is_on_host).then_some(timeline.plane_index),
                outer: scope.marker,
            });
            scope.marker = MaybeIndex::new(position as usize);
            self.add_node(StepSource::Marker { position }, scope);
        }
    }

    fn add_node(&mut self, source: StepSource, scope: &mut StepScope) {
        let fallback = scope.node;
        scope.node = MaybeIndex::new(self.nodes.len());
        push_with_room(&mut self.nodes, Node { source, fallback }, self.event_count);
    }

    /// Notes the ways in which the event can lend the step of `node` to other timelines.
    fn add_lenders(&mut self, event: &Event<'_>, interval: Interval, node: MaybeIndex) {
        let timeline = self.timeline;
        let start_ns = self.recorded_start_ns(event, interval);
        for key in links::produced_keys(timeline, event) {
            let producer = Producer {
                key,
                start_ns,
                node,
            };
            push_with_room(&mut self.producers, producer, self.event_count / 2);
        }
        if holds_device_runs(timeline) {
            let recorded = event.recorded_interval.unwrap_or(interval);
            self.device_runs.push(DeviceRun {
                start_ns,
                end_ns: timeline.time_ns(recorded.end_ps),
                node,
            });
        }
    }

    /// Notes the launches and the ops that `cpu_runs` pairs.
    fn note_cpu_run(
        &mut self,
        event: &Event<'a>,
        interval: Interval,
        role: NameRole,
        scope: StepScope,
    ) {
        let start_ns = self.timeline.time_ns(interval.start_ps);
        let call = scope.marker.get().map(|position| &self.markers[position]);
        if role == NameRole::ProgramLaunch
            && scope.marker != self.launching_call
            && let Some(call) = call.filter(|call| call.sort == MarkerSort::JitCall)
        {
            self.launching_call = scope.marker;
            self.launches.push(ProgramLaunch {
                function: names::function_name(call.name),
                start_ns,
                run_id: None,
                node: scope.node,
            });
        }
        let Some(run_id) = event.known.id(KnownStat::RunId) else {
            return;
        };
        if scope.marker == self.launching_call
            && let Some(launch) = self.launches.last_mut()
        {
            launch.run_id.get_or_insert(run_id);
        }
        let is_new = self.sightings.last().is_none_or(|it| it.run_id != run_id);
        if is_new
            && let Some(module) = event.known.raw_text(KnownStat::HloModule)
            && links::cpu_run_id(self.timeline, event).is_some()
        {
            self.sightings.push(RunSighting {
                run_id,
                module,
                start_ns,
            });
        }
    }
}

/// Most timelines have either none of a thing or very many. A list that grew bit by bit would leave
/// its old copies behind.
#[inline(always)]
fn push_with_room<T>(list: &mut Vec<T>, item: T, expected_length: usize) {
    if list.is_empty() {
        list.reserve_exact(expected_length);
    }
    list.push(item);
}
