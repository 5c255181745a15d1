//! When each device began and ended each step's work: `queries/_work_spans.sql`.

use std::ops::Range;
use std::sync::Mutex;

use foldhash::HashMap;

use super::work::WorkTimes;
use crate::error::Result;
use crate::kernel::by_profile::{Place, Places};
use crate::kernel::context::{Context, fit, ints, table_for, unlocked};
use crate::kernel::sweep::Interval;
use crate::kernel::{Kernel, Output};
use crate::parallel::lock;
use crate::tables::declare::table;
use crate::tables::{Batch, Kind};

table! {
    /// The rows of `queries/_work_spans.sql`.
    work_spans: WorkSpanRow, WorkSpans {
        profile_id: Int,
        step_index: OptInt,
        host: Text,
        device: Text,
        start_ns: Int,
        end_ns: Int,
        collective_count: Int,
        collective_ns: Int,
    }
}

/// A profile, a `step_index` and a device.
type SpanKey = (i64, Option<i64>, Place);

#[derive(Default)]
pub(crate) struct FindSpans(Mutex<HashMap<SpanKey, Span>>);

#[derive(Clone, Copy)]
struct Span {
    time: Interval,
    collective_count: i64,
    collective_ns: i128,
}

impl Span {
    /// `None` if none of the rows is work.
    fn of_rows(times: &WorkTimes, mut rows: Range<usize>) -> Option<Span> {
        let mut span = Span::of(rows.find_map(|row| times.get(row))?);
        for row in rows {
            if let Some(work) = times.get(row) {
                span = span.join(Span::of(work));
            }
        }
        Some(span)
    }

    #[inline(always)]
    fn of((kind, time): (Kind, Interval)) -> Span {
        let is_collective = kind == Kind::Collective;
        Span {
            time,
            collective_count: i64::from(is_collective),
            collective_ns: match is_collective {
                true => i128::from(time.end_ns) - i128::from(time.start_ns),
                false => 0,
            },
        }
    }

    #[inline(always)]
    fn join(self, other: Span) -> Span {
        Span {
            time: self.time.hull(other.time),
            collective_count: self.collective_count + other.collective_count,
            collective_ns: self.collective_ns + other.collective_ns,
        }
    }
}

fn widen(spans: &mut HashMap<SpanKey, Span>, key: SpanKey, more: Span) {
    let entry = spans.entry(key);
    entry
        .and_modify(|span| *span = span.join(more))
        .or_insert(more);
}

impl Kernel for FindSpans {
    fn visit_ops(&self, ops: &Batch, context: &Context) -> Result<()> {
        let (times, step_indices) = (WorkTimes::of(ops)?, ints(ops, "step_index")?);
        let mut places = Places::of(ops, "device", context)?;
        let mut spans = HashMap::default();
        for (rows, profile_id) in ints(ops, "profile_id")?.runs(0..ops.rows) {
            for (rows, step_index) in step_indices.runs(rows) {
                places.each_run(rows, |rows, place| {
                    if let Some((profile_id, span)) = profile_id.zip(Span::of_rows(&times, rows)) {
                        widen(&mut spans, (profile_id, step_index, place), span);
                    }
                });
            }
        }
        let mut all = lock(&self.0);
        let room_before = all.capacity();
        spans
            .into_iter()
            .for_each(|(key, span)| widen(&mut all, key, span));
        context
            .kept
            .grow((all.capacity() - room_before) * size_of::<(SpanKey, Span)>())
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
                start_ns: span.time.start_ns,
                end_ns: span.time.end_ns,
                collective_count: span.collective_count,
                collective_ns: fit(span.collective_ns)?,
            });
        }
        Ok(table)
    }
}
