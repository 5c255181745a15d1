//! The idle time of each device by its cause: the table function `idle_times()`.

use std::sync::Mutex;

use foldhash::HashMap;

use super::blame::{Blame, Surroundings};
use super::host::HostEvents;
use super::track::Track;
use crate::error::Result;
use crate::kernel::by_profile::Place;
use crate::kernel::context::{Context, fit, table_for, unlocked};
use crate::kernel::time::stretches::{self, Cuts, Stretch};
use crate::kernel::time::work::ProfileWork;
use crate::kernel::{Kernel, Output};
use crate::parallel::lock;
use crate::tables::declare::table;
use crate::tables::device::is_cpu;

table! {
    /// The columns are those of `queries/idle_causes.sql`.
    idle_times: IdleRow, IdleTimes {
        series_id: Int,
        run: Text,
        format: Text,
        capture: Text,
        loop_name: Text,
        loop_rank: Int,
        host: Text,
        device: Text,
        cause: Text,
        subject: Text,
        detail: Text,
        idle_ns: Int,
        /// The counted time of the device.
        wall_ns: Int,
        step_count: Int,
        worst_step: OptInt,
        worst_ns: Int,
    }
}

#[derive(Default)]
struct Sums {
    idle_ns: i128,
    step_count: i64,
    /// The most time in one step, and that step's number.
    worst: (i64, Option<i64>),
}

#[derive(Default)]
struct DeviceSums {
    wall_ns: i128,
    by_blame: HashMap<Blame, Sums>,
}

pub(crate) struct SplitIdleTime {
    include_warmup: bool,
    cuts: Cuts,
    /// By series and device.
    sums: Mutex<HashMap<(usize, Place), DeviceSums>>,
}

impl SplitIdleTime {
    pub(crate) fn new(include_warmup: bool, context: &Context) -> Result<SplitIdleTime> {
        Ok(SplitIdleTime {
            include_warmup,
            cuts: Cuts::read(context)?,
            sums: Mutex::default(),
        })
    }

    fn add(
        &self,
        key: (usize, Place),
        stretch: &Stretch<'_>,
        parts: &[(Blame, i64)],
        context: &Context,
    ) -> Result<()> {
        let mut all = lock(&self.sums);
        let device = all.entry(key).or_default();
        let room_before = device.by_blame.capacity();
        device.wall_ns += i128::from(stretch.time.length_ns().max(0));
        for (blame, idle_ns) in parts {
            let sums = device.by_blame.entry(*blame).or_default();
            sums.idle_ns += i128::from(*idle_ns);
            sums.step_count += i64::from(stretch.step.is_some());
            sums.worst = sums
                .worst
                .max((*idle_ns, stretch.step.and_then(|step| step.number)));
        }
        let added = device.by_blame.capacity() - room_before;
        context.kept.grow(added * size_of::<(Blame, Sums)>())
    }
}

impl Kernel for SplitIdleTime {
    fn visit_host(&self, host: &HostEvents, work: &ProfileWork, context: &Context) -> Result<()> {
        let Some(profile) = context.steps.profile(work.profile_id) else {
            return Ok(());
        };
        let counted = stretches::counted(profile, work, self.include_warmup, context);
        let surroundings = Surroundings::of(host, work, context.steps.of_profile(profile), context);
        let mut of_step = HashMap::<Blame, i64>::default();
        for (place, ops) in &work.by_place {
            let is_accelerator = !is_cpu(context.names().get(place.name));
            let mut judge = surroundings.judge(is_accelerator);
            let busy = Track::covering(ops.iter().map(|op| op.time));
            let mut busy = busy.cursor();
            for stretch in stretches::before(self.cuts.of(profile.id, place.name), &counted) {
                judge.each_part(stretch.time, &mut busy, |time, blame| {
                    let idle_ns = of_step.entry(blame).or_default();
                    *idle_ns = idle_ns.saturating_add(time.length_ns());
                });
                let series = stretch.step.map_or(profile.main_series, |step| step.series);
                self.add(
                    (series, *place),
                    &stretch,
                    &Vec::from_iter(of_step.drain()),
                    context,
                )?;
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let all = unlocked(self.sums);
        let row_count = all.values().map(|device| device.by_blame.len()).sum();
        let mut table = table_for::<IdleTimes>(row_count, context)?;
        for ((series, place), device) in all {
            let series = &context.steps.series[series];
            for (blame, sums) in device.by_blame {
                table.push(IdleRow {
                    series_id: series.id,
                    run: series.run,
                    format: series.format,
                    capture: series.capture,
                    loop_name: series.loop_name,
                    loop_rank: series.loop_rank,
                    host: place.host,
                    device: place.name,
                    cause: context.names().intern(blame.cause.name()),
                    subject: blame.subject,
                    detail: blame.detail,
                    idle_ns: fit(sums.idle_ns)?,
                    wall_ns: fit(device.wall_ns)?,
                    step_count: sums.step_count,
                    worst_step: sums.worst.1,
                    worst_ns: sums.worst.0,
                });
            }
        }
        Ok(table)
    }
}
