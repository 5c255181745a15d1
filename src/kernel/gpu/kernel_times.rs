//! The time of GPU work by kernel, op and shapes: `queries/_kernel_times.sql`.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::error::Result;
use crate::kernel::context::{Context, Mapped, fit, ints, op_kinds, table_for, unlocked};
use crate::kernel::{Groups, Kernel, Output};
use crate::parallel::lock;
use crate::tables::declare::table;
use crate::tables::{Batch, Kind, Sym};

table! {
    /// The rows of `queries/_kernel_times.sql`.
    kernel_times: KernelTimeRow, KernelTimes {
        series_id: Int,
        run: Text,
        format: Text,
        capture: Text,
        loop_name: Text,
        loop_rank: Int,
        series_step_count: Int,
        kind: Text,
        kernel_name: Text,
        op: Text,
        tensor_shapes: Text,
        run_count: Int,
        total_ns: Int,
        in_steps_ns: Int,
    }
}

pub(crate) const COLUMNS_OF_OPS: &[&str] = &[
    "profile_id",
    "step_index",
    "device",
    "kind",
    "name",
    "kernel_name",
    "tensor_shapes",
    "duration_ns",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    series: usize,
    kind: Kind,
    kernel_name: Sym,
    op: Sym,
    tensor_shapes: Sym,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    count: i64,
    total_ns: i128,
    in_steps_ns: i128,
}

pub(crate) struct SumKernels {
    include_warmup: bool,
    sums: Mutex<HashMap<Key, Sums>>,
}

impl SumKernels {
    pub(crate) fn new(include_warmup: bool) -> SumKernels {
        SumKernels {
            include_warmup,
            sums: Mutex::default(),
        }
    }
}

impl Kernel for SumKernels {
    fn visit_ops(&self, ops: &Batch, context: &Context) -> Result<()> {
        let mut on_gpu = Mapped::of(ops, "device", |device| {
            device.is_some_and(|device| device.starts_with("GPU"))
        })?;
        let (mut kinds, mut names) = (op_kinds(ops)?, context.syms(ops, "name")?);
        let mut kernel_names = context.syms(ops, "kernel_name")?;
        let mut shapes = context.syms(ops, "tensor_shapes")?;
        let (step_indices, durations) = (ints(ops, "step_index")?, ints(ops, "duration_ns")?);
        let others = [&kernel_names.column, &shapes.column, &kinds.column];
        let groups = Groups::by(ops.rows, &names.column, &others);

        // For each series and group, one of its rows and its sums.
        let mut found = HashMap::<(usize, u32), (usize, Sums)>::default();
        for (rows, profile_id) in ints(ops, "profile_id")?.runs(0..ops.rows) {
            let Some(profile) = profile_id.and_then(|id| context.steps.profile(id)) else {
                continue;
            };
            for (rows, step_index) in step_indices.runs(rows) {
                let steps = &context.steps;
                let Some(series) = steps.counted_series(profile, step_index, self.include_warmup)
                else {
                    continue;
                };
                for row in rows.filter(|row| on_gpu.get(*row)) {
                    let Some(duration_ns) = durations.get(row).map(i128::from) else {
                        continue;
                    };
                    let entry = found.entry((series, groups.of_row[row]));
                    let (_, sums) = entry.or_insert((row, Sums::default()));
                    sums.count += 1;
                    sums.total_ns += duration_ns;
                    sums.in_steps_ns += step_index.map_or(0, |_| duration_ns);
                }
            }
        }

        let mut all = lock(&self.sums);
        let room_before = all.capacity();
        for ((series, _), (row, sums)) in found {
            let Some(kind) = kinds.get(row).filter(|kind| *kind != Kind::Launch) else {
                continue;
            };
            let (op, own_name) = (names.get(row), kernel_names.get(row));
            let key = Key {
                series,
                kind,
                kernel_name: if own_name == Sym::NULL { op } else { own_name },
                op,
                tensor_shapes: shapes.get(row),
            };
            let total = all.entry(key).or_default();
            total.count += sums.count;
            total.total_ns += sums.total_ns;
            total.in_steps_ns += sums.in_steps_ns;
        }
        let added = all.capacity() - room_before;
        context.kept.grow(added * size_of::<(Key, Sums)>())
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let all = unlocked(self.sums);
        let mut table = table_for::<KernelTimes>(all.len(), context)?;
        for (key, sums) in all {
            let series = &context.steps.series[key.series];
            table.push(KernelTimeRow {
                series_id: series.id,
                run: series.run,
                format: series.format,
                capture: series.capture,
                loop_name: series.loop_name,
                loop_rank: series.loop_rank,
                series_step_count: series.step_count(self.include_warmup),
                kind: context.names().intern(key.kind.name()),
                kernel_name: key.kernel_name,
                op: key.op,
                tensor_shapes: key.tensor_shapes,
                run_count: sums.count,
                total_ns: fit(sums.total_ns)?,
                in_steps_ns: fit(sums.in_steps_ns)?,
            });
        }
        Ok(table)
    }
}
