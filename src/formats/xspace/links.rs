//! What ties the timelines of an XSpace together: steps, launches, and frees with their allocations.

use std::mem::take;

use foldhash::HashMap;

use super::steps::{Steps, Windows};
use super::survey::{NONE, Node, Producer, StepSource, Survey, consumed_link};
use super::timeline::{Event, Timeline};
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
    pub(super) fn resolve(
        timelines: &[Timeline<'_>],
        surveys: &mut [Survey],
        threads: usize,
    ) -> Links {
        let steps = Steps::from_markers(
            &surveys
                .iter()
                .flat_map(|survey| &survey.markers)
                .collect::<Vec<_>>(),
        );
        let node_steps = node_steps(timelines, surveys, &steps, threads);
        let mut links = Links {
            step_windows: Windows::new(
                steps
                    .list
                    .iter()
                    .zip(0..)
                    .map(|(it, index)| (it.start_ns, it.end_ns, index))
                    .collect(),
            ),
            freed: match_frees(surveys),
            ..Links::default()
        };
        let mut device_windows =
            vec![Vec::new(); timelines.last().map_or(0, |last| last.plane_index + 1)];
        for (index, (timeline, survey)) in timelines.iter().zip(surveys).enumerate() {
            for window in take(&mut survey.windows) {
                let step = node_steps[index]
                    .get(window.node as usize)
                    .filter(|step| **step != NONE);
                device_windows[timeline.plane_index]
                    .extend(step.map(|step| (window.start_ns, window.end_ns, *step)));
            }
            let at = |(id, offset)| {
                (
                    id,
                    EventAt {
                        timeline: index as u32,
                        offset,
                    },
                )
            };
            links
                .launching_op
                .extend(take(&mut survey.launching_ops).into_iter().map(at));
            links.launched_on.extend(
                take(&mut survey.correlation_ids)
                    .into_iter()
                    .map(|id| (id, timeline.plane_index as u32)),
            );
        }
        Links {
            steps,
            node_steps,
            device_windows: device_windows.into_iter().map(Windows::new).collect(),
            ..links
        }
    }

    /// The step by time alone. A device runs behind its host, so its own modules and steps come first.
    #[inline]
    pub(super) fn step_around(
        &self,
        plane_index: usize,
        start_ns: i64,
        end_ns: i64,
    ) -> Option<u32> {
        let on_device = self
            .device_windows
            .get(plane_index)
            .and_then(|windows| windows.step_around(start_ns, end_ns));
        on_device.or_else(|| self.step_windows.step_around(start_ns, end_ns))
    }
}

/// Pairs each free with the live allocation at its address.
fn match_frees(surveys: &mut [Survey]) -> HashMap<u32, EventAt> {
    let of_timeline = |(survey, timeline): (&mut Survey, u32)| {
        take(&mut survey.memory)
            .into_iter()
            .map(move |it| (it, timeline))
    };
    let mut events: Vec<_> = surveys.iter_mut().zip(0..).flat_map(of_timeline).collect();
    events.sort_by_key(|(event, _)| event.time_ns);
    let (mut live, mut freed) = (HashMap::default(), HashMap::default());
    for (event, timeline) in events {
        if !event.is_free {
            live.insert(
                event.place,
                EventAt {
                    timeline,
                    offset: event.offset,
                },
            );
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

fn node_steps(
    timelines: &[Timeline<'_>],
    surveys: &mut [Survey],
    steps: &Steps,
    threads: usize,
) -> Vec<Vec<u32>> {
    const NODES_PER_TASK: usize = 1 << 15;
    let (mut nodes_by_timeline, mut first_node, mut first_marker) = (Vec::new(), 0, 0);
    let shift = |node: u32, by: u32| if node == NONE { NONE } else { node + by };
    let mut producers = Vec::new();
    for survey in surveys {
        let mut more = take(&mut survey.producers);
        more.iter_mut()
            .for_each(|producer| producer.node = shift(producer.node, first_node));
        // The shorter list moves into the longer one's spare room.
        if more.len() > producers.len() {
            std::mem::swap(&mut more, &mut producers);
        }
        producers.extend(more);
        let node_count = survey.nodes.len() as u32;
        nodes_by_timeline.push((take(&mut survey.nodes), first_node, first_marker));
        (first_node, first_marker) = (first_node + node_count, first_marker + survey.markers.len());
    }
    producers.sort_unstable();

    let tasks = timelines.iter().zip(&nodes_by_timeline).flat_map(
        |(timeline, (nodes, first_node, first_marker))| {
            nodes
                .chunks(NODES_PER_TASK)
                .map(move |nodes| (timeline, nodes, *first_node, *first_marker))
        },
    );
    let asks_of = |(timeline, nodes, first_node, first_marker): (
        &Timeline<'_>,
        &[Node],
        u32,
        usize,
    )|
     -> Vec<Asks> {
        let mut event = Event::default();
        let asks = |node: &Node| {
            let (step, producer) = match node.source {
                StepSource::Marker => {
                    (Some(steps.of_marker[first_marker + node.at as usize]), None)
                }
                _ if timeline.decode(node.at, &mut event).is_err() => (None, None),
                StepSource::Group => (steps.of_group_of(&event), None),
                StepSource::Link => (None, producer_of(timeline, &event, &producers)),
            };
            Asks {
                step: step.unwrap_or(NONE),
                producer: producer.unwrap_or(NONE),
                fallback: shift(node.fallback, first_node),
            }
        };
        nodes.iter().map(asks).collect()
    };
    let mut asks = Vec::with_capacity(first_node as usize);
    parallel::for_each_in_order(threads, tasks, asks_of, |more| asks.extend(more));
    drop(producers);
    let counts: Vec<_> = nodes_by_timeline
        .into_iter()
        .map(|(nodes, ..)| nodes.len())
        .collect();
    follow(&mut asks);
    let mut resolved = asks.iter().map(|node| node.step);
    counts
        .into_iter()
        .map(|count| resolved.by_ref().take(count).collect())
        .collect()
}

/// Ids can be reused, so a consumer takes the latest producer before it, or else the first after.
fn producer_of(timeline: &Timeline<'_>, consumer: &Event<'_>, sorted: &[Producer]) -> Option<u32> {
    let (key, start_ns) = (
        consumed_link(timeline, consumer)?,
        timeline.time_ns(consumer.span?.start_ps),
    );
    let after = sorted.partition_point(|it| (it.key, it.start_ns) <= (key, start_ns));
    let nearest = &sorted[after.saturating_sub(1)..sorted.len().min(after + 1)];
    nearest
        .iter()
        .find(|producer| producer.key == key)
        .map(|producer| producer.node)
}

/// Gives each node its step. Chains can be as long as the file and can loop, so this does not recurse.
fn follow(nodes: &mut [Asks]) {
    let mut is_visited = vec![false; nodes.len()];
    let mut path = Vec::new();
    for first in 0..nodes.len() {
        if !std::mem::replace(&mut is_visited[first], true) {
            path.push(first);
        }
        'path: while let Some(&index) = path.last() {
            let Asks {
                producer, fallback, ..
            } = nodes[index];
            for asked in [producer, fallback]
                .into_iter()
                .filter(|asked| *asked != NONE)
                .map(|asked| asked as usize)
            {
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
}
