//! Splits each device's steps by activity, and measures the waits for input.
//!
//! These are the sums of the `step_breakdown` and `input_pipeline` analyses. They are taken here
//! because the window functions of those take many times as long. Tests hold the two equal.

use std::collections::BTreeMap;

use arrow::array::{Array, AsArray, BooleanArray, Int64Array, RecordBatch, StringArray};

use super::device_time::{Activity, DeviceTime, TimeBreakdown};
use super::intervals::{Interval, IntervalUnion, total_ns};
use super::run::{CountedStep, InputWait, RunSummary};
use crate::analysis::Row;
use crate::error::{Error, Result};

/// A value of the column `class` in `queries/_work.sql`, and what its time counts as.
struct WorkClass {
    name: &'static str,
    activity: Activity,
}

impl WorkClass {
    const fn new(name: &'static str, activity: Activity) -> WorkClass {
        WorkClass { name, activity }
    }
}

/// An instant goes to the first of these that has an op running. An op that only encloses others,
/// such as a loop, is last, so that it does not hide what is inside it.
const CLASSES: [WorkClass; 5] = [
    WorkClass::new("compute", Activity::Compute),
    WorkClass::new("collective", Activity::Collective),
    WorkClass::new("transfer", Activity::Transfer),
    WorkClass::new("input", Activity::Input),
    WorkClass::new("enclosing", Activity::Compute),
];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DeviceKey {
    host: String,
    device: String,
}

/// The ops of one device in one profile.
#[derive(Default)]
struct DeviceWork {
    /// When they ran, for each of [`CLASSES`].
    by_class: [Vec<Interval>; CLASSES.len()],
    /// Those that wait for input, by `step_index`.
    waits_by_step: BTreeMap<Option<i64>, Vec<Interval>>,
}

/// The ops of one profile.
#[derive(Default)]
pub(super) struct ProfileWork {
    by_device: BTreeMap<DeviceKey, DeviceWork>,
}

impl ProfileWork {
    /// From the start of the first op to the end of the last.
    fn extent(&self) -> Interval {
        let devices = self.by_device.values();
        let intervals = devices.flat_map(|work| work.by_class.iter().flatten().copied());
        intervals.reduce(Interval::hull).unwrap_or_default()
    }
}

/// The rows of `queries/_work.sql`, sorted into profiles, devices and classes.
#[derive(Default)]
pub(super) struct WorkByProfile {
    by_profile_id: BTreeMap<i64, ProfileWork>,
}

impl WorkByProfile {
    pub(super) fn add_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = WorkColumns::of(batch).ok_or_else(unexpected_rows)?;
        let mut row = 0;
        while row < batch.num_rows() {
            // A device's rows mostly come together, so it is looked up once for each run of them.
            let first_row = row;
            let profile_id = columns.profile_id.value(row);
            let profile = self.by_profile_id.entry(profile_id).or_default();
            let key = DeviceKey {
                host: columns.host.value(row).to_owned(),
                device: columns.device.value(row).to_owned(),
            };
            let work = profile.by_device.entry(key).or_default();
            while row < batch.num_rows() && columns.is_same_device(first_row, row) {
                columns.add_row_to(work, row)?;
                row += 1;
            }
        }
        Ok(())
    }

    /// Removes a profile's ops, so that their memory is freed as soon as they are summed.
    pub(super) fn take(&mut self, profile_id: Option<i64>) -> ProfileWork {
        let work = profile_id.and_then(|id| self.by_profile_id.remove(&id));
        work.unwrap_or_default()
    }
}

fn unexpected_rows() -> Error {
    Error::Query("the ops do not have the columns that a summary expects".into())
}

struct WorkColumns<'a> {
    profile_id: &'a Int64Array,
    step_index: &'a Int64Array,
    host: &'a StringArray,
    device: &'a StringArray,
    start_ns: &'a Int64Array,
    end_ns: &'a Int64Array,
    class: &'a StringArray,
    is_input_wait: &'a BooleanArray,
}

impl WorkColumns<'_> {
    fn of(batch: &RecordBatch) -> Option<WorkColumns<'_>> {
        Some(WorkColumns {
            profile_id: batch.column_by_name("profile_id")?.as_primitive_opt()?,
            step_index: batch.column_by_name("step_index")?.as_primitive_opt()?,
            host: batch.column_by_name("host")?.as_string_opt()?,
            device: batch.column_by_name("device")?.as_string_opt()?,
            start_ns: batch.column_by_name("start_ns")?.as_primitive_opt()?,
            end_ns: batch.column_by_name("end_ns")?.as_primitive_opt()?,
            class: batch.column_by_name("class")?.as_string_opt()?,
            is_input_wait: batch.column_by_name("is_input_wait")?.as_boolean_opt()?,
        })
    }

    #[inline]
    fn is_same_device(&self, row: usize, other_row: usize) -> bool {
        self.profile_id.value(row) == self.profile_id.value(other_row)
            && self.host.value(row) == self.host.value(other_row)
            && self.device.value(row) == self.device.value(other_row)
    }

    #[inline]
    fn add_row_to(&self, work: &mut DeviceWork, row: usize) -> Result<()> {
        let interval = Interval {
            start_ns: self.start_ns.value(row),
            end_ns: self.end_ns.value(row),
        };
        let class_name = self.class.value(row);
        let Some(class) = CLASSES.iter().position(|class| class.name == class_name) else {
            return Err(unexpected_rows());
        };
        work.by_class[class].push(interval);
        if self.is_input_wait.is_valid(row) && self.is_input_wait.value(row) {
            let has_step = self.step_index.is_valid(row);
            let step_index = has_step.then(|| self.step_index.value(row));
            let waits = work.waits_by_step.entry(step_index).or_default();
            waits.push(interval);
        }
        Ok(())
    }
}

