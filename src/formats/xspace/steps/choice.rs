//! Chooses the markers that are steps. The first of these that the profile has decides:
//!
//! 1. the events that the user named;
//! 2. the host's events with a `step_num`;
//! 3. the devices' `Steps` lines;
//! 4. root events, and else calls of `Session.run`;
//! 5. the function or module that repeats, which `repeats` finds.

use foldhash::{HashMap, HashSet};

use super::markers::{self, Marker, MarkerSort};
use super::names::{function_name, without_number};
use super::repeats::{self, Repeat};

/// How a profile's steps were found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum StepOrigin {
    #[default]
    Marker,
    DeviceSteps,
    Inferred,
}

impl StepOrigin {
    /// The word in `steps.origin`.
    pub(super) fn name(self) -> &'static str {
        match self {
            StepOrigin::Marker => "marker",
            StepOrigin::DeviceSteps => "device_steps",
            StepOrigin::Inferred => "inferred",
        }
    }
}

/// A marker that is a step, or one thread's or device's part of a step.
pub(super) struct StepMarker<'a> {
    /// Its position among all markers.
    pub position: usize,
    /// Empty for a loop that has no name.
    pub loop_name: &'a str,
    pub number: Option<i64>,
}

#[derive(Default)]
pub(super) struct Choice<'a> {
    pub origin: StepOrigin,
    /// In time order.
    pub steps: Vec<StepMarker<'a>>,
}

impl<'a> Choice<'a> {
    /// `measure_work` is as [`repeats::find`] takes it.
    pub(super) fn among(
        markers: &[Marker<'a>],
        measure_work: impl FnOnce(&[usize]) -> repeats::Survey,
    ) -> Choice<'a> {
        let has = |sort| markers.iter().any(|marker| marker.sort == sort);
        if markers.iter().any(|marker| marker.is_chosen) {
            Choice::by_user(markers)
        } else if has(MarkerSort::Numbered) {
            Choice {
                origin: StepOrigin::Marker,
                steps: innermost_loops(markers, MarkerSort::Numbered),
            }
        } else if has(MarkerSort::DeviceStep) {
            Choice::of_device_steps(markers)
        } else if has(MarkerSort::Root) {
            Choice::inferred(markers, innermost_loops(markers, MarkerSort::Root))
        } else if has(MarkerSort::SessionRun) {
            Choice::inferred(markers, innermost_loops(markers, MarkerSort::SessionRun))
        } else if let Some(Repeat { name, positions }) = repeats::find(markers, measure_work) {
            Choice::inferred(markers, one_loop(markers, name, &positions))
        } else {
            Choice::default()
        }
    }

    /// A name can fit both a function and its module. The host's events then count.
    fn by_user(markers: &[Marker<'a>]) -> Choice<'a> {
        let mut positions = markers::outermost(markers, |position| markers[position].is_chosen);
        let is_on_host = |position: &usize| markers[*position].device_plane_index.is_none();
        if positions.iter().any(is_on_host) {
            positions.retain(is_on_host);
        }
        let first = &markers[positions[0]];
        let name = without_number(function_name(first.name), first.step_number);
        let steps = one_loop(markers, name, &positions);
        if steps.iter().all(|step| step.number.is_some()) {
            let origin = StepOrigin::Marker;
            return Choice { origin, steps };
        }
        Choice::inferred(markers, steps)
    }

    /// These events are named after their numbers, so they are all one loop.
    fn of_device_steps(markers: &[Marker<'a>]) -> Choice<'a> {
        let mut steps = Vec::new();
        for (position, marker) in markers.iter().enumerate() {
            if marker.sort == MarkerSort::DeviceStep {
                steps.push(StepMarker {
                    position,
                    loop_name: "",
                    number: marker.best_number(),
                });
            }
        }
        steps.sort_by_key(|step| markers[step.position].start_ns);
        let origin = StepOrigin::DeviceSteps;
        Choice { origin, steps }
    }

    /// Numbers the steps of each loop from 0. Each device counts for itself, so that the devices'
    /// first runs are one step, their second runs the next, and so on.
    fn inferred(markers: &[Marker<'a>], mut steps: Vec<StepMarker<'a>>) -> Choice<'a> {
        let mut counts = HashMap::default();
        for step in &mut steps {
            let device = markers[step.position].device_plane_index;
            let count = counts.entry((step.loop_name, device)).or_insert(0);
            step.number = Some(*count);
            *count += 1;
        }
        let origin = StepOrigin::Inferred;
        Choice { origin, steps }
    }
}

fn one_loop<'a>(markers: &[Marker<'a>], name: &'a str, positions: &[usize]) -> Vec<StepMarker<'a>> {
    let steps = positions.iter().map(|position| StepMarker {
        position: *position,
        loop_name: name,
        number: markers[*position].step_number,
    });
    steps.collect()
}

/// The markers of one sort, less those that hold steps, and those that are only parts of a step.
fn innermost_loops<'a>(markers: &[Marker<'a>], sort: MarkerSort) -> Vec<StepMarker<'a>> {
    let loop_names = loop_names(markers, sort);
    let holds_steps = holders_of_steps(markers, sort, &loop_names);
    let is_step = |position: usize| markers[position].sort == sort && !holds_steps[position];
    let positions = markers::outermost(markers, is_step);
    let steps = positions.into_iter().map(|position| StepMarker {
        position,
        loop_name: loop_names[position],
        number: markers[position].step_number,
    });
    steps.collect()
}

