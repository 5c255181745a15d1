//! The graph along which steps spread from markers to other events.
//!
//! A *node* is one place that an event, and all that it encloses, can get its step from. Most
//! events have no node and share that of the event around them, which keeps the graph small.
//!
//! The first pass numbers nodes and markers within their timeline. Here they are numbered through
//! the whole file, so that a link can lead from one timeline to another.

use std::mem;

use foldhash::HashMap;

use super::clues::StepClues;
use super::cpu_runs;
use super::links::{Producer, Producers};
use super::markers::Marker;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::xspace::decode::{Event, KnownStat, PlaneRole, Timeline};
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

/// The nodes of all timelines, with their links looked up. It holds for any choice of steps.
pub(super) struct Graph {
    nodes: Vec<ConnectedNode>,
    /// How many nodes each timeline has.
    node_counts: Vec<usize>,
    /// The `group_id`s that markers have.
    group_ids: Vec<i64>,
}

/// A node whose source has been looked up, with other nodes numbered through the whole file.
#[derive(Clone, Copy)]
struct ConnectedNode {
    /// The position of its marker or its group, in a list of all markers and then all groups.
    seed: MaybeIndex,
    /// The node of the producer at the other end of its link.
    producer: MaybeIndex,
    fallback: MaybeIndex,
}

/// What the sources of nodes are looked up in.
struct Sources {
    producers: Producers,
    seed_by_group_id: HashMap<i64, usize>,
}

/// The nodes of one timeline, and how many nodes and markers the timelines before it have.
struct TimelineNodes<'a> {
    timeline: &'a Timeline<'a>,
    nodes: Vec<Node>,
    nodes_before: usize,
    markers_before: usize,
}

impl Graph {
    /// Returns the graph, and the markers of all timelines in one list. What is no longer needed is
    /// taken out of `clues`, so that its memory is freed as early as possible.
    pub(super) fn connect<'a>(
        timelines: &[Timeline<'a>],
        clues: &mut [StepClues<'_, 'a>],
        threads: usize,
    ) -> (Graph, Vec<Marker<'a>>) {
        let producers = take_producers(timelines, clues);
        let mut parts = Vec::with_capacity(timelines.len());
        let mut node_count = 0;
        let mut markers = Vec::new();
        for (timeline, clues) in timelines.iter().zip(clues) {
            let part = TimelineNodes {
                timeline,
                nodes: mem::take(&mut clues.nodes),
                nodes_before: node_count,
                markers_before: markers.len(),
            };
            node_count += part.nodes.len();
            for mut marker in mem::take(&mut clues.markers) {
                marker.outer = marker.outer.shifted_by(part.markers_before);
                markers.push(marker);
            }
            parts.push(part);
        }

        let mut group_ids: Vec<i64> = markers.iter().filter_map(|it| it.group_id).collect();
        group_ids.sort_unstable();
        group_ids.dedup();
        let sources = Sources {
            producers,
            seed_by_group_id: group_ids.iter().copied().zip(markers.len()..).collect(),
        };
        let tasks = parts.iter().flat_map(|part| {
            let chunks = part.nodes.chunks(NODES_PER_TASK);
            chunks.map(move |nodes| (part, nodes))
        });
        let mut nodes = Vec::with_capacity(node_count);
        parallel::for_each_in_order(
            threads,
            tasks,
            |(part, nodes)| part.connect(nodes, &sources),
            |connected| nodes.extend(connected),
        );
        let graph = Graph {
            nodes,
            node_counts: parts.iter().map(|part| part.nodes.len()).collect(),
            group_ids,
        };
        (graph, markers)
    }

    /// The step of each node of each timeline, given the steps of the markers and the groups.
    pub(super) fn node_steps(
        &self,
        step_by_marker: &[Option<usize>],
        step_by_group_id: &HashMap<i64, usize>,
    ) -> Vec<Vec<MaybeIndex>> {
        let mut seeds = step_by_marker.to_vec();
        for group_id in &self.group_ids {
            seeds.push(step_by_group_id.get(group_id).copied());
        }
        let seeded = self.nodes.iter().map(|node| seeds[node.seed.get()?]);
        let mut steps: Vec<MaybeIndex> = seeded.map(MaybeIndex::from).collect();
        spread_steps(&self.nodes, &mut steps);

        let mut steps_by_timeline = Vec::with_capacity(self.node_counts.len());
        let mut remaining = steps.as_slice();
        for node_count in &self.node_counts {
            let (of_timeline, rest) = remaining.split_at(*node_count);
            steps_by_timeline.push(of_timeline.to_vec());
            remaining = rest;
        }
        steps_by_timeline
    }
}