/// The stretches of a profile that count, by `step_index`. A profile with no steps has one, under
/// `None`.
type CountedStretches = BTreeMap<Option<i64>, Interval>;

/// Whose waits for input are measured together. Waits that overlap there count once.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WaitKey {
    step_index: Option<i64>,
    host: String,
}

/// Adds one profile to its run. `steps` are its steps in order, or a single row without a step.
pub(super) fn add_profile(run: &mut RunSummary, steps: &[Row<'_>], work: ProfileWork) {
    let extent = work.extent();
    let stretches = add_steps(run, steps, extent);

    let mut waits = BTreeMap::<WaitKey, Vec<Interval>>::new();
    for (key, device_work) in work.by_device {
        for (step_index, intervals) in device_work.waits_by_step {
            let host = key.host.clone();
            let of_host = waits.entry(WaitKey { step_index, host }).or_default();
            of_host.extend(intervals);
        }
        add_activities(breakdown_of(run, key), device_work.by_class, &stretches);
    }

    for (key, intervals) in waits {
        let waiting = IntervalUnion::of(intervals);
        if key.step_index.is_none() {
            let outside = &mut run.wait_outside_steps;
            let wait_ns = waiting.covered_in_ns(extent);
            outside.wait_ns = outside.wait_ns.saturating_add(wait_ns);
            outside.stretch_ns = outside.stretch_ns.saturating_add(extent.length_ns());
        } else if let Some(step) = stretches.get(&key.step_index) {
            run.waits_in_steps.push(InputWait {
                wait_ns: waiting.covered_in_ns(*step),
                stretch_ns: step.length_ns(),
            });
        }
    }
}

/// Records each step as counted or as warm-up. `extent` stands in for a profile with no steps.
fn add_steps(run: &mut RunSummary, steps: &[Row<'_>], extent: Interval) -> CountedStretches {
    let mut stretches = CountedStretches::new();
    for row in steps {
        let Some((start_ns, duration_ns)) = row.int("start_ns").zip(row.int("duration_ns")) else {
            stretches.insert(None, extent);
            continue;
        };
        let step_index = row.int("step_index");
        if row.is("has_warmup") && step_index == Some(0) {
            run.warmup_durations_ns.push(duration_ns);
            continue;
        }
        run.steps.push(CountedStep {
            number: row.int("step"),
            duration_ns,
            host: row.text("host").map(str::to_owned),
            capture: row.text("capture").map(str::to_owned),
        });
        let end_ns = start_ns.saturating_add(duration_ns);
        stretches.insert(step_index, Interval { start_ns, end_ns });
    }
    stretches
}

/// The run's sums for a device, which start at zero if it is new.
fn breakdown_of(run: &mut RunSummary, key: DeviceKey) -> &mut TimeBreakdown {
    let known = run
        .devices
        .iter()
        .position(|known| known.host == key.host && known.device == key.device);
    let position = match known {
        Some(position) => position,
        None => {
            run.devices.push(DeviceTime {
                host: key.host,
                device: key.device,
                breakdown: TimeBreakdown::default(),
            });
            run.devices.len() - 1
        }
    };
    &mut run.devices[position].breakdown
}

/// Gives each class the time that it covers beyond the classes before it. The rest is idle.
fn add_activities(
    breakdown: &mut TimeBreakdown,
    by_class: [Vec<Interval>; CLASSES.len()],
    stretches: &CountedStretches,
) {
    let mut busy = IntervalUnion::default();
    let mut busy_ns = 0;
    for (intervals, class) in by_class.into_iter().zip(CLASSES) {
        if intervals.is_empty() {
            continue;
        }
        let earlier_ns = busy_ns;
        busy = busy.with(intervals);
        busy_ns = total_ns(stretches.values().map(|step| busy.covered_in_ns(*step)));
        breakdown.add(class.activity, busy_ns.saturating_sub(earlier_ns));
    }
    let whole_ns = total_ns(stretches.values().map(|step| step.length_ns()));
    breakdown.add(Activity::Idle, whole_ns.saturating_sub(busy_ns));
}
