//! The steps of an XSpace, from the host's markers or else from the devices' `Steps` lines.

use foldhash::HashMap;

use super::stat::{Known, StatValue};
use super::survey::{Marker, NONE};
use super::timeline::Event;

pub(super) struct Step {
    pub number: Option<i64>,
    pub name: String,
    pub start_ns: i64,
    pub end_ns: i64,
    /// The time in it that none of its markers covers.
    gap_ns: i64,
}

impl Step {
    pub(super) fn gap_percent(&self) -> f64 {
        100.0 * self.gap_ns as f64 / (self.end_ns.saturating_sub(self.start_ns) as f64).max(1.0)
    }
}

#[derive(Default)]
pub(super) struct Steps {
    /// In order of start.
    pub list: Vec<Step>,
    pub are_from_devices: bool,
    /// A number that marks separate stretches of time.
    pub repeated_number: Option<i64>,
    /// For each marker, its step or [`NONE`].
    pub of_marker: Vec<u32>,
    of_group: HashMap<i64, u32>,
}

impl Steps {
    /// The step of an event's `group_id`.
    pub(super) fn of_group_of(&self, event: &Event<'_>) -> Option<u32> {
        self.of_group
            .get(&event.facts.get(Known::Group, StatValue::bits)?)
            .copied()
    }

    pub(super) fn from_markers(markers: &[&Marker]) -> Steps {
        let are_from_devices = markers.iter().all(|marker| marker.is_on_device);
        let mut steps = Steps {
            are_from_devices,
            of_marker: vec![NONE; markers.len()],
            ..Steps::default()
        };
        let mut in_time_order: Vec<_> = markers.iter().enumerate().collect();
        in_time_order.sort_by_key(|(_, marker)| marker.start_ns);

        let (mut by_number, mut by_name) = (HashMap::default(), HashMap::default());
        for &(position, marker) in in_time_order
            .iter()
            .filter(|(_, marker)| marker.is_on_device == are_from_devices)
        {
            let number = marker
                .step_number
                .or(marker.group_id)
                .or_else(|| marker.name.parse().ok());
            let latest = match number {
                Some(number) => by_number.entry(number).or_insert(NONE),
                None => by_name.entry(&marker.name).or_insert(NONE),
            };
            let is_previous = *latest as usize + 1 == steps.list.len();
            match steps.list.get_mut(*latest as usize) {
                // Devices drift apart within a step, while a host counter that comes back has restarted.
                Some(step)
                    if marker.start_ns < step.end_ns
                        || (number.is_some() && (is_previous || are_from_devices)) =>
                {
                    step.gap_ns = step
                        .gap_ns
                        .saturating_add(marker.start_ns.saturating_sub(step.end_ns).max(0));
                    step.end_ns = step.end_ns.max(marker.end_ns);
                }
                earlier => {
                    steps.repeated_number = steps.repeated_number.or(earlier.and(number));
                    *latest = steps.list.len() as u32;
                    steps.list.push(Step {
                        number,
                        name: marker.name.clone(),
                        start_ns: marker.start_ns,
                        end_ns: marker.end_ns,
                        gap_ns: 0,
                    });
                }
            }
            steps.of_marker[position] = *latest;
        }
        for (position, marker) in in_time_order {
            let step = &mut steps.of_marker[position];
            if *step == NONE {
                *step = marker
                    .step_number
                    .and_then(|number| by_number.get(&number))
                    .copied()
                    .unwrap_or(NONE);
            }
            if let Some(group_id) = marker.group_id.filter(|_| *step != NONE) {
                steps.of_group.entry(group_id).or_insert(*step);
            }
        }
        steps
    }
}

/// Stretches of time that each belong to a step, for events that no link reaches.
#[derive(Default)]
pub(super) struct Windows(Vec<Window>);

struct Window {
    start_ns: i64,
    end_ns: i64,
    step: u32,
    /// The position of the window that ends last, of this one and those before it.
    furthest: usize,
}

impl Windows {
    /// From each window's start, end and step.
    pub(super) fn new(mut stretches: Vec<(i64, i64, u32)>) -> Windows {
        stretches.sort_unstable();
        let mut windows = Vec::<Window>::with_capacity(stretches.len());
        for (position, (start_ns, end_ns, step)) in stretches.into_iter().enumerate() {
            let earlier = windows
                .last()
                .map(|last| last.furthest)
                .filter(|it| windows[*it].end_ns > end_ns);
            windows.push(Window {
                start_ns,
                end_ns,
                step,
                furthest: earlier.unwrap_or(position),
            });
        }
        Windows(windows)
    }

    /// The step of a window that holds `start_ns` and lasts until `end_ns`: the latest to begin, if it does.
    #[inline]
    pub(super) fn step_around(&self, start_ns: i64, end_ns: i64) -> Option<u32> {
        let latest = &self.0[self
            .0
            .partition_point(|window| window.start_ns <= start_ns)
            .checked_sub(1)?];
        let holds = |window: &&Window| start_ns < window.end_ns && end_ns <= window.end_ns;
        [latest, &self.0[latest.furthest]]
            .into_iter()
            .find(holds)
            .map(|window| window.step)
    }
}
