//! Where the steps of some markers reach: which nodes they hold, and when each device ran them.

use std::ops::Range;

use foldhash::HashMap;

use super::clues::StepClues;
use super::work::Stint;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::timing::windows::{StepWindow, StepWindows};
use crate::formats::xspace::decode::Timeline;

#[derive(Default)]
pub(super) struct Placement {
    /// For each timeline, the step of each of its nodes.
    pub node_steps: Vec<Vec<MaybeIndex>>,
    /// For each plane, when it was running the modules and steps that belong to each step.
    device_windows: Vec<StepWindows>,
    /// For each plane that is a SparseCore, the plane of its chip's main core.
    main_cores: Vec<Option<usize>>,
}

/// The ops that are linked to one step.
#[derive(Clone, Default)]
pub(super) struct StepWork {
    /// `None` if there are none.
    pub end_ns: Option<i64>,
    pub op_time_ns: i64,
}

impl Placement {
    pub(super) fn new(
        timelines: &[Timeline<'_>],
        clues: &[StepClues<'_, '_>],
        node_steps: Vec<Vec<MaybeIndex>>,
    ) -> Placement {
        let mut placement = Placement {
            node_steps,
            device_windows: Vec::new(),
            main_cores: main_cores(timelines),
        };
        let mut first = 0;
        for of_plane in timelines.chunk_by(|a, b| a.plane_index == b.plane_index) {
            let indexes = first..first + of_plane.len();
            first = indexes.end;
            let windows = placement.windows_of_plane(clues, indexes);
            let all_windows = &mut placement.device_windows;
            all_windows.resize_with(of_plane[0].plane_index, StepWindows::default);
            all_windows.push(windows);
        }
        placement
    }

    fn step_of_node(&self, timeline_index: usize, node: MaybeIndex) -> Option<usize> {
        self.node_steps[timeline_index][node.get()?].get()
    }

    /// A module that has no step takes that of the first op in it that has one, as in XProf (XLA,
    /// `ConnectIntraThreadTPU` in xla/tsl/profiler/utils/group_events.cc).
    fn windows_of_plane(
        &self,
        clues: &[StepClues<'_, '_>],
        timeline_indexes: Range<usize>,
    ) -> StepWindows {
        let of_plane = &clues[timeline_indexes.clone()];
        if of_plane.iter().all(|clues| clues.device_runs.is_empty()) {
            return StepWindows::default();
        }
        let mut linked_ops = Vec::new();
        for index in timeline_indexes.clone() {
            for stint in &clues[index].stints.all {
                let step_index = self.step_of_node(index, stint.node);
                linked_ops.extend(step_index.map(|step_index| (stint.start_ns, step_index)));
            }
        }
        linked_ops.sort_unstable();

        let mut windows = Vec::new();
        for index in timeline_indexes {
            for run in &clues[index].device_runs {
                let first = linked_ops.partition_point(|(start_ns, _)| *start_ns < run.start_ns);
                let first_op = linked_ops.get(first).filter(|op| op.0 < run.end_ns);
                let step_of_op = first_op.map(|(_, step_index)| *step_index);
                if let Some(step_index) = self.step_of_node(index, run.node).or(step_of_op) {
                    windows.push(StepWindow {
                        start_ns: run.start_ns,
                        end_ns: run.end_ns,
                        step_index,
                    });
                }
            }
        }
        StepWindows::new(windows)
    }

    /// The step of the module that a plane's device was running from `start_ns` to `end_ns`. A
    /// SparseCore works for its main core, so it falls back on what that was running.
    #[inline]
    pub(super) fn step_on_device(
        &self,
        plane_index: usize,
        start_ns: i64,
        end_ns: i64,
    ) -> Option<usize> {
        let on_plane = |index: usize| {
            self.device_windows
                .get(index)?
                .step_around(start_ns, end_ns)
        };
        on_plane(plane_index).or_else(|| on_plane((*self.main_cores.get(plane_index)?)?))
    }

    /// The work of each of `step_count` steps. An op that only happens to run during a step is no
    /// part of it. Where a device's ops were not traced, its modules stand in for them.
    pub(super) fn work(
        &self,
        timelines: &[Timeline<'_>],
        clues: &[StepClues<'_, '_>],
        step_count: usize,
    ) -> Vec<StepWork> {
        let mut work = vec![StepWork::default(); step_count];
        let mut has_ops_by_plane = vec![false; self.device_windows.len()];
        for (index, (timeline, clues)) in timelines.iter().zip(clues).enumerate() {
            for stint in &clues.stints.all {
                has_ops_by_plane[timeline.plane_index] = true;
                if let Some(step_index) = self.step_of_stint(index, timeline, stint) {
                    work[step_index].add(stint.end_ns, stint.op_time_ns);
                }
            }
        }
        for (windows, has_ops) in self.device_windows.iter().zip(has_ops_by_plane) {
            for window in windows.iter().filter(|_| !has_ops) {
                work[window.step_index].add(window.end_ns, 0);
            }
        }
        work
    }

    #[inline]
    fn step_of_stint(&self, index: usize, timeline: &Timeline<'_>, stint: &Stint) -> Option<usize> {
        self.step_of_node(index, stint.node)
            .or_else(|| self.step_on_device(timeline.plane_index, stint.start_ns, stint.start_ns))
    }
}

impl StepWork {
    #[inline]
    fn add(&mut self, end_ns: i64, op_time_ns: i64) {
        self.end_ns = self.end_ns.max(Some(end_ns));
        self.op_time_ns = self.op_time_ns.saturating_add(op_time_ns);
    }
}

/// A SparseCore's device is named after its chip, as in `TPU:0 SparseCore 1`.
fn main_cores(timelines: &[Timeline<'_>]) -> Vec<Option<usize>> {
    let mut planes_by_device = HashMap::default();
    for timeline in timelines {
        planes_by_device.insert(timeline.plane.device.as_deref(), timeline.plane_index);
    }
    let plane_count = timelines.last().map_or(0, |last| last.plane_index + 1);
    let mut main_cores = vec![None; plane_count];
    for (device, plane_index) in &planes_by_device {
        if let Some((chip, _)) = device.and_then(|name| name.split_once(" SparseCore")) {
            main_cores[*plane_index] = planes_by_device.get(&Some(chip)).copied();
        }
    }
    main_cores
}
