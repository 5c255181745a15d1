//! The list of steps, made out of the host's markers, or out of the devices' if the host has none.
//!
//! Several markers can be one step: each thread or device that takes part may have its own.

use foldhash::HashMap;

use super::markers::Marker;
use crate::formats::xspace::decode::{Event, KnownStat};

/// A step, from the start of its first marker to the end of its last.
pub(super) struct MarkedStep {
    pub number: Option<i64>,
    /// The name of its first marker.
    pub name: String,
    pub start_ns: i64,
    pub end_ns: i64,
    /// The time in the step that none of its markers covers.
    gap_ns: i64,
}

impl MarkedStep {
    fn new(marker: &Marker) -> MarkedStep {
        MarkedStep {
            number: marker.best_number(),
            name: marker.name.clone(),
            start_ns: marker.start_ns,
            end_ns: marker.end_ns,
            gap_ns: 0,
        }
    }

    /// Takes in a marker that starts no earlier than those before it.
    fn extend_to(&mut self, marker: &Marker) {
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

/// What the markers of one step have in common: their number, or their name if they have none.
#[derive(PartialEq, Eq, Hash)]
enum StepKey<'a> {
    Number(i64),
    Name(&'a str),
}

#[derive(Default)]
pub(super) struct StepList {
    /// The steps in order of start. A position in this list is a `step_index`.
    pub steps: Vec<MarkedStep>,
    /// Whether the host has no markers, so that the devices' were used.
    pub is_from_devices: bool,
    /// The first number that was given to two separate steps.
    pub repeated_number: Option<i64>,
    /// The step of each marker, in the order in which the markers were given.
    pub step_by_marker: Vec<Option<usize>>,
    step_by_group_id: HashMap<i64, usize>,
}

impl StepList {
    pub(super) fn from_markers(markers: &[&Marker]) -> StepList {
        let mut list = StepList {
            is_from_devices: markers.iter().all(|marker| marker.is_on_device),
            step_by_marker: vec![None; markers.len()],
            ..StepList::default()
        };
        let mut in_time_order: Vec<usize> = (0..markers.len()).collect();
        in_time_order.sort_by_key(|position| markers[*position].start_ns);

        let mut latest_step_by_key = HashMap::default();
        for &position in &in_time_order {
            let marker = markers[position];
            if marker.is_on_device != list.is_from_devices {
                continue;
            }
            let key = match marker.best_number() {
                Some(number) => StepKey::Number(number),
                None => StepKey::Name(&marker.name),
            };
            let step_index = list.add(marker, latest_step_by_key.get(&key).copied());
            latest_step_by_key.insert(key, step_index);
            list.step_by_marker[position] = Some(step_index);
        }

        for &position in &in_time_order {
            let marker = markers[position];
            // When the steps are the host's, a device's marker joins the one with its number.
            if list.step_by_marker[position].is_none()
                && let Some(number) = marker.step_number
            {
                let step_index = latest_step_by_key.get(&StepKey::Number(number));
                list.step_by_marker[position] = step_index.copied();
            }
            if let Some(step_index) = list.step_by_marker[position]
                && let Some(group_id) = marker.group_id
            {
                list.step_by_group_id.entry(group_id).or_insert(step_index);
            }
        }
        list
    }

    /// Adds a marker to `namesake`, the latest step with the same key, or else starts a new step
    /// with it. Returns the position of its step.
    fn add(&mut self, marker: &Marker, namesake: Option<usize>) -> usize {
        if let Some(step_index) = namesake {
            if self.is_continued_by(step_index, marker) {
                self.steps[step_index].extend_to(marker);
                return step_index;
            }
            self.repeated_number = self.repeated_number.or(marker.best_number());
        }
        self.steps.push(MarkedStep::new(marker));
        self.steps.len() - 1
    }

    /// Whether a marker with the same key as a step is more of that step.
    fn is_continued_by(&self, step_index: usize, marker: &Marker) -> bool {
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

    /// The step of the first marker that has the event's `group_id`.
    pub(super) fn step_of_group(&self, event: &Event<'_>) -> Option<usize> {
        let group_id = event.known.id(KnownStat::GroupId)?;
        self.step_by_group_id.get(&group_id).copied()
    }
}
