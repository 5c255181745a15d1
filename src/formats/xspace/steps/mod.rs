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
//! | `names`, `markers` | Say which events may be steps |
//! | `choice`, `repeats` | Choose those that are |
//! | `list` | Makes the list of steps out of them |
//! | `links`, `cpu_runs` | Say which events are linked |
//! | `graph` | Carries steps along links and into enclosed events |
//! | `placement` | Finds a step by module or by time |
//! | `work` | Finds when each step's work ends |
//! | `rows` | Writes the `steps` table and the warnings about it |

mod choice;
mod clues;
mod cpu_runs;
mod graph;
mod links;
mod list;
mod markers;
mod names;
mod placement;
mod repeats;
mod rows;
mod work;

use foldhash::HashMap;

pub(super) use self::clues::{ClueContext, StepClues, StepScope};
pub(super) use self::rows::push_rows;

use self::choice::Choice;
use self::graph::Graph;
use self::list::StepList;
use self::placement::Placement;
use self::repeats::Survey;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::timing::wall::{self, StepWork, WallTime};
use crate::formats::timing::windows::{StepWindow, StepWindows};
use crate::formats::xspace::decode::{Event, KnownStat, Timeline};

/// The steps of a profile, and all that it takes to find an event's step.
#[derive(Default)]
pub(super) struct StepAssignment<'a> {
    list: StepList<'a>,
    /// One for each step of the list.
    wall_times: Vec<Option<WallTime>>,
    placement: Placement,
    /// When each step of the list was under way.
    step_windows: StepWindows,
    /// Whether any event has the name that the user chose.
    has_chosen_marker: bool,
}

impl<'a> StepAssignment<'a> {
    /// Joins the clues of all timelines, of which there is one for each.
    pub(super) fn resolve(
        timelines: &[Timeline<'a>],
        mut clues: Vec<StepClues<'_, 'a>>,
        threads: usize,
    ) -> StepAssignment<'a> {
        let (graph, markers) = Graph::connect(timelines, &mut clues, threads);
        let choice = Choice::among(&markers, |calls| {
            survey(timelines, &clues, &graph, markers.len(), calls)
        });
        let list = StepList::new(&markers, &choice);
        let node_steps = graph.node_steps(&list.step_by_marker, &list.step_by_group_id);
        let placement = Placement::new(timelines, &clues, node_steps);

        let work = placement.work(timelines, &clues, list.steps.len());
        let steps: Vec<_> = (list.steps.iter().zip(work))
            .map(|(step, work)| StepWork {
                loop_name: step.loop_name,
                thread: step.timeline_index,
                start_ns: step.start_ns,
                end_ns: step.end_ns.max(work.end_ns.unwrap_or(step.end_ns)),
            })
            .collect();
        StepAssignment {
            wall_times: wall::of_steps(&steps),
            step_windows: step_windows(&list),
            has_chosen_marker: markers.iter().any(|marker| marker.is_chosen),
            placement,
            list,
        }
    }

    /// Hands out the steps of a timeline's nodes, for the second pass.
    pub(super) fn cursor(&self, timeline_index: usize) -> NodeCursor<'_> {
        let steps = self.placement.node_steps.get(timeline_index);
        NodeCursor {
            steps: steps.map_or(&[], Vec::as_slice),
            passed: 0,
        }
    }

    /// The position of an event's step in the list.
    ///
    /// `linked_step` is what the second pass found for the event, or for the one that encloses it.
    /// `near` starts at 0, and keeps a place that speeds up the search for the next event.
    #[inline(always)]
    pub(super) fn step_index(
        &self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        linked_step: MaybeIndex,
        is_op: bool,
        near: &mut usize,
    ) -> Option<usize> {
        if let Some(step_index) = linked_step.get() {
            return Some(step_index);
        }
        let Some(interval) = event.recorded_interval else {
            let group_id = event.known.id(KnownStat::GroupId)?;
            return self.list.step_by_group_id.get(&group_id).copied();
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
        self.placement
            .step_on_device(timeline.plane_index, start_ns, until_ns)
            .or_else(|| self.step_windows.step_around_near(start_ns, until_ns, near))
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

fn step_windows(list: &StepList<'_>) -> StepWindows {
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

/// Measures the ops of each of `calls`, by taking every one of them for a step.
fn survey(
    timelines: &[Timeline<'_>],
    clues: &[StepClues<'_, '_>],
    graph: &Graph,
    marker_count: usize,
    calls: &[usize],
) -> Survey {
    let mut step_by_marker = vec![None; marker_count];
    for (step_index, position) in calls.iter().enumerate() {
        step_by_marker[*position] = Some(step_index);
    }
    let node_steps = graph.node_steps(&step_by_marker, &HashMap::default());
    let work = Placement::new(timelines, clues, node_steps).work(timelines, clues, calls.len());
    let stints = clues.iter().flat_map(|clues| &clues.stints.all);
    Survey {
        by_call_ns: work.iter().map(|work| work.op_time_ns).collect(),
        total_ns: stints.fold(0, |sum_ns, stint| sum_ns.saturating_add(stint.op_time_ns)),
    }
}
