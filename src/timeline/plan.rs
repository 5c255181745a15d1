//! The first pass over the inputs: which profiles to draw, and where each run's time starts.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::TimelineOptions;
use super::rows::{LineKey, is_duplicate};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::tables::shared::{Allocations, Profiles, Steps};
use crate::tables::step_stats::{NodeStats, Tracks};
use crate::tables::xspace::{Events, Lines};
use crate::tables::{Batch, Builder, Columns, EARLIEST_UNIX_NS, Wanted};

const PROFILES: Columns<4, 2> = Columns {
    ints: ["profile_id", "fingerprint", "step", "is_partial"],
    texts: ["run", "message_type"],
};
const TRACKS: Columns<0, 2> = Columns {
    ints: [],
    texts: ["device_name", "role"],
};
const LINES: Columns<3, 0> = Columns {
    ints: ["profile_id", "line_index", "line_id"],
    texts: [],
};
const STEPS: Columns<3, 0> = Columns {
    ints: ["profile_id", "step", "start_ns"],
    texts: [],
};
/// Both `node_stats` and `events` have these columns.
const SLICES: Columns<3, 1> = Columns {
    ints: ["profile_id", "step", "start_ns"],
    texts: ["kind"],
};
const ALLOCATIONS: Columns<3, 0> = Columns {
    ints: ["profile_id", "step", "time_ns"],
    texts: [],
};

/// What must be known of all the inputs before the first row can be drawn.
pub(super) struct DrawingPlan {
    runs: Vec<Run>,
    /// By profile id, a position in `runs`. A profile that is not to be drawn has none.
    run_positions: HashMap<i64, usize>,
    /// `tracks.role`, by `tracks.device_name`.
    roles: HashMap<String, String>,
    line_ids: HashMap<LineKey, i64>,
}

impl DrawingPlan {
    /// Reads the inputs. It fails if there is nothing to draw.
    pub(super) fn of(
        inputs: &Inputs,
        options: &TimelineOptions,
        control: &Control,
    ) -> Result<DrawingPlan> {
        let mut wanted = Wanted::default();
        PROFILES.want(Profiles::TABLE, &mut wanted);
        TRACKS.want(Tracks::TABLE, &mut wanted);
        LINES.want(Lines::TABLE, &mut wanted);
        STEPS.want(Steps::TABLE, &mut wanted);
        SLICES.want(NodeStats::TABLE, &mut wanted);
        SLICES.want(Events::TABLE, &mut wanted);
        ALLOCATIONS.want(Allocations::TABLE, &mut wanted);

        let mut planner = Planner::new(options);
        inputs.stream(&wanted, control, |batch| planner.add(&batch))?;
        planner.finish()
    }

    /// The run of a profile, or `None` if the profile is not to be drawn.
    pub(super) fn run_of(&self, profile_id: i64) -> Option<&Run> {
        let position = self.run_positions.get(&profile_id)?;
        Some(&self.runs[*position])
    }

    pub(super) fn role_of(&self, device_name: &str) -> Option<&str> {
        self.roles.get(device_name).map(String::as_str)
    }

    /// The id that the profiler gave a line, which is the same in each profile of a process.
    pub(super) fn line_id(&self, line: LineKey) -> Option<i64> {
        self.line_ids.get(&line).copied()
    }

    /// By the name of a run, the Unix time that its 0 stands for, if it has one.
    pub(super) fn unix_origins_ns(&self) -> BTreeMap<&str, i64> {
        self.runs
            .iter()
            .filter_map(|run| Some((run.name.as_str(), run.earliest.unix_ns?)))
            .collect()
    }
}

/// A run with something to draw.
pub(super) struct Run {
    pub name: String,
    earliest: EarliestTimes,
}

impl Run {
    /// A time as the trace gives it. Viewers read microseconds as doubles, which near today's
    /// Unix time are 250 ns apart. Counting from the start of the run keeps every nanosecond.
    pub(super) fn since_start_ns(&self, time_ns: i64) -> Option<i64> {
        let start_ns = if is_unix_time(time_ns) {
            self.earliest.unix_ns?
        } else {
            self.earliest.relative_ns?
        };
        time_ns.checked_sub(start_ns)
    }
}

fn is_unix_time(time_ns: i64) -> bool {
    time_ns >= EARLIEST_UNIX_NS
}

/// The earliest time on each of two clocks. Some old tracers count from their own start, in a
/// profile whose other rows are in Unix time.
#[derive(Debug, Clone, Copy, Default)]
struct EarliestTimes {
    unix_ns: Option<i64>,
    relative_ns: Option<i64>,
}

impl EarliestTimes {
    fn include(&mut self, time_ns: i64) {
        let earliest_ns = if is_unix_time(time_ns) {
            &mut self.unix_ns
        } else {
            &mut self.relative_ns
        };
        if earliest_ns.is_none_or(|earliest_ns| time_ns < earliest_ns) {
            *earliest_ns = Some(time_ns);
        }
    }

    fn merge(&mut self, other: EarliestTimes) {
        for time_ns in [other.unix_ns, other.relative_ns].into_iter().flatten() {
            self.include(time_ns);
        }
    }
}

/// A row of `profiles`. Profiles of one run with one fingerprint are copies of each other. The
/// fields are in the order by which `queries/_distinct_profiles.sql` sorts, so that the copy that
/// the analyses count sorts first here too.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankedProfile {
    is_partial: bool,
    message_type: String,
    /// `i64::MAX` for NULL, which sorts last.
    step: i64,
    profile_id: i64,
    run: String,
    fingerprint: Option<i64>,
}

