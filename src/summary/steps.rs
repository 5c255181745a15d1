//! Adds up a run's steps: their times, what each device did in them, and their waits for input.

use foldhash::HashMap;

use super::device_time::{ACTIVITIES, Activity, DeviceTime, TimeBreakdown};
use super::run::{CountedStep, InputWait, RunSummary};
use crate::question::{ResultSet, Row};

/// A `profile_id` and a `step_index`, which is NULL outside the steps.
type SlotKey = (Option<i64>, Option<i64>);

/// The rows that say what happened in each profile and step.
pub(super) struct Measurements<'a> {
    /// For each profile, when each of its devices began and ended its work.
    devices: HashMap<Option<i64>, Vec<Row<'a>>>,
    /// For each profile, its `incomplete_trace` and `out_of_memory` diagnostics.
    faults: HashMap<Option<i64>, Vec<Row<'a>>>,
    /// Rows of `queries/_parts.sql`, one for each device.
    parts: HashMap<SlotKey, Vec<Row<'a>>>,
    /// Rows of `queries/_input_waits.sql`, one for each host.
    waits: HashMap<SlotKey, Vec<Row<'a>>>,
}

fn slot_of(row: Row<'_>) -> SlotKey {
    (row.int("profile_id"), row.int("step_index"))
}

fn rows_by<K: Eq + std::hash::Hash>(
    rows: &ResultSet,
    key_of: impl Fn(Row<'_>) -> K,
) -> HashMap<K, Vec<Row<'_>>> {
    let mut by_key = HashMap::<_, Vec<_>>::default();
    for row in rows.iter() {
        by_key.entry(key_of(row)).or_default().push(row);
    }
    by_key
}

impl<'a> Measurements<'a> {
    pub(super) fn new(
        devices: &'a ResultSet,
        parts: &'a ResultSet,
        waits: &'a ResultSet,
        faults: &'a ResultSet,
    ) -> Measurements<'a> {
        Measurements {
            devices: rows_by(devices, |row| row.int("profile_id")),
            faults: rows_by(faults, |row| row.int("profile_id")),
            parts: rows_by(parts, slot_of),
            waits: rows_by(waits, slot_of),
        }
    }

    /// Adds those rows of `queries/_step_slots.sql` that are of one profile and loop to that loop's
    /// summary. A device gets an entry for each profile, until [`join_devices`] is called.
    pub(super) fn add_loop(
        &self,
        run: &mut RunSummary,
        profile_id: Option<i64>,
        slots: &[Row<'_>],
    ) {
        let faults = self.faults.get(&profile_id).into_iter().flatten();
        faults.for_each(|row| run.evidence.add_diagnostic(*row));

        let devices = self.devices.get(&profile_id).map_or(&[][..], Vec::as_slice);
        let place_of = |row: &Row<'a>| (row.text("host"), row.text("device"));
        let mut breakdowns: HashMap<_, _> = devices
            .iter()
            .map(|row| (place_of(row), TimeBreakdown::default()))
            .collect();
        for slot in slots {
            let is_counted = match slot.int("step_index") {
                Some(_) => self.add_step(run, *slot),
                None => {
                    self.add_waits_outside_steps(run, *slot, devices);
                    true
                }
            };
            for part in self
                .parts
                .get(&slot_of(*slot))
                .into_iter()
                .flatten()
                .filter(|_| is_counted)
            {
                add_part(breakdowns.entry(place_of(part)).or_default(), *part);
            }
        }
        for ((host, device), breakdown) in breakdowns {
            run.devices.push(DeviceTime {
                host: host.unwrap_or_default().to_owned(),
                device: device.unwrap_or_default().to_owned(),
                breakdown,
            });
        }
    }

    /// Records a step as counted or as warm-up, and returns whether it counts.
    fn add_step(&self, run: &mut RunSummary, slot: Row<'_>) -> bool {
        run.has_inferred_steps |= slot.text("origin") == Some("inferred");
        let Some(wall_ns) = slot.int("wall_start_ns").and(slot.int("wall_ns")) else {
            return false;
        };
        if slot.is("is_warmup") {
            run.warmup_durations_ns.push(wall_ns);
            return false;
        }
        run.steps.push(CountedStep {
            number: slot.int("step"),
            duration_ns: wall_ns,
            host: slot.text("host").map(str::to_owned),
        });
        run.waits_in_steps
            .extend(self.waits_ns(slot).map(|wait_ns| InputWait {
                wait_ns,
                stretch_ns: wall_ns,
            }));
        true
    }

    /// They count against the time from the profile's first op to its last.
    fn add_waits_outside_steps(&self, run: &mut RunSummary, slot: Row<'_>, devices: &[Row<'_>]) {
        let start_ns = devices.iter().filter_map(|row| row.int("start_ns")).min();
        let end_ns = devices.iter().filter_map(|row| row.int("end_ns")).max();
        let extent_ns = end_ns.unwrap_or(0).saturating_sub(start_ns.unwrap_or(0));
        let outside = &mut run.wait_outside_steps;
        for wait_ns in self.waits_ns(slot) {
            outside.wait_ns = outside.wait_ns.saturating_add(wait_ns);
            outside.stretch_ns = outside.stretch_ns.saturating_add(extent_ns);
        }
    }

    fn waits_ns(&self, slot: Row<'_>) -> impl Iterator<Item = i64> {
        let waits = self.waits.get(&slot_of(slot)).into_iter().flatten();
        waits.filter_map(|row| row.int("wait_ns"))
    }
}

fn add_part(breakdown: &mut TimeBreakdown, part: Row<'_>) {
    let columns = ["compute_ns", "collective_ns", "transfer_ns", "input_ns"];
    let mut idle_ns = part.int("duration_ns").unwrap_or(0);
    for (activity, column) in ACTIVITIES.into_iter().zip(columns) {
        let time_ns = part.int(column).unwrap_or(0);
        breakdown.add(activity, time_ns);
        idle_ns = idle_ns.saturating_sub(time_ns);
    }
    breakdown.add(Activity::Idle, idle_ns);
}

/// Adds up the entries of each device, which must be neighbours.
pub(super) fn join_devices(devices: &mut Vec<DeviceTime>) {
    devices.dedup_by(|next, kept| {
        let is_same = next.host == kept.host && next.device == kept.device;
        if is_same {
            kept.breakdown = [&kept.breakdown, &next.breakdown].into_iter().sum();
        }
        is_same
    });
}
