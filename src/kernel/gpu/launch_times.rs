//! The host's calls against the kernels that they launched: `queries/_launch_times.sql`.

use std::cmp::Reverse;
use std::sync::Mutex;

use foldhash::HashMap;

use crate::error::Result;
use crate::kernel::by_profile::{self, ProfileRows};
use crate::kernel::contents::is_host_plane;
use crate::kernel::context::{Context, Mapped, fit, ints, table_for, unlocked};
use crate::kernel::{Kernel, Output};
use crate::parallel::lock;
use crate::tables::declare::table;
use crate::tables::xspace::Events;
use crate::tables::{Batch, Builder, Kind, Sym};

table! {
    /// The rows of `queries/_launch_times.sql`.
    launch_times: LaunchTimeRow, LaunchTimes {
        series_id: Int,
        run: Text,
        format: Text,
        capture: Text,
        loop_name: Text,
        loop_rank: Int,
        call_name: Text,
        op: Text,
        call_count: Int,
        call_ns: Int,
        kernel_count: Int,
        kernel_ns: Int,
        short_count: Int,
        delay_ns: Int,
    }
}

pub(crate) const COLUMNS_OF_EVENTS: &[&str] = &[
    "profile_id",
    "step_index",
    "event_id",
    "host",
    "plane",
    "kind",
    "name",
    "op_name",
    "correlation_id",
    "start_ns",
    "duration_ns",
];

/// A call or a kernel.
struct Correlated {
    id: i64,
    start_ns: i64,
    duration_ns: i64,
    role: Role,
}

enum Role {
    Call { name: Sym, event_id: Option<i64> },
    Kernel { op: Sym, step_index: Option<i64> },
}

/// The kernels of one call.
struct Launched {
    step_index: Option<i64>,
    /// The first op that is named.
    op: Sym,
    has_other_ops: bool,
    start_ns: i64,
    count: i64,
    short_count: i64,
    total_ns: i128,
}

/// A series, a call's name and an op.
type Key = (usize, Sym, Sym);

#[derive(Default)]
struct Sums {
    call_count: i64,
    call_ns: i128,
    kernel_count: i64,
    kernel_ns: i128,
    short_count: i64,
    delay_ns: i128,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct SumLaunches {
    pub short_ns: i64,
    pub include_warmup: bool,
}

fn split(events: &Batch, context: &Context) -> Result<Vec<ProfileRows<Correlated>>> {
    let ids = ints(events, "correlation_id")?;
    if ids.is_null() {
        return Ok(Vec::new());
    }
    let (starts, durations) = (ints(events, "start_ns")?, ints(events, "duration_ns")?);
    let (step_indices, event_ids) = (ints(events, "step_index")?, ints(events, "event_id")?);
    let mut on_host = Mapped::of(events, "plane", |plane| plane.map(is_host_plane))?;
    let mut kinds = Mapped::of(events, "kind", |kind| Kind::named(kind?))?;
    let mut names = context.syms(events, "name")?;
    let mut ops = context.syms(events, "op_name")?;

    by_profile::split(events, "plane", context, |row| {
        let id = ids.get(row)?;
        let role = match (on_host.get(row)?, kinds.get(row)?) {
            (_, Kind::Duplicate) => return None,
            (true, _) => Role::Call {
                name: names.get(row),
                event_id: event_ids.get(row),
            },
            (false, Kind::Compute | Kind::Collective) => Role::Kernel {
                op: ops.get(row),
                step_index: step_indices.get(row),
            },
            (false, _) => return None,
        };
        Some(Correlated {
            id,
            start_ns: starts.get(row)?,
            duration_ns: durations.get(row)?,
            role,
        })
    })
}

impl SumLaunches {
    fn kernels_by_id<'a>(
        &self,
        events: impl Iterator<Item = &'a Correlated>,
    ) -> HashMap<i64, Launched> {
        let mut by_id = HashMap::<i64, Launched>::default();
        for event in events {
            let Role::Kernel { op, step_index } = event.role else {
                continue;
            };
            let launched = by_id.entry(event.id).or_insert(Launched {
                step_index,
                op,
                has_other_ops: false,
                start_ns: event.start_ns,
                count: 0,
                short_count: 0,
                total_ns: 0,
            });
            if launched.op == Sym::NULL {
                launched.op = op;
            }
            launched.has_other_ops |= op != Sym::NULL && op != launched.op;
            launched.step_index = launched.step_index.min(step_index);
            launched.start_ns = launched.start_ns.min(event.start_ns);
            launched.count += 1;
            launched.short_count += i64::from(event.duration_ns < self.short_ns);
            launched.total_ns += i128::from(event.duration_ns);
        }
        by_id
    }

    fn add_profile(
        &self,
        rows: &ProfileRows<Correlated>,
        all: &Mutex<HashMap<Key, Sums>>,
        context: &Context,
    ) -> Result<()> {
        let Some(profile) = context.steps.profile(rows.profile_id) else {
            return Ok(());
        };
        let events = rows.by_place.values().flatten();
        let mut calls = Vec::new();
        for event in events.clone() {
            if let Role::Call { name, event_id } = event.role {
                let longest_first = (Reverse(event.duration_ns), event.start_ns, event_id);
                calls.push((event.id, longest_first, name));
            }
        }
        calls.sort_unstable_by_key(|(id, longest_first, _)| (*id, *longest_first));
        calls.dedup_by_key(|(id, _, _)| *id);
        let kernels_by_id = self.kernels_by_id(events);

        let mut all = lock(all);
        let room_before = all.capacity();
        for (id, (Reverse(call_ns), start_ns, _), name) in calls {
            let Some(kernels) = kernels_by_id.get(&id) else {
                continue;
            };
            let steps = &context.steps;
            let series = steps.counted_series(profile, kernels.step_index, self.include_warmup);
            let Some(series) = series else {
                continue;
            };
            let op = match kernels.has_other_ops {
                true => Sym::NULL,
                false => kernels.op,
            };
            let call_end_ns = i128::from(start_ns) + i128::from(call_ns);
            let sums = all.entry((series, name, op)).or_default();
            sums.call_count += 1;
            sums.call_ns += i128::from(call_ns);
            sums.kernel_count += kernels.count;
            sums.kernel_ns += kernels.total_ns;
            sums.short_count += kernels.short_count;
            sums.delay_ns += (i128::from(kernels.start_ns) - call_end_ns).max(0);
        }
        let added = all.capacity() - room_before;
        context.kept.grow(added * size_of::<(Key, Sums)>())
    }
}

impl Kernel for SumLaunches {
    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let all = Mutex::default();
        by_profile::each_profile(
            Events::TABLE,
            COLUMNS_OF_EVENTS,
            &context.scan,
            |events| split(events, context),
            |profile| self.add_profile(&profile, &all, context),
        )?;
        let all = unlocked(all);
        let mut table = table_for::<LaunchTimes>(all.len(), context)?;
        for ((series, call_name, op), sums) in all {
            let series = &context.steps.series[series];
            table.push(LaunchTimeRow {
                series_id: series.id,
                run: series.run,
                format: series.format,
                capture: series.capture,
                loop_name: series.loop_name,
                loop_rank: series.loop_rank,
                call_name,
                op,
                call_count: sums.call_count,
                call_ns: fit(sums.call_ns)?,
                kernel_count: sums.kernel_count,
                kernel_ns: fit(sums.kernel_ns)?,
                short_count: sums.short_count,
                delay_ns: fit(sums.delay_ns)?,
            });
        }
        Ok(table)
    }
}
