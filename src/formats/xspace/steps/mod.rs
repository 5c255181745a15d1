//! The steps of an XSpace, and the step that each event belongs to.
//!
//! Only a few events, the *markers*, say which step they are. Any other event gets its step from
//! the first of these that has one to give:
//!
//! 1. its `group_id`, if a marker has the same one;
//! 2. a *link* from the event that caused it, such as the call that launched a kernel;
//! 3. the event that encloses it on its timeline;
//! 4. its time: the module or step that its device was running, or else the step under way.
//!
//! The second and third are how XProf groups events (XLA,
//! xla/tsl/profiler/utils/group_events.cc).
//!
//! | File | Job |
//! |---|---|
//! | `clues` | Notes, in the first pass, all that one timeline says about steps |
//! | `markers` | Says which events are markers |
//! | `list` | Makes the list of steps out of the markers |
//! | `links` | Says which events are linked |
//! | `graph` | Carries steps along links and into enclosed events |
//! | `windows` | Finds a step by time |
//! | `rows` | Writes the `steps` table and the warnings about it |

mod clues;
mod graph;
mod links;
mod list;
mod markers;
mod rows;
mod windows;

pub(super) use self::clues::StepClues;
pub(super) use self::rows::push_rows;

use self::list::StepList;
use self::windows::{StepWindow, StepWindows};
use crate::formats::xspace::decode::{Event, Timeline};
use crate::formats::xspace::maybe_index::MaybeIndex;

/// The steps of a profile, and all that it takes to find an event's step.
#[derive(Default)]
pub(super) struct StepAssignment {
    list: StepList,
    /// For each timeline, the step of each of its nodes.
    node_steps: Vec<Vec<MaybeIndex>>,
    /// For each plane, when it was running the modules and steps that belong to each step.
    device_windows: Vec<StepWindows>,
    /// When each step of the list was under way.
    step_windows: StepWindows,
}

impl StepAssignment {
    /// Joins the clues of all timelines, of which there is one for each.
    pub(super) fn resolve(
        timelines: &[Timeline<'_>],
        mut clues: Vec<StepClues>,
        threads: usize,
    ) -> StepAssignment {
        let markers: Vec<_> = clues.iter().flat_map(|clues| &clues.markers).collect();
        let list = StepList::from_markers(&markers);
        let node_steps = graph::node_steps(timelines, &mut clues, &list, threads);
        StepAssignment {
            device_windows: device_windows(timelines, &clues, &node_steps),
            step_windows: step_windows(&list),
            node_steps,
            list,
        }
    }

    /// Hands out the steps of a timeline's nodes, for the second pass.
    pub(super) fn cursor(&self, timeline_index: usize) -> NodeCursor<'_> {
        let steps = self.node_steps.get(timeline_index);
        NodeCursor {
            steps: steps.map_or(&[], Vec::as_slice),
            passed: 0,
        }
    }

    /// The position of an event's step in the list.
    ///
    /// `linked_step` is what the second pass found for the event, or for the one that encloses it.
    #[inline(always)]
    pub(super) fn step_index(
        &self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        linked_step: MaybeIndex,
        is_op: bool,
    ) -> Option<usize> {
        if let Some(step_index) = linked_step.get() {
            return Some(step_index);
        }
        let Some(interval) = event.recorded_interval else {
            return self.list.step_of_group(event);
        };
        // An op that runs past the end of a step is still that step's work. Any other event that
        // does so may well enclose several steps, and belongs to none.
        let until_ps = if is_op {
            interval.start_ps
        } else {
            interval.end_ps
        };
        let start_ns = timeline.time_ns(interval.start_ps);
        let until_ns = timeline.time_ns(until_ps);
        // A device runs behind its host, so what the device itself was running is asked first.
        if let Some(windows) = self.device_windows.get(timeline.plane_index)
            && let Some(step_index) = windows.step_around(start_ns, until_ns)
        {
            return Some(step_index);
        }
        self.step_windows.step_around(start_ns, until_ns)
    }

    /// The number that the profile gives to the step at this position in the list.
    #[inline(always)]
    pub(super) fn step_number(&self, step_index: usize) -> Option<i64> {
        self.list.steps[step_index].number
    }
}

/// Walks the nodes of one timeline, in the order in which the first pass added them.
pub(super) struct NodeCursor<'a> {
    steps: &'a [MaybeIndex],
    passed: usize,
}

impl NodeCursor<'_> {
    /// Passes the nodes of the next event, and returns the step of the last, which decides. `None`
    /// means that the event has no nodes, and so shares the step of the event that encloses it.
    #[inline(always)]
    pub(super) fn advance(&mut self, node_count: usize) -> Option<MaybeIndex> {
        if node_count == 0 {
            return None;
        }
        self.passed += node_count;
        Some(self.steps[self.passed - 1])
    }
}

fn step_windows(list: &StepList) -> StepWindows {
    let mut windows = Vec::with_capacity(list.steps.len());
    for (step_index, step) in list.steps.iter().enumerate() {
        windows.push(StepWindow {
            start_ns: step.start_ns,
            end_ns: step.end_ns,
            step_index,
        });
    }
    StepWindows::new(windows)
}

/// The windows of each plane, leaving out the modules and device steps that have no step.
fn device_windows(
    timelines: &[Timeline<'_>],
    clues: &[StepClues],
    node_steps: &[Vec<MaybeIndex>],
) -> Vec<StepWindows> {
    let plane_count = timelines.last().map_or(0, |last| last.plane_index + 1);
    let mut windows_by_plane = vec![Vec::new(); plane_count];
    for (timeline_index, timeline) in timelines.iter().enumerate() {
        for run in &clues[timeline_index].device_runs {
            if let Some(node) = run.node.get()
                && let Some(step_index) = node_steps[timeline_index][node].get()
            {
                windows_by_plane[timeline.plane_index].push(StepWindow {
                    start_ns: run.start_ns,
                    end_ns: run.end_ns,
                    step_index,
                });
            }
        }
    }
    windows_by_plane.into_iter().map(StepWindows::new).collect()
}