/// The loop of each marker of one sort: its name, less the number if that varies with the step.
/// So `train 7` is of the loop `train`, while `stage1` keeps its digit, in step 1 too.
fn loop_names<'a>(markers: &[Marker<'a>], sort: MarkerSort) -> Vec<&'a str> {
    let mut uses = HashMap::<&str, usize>::default();
    let mut whole_names = HashSet::default();
    for marker in markers.iter().filter(|marker| marker.sort == sort) {
        let use_count = uses.entry(marker.name).or_default();
        *use_count += 1;
        let is_whole = match marker.step_number {
            Some(_) => without_number(marker.name, marker.step_number) == marker.name,
            None => *use_count > 1,
        };
        if is_whole {
            whole_names.insert(marker.name);
        }
    }
    let names = markers.iter().map(|marker| {
        if whole_names.contains(marker.name) {
            marker.name
        } else {
            without_number(marker.name, None)
        }
    });
    names.collect()
}

/// Whether each marker holds steps, as an epoch does.
///
/// It does if a marker inside it has another number, or, without numbers, if a name repeats inside
/// it. Other inner markers are parts of its own step, such as `forward` and `backward`.
fn holders_of_steps(markers: &[Marker<'_>], sort: MarkerSort, loop_names: &[&str]) -> Vec<bool> {
    let is_of_sort = |position: usize| markers[position].sort == sort;
    let outers = markers::enclosing(markers, is_of_sort);
    let mut holds_steps = vec![false; markers.len()];
    let mut seen_inside = HashSet::default();
    // Inner markers come after outer ones, so going backwards settles them first.
    for (inner, outer) in outers.into_iter().enumerate().rev() {
        if let Some(outer) = outer.filter(|_| is_of_sort(inner)) {
            let is_another_step = match markers[inner].step_number {
                Some(number) => Some(number) != markers[outer].step_number,
                None => !seen_inside.insert((outer, loop_names[inner])),
            };
            holds_steps[outer] |= is_another_step || holds_steps[inner];
        }
    }

    // An epoch that happens to be empty is still no step. But when a few steps of one loop hold
    // another loop, as for an evaluation now and then, the rest remain steps.
    let mut holders_less_others = HashMap::<&str, i64>::default();
    let mut inner_loops = HashSet::default();
    for position in (0..markers.len()).filter(|position| is_of_sort(*position)) {
        let balance = holders_less_others.entry(loop_names[position]).or_default();
        *balance += if holds_steps[position] { 1 } else { -1 };
        if !holds_steps[position] && markers[position].outer.get().is_some_and(is_of_sort) {
            inner_loops.insert(loop_names[position]);
        }
    }
    for (position, name) in loop_names.iter().enumerate() {
        let mostly_holds = holders_less_others.get(name).is_some_and(|it| *it >= 0);
        holds_steps[position] |= mostly_holds && !inner_loops.contains(name);
    }
    holds_steps
}
