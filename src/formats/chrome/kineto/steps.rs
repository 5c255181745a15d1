//! Finds the steps of a trace, and the wall time of each.

use foldhash::HashMap;

use super::meaning::{Meaning, Purpose, Role, STEP_PREFIX};
use super::placed::Placements;
use super::timeline::Timeline;
use crate::formats::chrome::scan::description::Detail;
use crate::formats::chrome::scan::trace::{Slice, Trace};
use crate::formats::timing::problems::missing_marker;
use crate::formats::timing::wall::{self, StepWork, WallTime};
use crate::formats::timing::windows::{StepWindow, StepWindows};

/// A first step counts as unlike the others when older work fills this share of it.
const BACKLOG_SHARE: f64 = 0.05;

pub(super) struct Step {
    pub number: Option<i64>,
    pub is_marked: bool,
    /// The description of the event that it was found by.
    pub description: u32,
    pub loop_name: String,
    /// A position in [`Trace::lanes`].
    thread: usize,
    pub start_ns: i64,
    pub end_ns: i64,
    pub wall: Option<WallTime>,
    /// `None` where the trace does not tell.
    pub is_warm: Option<bool>,
}

/// The steps in the order of their starts, by the first of the rules that finds any.
pub(super) fn find(
    trace: &mut Trace,
    timeline: &Timeline,
    meanings: &[Meaning],
    marker: Option<&str>,
) -> Vec<Step> {
    let finder = Finder {
        trace,
        timeline,
        meanings,
    };
    let named = marker
        .map(|marker| finder.named(marker))
        .unwrap_or_default();
    let missing = marker.filter(|_| named.is_empty());
    let rules = [
        Finder::profiler_steps,
        Finder::between_updates,
        Finder::repeating_ranges,
    ];
    let mut found = std::iter::once(named).chain(rules.iter().map(|rule| rule(&finder)));
    let mut steps = found.find(|steps| !steps.is_empty()).unwrap_or_default();
    steps.sort_by_key(|step| step.start_ns);
    if let Some(marker) = missing {
        trace.problems.push(missing_marker(marker));
    }
    steps
}

pub(super) fn windows(steps: &[Step]) -> StepWindows {
    let window = |(step_index, step): (usize, &Step)| StepWindow {
        start_ns: step.start_ns,
        end_ns: step.end_ns,
        step_index,
    };
    StepWindows::new(steps.iter().enumerate().map(window).collect())
}

struct Finder<'a> {
    trace: &'a Trace,
    timeline: &'a Timeline,
    meanings: &'a [Meaning],
}

