//! The list of steps, made out of the chosen markers.
//!
//! Several markers can be one step: each thread or device that takes part may have its own.

use foldhash::HashMap;

use super::choice::{Choice, StepMarker, StepOrigin};
use super::markers::{self, Marker, MarkerSort};
use super::repeats;

/// A step, from the start of its first marker to the end of its last.
pub(super) struct MarkedStep<'a> {
    pub number: Option<i64>,
    /// The name of its first marker.
    pub name: &'a str,
    pub loop_name: &'a str,
    /// The timeline of its first marker.
    pub timeline_index: usize,
    pub start_ns: i64,
    pub end_ns: i64,
    /// The time in the step that none of its markers covers.
    gap_ns: i64,
}

impl MarkedStep<'_> {
    /// Takes in a marker that starts no earlier than those before it.
    fn extend_to(&mut self, marker: &Marker<'_>) {
        let gap_ns = marker.start_ns.saturating_sub(self.end_ns).max(0);
        self.gap_ns = self.gap_ns.saturating_add(gap_ns);
        self.end_ns = self.end_ns.max(marker.end_ns);
    }

    /// The share of the step that none of its markers covers.
    pub(super) fn gap_percent(&self) -> f64 {
        let duration_ns = self.end_ns.saturating_sub(self.start_ns).max(1);
        100.0 * self.gap_ns as f64 / duration_ns as f64
    }
}

/// What the markers of one step have in common.
#[derive(PartialEq, Eq, Hash)]
enum StepKey<'a> {
    NumberInLoop(&'a str, i64),
    Name(&'a str),
}

#[derive(Default)]
pub(super) struct StepList<'a> {
    /// The steps in order of start. A position in this list is a `step_index`.
    pub steps: Vec<MarkedStep<'a>>,
    pub origin: StepOrigin,
    /// Whether the steps' markers are the devices', and not the host's.
    pub is_from_devices: bool,
    /// The first number that was given to two separate steps of a loop.
    pub repeated_number: Option<i64>,
    /// The step of each marker, in the order in which the markers were given.
    pub step_by_marker: Vec<Option<usize>>,
    /// The step of the first marker that has each `group_id`.
    pub step_by_group_id: HashMap<i64, usize>,
}

impl<'a> StepList<'a> {
    pub(super) fn new(markers: &[Marker<'a>], choice: &Choice<'a>) -> StepList<'a> {
        let mut chosen = choice.steps.iter().map(|step| &markers[step.position]);
        let mut list = StepList {
            origin: choice.origin,
            is_from_devices: chosen.all(|marker| marker.device_plane_index.is_some()),
            step_by_marker: vec![None; markers.len()],
            ..StepList::default()
        };
        let mut latest_step_by_key = HashMap::default();
        for step in &choice.steps {
            let marker = &markers[step.position];
            let key = match step.number {
                Some(number) => StepKey::NumberInLoop(step.loop_name, number),
                None => StepKey::Name(marker.name),
            };
            let step_index = list.add(marker, step, latest_step_by_key.get(&key).copied());
            latest_step_by_key.insert(key, step_index);
            list.step_by_marker[step.position] = Some(step_index);
        }
        match choice.origin {
            StepOrigin::Marker => list.join_device_steps(markers),
            StepOrigin::Inferred => list.join_runs_between_steps(markers),
            StepOrigin::DeviceSteps => {}
        }
        list.note_groups(markers);
        list
    }

    /// Adds a marker to `namesake`, the latest step with the same key, or else starts a new step
    /// with it. Returns the position of its step.
    fn add(
        &mut self,
        marker: &Marker<'a>,
        step: &StepMarker<'a>,
        namesake: Option<usize>,
    ) -> usize {
        if let Some(step_index) = namesake {
            if self.is_continued_by(step_index, marker) {
                self.steps[step_index].extend_to(marker);
                return step_index;
            }
            self.repeated_number = self.repeated_number.or(step.number);
        }
        self.steps.push(MarkedStep {
            number: step.number,
            name: marker.name,
            loop_name: step.loop_name,
            timeline_index: marker.timeline_index,
            start_ns: marker.start_ns,
            end_ns: marker.end_ns,
            gap_ns: 0,
        });
        self.steps.len() - 1
    }

    /// Whether a marker with the same key as a step is more of that step.
    fn is_continued_by(&self, step_index: usize, marker: &Marker<'_>) -> bool {
        let step = &self.steps[step_index];
        if marker.start_ns < step.end_ns {
            return true;
        }
        // A name alone is the same in every step.
        if step.number.is_none() {
            return false;
        }
        // One device can be several steps behind another. But when a host's number comes back
        // after other steps, its counter has restarted.
        let is_last_step = step_index + 1 == self.steps.len();
        self.is_from_devices || is_last_step
    }

    /// A device's marker with a `step_num` joins the host's step of that number. If there are
    /// several, it is the last to begin before the marker does.
    fn join_device_steps(&mut self, markers: &[Marker<'_>]) {
        let mut steps_by_number = HashMap::<_, Vec<usize>>::default();
        for (step_index, step) in self.steps.iter().enumerate() {
            let namesakes = steps_by_number.entry(step.number).or_default();
            namesakes.push(step_index);
        }
        for (marker, step) in markers.iter().zip(&mut self.step_by_marker) {
            if marker.sort == MarkerSort::DeviceStep
                && marker.step_number.is_some()
                && step.is_none()
                && let Some(namesakes) = steps_by_number.get(&marker.step_number)
            {
                let has_begun = |index: &usize| self.steps[*index].start_ns <= marker.start_ns;
                *step = Some(namesakes[namesakes.partition_point(has_begun).saturating_sub(1)]);
            }
        }
    }

    /// A step that was inferred from one function can call others too. A call or a module that lies
    /// between two steps of its timeline joins the later one, whose wall time it is in.
    fn join_runs_between_steps(&mut self, markers: &[Marker<'_>]) {
        let is_run = |position: usize| {
            let marker = &markers[position];
            self.step_by_marker[position].is_some()
                || repeats::is_call(marker)
                || (self.is_from_devices && marker.sort == MarkerSort::Module)
        };
        let mut waiting_by_timeline = HashMap::<usize, Vec<usize>>::default();
        for position in markers::outermost(markers, is_run) {
            let timeline_index = markers[position].timeline_index;
            if let Some(step_index) = self.step_by_marker[position] {
                let waiting = waiting_by_timeline.entry(timeline_index).or_default();
                for earlier in waiting.drain(..) {
                    self.step_by_marker[earlier] = Some(step_index);
                }
            } else if let Some(waiting) = waiting_by_timeline.get_mut(&timeline_index) {
                waiting.push(position);
            }
        }
    }

    fn note_groups(&mut self, markers: &[Marker<'_>]) {
        let steps = self.step_by_marker.iter();
        for (marker, step_index) in markers.iter().zip(steps) {
            if let Some((group_id, step_index)) = marker.group_id.zip(*step_index) {
                let first = self.step_by_group_id.entry(group_id).or_insert(step_index);
                *first = step_index.min(*first);
            }
        }
    }
}