/// Collects from batches what a [`DrawingPlan`] is made of.
struct Planner<'a> {
    options: &'a TimelineOptions,
    profiles: BTreeSet<RankedProfile>,
    /// By profile id. Only a profile with a timed row in the chosen steps has an entry.
    earliest_times: HashMap<i64, EarliestTimes>,
    /// Of all steps, chosen or not.
    step_numbers: BTreeSet<i64>,
    roles: HashMap<String, String>,
    line_ids: HashMap<LineKey, i64>,
}

impl<'a> Planner<'a> {
    fn new(options: &'a TimelineOptions) -> Planner<'a> {
        Planner {
            options,
            profiles: BTreeSet::new(),
            earliest_times: HashMap::default(),
            step_numbers: BTreeSet::new(),
            roles: HashMap::default(),
            line_ids: HashMap::default(),
        }
    }

    fn add(&mut self, batch: &Batch) -> Result<()> {
        match batch.table.name {
            "profiles" => self.add_profiles(batch),
            "tracks" => self.add_tracks(batch),
            "lines" => self.add_lines(batch),
            "steps" => self.add_steps(batch),
            "node_stats" | "events" => self.add_slices(batch),
            "allocations" => self.add_allocations(batch),
            _ => Ok(()),
        }
    }

    fn add_profiles(&mut self, batch: &Batch) -> Result<()> {
        PROFILES.read(batch, |ints, [run, message_type]| {
            let [profile_id, fingerprint, step, is_partial] = ints;
            if let Some(profile_id) = profile_id {
                self.profiles.insert(RankedProfile {
                    is_partial: is_partial == Some(1),
                    message_type: message_type.unwrap_or_default().to_owned(),
                    step: step.unwrap_or(i64::MAX),
                    profile_id,
                    run: run.unwrap_or_default().to_owned(),
                    fingerprint,
                });
            }
            Ok(())
        })
    }

    fn add_tracks(&mut self, batch: &Batch) -> Result<()> {
        TRACKS.read(batch, |[], [device_name, role]| {
            if let Some(device_name) = device_name
                && let Some(role) = role
            {
                self.roles.insert(device_name.to_owned(), role.to_owned());
            }
            Ok(())
        })
    }

    fn add_lines(&mut self, batch: &Batch) -> Result<()> {
        LINES.read(batch, |[profile_id, line_index, line_id], []| {
            if let Some(profile_id) = profile_id
                && let Some(line_id) = line_id
            {
                let line = LineKey {
                    profile_id,
                    line_index,
                };
                self.line_ids.insert(line, line_id);
            }
            Ok(())
        })
    }

    fn add_steps(&mut self, batch: &Batch) -> Result<()> {
        STEPS.read(batch, |[profile_id, step, start_ns], []| {
            if let Some(step) = step {
                self.step_numbers.insert(step);
            }
            self.add_time(profile_id, step, start_ns);
            Ok(())
        })
    }

    fn add_slices(&mut self, batch: &Batch) -> Result<()> {
        SLICES.read(batch, |[profile_id, step, start_ns], [kind]| {
            if !is_duplicate(kind) {
                self.add_time(profile_id, step, start_ns);
            }
            Ok(())
        })
    }

    fn add_allocations(&mut self, batch: &Batch) -> Result<()> {
        ALLOCATIONS.read(batch, |[profile_id, step, time_ns], []| {
            self.add_time(profile_id, step, time_ns);
            Ok(())
        })
    }

    fn add_time(&mut self, profile_id: Option<i64>, step: Option<i64>, time_ns: Option<i64>) {
        if let Some(profile_id) = profile_id
            && let Some(time_ns) = time_ns
            && self.options.includes_step(step)
        {
            let earliest = self.earliest_times.entry(profile_id).or_default();
            earliest.include(time_ns);
        }
    }

    /// Keeps one copy of each profile that has something to draw.
    fn finish(self) -> Result<DrawingPlan> {
        let mut runs = Vec::new();
        let mut positions_by_name = HashMap::default();
        let mut run_positions = HashMap::default();
        let mut kept_timings = HashSet::default();
        for profile in &self.profiles {
            let Some(earliest) = self.earliest_times.get(&profile.profile_id) else {
                continue;
            };
            if let Some(fingerprint) = profile.fingerprint {
                let is_first_copy = kept_timings.insert((&profile.run, fingerprint));
                if !is_first_copy {
                    continue;
                }
            }
            let position = *positions_by_name.entry(&profile.run).or_insert(runs.len());
            if position == runs.len() {
                runs.push(Run {
                    name: profile.run.clone(),
                    earliest: EarliestTimes::default(),
                });
            }
            runs[position].earliest.merge(*earliest);
            run_positions.insert(profile.profile_id, position);
        }
        if runs.is_empty() {
            return Err(self.why_nothing_is_drawn());
        }
        Ok(DrawingPlan {
            runs,
            run_positions,
            roles: self.roles,
            line_ids: self.line_ids,
        })
    }

    fn why_nothing_is_drawn(&self) -> Error {
        if self.options.steps.is_empty() {
            return Error::NothingToDraw;
        }
        let lowest = self.step_numbers.first();
        let highest = self.step_numbers.last();
        Error::UnknownStep {
            count: self.step_numbers.len() as u64,
            range: lowest.zip(highest).map(|(low, high)| *low..=*high),
        }
    }
}