impl Finder<'_> {
    fn meaning(&self, slice: &Slice) -> Meaning {
        self.meanings[slice.description as usize]
    }

    fn host_slices(&self) -> impl Iterator<Item = &Slice> {
        self.timeline.threads().flat_map(|line| &line.slices)
    }

    fn op_starts_ns(&self) -> impl Iterator<Item = i64> {
        let is_op = |slice: &&Slice| {
            let meaning = self.meaning(slice);
            matches!(meaning.role, Role::Op | Role::Call)
                && !meaning.is_range()
                && meaning.purpose != Purpose::DeviceWait
        };
        self.host_slices().filter(is_op).map(|slice| slice.start_ns)
    }

    /// A step for each host event that `is_wanted` accepts and that lies in no other such event.
    fn outermost(&self, is_marked: bool, is_wanted: impl Fn(&Slice) -> bool) -> Vec<Step> {
        let mut steps = Vec::new();
        for line in self.timeline.threads() {
            let mut covered_until_ns = i64::MIN;
            for slice in line.slices.iter().filter(|slice| is_wanted(slice)) {
                if slice.end_ns() <= covered_until_ns {
                    continue;
                }
                covered_until_ns = slice.end_ns();
                let (number, loop_name) = match self.meaning(slice).purpose {
                    Purpose::Step(number) => (number, STEP_PREFIX.trim_end_matches('#').to_owned()),
                    _ => (
                        None,
                        self.trace
                            .description(slice.description)
                            .text(Detail::Name)
                            .into_owned(),
                    ),
                };
                steps.push(Step {
                    number,
                    is_marked,
                    description: slice.description,
                    loop_name,
                    thread: line.lane,
                    start_ns: slice.start_ns,
                    end_ns: slice.end_ns(),
                    wall: None,
                    // The profiler counts the steps that it let pass before it began to record.
                    is_warm: number.filter(|number| *number > 0).map(|_| true),
                });
            }
        }
        steps.sort_by_key(|step| step.start_ns);
        steps
    }

    fn named(&self, marker: &str) -> Vec<Step> {
        let is_named: Vec<bool> = self
            .trace
            .all_descriptions()
            .map(|it| it.bytes(Detail::Name) == marker.as_bytes())
            .collect();
        self.outermost(true, |slice| is_named[slice.description as usize])
    }

    fn profiler_steps(&self) -> Vec<Step> {
        let mut steps = self.outermost(true, |slice| {
            matches!(self.meaning(slice).purpose, Purpose::Step(_))
        });
        // The last `step()` of a loop opens a step in which the profiler only stops.
        let last_op_ns = self.op_starts_ns().max();
        if let ([_, .., last], Some(last_op_ns)) = (&steps[..], last_op_ns)
            && last_op_ns < last.start_ns
        {
            steps.pop();
        }
        steps
    }

    /// Without markers, a training step ends where its optimizer does.
    fn between_updates(&self) -> Vec<Step> {
        let mut steps = self.outermost(false, |slice| {
            self.meaning(slice).purpose == Purpose::OptimizerStep
        });
        // Of several optimizers, the one that runs last ends the step.
        let last_name = steps.last().map(|last| last.loop_name.clone());
        steps.retain(|step| Some(&step.loop_name) == last_name.as_ref());
        if steps.len() < 2 {
            return Vec::new();
        }
        let mut start_ns = self
            .op_starts_ns()
            .min()
            .unwrap_or(i64::MAX)
            .min(steps[0].start_ns);
        for step in &mut steps {
            step.start_ns = start_ns.min(step.end_ns);
            start_ns = step.end_ns;
        }
        steps
    }

    /// Without an optimizer, the outermost module or annotation that repeats, if it fills most of
    /// the time. Each step lasts until the next, to take in what the loop does between two calls.
    fn repeating_ranges(&self) -> Vec<Step> {
        let mut steps = self.outermost(false, |slice| {
            let meaning = self.meaning(slice);
            meaning.purpose == Purpose::Module
                || (meaning.role == Role::Annotation && meaning.purpose == Purpose::Plain)
        });
        let mut totals_ns: HashMap<&str, i64> = HashMap::default();
        for step in &steps {
            let total_ns = totals_ns.entry(&step.loop_name).or_default();
            *total_ns = total_ns.saturating_add(step.end_ns - step.start_ns);
        }
        let Some((name, total_ns)) = totals_ns
            .into_iter()
            .max_by_key(|(name, total_ns)| (*total_ns, *name))
        else {
            return Vec::new();
        };
        let name = name.to_owned();
        steps.retain(|step| step.loop_name == name);
        let [first, .., last] = &steps[..] else {
            return Vec::new();
        };
        if total_ns < (last.end_ns - first.start_ns) / 2 {
            return Vec::new();
        }
        for position in 1..steps.len() {
            if steps[position - 1].thread == steps[position].thread {
                steps[position - 1].end_ns = steps[position].start_ns;
            }
        }
        steps
    }
}

/// A step is over when the GPU has run its work, which can be long after the host has moved on.
pub(super) fn time_by_the_wall(steps: &mut [Step], timeline: &Timeline, placements: &Placements) {
    let mut ends_ns: Vec<i64> = steps.iter().map(|step| step.end_ns).collect();
    let gpu_work = || {
        let events = timeline.streams().flat_map(|line| line.events());
        let placed = events.map(|(event_id, slice)| (&placements.events[event_id], slice));
        placed.filter(|(placement, _)| placement.kind.is_op())
    };
    for (placement, slice) in gpu_work() {
        if let Some(step_index) = placement.step_index.get() {
            ends_ns[step_index] = ends_ns[step_index].max(slice.end_ns());
        }
    }

    let work: Vec<StepWork<'_>> = (steps.iter().zip(&ends_ns))
        .map(|(step, end_ns)| StepWork {
            loop_name: &step.loop_name,
            thread: step.thread,
            start_ns: step.start_ns,
            end_ns: *end_ns,
        })
        .collect();
    let walls = wall::of_steps(&work);
    for (step, wall) in steps.iter_mut().zip(walls) {
        step.wall = wall;
    }
    // Work that was launched before the trace began makes the first step look longer than it is.
    if let [first, _, ..] = steps
        && gpu_work().any(|(placement, _)| placement.call_id.get().is_some())
    {
        let older =
            gpu_work().filter(|(it, _)| it.call_id.get().and(it.step_index.get()).is_none());
        let overlap_ns = |slice: &Slice| {
            (slice.end_ns().min(ends_ns[0]) - slice.start_ns.max(first.start_ns)).max(0)
        };
        let backlog_ns: f64 = older.map(|(_, slice)| overlap_ns(slice) as f64).sum();
        if backlog_ns > BACKLOG_SHARE * (ends_ns[0] - first.start_ns) as f64 {
            first.is_warm = Some(false);
        }
    }
}
