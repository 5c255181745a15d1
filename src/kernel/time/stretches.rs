//! The times over which a device is measured: `queries/_stretches.sql` and `queries/_cuts.sql`.

use foldhash::HashMap;

use super::work::{self, ProfileWork};
use crate::error::Result;
use crate::kernel::context::{Context, ints};
use crate::kernel::steps::{Profile, Step};
use crate::kernel::sweep::Interval;
use crate::tables::shared::Diagnostics;
use crate::tables::{Batch, Builder, Sym};

pub(crate) const CUT_COLUMNS: &[&str] = &["profile_id", "device", "cut_ns"];

/// From when the trace of each device is missing, if it is.
pub(crate) struct Cuts(HashMap<(i64, Sym), i64>);

impl Cuts {
    pub(crate) fn read(context: &Context) -> Result<Cuts> {
        let read = |batch: &Batch| {
            let (profile_ids, times) = (ints(batch, "profile_id")?, ints(batch, "cut_ns")?);
            let mut devices = context.syms(batch, "device")?;
            let read_row = |row| Some(((profile_ids.get(row)?, devices.get(row)), times.get(row)?));
            Ok((0..batch.rows).filter_map(read_row).collect::<Vec<_>>())
        };
        let mut cuts = HashMap::<_, i64>::default();
        context
            .scan
            .each_piece(Diagnostics::TABLE, CUT_COLUMNS, read, |read| {
                for (key, cut_ns) in read
                    .into_iter()
                    .filter(|((_, device), _)| *device != Sym::NULL)
                {
                    let earliest_ns = cuts.entry(key).or_insert(cut_ns);
                    *earliest_ns = cut_ns.min(*earliest_ns);
                }
                Ok(())
            })?;
        Ok(Cuts(cuts))
    }

    pub(in crate::kernel) fn of(&self, profile_id: i64, device: Sym) -> Option<i64> {
        self.0.get(&(profile_id, device)).copied()
    }
}

/// The wall time of a step, or all of a profile that has no steps.
#[derive(Clone, Copy)]
pub(in crate::kernel) struct Stretch<'a> {
    pub step: Option<&'a Step>,
    pub time: Interval,
}

/// A profile's stretches, for a device that was traced throughout.
pub(in crate::kernel) fn of_profile<'a>(
    profile: &Profile,
    work: &ProfileWork,
    context: &'a Context,
) -> Vec<Stretch<'a>> {
    let Some(extent) = work::extent(work) else {
        return Vec::new();
    };
    let steps = context.steps.of_profile(profile);
    if steps.is_empty() {
        return vec![Stretch {
            step: None,
            time: extent,
        }];
    }
    let timed = steps.iter().filter(|step| step.is_timed());
    timed
        .map(|step| Stretch {
            step: Some(step),
            time: step.wall_or(extent),
        })
        .collect()
}

/// Those of [`of_profile`] that statistics count.
pub(in crate::kernel) fn counted<'a>(
    profile: &Profile,
    work: &ProfileWork,
    include_warmup: bool,
    context: &'a Context,
) -> Vec<Stretch<'a>> {
    let mut counted = of_profile(profile, work, context);
    counted.retain(|it| it.step.is_none_or(|step| step.is_counted(include_warmup)));
    counted
}

/// As much of `stretches` as lies before a cut.
pub(in crate::kernel) fn before<'a>(
    cut_ns: Option<i64>,
    stretches: &[Stretch<'a>],
) -> Vec<Stretch<'a>> {
    let mut traced = stretches.to_vec();
    if let Some(cut_ns) = cut_ns {
        traced.retain(|stretch| stretch.time.start_ns < cut_ns);
        for stretch in &mut traced {
            stretch.time.end_ns = stretch.time.end_ns.min(cut_ns);
        }
    }
    traced
}
