//! The first pass: which profiles to draw, and where each run's time starts.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::Steps;
use crate::display::units;
use crate::tables::EARLIEST_UNIX_NS;
use crate::tables::shared::{Allocations, Profiles, Steps as StepRows};
use crate::tables::step_stats::{NodeStats, Tracks};
use crate::tables::xspace::{Events, Lines};
use crate::tables::{Batch, Builder, Columns, Wanted};
use crate::{Error, Inputs, Result};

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
const SPANS: Columns<3, 1> = Columns {
    ints: STEPS.ints,
    texts: ["kind"],
};
const ALLOCATIONS: Columns<3, 0> = Columns {
    ints: ["profile_id", "step", "time_ns"],
    texts: [],
};

/// The earliest time on each clock. Old tracers count from their own start, beside rows in Unix time.
#[derive(Debug, Clone, Copy, Default)]
struct Origin {
    unix_ns: Option<i64>,
    relative_ns: Option<i64>,
}

impl Origin {
    fn include(&mut self, time_ns: i64) {
        let earliest = if time_ns >= EARLIEST_UNIX_NS {
            &mut self.unix_ns
        } else {
            &mut self.relative_ns
        };
        *earliest = Some(earliest.map_or(time_ns, |earliest| earliest.min(time_ns)));
    }
}

pub(super) struct Run {
    pub name: String,
    origin: Origin,
}

impl Run {
    /// Viewers read microseconds as doubles, which at Unix time are 250 ns apart. So each run starts at 0.
    pub(super) fn since_start_ns(&self, time_ns: i64) -> Option<i64> {
        time_ns.checked_sub(if time_ns >= EARLIEST_UNIX_NS {
            self.origin.unix_ns
        } else {
            self.origin.relative_ns
        }?)
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub runs: Vec<Run>,
    /// By profile: its position in `runs`. A profile that is not to be drawn has none.
    pub run_of: HashMap<i64, usize>,
    /// By recorded device name.
    pub roles: HashMap<String, String>,
    /// By profile and `line_index`.
    pub line_ids: HashMap<(i64, i64), i64>,
}

/// Of several copies, the one that the analyses count sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Profile {
    is_partial: bool,
    message_type: String,
    step: i64,
    id: i64,
    run: String,
    fingerprint: Option<i64>,
}

#[derive(Default)]
struct Seen {
    profiles: BTreeSet<Profile>,
    origins: HashMap<i64, Origin>,
    step_numbers: BTreeSet<i64>,
    roles: HashMap<String, String>,
    line_ids: HashMap<(i64, i64), i64>,
}

impl Seen {
    fn add(&mut self, batch: &Batch, steps: &Steps) -> Result<()> {
        let mut add_time = |[profile_id, step, time_ns]: [Option<i64>; 3]| {
            if let Some((profile_id, time_ns)) =
                profile_id.zip(time_ns).filter(|_| steps.include(step))
            {
                self.origins.entry(profile_id).or_default().include(time_ns);
            }
            Ok(())
        };
        match batch.table.name {
            "node_stats" | "events" => SPANS.read(batch, |ints, [kind]| {
                if kind == Some("duplicate") {
                    Ok(())
                } else {
                    add_time(ints)
                }
            }),
            "allocations" => ALLOCATIONS.read(batch, |ints, []| add_time(ints)),
            "steps" => STEPS.read(batch, |ints @ [_, step, _], []| {
                self.step_numbers.extend(step);
                add_time(ints)
            }),
            "profiles" => PROFILES.read(batch, |[id, fingerprint, step, is_partial], texts| {
                let [run, message_type] = texts.map(|text| text.unwrap_or_default().to_owned());
                let (is_partial, step) = (is_partial == Some(1), step.unwrap_or(i64::MAX));
                self.profiles.extend(id.map(|id| Profile {
                    is_partial,
                    message_type,
                    step,
                    id,
                    run,
                    fingerprint,
                }));
                Ok(())
            }),
            "tracks" => TRACKS.read(batch, |[], [device_name, role]| {
                self.roles
                    .extend(device_name.map(str::to_owned).zip(role.map(str::to_owned)));
                Ok(())
            }),
            "lines" => LINES.read(batch, |[profile_id, line_index, line_id], []| {
                self.line_ids
                    .extend(profile_id.zip(line_index).zip(line_id));
                Ok(())
            }),
            _ => Ok(()),
        }
    }

    fn nothing_to_draw(&self, steps: &Steps) -> Error {
        Error::Query(match self.step_numbers.first().zip(self.step_numbers.last()) {
            _ if steps.0.is_empty() => {
                "there is nothing to draw: the sources hold no timed events. `steplake analyze health` says what they hold"
                    .to_owned()
            }
            None => "no step of the sources has a number. Leave --step out".to_owned(),
            Some((first, last)) => format!(
                "--step matches no step. The sources hold {}, from {first} to {last}",
                units::count(self.step_numbers.len() as u64, "step number")
            ),
        })
    }
}

impl Survey {
    pub(super) fn of(
        inputs: &Inputs,
        steps: &Steps,
        control: &crate::control::Control,
    ) -> Result<Survey> {
        let (mut wanted, mut seen) = (Wanted::default(), Seen::default());
        PROFILES.want(Profiles::TABLE, &mut wanted);
        TRACKS.want(Tracks::TABLE, &mut wanted);
        LINES.want(Lines::TABLE, &mut wanted);
        STEPS.want(StepRows::TABLE, &mut wanted);
        SPANS.want(NodeStats::TABLE, &mut wanted);
        SPANS.want(Events::TABLE, &mut wanted);
        ALLOCATIONS.want(Allocations::TABLE, &mut wanted);
        inputs.stream(&wanted, control, |batch| seen.add(&batch, steps))?;

        let (mut survey, mut positions, mut drawn) =
            (Survey::default(), BTreeMap::new(), HashSet::default());
        for Profile {
            run,
            id: profile_id,
            fingerprint,
            ..
        } in &seen.profiles
        {
            let Some(origin) = seen.origins.get(profile_id) else {
                continue;
            };
            if fingerprint.is_some() && !drawn.insert((run, fingerprint)) {
                continue;
            }
            let position = *positions.entry(run).or_insert_with(|| {
                survey.runs.push(Run {
                    name: run.clone(),
                    origin: Origin::default(),
                });
                survey.runs.len() - 1
            });
            origin
                .unix_ns
                .into_iter()
                .chain(origin.relative_ns)
                .for_each(|it| survey.runs[position].origin.include(it));
            survey.run_of.insert(*profile_id, position);
        }
        if survey.runs.is_empty() {
            Err(seen.nothing_to_draw(steps))
        } else {
            Ok(Survey {
                roles: seen.roles,
                line_ids: seen.line_ids,
                ..survey
            })
        }
    }

    /// What each run's 0 stands for, as text since a double would round it.
    pub(super) fn unix_origins_ns(&self) -> BTreeMap<&str, String> {
        self.runs
            .iter()
            .filter_map(|run| Some((&run.name[..], run.origin.unix_ns?.to_string())))
            .collect()
    }
}
