//! The longest times in which a device ran nothing: `queries/_longest_gaps.sql`.

use std::cmp::{Ordering, Reverse};
use std::sync::Mutex;

use foldhash::HashMap;

use super::stretches::Cuts;
use super::work::{ProfileWork, Work};
use crate::error::Result;
use crate::kernel::by_profile::Place;
use crate::kernel::context::{Context, device_type, nulls_last, table_for, text_order, unlocked};
use crate::kernel::steps::Profile;
use crate::kernel::sweep::{Instant, Interval, Sweep};
use crate::kernel::{Kernel, Output};
use crate::parallel::lock;
use crate::tables::declare::table;
use crate::tables::{Strings, Sym};

table! {
    /// The rows of `queries/_longest_gaps.sql`.
    longest_gaps: GapRow, LongestGaps {
        run: Text,
        format: Text,
        capture: Text,
        step: OptInt,
        host: Text,
        device: Text,
        gap_ns: Int,
        op_before: Text,
        op_after: Text,
        start_ns: Int,
        profile_id: Int,
        place: Int,
    }
}

struct Gap {
    time: Interval,
    profile_id: i64,
    place: Place,
    op_before: Sym,
    op_after: Sym,
    step: Option<i64>,
}

/// The main series of a capture, and a type of device.
type ListKey = (usize, Option<String>);

pub(crate) struct FindGaps {
    top: usize,
    include_warmup: bool,
    cuts: Cuts,
    /// Each list has its longest gaps among others.
    longest: Mutex<HashMap<ListKey, Vec<Gap>>>,
}

impl FindGaps {
    pub(crate) fn new(top: usize, include_warmup: bool, context: &Context) -> Result<FindGaps> {
        Ok(FindGaps {
            top,
            include_warmup,
            cuts: Cuts::read(context)?,
            longest: Mutex::default(),
        })
    }

    /// Puts gaps in order, and keeps the first `top`.
    fn keep_longest(&self, gaps: &mut Vec<Gap>, names: &Strings) {
        let key = |gap: &Gap| {
            (
                Reverse(gap.time.length_ns()),
                gap.time.start_ns,
                gap.profile_id,
            )
        };
        gaps.sort_by(|a, b| {
            (key(a).cmp(&key(b)))
                .then_with(|| text_order(names, a.place.host, b.place.host))
                .then_with(|| text_order(names, a.place.name, b.place.name))
        });
        gaps.truncate(self.top);
    }

    /// Some gaps of one device, among which are its longest.
    fn of_device(
        &self,
        ops: &[Work],
        place: Place,
        profile: &Profile,
        context: &Context,
    ) -> Vec<Gap> {
        let first_step = context.steps.step(profile, 0);
        let skips_first_step = !self.include_warmup && first_step.is_some_and(|it| it.is_warmup);
        let cut_ns = self.cuts.of(profile.id, place.name);

        let mut gaps = Vec::new();
        // A gap no longer than this is not among the longest, as `top` earlier ones are as long.
        let mut too_short_ns = 0;
        let mut latest_step = None;
        let mut sweep = Sweep::new(ops);
        while let Some(instant) = sweep.next_instant() {
            latest_step = instant
                .started
                .iter()
                .map(Work::step_index)
                .fold(latest_step, Ord::max);
            let (false, Some(end_ns)) = (instant.is_busy, instant.next_ns) else {
                continue;
            };
            if instant.length_ns() <= too_short_ns || cut_ns.is_some_and(|cut_ns| end_ns >= cut_ns)
            {
                continue;
            }
            let Some((before, after)) = neighbours(&instant, context) else {
                continue;
            };
            if skips_first_step && latest_step.or(after.step_index()) == Some(0) {
                continue;
            }
            let step = after
                .step_index()
                .and_then(|index| context.steps.step(profile, index));
            gaps.push(Gap {
                time: Interval {
                    start_ns: instant.time_ns,
                    end_ns,
                },
                profile_id: profile.id,
                place,
                op_before: before.name,
                op_after: after.name,
                step: step.and_then(|step| step.number),
            });
            if gaps.len() / 2 >= self.top {
                self.keep_longest(&mut gaps, &context.names());
                too_short_ns = gaps.last().map_or(0, |gap| gap.time.length_ns());
            }
        }
        gaps
    }
}

/// The ops on either side of the gap that begins at `instant`.
fn neighbours<'a>(
    instant: &Instant<'_, 'a, Work>,
    context: &Context,
) -> Option<(&'a Work, &'a Work)> {
    let by_name = |a: &Work, b: &Work| -> Ordering { text_order(&context.names(), a.name, b.name) };
    let before = instant.ended.iter().copied().min_by(|a, b| {
        let latest_first = b.time.start_ns.cmp(&a.time.start_ns);
        latest_first.then_with(|| by_name(a, b))
    });
    let starting = instant.later.iter();
    let starting = starting.take_while(|op| Some(op.time.start_ns) == instant.next_ns);
    let after = starting.min_by(|a, b| {
        (a.time.end_ns.cmp(&b.time.end_ns))
            .then_with(|| by_name(a, b))
            .then_with(|| nulls_last(a.step_index()).cmp(&nulls_last(b.step_index())))
    });
    before.zip(after)
}

impl Kernel for FindGaps {
    fn visit_work(&self, work: &ProfileWork, context: &Context) -> Result<()> {
        let Some(profile) = context.steps.profile(work.profile_id) else {
            return Ok(());
        };
        for (place, ops) in &work.by_place {
            let gaps = self.of_device(ops, *place, profile, context);
            let mut longest = lock(&self.longest);
            let names = context.names();
            let device = (place.name != Sym::NULL).then(|| names.get(place.name));
            let key = (
                profile.main_series,
                device.map(|it| device_type(it).to_owned()),
            );
            let known = longest.entry(key).or_default();
            let room_before = known.capacity();
            known.extend(gaps);
            context
                .kept
                .grow((known.capacity() - room_before) * size_of::<Gap>())?;
            if known.len() / 2 >= self.top {
                self.keep_longest(known, &names);
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let mut longest = unlocked(std::mem::take(&mut self.longest));
        for gaps in longest.values_mut() {
            self.keep_longest(gaps, &context.names());
        }
        let mut table = table_for::<LongestGaps>(longest.values().map(Vec::len).sum(), context)?;
        for ((series, _), gaps) in longest {
            let series = &context.steps.series[series];
            for (place, gap) in (1..).zip(gaps) {
                table.push(GapRow {
                    run: series.run,
                    format: series.format,
                    capture: series.capture,
                    step: gap.step,
                    host: gap.place.host,
                    device: gap.place.name,
                    gap_ns: gap.time.length_ns(),
                    op_before: gap.op_before,
                    op_after: gap.op_after,
                    start_ns: gap.time.start_ns,
                    profile_id: gap.profile_id,
                    place,
                });
            }
        }
        Ok(table)
    }
}
