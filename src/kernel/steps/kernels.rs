//! The profiles and the steps, as tables.

use super::{Profile, Step, Steps};
use crate::error::Result;
use crate::kernel::context::{Context, nulls_last, table_for};
use crate::kernel::{Kernel, Output};
use crate::tables::Sym;
use crate::tables::declare::table;

table! {
    /// The rows of `queries/_distinct_profiles.sql`.
    distinct_profiles: DistinctProfileRow, DistinctProfiles {
        run: Text,
        profile_id: Int,
        step: OptInt,
        host: Text,
        capture: Text,
        origin_ns: OptInt,
        end_ns: OptInt,
        fingerprint: Int,
        format: Text,
    }
}

table! {
    /// The rows of `queries/_step_slots.sql`.
    step_slots: SlotRow, Slots {
        run: Text,
        format: Text,
        capture: Text,
        series_id: Int,
        loop_rank: Int,
        profile_id: Int,
        origin_ns: OptInt,
        fingerprint: Int,
        profile_step: OptInt,
        profile_host: Text,
        host: Text,
        step_index: OptInt,
        step: OptInt,
        origin: Text,
        start_ns: OptInt,
        duration_ns: OptInt,
        wall_start_ns: OptInt,
        wall_ns: OptInt,
        has_wall_time: OptBool,
        is_timed: Bool,
        is_warmup: Bool,
        is_counted: Bool,
        loop_name: Text,
        series_step_count: Int,
        profile_step_count: Int,
    }
}

pub(crate) struct ListProfiles;

impl Kernel for ListProfiles {
    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let profiles = &context.steps.profiles;
        let mut table = table_for::<DistinctProfiles>(profiles.len(), context)?;
        for profile in profiles {
            table.push(DistinctProfileRow {
                run: profile.run,
                profile_id: profile.id,
                step: profile.step,
                host: profile.host,
                capture: profile.folder,
                origin_ns: profile.origin_ns,
                end_ns: profile.end_ns,
                fingerprint: profile.fingerprint,
                format: profile.format,
            });
        }
        Ok(table)
    }
}

/// Some rows of `step_slots`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ListSlots {
    pub include_warmup: bool,
    pub choice: SlotChoice,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum SlotChoice {
    All,
    /// Those of `queries/_typical_slots.sql`.
    Typical,
    /// Those of `queries/_walked_steps.sql`.
    Walked {
        step: Option<i64>,
        profile_id: Option<i64>,
    },
}

/// A step, or with none, the work of the profile outside its steps.
#[derive(Clone, Copy)]
struct Slot<'a> {
    profile: &'a Profile,
    step: Option<&'a Step>,
}

impl Slot<'_> {
    fn series(self) -> usize {
        self.step
            .map_or(self.profile.main_series, |step| step.series)
    }
}

impl Kernel for ListSlots {
    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let slots = self.choose(&context.steps);
        let mut table = table_for::<Slots>(slots.len(), context)?;
        let traced_step = context.names().intern("step_stats");
        for slot in slots {
            table.push(self.row(slot, &context.steps, traced_step));
        }
        Ok(table)
    }
}

impl ListSlots {
    fn choose<'a>(&self, all: &'a Steps) -> Vec<Slot<'a>> {
        let mut slots = Vec::new();
        for profile in &all.profiles {
            let steps = all.of_profile(profile).iter().map(Some).chain([None]);
            slots.extend(steps.map(|step| Slot { profile, step }));
        }
        let is_counted = |step: &Step| step.is_counted(self.include_warmup);
        match self.choice {
            SlotChoice::All => slots,
            SlotChoice::Typical => {
                let medians = median_steps(&slots, |step| {
                    is_counted(step) && step.wall_start_ns.is_some() && step.wall_ns.is_some()
                });
                slots.retain(|slot| all.series[slot.series()].step_count(self.include_warmup) == 0);
                [medians, slots].concat()
            }
            SlotChoice::Walked {
                step: None,
                profile_id: None,
            } => median_steps(&slots, is_counted),
            SlotChoice::Walked {
                step: number,
                profile_id,
            } => median_steps(&slots, |step| {
                (number.is_none() || number == step.number)
                    && profile_id.is_none_or(|id| id == step.profile_id)
            }),
        }
    }

    /// `traced_step` is the `origin` of a step whose marker always has its wall time.
    fn row(&self, slot: Slot<'_>, all: &Steps, traced_step: Sym) -> SlotRow<'static> {
        let (profile, series) = (slot.profile, &all.series[slot.series()]);
        let outside_steps = SlotRow {
            run: series.run,
            format: series.format,
            capture: series.capture,
            series_id: series.id,
            loop_rank: series.loop_rank,
            loop_name: series.loop_name,
            series_step_count: series.step_count(self.include_warmup),
            profile_id: profile.id,
            origin_ns: profile.origin_ns,
            fingerprint: profile.fingerprint,
            profile_step: profile.step,
            profile_host: profile.host,
            profile_step_count: profile.steps.len() as i64,
            host: profile.host,
            is_counted: true,
            ..SlotRow::default()
        };
        let Some(step) = slot.step else {
            return outside_steps;
        };
        SlotRow {
            host: step.host,
            step_index: Some(step.index),
            step: step.number,
            origin: step.origin,
            start_ns: step.start_ns,
            duration_ns: step.duration_ns,
            wall_start_ns: step.wall_start_ns,
            wall_ns: step.wall_ns,
            has_wall_time: Some(step.has_stored_wall || step.origin == traced_step),
            is_timed: step.is_timed(),
            is_warmup: step.is_warmup,
            is_counted: step.is_counted(self.include_warmup),
            ..outside_steps
        }
    }
}

/// For each series, the middle one by wall time of the steps that pass the test. Of two middle
/// steps it is the shorter.
fn median_steps<'a>(slots: &[Slot<'a>], is_candidate: impl Fn(&Step) -> bool) -> Vec<Slot<'a>> {
    let mut candidates = slots.to_vec();
    candidates.retain(|slot| slot.step.is_some_and(&is_candidate));
    candidates.sort_by_key(|slot| {
        let step = slot.step;
        step.map(|step| {
            (
                step.series,
                nulls_last(step.wall_ns),
                step.profile_id,
                step.index,
            )
        })
    });
    let by_series = candidates.chunk_by(|a, b| a.series() == b.series());
    by_series
        .map(|steps| steps[(steps.len() - 1) / 2])
        .collect()
}
