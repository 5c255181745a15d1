//! What ties the timelines of an XSpace together: steps, launches, and frees with their allocations.

use std::mem::take;

use foldhash::HashMap;

use super::steps::{Steps, Windows};
use super::survey::{NONE, Node, Producer, StepSource, Survey};
use super::timeline::Timeline;
use crate::parallel;

/// An event anywhere in the space.
#[derive(Debug, Clone, Copy)]
pub(super) struct EventAt {
    pub timeline: u32,
    pub offset: u32,
}

#[derive(Default)]
pub(super) struct Links {
    pub steps: Steps,
    /// For each timeline, the step of each of its nodes, or [`NONE`].
    pub node_steps: Vec<Vec<u32>>,
    step_windows: Windows,
    /// By plane.
    device_windows: Vec<Windows>,
    /// By correlation id: the host op that made the call.
    pub launching_op: HashMap<i64, EventAt>,
    /// By correlation id: the plane where the work ran.
    pub launched_on: HashMap<i64, u32>,
    /// By a free's offset: what it frees.
    pub freed: HashMap<u32, EventAt>,
}

impl Links {
    /// Takes what it needs out of the surveys, to give their memory back.
    pub(super) fn resolve(timelines: &[Timeline<'_>], surveys: &mut [Survey], threads: usize) -> Links {
        let steps = Steps::from_markers(&surveys.iter().flat_map(|survey| &survey.markers).collect::<Vec<_>>());
        let node_steps = node_steps(surveys, &steps, threads);
        let mut links = Links {
            step_windows: Windows::new(
                steps.list.iter().zip(0..).map(|(it, index)| (it.start_ns, it.end_ns, index)).collect(),
            ),
            freed: match_frees(surveys),
            ..Links::default()
        };
        let mut device_windows = vec![Vec::new(); timelines.last().map_or(0, |last| last.plane_index + 1)];
        for (index, (timeline, survey)) in timelines.iter().zip(surveys).enumerate() {
            for window in take(&mut survey.windows) {
                let step = node_steps[index].get(window.node as usize).filter(|step| **step != NONE);
                device_windows[timeline.plane_index].extend(step.map(|step| (window.start_ns, window.end_ns, *step)));
            }
            let at = |(id, offset)| (id, EventAt { timeline: index as u32, offset });
            links.launching_op.extend(take(&mut survey.launching_ops).into_iter().map(at));
            links
                .launched_on
                .extend(take(&mut survey.correlation_ids).into_iter().map(|id| (id, timeline.plane_index as u32)));
        }
        Links { steps, node_steps, device_windows: device_windows.into_iter().map(Windows::new).collect(), ..links }
    }

    /// The step by time alone. A device runs behind its host, so its own modules and steps come first.
    #[inline]
    pub(super) fn step_around(&self, plane_index: usize, start_ns: i64, end_ns: i64) -> Option<u32> {
        let on_device = self.device_windows.get(plane_index).and_then(|windows| windows.step_around(start_ns, end_ns));
        on_device.or_else(|| self.step_windows.step_around(start_ns, end_ns))
    }
}

/// Pairs each free with the live allocation at its address.
fn match_frees(surveys: &mut [Survey]) -> HashMap<u32, EventAt> {
    let of_timeline =
        |(survey, timeline): (&mut Survey, u32)| take(&mut survey.memory).into_iter().map(move |it| (it, timeline));
    let mut events: Vec<_> = surveys.iter_mut().zip(0..).flat_map(of_timeline).collect();
    events.sort_by_key(|(event, _)| event.time_ns);
    let (mut live, mut freed) = (HashMap::default(), HashMap::default());
    for (event, timeline) in events {
        if !event.is_free {
            live.insert(event.place, EventAt { timeline, offset: event.offset });
        } else if let Some(allocation) = live.remove(&event.place) {
            freed.insert(event.offset, allocation);
        }
    }
    freed
}

/// What a node can ask, with nodes numbered across the whole space.
#[derive(Clone, Copy)]
struct Asks {
    /// Its step, if it knows it outright.
    step: u32,
    producer: u32,
    fallback: u32,
}

fn node_steps(surveys: &mut [Survey], steps: &Steps, threads: usize) -> Vec<Vec<u32>> {
    let (mut producers, mut timelines) = (Vec::new(), Vec::new());
    let (mut first_node, mut first_marker) = (0, 0);
    let shift = |node: u32, by: u32| if node == NONE { NONE } else { node + by };
    for survey in surveys {
        producers.extend(
            take(&mut survey.producers).into_iter().map(|it| Producer { node: shift(it.node, first_node), ..it }),
        );
        let nodes = take(&mut survey.nodes);
        let (node_count, marker_count) = (nodes.len() as u32, survey.markers.len());
        timelines.push((nodes, first_node, first_marker));
        (first_node, first_marker) = (first_node + node_count, first_marker + marker_count);
    }
    producers.sort_unstable();

    let asks_of = |(nodes, first_node, first_marker): (Vec<Node>, u32, usize)| -> Vec<Asks> {
        let asks = |node: Node| {
            let (step, producer) = match node.source {
                StepSource::Marker => (steps.of_marker[first_marker + node.key as usize], NONE),
                StepSource::Group => (steps.of_group.get(&(node.key as i64)).copied().unwrap_or(NONE), NONE),
                StepSource::Link => (NONE, producer_of(&node, &producers)),
            };
            Asks { step, producer, fallback: shift(node.fallback, first_node) }
        };
        nodes.into_iter().map(asks).collect()
    };
    let asks = parallel::collect_in_order(threads, timelines.into_iter(), asks_of);
    drop(producers);
    let counts: Vec<_> = asks.iter().map(Vec::len).collect();
    let mut resolved = follow(asks.concat()).into_iter();
    counts.into_iter().map(|count| resolved.by_ref().take(count).collect()).collect()
}

/// Ids can be reused, so a consumer takes the latest producer before it, or else the first after.
fn producer_of(consumer: &Node, sorted: &[Producer]) -> u32 {
    let after = sorted.partition_point(|it| (it.key, it.start_ns) <= (consumer.key, consumer.start_ns));
    let nearest = &sorted[after.saturating_sub(1)..sorted.len().min(after + 1)];
    nearest.iter().find(|producer| producer.key == consumer.key).map_or(NONE, |producer| producer.node)
}

/// Each node's step. Chains can be as long as the file and can loop, so this does not recurse.
fn follow(mut nodes: Vec<Asks>) -> Vec<u32> {
    let mut is_visited = vec![false; nodes.len()];
    let mut path = Vec::new();
    for first in 0..nodes.len() {
        if !std::mem::replace(&mut is_visited[first], true) {
            path.push(first);
        }
        'path: while let Some(&index) = path.last() {
            let Asks { producer, fallback, .. } = nodes[index];
            for asked in [producer, fallback].into_iter().filter(|asked| *asked != NONE).map(|asked| asked as usize) {
                if nodes[index].step != NONE {
                    break;
                }
                if !std::mem::replace(&mut is_visited[asked], true) {
                    path.push(asked);
                    continue 'path;
                }
                nodes[index].step = nodes[asked].step;
            }
            path.pop();
        }
    }
    nodes.iter().map(|node| node.step).collect()
}
