//! Time at each level of concurrency: `queries/_concurrency.sql`.

use std::sync::Mutex;

use foldhash::HashMap;

use super::stretches::{self, Cuts};
use super::work::{ProfileWork, Work};
use crate::error::Result;
use crate::kernel::by_profile::Place;
use crate::kernel::context::{Context, fit, table_for, unlocked};
use crate::kernel::sweep::{self, Interval, Sweep};
use crate::kernel::{Kernel, Output};
use crate::parallel::lock;
use crate::tables::declare::table;

table! {
    /// The rows of `queries/_concurrency.sql`.
    concurrency_times: ConcurrencyRow, ConcurrencyTimes {
        run: Text,
        format: Text,
        capture: Text,
        host: Text,
        device: Text,
        concurrency: Int,
        total_ns: Int,
    }
}

pub(crate) struct MeasureConcurrency {
    include_warmup: bool,
    cuts: Cuts,
    /// By the main series of a capture, the device and the level.
    times_ns: Mutex<HashMap<(usize, Place, usize), i128>>,
}

impl MeasureConcurrency {
    pub(crate) fn new(include_warmup: bool, context: &Context) -> Result<MeasureConcurrency> {
        Ok(MeasureConcurrency {
            include_warmup,
            cuts: Cuts::read(context)?,
            times_ns: Mutex::default(),
        })
    }
}

impl Kernel for MeasureConcurrency {
    fn visit_work(&self, work: &ProfileWork, context: &Context) -> Result<()> {
        let Some(profile) = context.steps.profile(work.profile_id) else {
            return Ok(());
        };
        let counted = stretches::counted(profile, work, self.include_warmup, context);
        for (place, ops) in &work.by_place {
            let traced = stretches::before(self.cuts.of(profile.id, place.name), &counted);
            let windows = sweep::union(traced.iter().map(|stretch| stretch.time).collect());
            let levels_ns = times_by_level(ops, &windows).into_iter().enumerate();
            let mut times_ns = lock(&self.times_ns);
            for (level, time_ns) in levels_ns.filter(|(_, time_ns)| *time_ns > 0) {
                *times_ns
                    .entry((profile.main_series, *place, level))
                    .or_default() += time_ns;
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let times_ns = unlocked(self.times_ns);
        let mut table = table_for::<ConcurrencyTimes>(times_ns.len(), context)?;
        for ((series, place, level), time_ns) in times_ns {
            let series = &context.steps.series[series];
            table.push(ConcurrencyRow {
                run: series.run,
                format: series.format,
                capture: series.capture,
                host: place.host,
                device: place.name,
                concurrency: level as i64,
                total_ns: fit(time_ns)?,
            });
        }
        Ok(table)
    }
}

/// The time within `windows` at each level, from 0. The windows are in order and do not overlap.
fn times_by_level(ops: &[Work], mut windows: &[Interval]) -> Vec<i128> {
    let whole_ns = windows.iter().map(|window| i128::from(window.length_ns()));
    let mut times_ns = vec![whole_ns.sum()];
    let mut inner_count = 0;
    let mut sweep = Sweep::new(ops);
    while let Some(instant) = sweep.next_instant() {
        inner_count += instant.started.iter().filter(|op| !op.is_enclosing).count();
        inner_count -= instant.ended.iter().filter(|op| !op.is_enclosing).count();
        let (true, Some(next_ns)) = (instant.is_busy, instant.next_ns) else {
            continue;
        };
        // An op that encloses others counts only while nothing else runs.
        let level = inner_count.max(1);
        if times_ns.len() <= level {
            times_ns.resize(level + 1, 0);
        }
        while let [first, later @ ..] = windows
            && first.end_ns <= instant.time_ns
        {
            windows = later;
        }
        for window in windows
            .iter()
            .take_while(|window| window.start_ns < next_ns)
        {
            let overlap = Interval {
                start_ns: window.start_ns.max(instant.time_ns),
                end_ns: window.end_ns.min(next_ns),
            };
            times_ns[level] += i128::from(overlap.length_ns());
            times_ns[0] -= i128::from(overlap.length_ns());
        }
    }
    times_ns
}
