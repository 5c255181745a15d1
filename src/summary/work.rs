//! The ops that occupy each device, gathered from the rows of `queries/_work.sql` as they stream by.

use std::collections::BTreeMap;

use arrow::array::{Array, AsArray, BooleanArray, Int64Array, RecordBatch, StringArray};

use super::device_time::Activity;
use super::intervals::Interval;
use crate::analysis::ResultSet;
use crate::error::{Error, Result};

/// A value of the column `class` in `queries/_work.sql`, and what its time counts as.
pub(super) struct WorkClass {
    name: &'static str,
    pub activity: Activity,
}

impl WorkClass {
    const fn new(name: &'static str, activity: Activity) -> WorkClass {
        WorkClass { name, activity }
    }
}

/// An instant goes to the first of these that has an op running. An op that only encloses others,
/// such as a loop, is last, so that it does not hide what is inside it.
pub(super) const CLASSES: [WorkClass; 5] = [
    WorkClass::new("compute", Activity::Compute),
    WorkClass::new("collective", Activity::Collective),
    WorkClass::new("transfer", Activity::Transfer),
    WorkClass::new("input", Activity::Input),
    WorkClass::new("enclosing", Activity::Compute),
];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct DeviceKey {
    pub host: String,
    pub device: String,
}

/// The ops of one device in one profile.
#[derive(Default)]
pub(super) struct DeviceWork {
    /// When they ran, for each of [`CLASSES`].
    pub by_class: [Vec<Interval>; CLASSES.len()],
    /// Those that wait for input, by `step_index`.
    pub waits_by_step: BTreeMap<Option<i64>, Vec<Interval>>,
}

/// The ops of one profile.
#[derive(Default)]
pub(super) struct ProfileWork {
    pub by_device: BTreeMap<DeviceKey, DeviceWork>,
    /// From when each device's trace is missing, if it is.
    pub cut_ns_by_device: BTreeMap<String, i64>,
    /// The messages of its `incomplete_trace` diagnostics.
    pub faults: Vec<String>,
}

impl ProfileWork {
    /// From the start of the first op to the end of the last.
    pub(super) fn extent(&self) -> Interval {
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

    /// Takes the rows of `diagnostics` that say where a trace is incomplete.
    pub(super) fn add_faults(&mut self, rows: &ResultSet) {
        for row in rows.iter() {
            let Some(profile_id) = row.int("profile_id") else {
                continue;
            };
            let profile = self.by_profile_id.entry(profile_id).or_default();
            profile
                .faults
                .extend(row.text("message").map(str::to_owned));
            if let Some((device, cut_ns)) = row.text("device").zip(row.int("cut_ns")) {
                let known = profile.cut_ns_by_device.entry(device.to_owned());
                let earliest_ns = known.or_insert(cut_ns);
                *earliest_ns = cut_ns.min(*earliest_ns);
            }
        }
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
