//! The graph along which steps spread from markers to other events.
//!
//! A *node* is one place that an event, and all that it encloses, can get its step from. Most
//! events have no node and share that of the event around them, which keeps the graph small.
//!
//! The first pass numbers nodes and markers within their timeline. Here they are numbered through
//! the whole file, so that a link can lead from one timeline to another.

use std::mem;

use super::clues::StepClues;
use super::links::Producers;
use super::list::StepList;
use crate::formats::xspace::decode::{Event, Timeline};
use crate::formats::xspace::maybe_index::MaybeIndex;
use crate::parallel;

/// How many nodes one thread looks up at a time.
const NODES_PER_TASK: usize = 1 << 15;

#[derive(Debug, Clone, Copy)]
pub(super) struct Node {
    pub source: StepSource,
    /// The node to ask if the source has no step to give.
    pub fallback: MaybeIndex,
}

/// The places where an event can get its step from, in order of trust.
///
/// These hold the event's offset rather than its 64-bit id, because decoding the event again
/// halves the size of a node.
#[derive(Debug, Clone, Copy)]
pub(super) enum StepSource {
    /// The event is the marker at this position among those of its timeline.
    Marker { position: u32 },
    /// The event has a `group_id`.
    Group { offset: u32 },
    /// The event is the consumer of a link.
    Link { offset: u32 },
}

/// The step of each node of each timeline. The nodes and producers are taken out of `clues`, so
/// that their memory is freed as early as possible.
pub(super) fn node_steps(
    timelines: &[Timeline<'_>],
    clues: &mut [StepClues],
    list: &StepList,
    threads: usize,
) -> Vec<Vec<MaybeIndex>> {
    let node_counts: Vec<usize> = clues.iter().map(|clues| clues.nodes.len()).collect();
    let mut nodes = connect(timelines, clues, list, threads);
    spread_steps(&mut nodes);

    let mut steps_by_timeline = Vec::with_capacity(node_counts.len());
    let mut remaining = nodes.as_slice();
    for node_count in node_counts {
        let (of_timeline, rest) = remaining.split_at(node_count);
        steps_by_timeline.push(of_timeline.iter().map(|node| node.step).collect());
        remaining = rest;
    }
    steps_by_timeline
}

/// A node whose source has been looked up, with other nodes numbered through the whole file.
#[derive(Clone, Copy)]
struct ConnectedNode {
    /// At first only the nodes of markers and groups have a step.
    step: MaybeIndex,
    /// The node of the producer at the other end of its link.
    producer: MaybeIndex,
    fallback: MaybeIndex,
}

/// The nodes of one timeline, and how many nodes and markers the timelines before it have.
struct TimelineNodes<'a> {
    timeline: &'a Timeline<'a>,
    nodes: Vec<Node>,
    nodes_before: usize,
    markers_before: usize,
}

/// Looks up the source of every node, and returns the nodes of all timelines in one list.
fn connect(
    timelines: &[Timeline<'_>],
    clues: &mut [StepClues],
    list: &StepList,
    threads: usize,
) -> Vec<ConnectedNode> {
    let producers = take_producers(clues);
    let mut parts = Vec::with_capacity(timelines.len());
    let mut node_count = 0;
    let mut marker_count = 0;
    for (timeline, clues) in timelines.iter().zip(clues) {
        let part = TimelineNodes {
            timeline,
            nodes: mem::take(&mut clues.nodes),
            nodes_before: node_count,
            markers_before: marker_count,
        };
        node_count += part.nodes.len();
        marker_count += clues.markers.len();
        parts.push(part);
    }

    let tasks = parts.iter().flat_map(|part| {
        let chunks = part.nodes.chunks(NODES_PER_TASK);
        chunks.map(move |nodes| (part, nodes))
    });
    let mut connected = Vec::with_capacity(node_count);
    parallel::for_each_in_order(
        threads,
        tasks,
        |(part, nodes)| part.connect(nodes, list, &producers),
        |nodes| connected.extend(nodes),
    );
    connected
}

/// Gathers the producers of all timelines, with their nodes numbered through the whole file.
fn take_producers(clues: &mut [StepClues]) -> Producers {
    let mut all = Vec::new();
    let mut nodes_before = 0;
    for clues in clues {
        let mut more = mem::take(&mut clues.producers);
        for producer in &mut more {
            producer.node = producer.node.shifted_by(nodes_before);
        }
        nodes_before += clues.nodes.len();
        // The shorter list moves into the spare room of the longer one. They are sorted later.
        if more.len() > all.len() {
            mem::swap(&mut more, &mut all);
        }
        all.extend(more);
    }
    Producers::new(all)
}

impl TimelineNodes<'_> {
    /// Looks up the sources of some of this timeline's nodes.
    fn connect(
        &self,
        nodes: &[Node],
        list: &StepList,
        producers: &Producers,
    ) -> Vec<ConnectedNode> {
        let mut connected = Vec::with_capacity(nodes.len());
        let mut event = Event::default();
        for node in nodes {
            let mut step = None;
            let mut producer = None;
            match node.source {
                StepSource::Marker { position } => {
                    step = list.step_by_marker[self.markers_before + position as usize];
                }
                StepSource::Group { offset } => {
                    if self.timeline.decode(offset, &mut event).is_ok() {
                        step = list.step_of_group(&event);
                    }
                }
                StepSource::Link { offset } => {
                    if self.timeline.decode(offset, &mut event).is_ok() {
                        producer = producers.find(self.timeline, &event);
                    }
                }
            }
            connected.push(ConnectedNode {
                step: MaybeIndex::from(step),
                producer: producer.map_or(MaybeIndex::NONE, |producer| producer.node),
                fallback: node.fallback.shifted_by(self.nodes_before),
            });
        }
        connected
    }
}

/// Gives each node without a step that of its producer, or else that of its fallback.
///
/// This is a depth-first search with a stack of its own, because a chain of links can be as long
/// as the file. Each node is entered once, so links that form a circle do no harm.
fn spread_steps(nodes: &mut [ConnectedNode]) {
    let mut is_entered = vec![false; nodes.len()];
    let mut path = Vec::new();
    for first in 0..nodes.len() {
        if is_entered[first] {
            continue;
        }
        is_entered[first] = true;
        path.push(first);
        while let Some(&current) = path.last() {
            if let Some(needed) = take_step(nodes, current, &is_entered) {
                is_entered[needed] = true;
                path.push(needed);
            } else {
                path.pop();
            }
        }
    }
}

/// Settles the step of the node at `current`, or returns a node that must be settled first.
#[inline]
fn take_step(nodes: &mut [ConnectedNode], current: usize, is_entered: &[bool]) -> Option<usize> {
    for lender in [nodes[current].producer, nodes[current].fallback] {
        if nodes[current].step.is_none()
            && let Some(lender) = lender.get()
        {
            if !is_entered[lender] {
                return Some(lender);
            }
            nodes[current].step = nodes[lender].step;
        }
    }
    None
}
