//! What is still held at the end of each step, by who allocated it: the table function `growth()`.

use foldhash::HashMap;

use super::holders::{self, Change, Holder};
use crate::display::units;
use crate::error::Result;
use crate::kernel::by_profile::Place;
use crate::kernel::context::{Context, SharedTable, fit};
use crate::kernel::steps::{Profile, Step};
use crate::kernel::{Kernel, Output};
use crate::tables::declare::table;
use crate::tables::{Strings, Sym};

/// With fewer steps, growth cannot be told from something that is made once.
const MIN_STEPS: usize = 3;
/// What rises less often, in a trace that is long enough to show it, may be two things made once.
const MIN_RISES: usize = 3;

table! {
    /// The columns are those of `queries/memory_growth.sql`.
    growth: GrowthRow, Growth {
        run: Text,
        profile_id: Int,
        host: Text,
        allocator_name: Text,
        /// NULL in the row of the whole allocator.
        holder: Text,
        step_count: Int,
        first_bytes: Int,
        last_bytes: Int,
        bytes_per_step: Int,
        rising_count: Int,
        is_leak: Bool,
    }
}

/// Buffers that no op is named for are told apart by their size.
type Key = (Holder, Option<u64>);

/// What is held at the ends of the steps, as the changes from one end to the next.
#[derive(Default)]
struct Levels {
    /// By the position of the step. The one after the last step is the rest of the trace.
    changes_bytes: Vec<(usize, i128)>,
}

impl Levels {
    fn add(&mut self, step: usize, bytes: i64) {
        match self.changes_bytes.last_mut() {
            Some((last_step, sum)) if *last_step == step => *sum += i128::from(bytes),
            _ => self.changes_bytes.push((step, bytes.into())),
        }
    }

    fn after_bytes(&self, last_step: usize) -> i128 {
        let so_far = self
            .changes_bytes
            .iter()
            .take_while(|(step, _)| *step <= last_step);
        so_far.map(|(_, bytes)| bytes).sum()
    }

    fn trend(&self, step_count: usize) -> Trend {
        // The first step also makes what is made once, and frees what is older than the trace.
        let later = self
            .changes_bytes
            .iter()
            .filter(|(step, _)| (1..step_count).contains(step));
        let mut changes: Vec<i128> = later.map(|(_, bytes)| *bytes).collect();
        let rising_count = changes.iter().filter(|bytes| **bytes > 0).count();
        let falling_count = changes.iter().filter(|bytes| **bytes < 0).count();
        let (first_bytes, last_bytes) = (self.after_bytes(0), self.after_bytes(step_count - 1));
        // Without the largest rise, so that one that happens once makes no slope.
        changes.sort_unstable();
        let without_largest =
            last_bytes - first_bytes - changes.last().map_or(0, |bytes| *bytes.max(&0));
        let bytes_per_step = without_largest / (step_count as i128 - 2);
        // A host that runs ahead holds the results of queued steps, and lets them go in the end.
        let is_kept = self.after_bytes(step_count) - first_bytes > (last_bytes - first_bytes) / 2;
        let is_still_rising = last_bytes > self.after_bytes((step_count - 1) * 2 / 3);
        Trend {
            first_bytes,
            last_bytes,
            bytes_per_step,
            rising_count,
            keeps_growing: bytes_per_step > 0
                && rising_count > 2 * falling_count
                && rising_count >= MIN_RISES.min(step_count - 1)
                && is_kept
                && is_still_rising,
        }
    }
}

struct Trend {
    first_bytes: i128,
    last_bytes: i128,
    bytes_per_step: i128,
    rising_count: usize,
    keeps_growing: bool,
}

#[derive(Default)]
pub(crate) struct MeasureGrowth(SharedTable<Growth>);

/// When each step of the main loop ends on the host, where memory is taken and given back.
fn step_ends_ns(profile: &Profile, context: &Context) -> Vec<i64> {
    let steps = context.steps.of_profile(profile).iter();
    let of_main_loop = steps.filter(|step| step.series == profile.main_series);
    let mut ends_ns: Vec<_> = of_main_loop
        .filter_map(Step::marker)
        .map(|it| it.end_ns)
        .collect();
    ends_ns.sort_unstable();
    ends_ns
}

fn title(&(holder, size_bytes): &Key, names: &Strings) -> String {
    match (size_bytes, holder.scope) {
        (Some(bytes), _) => format!("buffers of {}", units::bytes(bytes as f64)),
        (None, Sym::NULL) => holder.with_line(names.get(holder.op), names),
        (None, scope) => {
            let path = format!("{}/{}", names.get(scope), names.get(holder.op));
            holder.with_line(path.trim_end_matches('/'), names)
        }
    }
}

impl MeasureGrowth {
    fn add_allocator(
        &self,
        profile: &Profile,
        place: Place,
        changes: &[Change],
        ends_ns: &[i64],
        context: &Context,
    ) -> Result<()> {
        let (mut whole, mut by_holder) = (Levels::default(), HashMap::<Key, Levels>::default());
        for change in changes {
            let step = ends_ns.partition_point(|end_ns| *end_ns < change.time_ns);
            let size_bytes = (!change.holder.is_named()).then_some(change.bytes.unsigned_abs());
            whole.add(step, change.bytes);
            by_holder
                .entry((change.holder, size_bytes))
                .or_default()
                .add(step, change.bytes);
        }
        let whole = whole.trend(ends_ns.len());
        let push = |holder, trend: &Trend| {
            let row = GrowthRow {
                run: profile.run,
                profile_id: profile.id,
                host: place.host,
                allocator_name: place.name,
                step_count: ends_ns.len() as i64,
                holder,
                first_bytes: fit(trend.first_bytes)?,
                last_bytes: fit(trend.last_bytes)?,
                bytes_per_step: fit(trend.bytes_per_step)?,
                rising_count: trend.rising_count as i64,
                // A holder also grows while it replaces buffers that are older than the trace.
                is_leak: trend.keeps_growing && whole.keeps_growing,
            };
            self.0.room_for(1, context)?.push(row);
            Ok(())
        };
        for (key, levels) in by_holder {
            let trend = levels.trend(ends_ns.len());
            if trend.last_bytes > 0 {
                let title = title(&key, &context.names());
                let title = context.names().intern(title);
                push(title, &trend)?;
            }
        }
        push(Sym::NULL, &whole)
    }
}

impl Kernel for MeasureGrowth {
    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let profiles = context.steps.profiles.iter();
        let long_enough =
            profiles.filter(|profile| step_ends_ns(profile, context).len() >= MIN_STEPS);
        holders::each_profile(&long_enough.map(|it| it.id).collect(), context, |memory| {
            let Some(profile) = context.steps.profile(memory.profile_id) else {
                return Ok(());
            };
            let ends_ns = step_ends_ns(profile, context);
            memory.by_place.iter().try_for_each(|(place, changes)| {
                self.add_allocator(profile, *place, changes, &ends_ns, context)
            })
        })?;
        Ok(self.0.into_output())
    }
}
