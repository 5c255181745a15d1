//! Splits each device's steps by activity, and measures the waits for input.
//!
//! These are the sums of the `step_breakdown` and `input_pipeline` analyses. They are taken here
//! because the window functions of those take many times as long. Tests hold the two equal.

use std::collections::BTreeMap;

use super::device_time::{Activity, DeviceTime, TimeBreakdown};
use super::intervals::{Interval, IntervalUnion, total_ns};
use super::run::{CountedStep, InputWait, RunSummary};
use super::work::{CLASSES, DeviceKey, ProfileWork};
use crate::analysis::Row;

/// The work of one profile, ready to be measured in the steps of any of its loops.
pub(super) struct ProfileSweep {
    /// From the start of the first op to the end of the last.
    extent: Interval,
    devices: Vec<DeviceSweep>,
    /// For each `step_index`, when each host waited. Waits that overlap count once.
    waits: BTreeMap<Option<i64>, Vec<IntervalUnion>>,
    faults: Vec<String>,
}

struct DeviceSweep {
    key: DeviceKey,
    /// For each class that has ops, its activity, and when it or a class before it was running.
    layers: Vec<(Activity, IntervalUnion)>,
    cut_ns: Option<i64>,
}

impl ProfileSweep {
    /// `slots` are the profile's rows of `queries/_step_slots.sql`, in order.
    pub(super) fn new(work: ProfileWork, slots: &[Row<'_>]) -> ProfileSweep {
        let extent = work.extent();
        let step_starts = step_starts(slots);
        let mut devices = Vec::new();
        let mut waits = BTreeMap::<Option<i64>, BTreeMap<String, Vec<Interval>>>::new();
        for (key, device_work) in work.by_device {
            for (own_step, intervals) in device_work.waits_by_step {
                for wait in intervals {
                    let step_index = own_step.or_else(|| next_step(&step_starts, wait.start_ns));
                    let by_host = waits.entry(step_index).or_default();
                    by_host.entry(key.host.clone()).or_default().push(wait);
                }
            }
            devices.push(DeviceSweep {
                layers: layers(device_work.by_class),
                cut_ns: work.cut_ns_by_device.get(&key.device).copied(),
                key,
            });
        }
        let waits = waits.into_iter().map(|(step_index, by_host)| {
            let unions = by_host.into_values().map(IntervalUnion::of);
            (step_index, unions.collect())
        });
        ProfileSweep {
            extent,
            devices,
            waits: waits.collect(),
            faults: work.faults,
        }
    }

    /// Adds those slots of the profile that are of one loop to that loop's summary.
    pub(super) fn add_loop(&self, run: &mut RunSummary, slots: &[Row<'_>]) {
        run.trace_faults.extend(self.faults.iter().cloned());
        let mut stretches = Vec::new();
        for slot in slots {
            if slot.int("step_index").is_some() {
                stretches.extend(self.add_step(run, *slot));
                continue;
            }
            self.add_waits_outside_steps(run);
            if slot.int("profile_step_count") == Some(0) {
                stretches.push(self.extent);
            }
        }
        for device in &self.devices {
            device.add_activities(breakdown_of(run, &device.key), &stretches);
        }
    }

    /// Records a step as counted or as warm-up, and returns its wall time if it counts.
    fn add_step(&self, run: &mut RunSummary, slot: Row<'_>) -> Option<Interval> {
        run.has_inferred_steps |= slot.text("origin") == Some("inferred");
        let (start_ns, wall_ns) = slot.int("wall_start_ns").zip(slot.int("wall_ns"))?;
        if slot.is("is_warmup") {
            run.warmup_durations_ns.push(wall_ns);
            return None;
        }
        run.steps.push(CountedStep {
            number: slot.int("step"),
            duration_ns: wall_ns,
            host: slot.text("host").map(str::to_owned),
        });
        let end_ns = start_ns.saturating_add(wall_ns);
        let wall = Interval { start_ns, end_ns };
        for waiting in self
            .waits
            .get(&slot.int("step_index"))
            .into_iter()
            .flatten()
        {
            run.waits_in_steps.push(InputWait {
                wait_ns: waiting.covered_in_ns(wall),
                stretch_ns: wall_ns,
            });
        }
        Some(wall)
    }

    fn add_waits_outside_steps(&self, run: &mut RunSummary) {
        let outside = &mut run.wait_outside_steps;
        for waiting in self.waits.get(&None).into_iter().flatten() {
            let wait_ns = waiting.covered_in_ns(self.extent);
            outside.wait_ns = outside.wait_ns.saturating_add(wait_ns);
            outside.stretch_ns = outside.stretch_ns.saturating_add(self.extent.length_ns());
        }
    }
}

/// The start and the `step_index` of each step whose wall time includes the time before its marker.
fn step_starts(slots: &[Row<'_>]) -> Vec<(i64, i64)> {
    let timed = slots
        .iter()
        .filter(|slot| slot.is("has_wall_time") && slot.int("wall_ns").is_some());
    let starts = timed.filter_map(|slot| slot.int("start_ns").zip(slot.int("step_index")));
    starts.collect()
}

/// The step that a wait between two markers holds up. The time before the first is no step's.
fn next_step(step_starts: &[(i64, i64)], time_ns: i64) -> Option<i64> {
    let next = step_starts.partition_point(|(start_ns, _)| *start_ns < time_ns);
    let (_, step_index) = step_starts.get(next)?;
    (*step_index > 0).then_some(*step_index)
}

fn layers(by_class: [Vec<Interval>; CLASSES.len()]) -> Vec<(Activity, IntervalUnion)> {
    let mut layers: Vec<(Activity, IntervalUnion)> = Vec::new();
    for (intervals, class) in by_class.into_iter().zip(CLASSES) {
        if intervals.is_empty() {
            continue;
        }
        let busy = match layers.last() {
            Some((_, earlier)) => earlier.with(intervals),
            None => IntervalUnion::of(intervals),
        };
        layers.push((class.activity, busy));
    }
    layers
}

impl DeviceSweep {
    /// Gives each class the time that it covers beyond the classes before it. The rest is idle.
    fn add_activities(&self, breakdown: &mut TimeBreakdown, stretches: &[Interval]) {
        let cut_ns = self.cut_ns.unwrap_or(i64::MAX);
        let traced = stretches.iter().map(|stretch| Interval {
            start_ns: stretch.start_ns.min(cut_ns),
            end_ns: stretch.end_ns.min(cut_ns),
        });
        let mut busy_ns = 0;
        for (activity, busy) in &self.layers {
            let earlier_ns = busy_ns;
            busy_ns = total_ns(traced.clone().map(|stretch| busy.covered_in_ns(stretch)));
            breakdown.add(*activity, busy_ns.saturating_sub(earlier_ns));
        }
        let whole_ns = total_ns(traced.map(Interval::length_ns));
        breakdown.add(Activity::Idle, whole_ns.saturating_sub(busy_ns));
    }
}

/// The run's sums for a device, which start at zero if it is new.
fn breakdown_of<'a>(run: &'a mut RunSummary, key: &DeviceKey) -> &'a mut TimeBreakdown {
    let known = run
        .devices
        .iter()
        .position(|known| known.host == key.host && known.device == key.device);
    let position = match known {
        Some(position) => position,
        None => {
            run.devices.push(DeviceTime {
                host: key.host.clone(),
                device: key.device.clone(),
                breakdown: TimeBreakdown::default(),
            });
            run.devices.len() - 1
        }
    };
    &mut run.devices[position].breakdown
}
