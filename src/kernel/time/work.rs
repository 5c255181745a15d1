//! The ops that occupy a device, as `queries/_work.sql` gives them.

use crate::error::Result;
use crate::formats::names::op::DATA_LOADER;
use crate::kernel::by_profile::{self, ProfileRows};
use crate::kernel::context::{Context, ints, texts};
use crate::kernel::sweep::{Interval, Timed};
use crate::tables::device::is_cpu;
use crate::tables::{Batch, IntColumn, Kind, Sym, TextColumn};

/// The columns of `ops` that all work needs.
pub(crate) const WORK_COLUMNS: &[&str] = &[
    "profile_id",
    "host",
    "device",
    "kind",
    "start_ns",
    "duration_ns",
    "done_ns",
];

/// Stands for NULL in [`Work::step_index`], as it does in the SQL's joins.
const NO_STEP: i64 = -1;

/// The ops of one profile, by device.
pub(crate) type ProfileWork = ProfileRows<Work>;

/// One op. Each of its last four fields is right only if the columns behind it were read.
#[derive(Clone, Copy)]
pub(crate) struct Work {
    pub time: Interval,
    pub kind: Kind,
    step_index: i64,
    pub name: Sym,
    /// From `self_ns`.
    pub is_enclosing: bool,
    /// From `lane`, `name` and `op_type`.
    pub is_input_wait: bool,
}

impl Work {
    pub(crate) fn step_index(&self) -> Option<i64> {
        (self.step_index != NO_STEP).then_some(self.step_index)
    }
}

impl Timed for Work {
    #[inline(always)]
    fn start_ns(&self) -> i64 {
        self.time.start_ns
    }

    #[inline(always)]
    fn end_ns(&self) -> Option<i64> {
        Some(self.time.end_ns)
    }
}

/// The columns of a batch of `ops` that say which rows are work, and when it ran.
pub(super) struct WorkTimes {
    starts: IntColumn,
    durations: IntColumn,
    done_times: IntColumn,
    /// By the key of the column `kind`. `None` for what is not work.
    kinds: Vec<Option<Kind>>,
    kind_names: TextColumn,
}

impl WorkTimes {
    pub(super) fn of(ops: &Batch) -> Result<WorkTimes> {
        let kind_names = texts(ops, "kind")?;
        let kinds = (0..kind_names.key_count()).map(|key| {
            Kind::named(kind_names.text_of_key(key)?)
                .filter(|kind| kind.is_op() && *kind != Kind::Launch)
        });
        Ok(WorkTimes {
            starts: ints(ops, "start_ns")?,
            durations: ints(ops, "duration_ns")?,
            done_times: ints(ops, "done_ns")?,
            kinds: kinds.collect(),
            kind_names,
        })
    }

    /// `None` if the row is not work.
    #[inline(always)]
    pub(super) fn get(&self, row: usize) -> Option<(Kind, Interval)> {
        let kind = self.kinds[self.kind_names.key(row)]?;
        let start_ns = self.starts.get(row)?;
        let duration_ns = self
            .durations
            .get(row)
            .filter(|duration_ns| *duration_ns >= 0)?;
        let end_ns = self
            .done_times
            .get(row)
            .unwrap_or(start_ns.saturating_add(duration_ns));
        Some((kind, Interval { start_ns, end_ns }))
    }
}

/// The work in a batch that has the columns of `ops`. With `only_kind`, it leaves the rest out.
pub(crate) fn split(
    ops: &Batch,
    only_kind: Option<Kind>,
    context: &Context,
) -> Result<Vec<ProfileWork>> {
    let mut times = WorkTimes::of(ops)?;
    for kind in &mut times.kinds {
        kind.take_if(|kind| only_kind.is_some_and(|only| only != *kind));
    }
    if times.kinds.iter().all(Option::is_none) {
        return Ok(Vec::new());
    }
    let (self_times, step_indices) = (ints(ops, "self_ns")?, ints(ops, "step_index")?);
    let (lanes, devices) = (texts(ops, "lane")?, texts(ops, "device")?);
    let op_types = texts(ops, "op_type")?;
    let mut names = context.syms(ops, "name")?;

    by_profile::split(ops, "device", context, |row| {
        let (kind, time) = times.get(row)?;
        let is_input_wait = kind == Kind::Input && {
            let name = names.column.get(row);
            is_consumer(lanes.get(row), devices.get(row), name, op_types.get(row))
        };
        let lengths_ns = self_times.get(row).zip(times.durations.get(row));
        Some(Work {
            time,
            kind,
            step_index: step_indices.get(row).unwrap_or(NO_STEP),
            name: names.get(row),
            is_enclosing: lengths_ns.is_some_and(|(self_ns, duration_ns)| self_ns < duration_ns),
            is_input_wait,
        })
    })
}

/// Whether an input op is the consumer's end of its pipeline, as against a background thread's.
fn is_consumer(
    lane: Option<&str>,
    device: Option<&str>,
    name: Option<&str>,
    op_type: Option<&str>,
) -> bool {
    let (lane, op_type) = (lane.unwrap_or_default(), op_type.unwrap_or_default());
    if lane.starts_with("tf_data") && !lane.starts_with("tf_data_iterator_get_next") {
        return false;
    }
    if op_type == "Dataset" {
        return name.is_some_and(|name| name.split("::").nth(2).is_none_or(str::is_empty));
    }
    device.is_some_and(|device| !is_cpu(device))
        || op_type == DATA_LOADER
        || op_type.starts_with("IteratorGetNext")
        || op_type.starts_with("QueueDequeue")
        || op_type.to_lowercase().starts_with("infeed")
}

/// From the start of a profile's first op to the end of its last.
pub(super) fn extent(work: &ProfileWork) -> Option<Interval> {
    let ops = work.by_place.values().flatten();
    ops.map(|op| op.time).reduce(Interval::hull)
}
