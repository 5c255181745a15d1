//! What the first pass notes about steps on one timeline.

use super::graph::{Node, StepSource};
use super::links::{self, Producer};
use super::markers::Marker;
use crate::formats::xspace::decode::{Event, Interval, KnownStat, LineRole, StatSet, Timeline};
use crate::formats::xspace::maybe_index::MaybeIndex;

/// On most lines, an event that has none of these stats says nothing about steps.
const STEP_STATS: StatSet = StatSet::of(&[
    KnownStat::StepNumber,
    KnownStat::GroupId,
    KnownStat::ProducerId,
    KnownStat::ConsumerId,
    KnownStat::CorrelationId,
]);

/// A module or a step that a device ran. It lends its step to the device's other lines.
pub(super) struct DeviceRun {
    pub start_ns: i64,
    pub end_ns: i64,
    /// The node of the timeline that knows its step.
    pub node: MaybeIndex,
}

/// Each list is in time order.
pub(crate) struct StepClues {
    pub(super) nodes: Vec<Node>,
    pub(super) producers: Vec<Producer>,
    pub(super) markers: Vec<Marker>,
    pub(super) device_runs: Vec<DeviceRun>,
}

impl StepClues {
    /// Reserves generously: room that is never touched costs no memory, whereas a list that grows
    /// leaves its old copies behind.
    pub(crate) fn for_event_count(event_count: usize) -> StepClues {
        StepClues {
            nodes: Vec::with_capacity(event_count),
            producers: Vec::with_capacity(event_count / 2),
            markers: Vec::new(),
            device_runs: Vec::new(),
        }
    }

    /// Notes what an event says about steps, and returns how many nodes it added.
    ///
    /// `node` is the node that decides the step of the enclosing event. On return it is the one
    /// that decides this event's.
    #[inline(always)]
    pub(crate) fn note(
        &mut self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        offset: u32,
        interval: Interval,
        node: &mut MaybeIndex,
    ) -> usize {
        if !holds_device_runs(timeline) && !event.known.has_any(STEP_STATS) {
            return 0;
        }
        let nodes_before = self.nodes.len();
        *node = self.add_nodes(timeline, event, offset, interval, *node);
        self.add_lenders(timeline, event, interval, *node);
        self.nodes.len() - nodes_before
    }

    /// Adds a node for each place that the event can get its step from, and returns the last. They
    /// go from the least trusted to the most, and each falls back on the one before it.
    fn add_nodes(
        &mut self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        offset: u32,
        interval: Interval,
        enclosing_node: MaybeIndex,
    ) -> MaybeIndex {
        let mut node = enclosing_node;
        if links::consumed_key(timeline, event).is_some() {
            node = self.add_node(StepSource::Link { offset }, node);
        }
        if event.known.id(KnownStat::GroupId).is_some() {
            node = self.add_node(StepSource::Group { offset }, node);
        }
        if let Some(marker) = Marker::of(timeline, event, interval) {
            let position = self.markers.len() as u32;
            self.markers.push(marker);
            node = self.add_node(StepSource::Marker { position }, node);
        }
        node
    }

    fn add_node(&mut self, source: StepSource, fallback: MaybeIndex) -> MaybeIndex {
        self.nodes.push(Node { source, fallback });
        MaybeIndex::new(self.nodes.len() - 1)
    }

    /// Notes the ways in which the event can lend the step of `node` to other timelines.
    fn add_lenders(
        &mut self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        interval: Interval,
        node: MaybeIndex,
    ) {
        for key in links::produced_keys(timeline, event) {
            self.producers.push(Producer {
                key,
                start_ns: timeline.time_ns(interval.start_ps),
                node,
            });
        }
        if holds_device_runs(timeline) {
            let recorded = event.recorded_interval.unwrap_or(interval);
            self.device_runs.push(DeviceRun {
                start_ns: timeline.time_ns(recorded.start_ps),
                end_ns: timeline.time_ns(recorded.end_ps),
                node,
            });
        }
    }
}

/// XProf likewise takes a TPU's steps and modules as the parents of its other events (XLA,
/// `ConnectIntraThreadTPU` in xla/tsl/profiler/utils/group_events.cc).
#[inline(always)]
fn holds_device_runs(timeline: &Timeline<'_>) -> bool {
    matches!(timeline.role, LineRole::Modules | LineRole::Steps)
}
