//! The time of the ops and functions of input pipelines: `queries/_input_times.sql`.

use std::sync::Mutex;

use foldhash::HashMap;

use super::context::{Context, Mapped, fit, ints, table_for, texts, unlocked};
use super::{Kernel, Output};
use crate::error::Result;
use crate::formats::names::op::DATA_LOADER_PREFIX;
use crate::parallel::lock;
use crate::tables::declare::table;
use crate::tables::{Batch, Kind, Sym};

table! {
    /// The rows of `queries/_input_times.sql`.
    input_times: InputTimeRow, InputTimes {
        series_id: Int,
        run: Text,
        format: Text,
        capture: Text,
        loop_name: Text,
        loop_rank: Int,
        host: Text,
        name: Text,
        op_type: Text,
        call_count: Int,
        total_ns: OptInt,
    }
}

pub(super) const COLUMNS_OF_OPS: &[&str] = &[
    "profile_id",
    "step_index",
    "host",
    "kind",
    "name",
    "op_type",
    "framework_name",
    "source_file",
    "num_occurrences",
    "duration_ns",
    "self_ns",
];

/// A series, and a host, a name and a type.
type Key = (usize, [Sym; 3]);
/// A count and a time.
type Sums = (i128, Option<i128>);

pub(super) struct SumInputs {
    include_warmup: bool,
    sums: Mutex<HashMap<Key, Sums>>,
}

impl SumInputs {
    pub(super) fn new(include_warmup: bool) -> SumInputs {
        SumInputs {
            include_warmup,
            sums: Mutex::default(),
        }
    }
}

fn add(all: &mut HashMap<Key, Sums>, key: Key, (count, time_ns): Sums) {
    let sums = all.entry(key).or_default();
    sums.0 += count;
    if let Some(time_ns) = time_ns {
        *sums.1.get_or_insert(0) += time_ns;
    }
}

impl Kernel for SumInputs {
    fn visit_ops(&self, ops: &Batch, context: &Context) -> Result<()> {
        let mut kinds = Mapped::of(ops, "kind", |kind| Kind::named(kind?))?;
        let mut in_loader = Mapped::of(ops, "framework_name", |scope| {
            scope.is_some_and(|it| it.contains(DATA_LOADER_PREFIX))
        })?;
        let (mut hosts, mut names) = (context.syms(ops, "host")?, context.syms(ops, "name")?);
        let (mut op_types, files) = (context.syms(ops, "op_type")?, texts(ops, "source_file")?);
        let (profile_ids, step_indices) = (ints(ops, "profile_id")?, ints(ops, "step_index")?);
        let (durations, self_times) = (ints(ops, "duration_ns")?, ints(ops, "self_ns")?);
        let (occurrences, function) = (
            ints(ops, "num_occurrences")?,
            context.names().intern("function"),
        );

        let read_row = |row| {
            let (op_type, time_ns) = match kinds.get(row)? {
                Kind::Input => (op_types.get(row), self_times.get(row)),
                Kind::Span
                    if in_loader.get(row)
                        && names.column.get(row)?.starts_with(files.get(row)?) =>
                {
                    (function, durations.get(row))
                }
                _ => return None,
            };
            let profile = context.steps.profile(profile_ids.get(row)?)?;
            let series = context.steps.counted_series(
                profile,
                step_indices.get(row),
                self.include_warmup,
            )?;
            let sums = (
                occurrences.get(row).unwrap_or(1).into(),
                time_ns.map(i128::from),
            );
            Some(((series, [hosts.get(row), names.get(row), op_type]), sums))
        };
        let mut found = HashMap::default();
        (0..ops.rows)
            .filter_map(read_row)
            .for_each(|(key, sums)| add(&mut found, key, sums));

        let mut all = lock(&self.sums);
        let room_before = all.capacity();
        found
            .into_iter()
            .for_each(|(key, sums)| add(&mut all, key, sums));
        context
            .kept
            .grow((all.capacity() - room_before) * size_of::<(Key, Sums)>())
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let all = unlocked(self.sums);
        let mut table = table_for::<InputTimes>(all.len(), context)?;
        for ((series, [host, name, op_type]), (count, time_ns)) in all {
            let series = &context.steps.series[series];
            table.push(InputTimeRow {
                series_id: series.id,
                run: series.run,
                format: series.format,
                capture: series.capture,
                loop_name: series.loop_name,
                loop_rank: series.loop_rank,
                host,
                name,
                op_type,
                call_count: fit(count)?,
                total_ns: time_ns.map(fit).transpose()?,
            });
        }
        Ok(table)
    }
}