/// Gathers the producers of all timelines, with their nodes numbered through the whole file.
fn take_producers(timelines: &[Timeline<'_>], clues: &mut [StepClues<'_, '_>]) -> Producers {
    let mut device_runs = Vec::new();
    let mut launches = Vec::new();
    let mut sightings = Vec::new();
    let mut nodes_before = 0;
    for (timeline, clues) in timelines.iter().zip(&mut *clues) {
        for producer in &mut clues.producers {
            producer.node = producer.node.shifted_by(nodes_before);
        }
        for run in &clues.device_runs {
            let node = run.node.shifted_by(nodes_before);
            device_runs.push((timeline.plane_index, run.start_ns, run.end_ns, node));
        }
        for mut launch in mem::take(&mut clues.launches) {
            launch.node = launch.node.shifted_by(nodes_before);
            launches.push(launch);
        }
        sightings.append(&mut clues.sightings);
        nodes_before += clues.nodes.len();
    }
    device_runs.sort_unstable();

    let mut lists = vec![cpu_runs::producers(launches, sightings)];
    for (timeline, clues) in timelines.iter().zip(clues) {
        let mut more = mem::take(&mut clues.producers);
        if timeline.plane.role == PlaneRole::Tpu {
            speak_for_modules(&mut more, timeline.plane_index, &device_runs);
        }
        lists.push(more);
    }
    // Where the threads that launch work have no markers, no link can lead to a step.
    if lists.iter().flatten().all(|it| it.node.is_none()) {
        lists.clear();
    }
    let mut all = Vec::with_capacity(lists.iter().map(Vec::len).sum());
    lists.into_iter().for_each(|list| all.extend(list));
    Producers::new(all)
}

/// An op that hands work to a SparseCore has no step to lend, so it lends that of its module.
/// `device_runs` holds the plane, start, end and node of each, in order.
fn speak_for_modules(
    producers: &mut [Producer],
    plane_index: usize,
    device_runs: &[(usize, i64, i64, MaybeIndex)],
) {
    for producer in producers.iter_mut().filter(|it| it.node.is_none()) {
        let place = (plane_index, producer.start_ns);
        let begun = device_runs.partition_point(|run| (run.0, run.1) <= place);
        if let Some(&(run_plane_index, _, end_ns, node)) = device_runs[..begun].last()
            && run_plane_index == plane_index
            && producer.start_ns < end_ns
        {
            producer.node = node;
        }
    }
}

impl TimelineNodes<'_> {
    /// Looks up the sources of some of this timeline's nodes.
    fn connect(&self, nodes: &[Node], sources: &Sources) -> Vec<ConnectedNode> {
        let mut connected = Vec::with_capacity(nodes.len());
        let mut event = Event::default();
        let mut near = 0;
        for node in nodes {
            let mut seed = None;
            let mut producer = None;
            match node.source {
                StepSource::Marker { position } => {
                    seed = Some(self.markers_before + position as usize);
                }
                StepSource::Group { offset } => {
                    if self.timeline.decode(offset, &mut event).is_ok()
                        && let Some(group_id) = event.known.id(KnownStat::GroupId)
                    {
                        seed = sources.seed_by_group_id.get(&group_id).copied();
                    }
                }
                StepSource::Link { offset } => {
                    if !sources.producers.is_empty()
                        && self.timeline.decode(offset, &mut event).is_ok()
                    {
                        producer = sources.producers.find(self.timeline, &event, &mut near);
                    }
                }
            }
            connected.push(ConnectedNode {
                seed: MaybeIndex::from(seed),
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
fn spread_steps(nodes: &[ConnectedNode], steps: &mut [MaybeIndex]) {
    let mut is_entered = vec![false; nodes.len()];
    let mut path = Vec::new();
    for first in 0..nodes.len() {
        if is_entered[first] {
            continue;
        }
        is_entered[first] = true;
        path.push(first);
        while let Some(&current) = path.last() {
            if let Some(needed) = take_step(nodes[current], current, steps, &is_entered) {
                is_entered[needed] = true;
                path.push(needed);
            } else {
                path.pop();
            }
        }
    }
}

/// Settles the step of the node at `position`, or returns a node that must be settled first.
#[inline]
fn take_step(
    node: ConnectedNode,
    position: usize,
    steps: &mut [MaybeIndex],
    is_entered: &[bool],
) -> Option<usize> {
    for lender in [node.producer, node.fallback] {
        if steps[position].is_none()
            && let Some(lender) = lender.get()
        {
            if !is_entered[lender] {
                return Some(lender);
            }
            steps[position] = steps[lender];
        }
    }
    None
}
