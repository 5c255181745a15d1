//! Which profiles and steps count: `queries/_step_slots.sql`, and the fragments before it.

pub(super) mod kernels;
mod profiles;
mod series;

use std::ops::Range;

use foldhash::HashMap;

pub(super) use self::profiles::{PROFILE_COLUMNS, Profile};
pub(super) use self::series::STEP_COLUMNS;
use super::context::Context;
use super::sweep::Interval;
use crate::error::Result;
use crate::tables::Sym;

/// The distinct profiles, and their steps if those were read.
#[derive(Default)]
pub(super) struct Steps {
    pub profiles: Vec<Profile>,
    /// Each profile's steps are together, in order of `step_index`.
    pub steps: Vec<Step>,
    pub series: Vec<Series>,
    /// Positions in `profiles`.
    position_of_id: HashMap<i64, usize>,
}

/// A row of the table `steps`, and what follows from the others.
pub(super) struct Step {
    pub profile_id: i64,
    pub index: i64,
    pub number: Option<i64>,
    pub host: Sym,
    pub origin: Sym,
    pub loop_name: Sym,
    pub start_ns: Option<i64>,
    pub duration_ns: Option<i64>,
    /// These two are the marker's times, unless `has_stored_wall`.
    pub wall_start_ns: Option<i64>,
    pub wall_ns: Option<i64>,
    /// Whether any step of its profile was stored with a wall time.
    pub has_stored_wall: bool,
    /// The column `is_warm`.
    pub is_known_warm: bool,
    pub is_warmup: bool,
    /// Its position in [`Steps::series`].
    pub series: usize,
}

/// One loop of one capture in one format.
pub(super) struct Series {
    pub id: i64,
    pub run: Sym,
    pub format: Sym,
    pub capture: Sym,
    pub loop_name: Sym,
    pub loop_rank: i64,
    timed_count: i64,
    warmup_count: i64,
}

impl Step {
    /// False if the trace stopped before its work ran.
    pub(super) fn is_timed(&self) -> bool {
        self.wall_ns.is_some() || !self.has_stored_wall
    }

    pub(super) fn is_counted(&self, include_warmup: bool) -> bool {
        self.is_timed() && (include_warmup || !self.is_warmup)
    }

    /// The time of the event that it was found by.
    pub(super) fn marker(&self) -> Option<Interval> {
        Some(Interval {
            start_ns: self.start_ns?,
            end_ns: end_ns(self.start_ns, self.duration_ns)?,
        })
    }

    /// Its wall time. An end that is unknown is that of `fallback`.
    pub(super) fn wall_or(&self, fallback: Interval) -> Interval {
        Interval {
            start_ns: self.wall_start_ns.unwrap_or(fallback.start_ns),
            end_ns: end_ns(self.wall_start_ns, self.wall_ns).unwrap_or(fallback.end_ns),
        }
    }
}

pub(super) fn end_ns(start_ns: Option<i64>, length_ns: Option<i64>) -> Option<i64> {
    Some(start_ns?.saturating_add(length_ns?))
}

impl Series {
    pub(super) fn step_count(&self, include_warmup: bool) -> i64 {
        self.timed_count - if include_warmup { 0 } else { self.warmup_count }
    }
}

impl Steps {
    pub(super) fn read(with_steps: bool, context: &Context) -> Result<Steps> {
        let profiles = profiles::read_distinct(context)?;
        let positions = profiles.iter().enumerate();
        let mut all = Steps {
            position_of_id: positions.map(|(at, profile)| (profile.id, at)).collect(),
            profiles,
            ..Steps::default()
        };
        if with_steps {
            series::add_steps(&mut all, context)?;
        }
        Ok(all)
    }

    /// `None` for a copy, and for a profile without timings.
    pub(super) fn profile(&self, profile_id: i64) -> Option<&Profile> {
        Some(&self.profiles[*self.position_of_id.get(&profile_id)?])
    }

    pub(super) fn of_profile(&self, profile: &Profile) -> &[Step] {
        &self.steps[Range::clone(&profile.steps)]
    }

    pub(super) fn step(&self, profile: &Profile, step_index: i64) -> Option<&Step> {
        let steps = self.of_profile(profile);
        let in_its_place = usize::try_from(step_index)
            .ok()
            .and_then(|at| steps.get(at));
        in_its_place
            .filter(|step| step.index == step_index)
            .or_else(|| {
                let found = steps.binary_search_by_key(&step_index, |step| step.index);
                found.ok().map(|position| &steps[position])
            })
    }

    /// The series in which statistics count a row, if they do.
    pub(super) fn counted_series(
        &self,
        profile: &Profile,
        step_index: Option<i64>,
        include_warmup: bool,
    ) -> Option<usize> {
        let Some(step_index) = step_index else {
            return Some(profile.main_series);
        };
        let step = self.step(profile, step_index)?;
        step.is_counted(include_warmup).then_some(step.series)
    }
}
