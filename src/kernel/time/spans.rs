//! When each device began and ended each step's work: `queries/_work_spans.sql`.

use std::sync::Mutex;

use foldhash::HashMap;

use super::work::WorkTimes;
use crate::error::Result;
use crate::kernel::by_profile::{Place, Places};
use crate::kernel::context::{Context, ints, table_for, unlocked};
use crate::kernel::sweep::Interval;
use crate::kernel::{Kernel, Output};
use crate::parallel::lock;
use crate::tables::Batch;
use crate::tables::declare::table;

table! {
    /// The rows of `queries/_work_spans.sql`.
    work_spans: WorkSpanRow, WorkSpans {
        profile_id: Int,
        step_index: OptInt,
        host: Text,
        device: Text,
        start_ns: Int,
        end_ns: Int,
    }
}

/// A profile, a `step_index` and a device.
type SpanKey = (i64, Option<i64>, Place);

#[derive(Default)]
pub(crate) struct FindSpans(Mutex<HashMap<SpanKey, Interval>>);

fn widen(spans: &mut HashMap<SpanKey, Interval>, key: SpanKey, time: Interval) {
    let span = spans.entry(key).or_insert(time);
    *span = span.hull(time);
}

impl Kernel for FindSpans {
    fn visit_ops(&self, ops: &Batch, context: &Context) -> Result<()> {
        let (times, step_indices) = (WorkTimes::of(ops)?, ints(ops, "step_index")?);
        let mut places = Places::of(ops, "device", context)?;
        let mut spans = HashMap::default();
        for (rows, profile_id) in ints(ops, "profile_id")?.runs(0..ops.rows) {
            for (rows, step_index) in step_indices.runs(rows) {
                places.each_run(rows, |rows, place| {
                    let work = rows.filter_map(|row| times.get(row).map(|(_, time)| time));
                    if let Some((profile_id, time)) = profile_id.zip(work.reduce(Interval::hull)) {
                        widen(&mut spans, (profile_id, step_index, place), time);
                    }
                });
            }
        }
        let mut all = lock(&self.0);
        let room_before = all.capacity();
        spans
            .into_iter()
            .for_each(|(key, time)| widen(&mut all, key, time));
        context
            .kept
            .grow((all.capacity() - room_before) * size_of::<(SpanKey, Interval)>())
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let spans = unlocked(self.0);
        let mut table = table_for::<WorkSpans>(spans.len(), context)?;
        for ((profile_id, step_index, place), span) in spans {
            table.push(WorkSpanRow {
                profile_id,
                step_index,
                host: place.host,
                device: place.name,
                start_ns: span.start_ns,
                end_ns: span.end_ns,
            });
        }
        Ok(table)
    }
}
