//! The sums of `step_breakdown` and `input_pipeline`, without their window functions, which take many times as long.
//! Tests hold the two equal.

use std::collections::BTreeMap;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::Int64Type;

use super::{DeviceTime, RunSummary, StepTime};
use crate::analysis::Row;
use crate::{Error, Result};

/// The classes of `queries/_work.sql` by priority, each with the part of a step that it counts as.
const CLASSES: [(&str, usize); 5] = [
    ("compute", 0),
    ("collective", 1),
    ("transfer", 2),
    ("input", 3),
    ("enclosing", 0),
];
const IDLE: usize = 4;

/// A start and an end.
type Interval = (i64, i64);

#[derive(Default)]
struct Device {
    by_class: [Vec<Interval>; 5],
    /// With their `step_index`.
    waits: Vec<(Option<i64>, Interval)>,
}

/// The ops of each profile, by host and device.
#[derive(Default)]
pub(super) struct Work(BTreeMap<i64, BTreeMap<(String, String), Device>>);

impl Work {
    pub(super) fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.try_add(batch).ok_or_else(|| {
            Error::Query("the ops do not have the columns that `summary` expects".into())
        })
    }

    fn try_add(&mut self, batch: &RecordBatch) -> Option<()> {
        let ints = |name| batch.column_by_name(name)?.as_primitive_opt::<Int64Type>();
        let texts = |name| batch.column_by_name(name)?.as_string_opt::<i32>();
        let (profile_ids, step_indices, starts, ends) = (
            ints("profile_id")?,
            ints("step_index")?,
            ints("start_ns")?,
            ints("end_ns")?,
        );
        let (hosts, devices, classes) = (texts("host")?, texts("device")?, texts("class")?);
        let is_wait = batch.column_by_name("is_input_wait")?.as_boolean_opt()?;
        let key = |row| (profile_ids.value(row), hosts.value(row), devices.value(row));
        let mut row = 0;
        while row < batch.num_rows() {
            let current @ (profile_id, host, device) = key(row);
            let device = self
                .0
                .entry(profile_id)
                .or_default()
                .entry((host.into(), device.into()))
                .or_default();
            while row < batch.num_rows() && key(row) == current {
                let interval = (starts.value(row), ends.value(row));
                device.by_class[CLASSES
                    .iter()
                    .position(|(class, _)| *class == classes.value(row))?]
                .push(interval);
                if is_wait.is_valid(row) && is_wait.value(row) {
                    device.waits.push((
                        step_indices.is_valid(row).then(|| step_indices.value(row)),
                        interval,
                    ));
                }
                row += 1;
            }
        }
        Some(())
    }

    /// `rows` are a profile's steps in order, or a single row without a step.
    pub(super) fn add_profile_to(&mut self, summary: &mut RunSummary, rows: &[Row<'_>]) {
        let devices = rows[0]
            .int("profile_id")
            .and_then(|id| self.0.remove(&id))
            .unwrap_or_default();
        let intervals = devices
            .values()
            .flat_map(|device| device.by_class.iter().flatten().copied());
        let extent = intervals
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or_default();
        let mut counted = BTreeMap::new();
        for row in rows {
            match row.int("start_ns").zip(row.int("duration_ns")) {
                Some((_, duration_ns))
                    if row.is("has_warmup") && row.int("step_index") == Some(0) =>
                {
                    summary.warmups_ns.push(duration_ns);
                }
                Some((start_ns, duration_ns)) => {
                    let [host, capture] =
                        ["host", "capture"].map(|column| row.text(column).map(str::to_owned));
                    summary.steps.push(StepTime {
                        number: row.int("step"),
                        duration_ns,
                        host,
                        capture,
                    });
                    counted.insert(
                        row.int("step_index"),
                        (start_ns, start_ns.saturating_add(duration_ns)),
                    );
                }
                None => _ = counted.insert(None, extent),
            }
        }

        let mut waits = BTreeMap::<_, Vec<_>>::new();
        for ((host, name), device) in devices {
            for (step_index, interval) in device.waits {
                waits
                    .entry((step_index, host.clone()))
                    .or_default()
                    .push(interval);
            }
            let known = summary
                .devices
                .iter()
                .position(|known| known.host == host && known.device == name);
            let position = known.unwrap_or(summary.devices.len());
            summary
                .devices
                .extend(known.is_none().then_some(DeviceTime {
                    host,
                    device: name,
                    parts_ns: [0; 5],
                }));
            add_parts(
                &mut summary.devices[position].parts_ns,
                device.by_class,
                counted.values().copied(),
            );
        }
        for ((step_index, _), intervals) in waits {
            let cover = Cover::of(intervals);
            match counted.get(&step_index) {
                _ if step_index.is_none() => {
                    let (wait_ns, whole_ns) = summary.outside_wait_ns;
                    summary.outside_wait_ns = (
                        wait_ns.saturating_add(cover.within(extent)),
                        whole_ns.saturating_add(length(extent)),
                    );
                }
                Some(&step) => summary
                    .input_waits_ns
                    .push((cover.within(step), length(step))),
                None => {}
            }
        }
    }
}

fn length((start_ns, end_ns): Interval) -> i64 {
    end_ns.saturating_sub(start_ns)
}

/// Each class gets the time that it adds to the classes before it.
fn add_parts(
    parts_ns: &mut [i64; 5],
    by_class: [Vec<Interval>; 5],
    steps: impl Iterator<Item = Interval> + Clone,
) {
    let (mut cover, mut covered_ns) = (Cover::default(), 0);
    for (intervals, (_, part)) in by_class
        .into_iter()
        .zip(CLASSES)
        .filter(|(intervals, _)| !intervals.is_empty())
    {
        cover = Cover::of([cover.intervals, intervals].concat());
        let now_ns = steps
            .clone()
            .map(|step| cover.within(step))
            .fold(0, i64::saturating_add);
        parts_ns[part] = parts_ns[part].saturating_add(now_ns.saturating_sub(covered_ns));
        covered_ns = now_ns;
    }
    let whole_ns = steps.map(length).fold(0, i64::saturating_add);
    parts_ns[IDLE] = parts_ns[IDLE].saturating_add(whole_ns.saturating_sub(covered_ns));
}

/// A union of intervals.
#[derive(Default)]
struct Cover {
    /// In order, and apart.
    intervals: Vec<Interval>,
    /// The time covered before each.
    before_ns: Vec<i64>,
}

impl Cover {
    fn of(mut intervals: Vec<Interval>) -> Cover {
        // They come in long ordered runs, which the stable sort merges.
        intervals.sort();
        intervals.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            kept.1 = if overlaps { kept.1.max(next.1) } else { kept.1 };
            overlaps
        });
        let add = |sum: &mut i64, interval: &Interval| {
            Some(std::mem::replace(
                sum,
                sum.saturating_add(length(*interval)),
            ))
        };
        Cover {
            before_ns: intervals.iter().scan(0, add).collect(),
            intervals,
        }
    }

    fn until(&self, time_ns: i64) -> i64 {
        self.intervals
            .partition_point(|(start_ns, _)| *start_ns < time_ns)
            .checked_sub(1)
            .map_or(0, |last| {
                let (start_ns, end_ns) = self.intervals[last];
                self.before_ns[last].saturating_add(length((start_ns, end_ns.min(time_ns))))
            })
    }

    fn within(&self, (start_ns, end_ns): Interval) -> i64 {
        self.until(end_ns).saturating_sub(self.until(start_ns))
    }
}
