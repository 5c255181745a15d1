//! Which kernel stands in for which fragment of `queries/`, and what each reads.

use super::causes::host::HOST_COLUMNS;
use super::causes::{compilations, frameworks, functions, idle};
use super::context::Context;
use super::gpu::{kernel_times, launch_times};
use super::memory::records::RECORD_COLUMNS;
use super::memory::{fullest, growth, holders, peaks, points, sites, spikes};
use super::ranked::{self, DELAY_COLUMNS, Ranking, Subject};
use super::steps::kernels::{DistinctProfiles, ListProfiles, ListSlots, SlotChoice, Slots};
use super::steps::{PROFILE_COLUMNS, STEP_COLUMNS};
use super::time::stretches::CUT_COLUMNS;
use super::time::work::WORK_COLUMNS;
use super::time::{concurrency, gaps, parts, spans, waits};
use super::{Kernel, collectives, contents, inputs, passes};
use crate::error::Result;
use crate::tables::shared::{Allocations, Diagnostics, Profiles, Steps};
use crate::tables::xspace::Events;
use crate::tables::{Builder, Table, Wanted};

/// The values of a statement's parameters, by name, as they were given. `None` is NULL.
pub(crate) struct Arguments(pub Vec<(String, Option<String>)>);

impl Arguments {
    fn text(&self, name: &str) -> Option<&str> {
        let found = self.0.iter().find(|(known, _)| known == name);
        debug_assert!(found.is_some(), "no parameter `{name}`");
        found?.1.as_deref()
    }

    fn int(&self, name: &str) -> Option<i64> {
        self.text(name)?.parse().ok()
    }

    fn count(&self, name: &str) -> usize {
        let count = self.int(name).and_then(|count| count.try_into().ok());
        count.unwrap_or(usize::MAX)
    }

    fn is(&self, name: &str) -> bool {
        self.text(name)
            .is_some_and(|word| word.eq_ignore_ascii_case("true"))
    }
}

/// A kernel with its parameters. Equal requests give equal rows, and so are run once.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Request {
    DistinctProfiles,
    Slots(ListSlots),
    Ranked(Ranking),
    Parts,
    /// As `Parts`, but with no rows if there is no communication.
    CommunicationParts,
    Concurrency {
        include_warmup: bool,
    },
    LongestGaps {
        top: usize,
        include_warmup: bool,
    },
    InputWaits,
    WorkSpans,
    TracedPeaks,
    HighestPeaks {
        step: Option<i64>,
        profile_id: Option<i64>,
    },
    AllocationSites {
        step: Option<i64>,
        profile_id: Option<i64>,
    },
    Fullest,
    Points {
        per_step: i64,
        profile_id: Option<i64>,
    },
    KernelTimes {
        include_warmup: bool,
    },
    LaunchTimes(launch_times::SumLaunches),
    CollectiveOps,
    InputTimes {
        include_warmup: bool,
    },
    BulkFacts,
    UsedDevices,
    // The rest have no SQL behind them.
    IdleTimes {
        include_warmup: bool,
    },
    FunctionTimes {
        include_warmup: bool,
    },
    Compiles,
    Frameworks,
    Growth,
    Spikes,
}

/// The shared pass that visits a kernel, with the columns that the kernel needs beyond those that
/// every such pass has.
pub(super) enum Visit {
    None,
    Ops(Vec<&'static str>),
    /// At least the work of the kind `input`.
    Input(&'static [&'static str]),
    Work(&'static [&'static str]),
    /// All the work, and the events of the host.
    Host(&'static [&'static str]),
    Memory(&'static [&'static str]),
}

/// How much of [`Context::steps`] a kernel needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum StepsNeed {
    Nothing,
    Profiles,
    Steps,
}

impl Request {
    /// The kernel for a fragment, if there is one.
    pub(crate) fn for_fragment(stem: &str, arguments: &Arguments) -> Option<Request> {
        let include_warmup = || arguments.is("include_warmup");
        let slots = |choice| {
            Request::Slots(ListSlots {
                include_warmup: include_warmup(),
                choice,
            })
        };
        let ranked = |subject| {
            Request::Ranked(Ranking {
                subject,
                top: arguments.count("top"),
                device: arguments.text("device").unwrap_or_default().to_owned(),
                percentiles: arguments.is("percentiles"),
                include_warmup: include_warmup(),
            })
        };
        Some(match stem {
            "_distinct_profiles" => Request::DistinctProfiles,
            "_step_slots" => slots(SlotChoice::All),
            "_typical_slots" => slots(SlotChoice::Typical),
            "_walked_steps" => slots(SlotChoice::Walked {
                step: arguments.int("step"),
                profile_id: arguments.int("profile_id"),
            }),
            "_ranked_ops" => ranked(Subject::Ops),
            "_ranked_types" => ranked(Subject::Types),
            "_ranked_scopes" => ranked(Subject::Scopes {
                depth: arguments.count("depth"),
            }),
            "_ranked_delays" => ranked(Subject::Delays),
            "_line_times" => Request::Ranked(Ranking {
                subject: Subject::Lines,
                top: usize::MAX,
                device: arguments.text("device").unwrap_or_default().to_owned(),
                percentiles: false,
                include_warmup: include_warmup(),
            }),
            "_parts" => Request::Parts,
            "_communication_parts" => Request::CommunicationParts,
            "_concurrency" => Request::Concurrency {
                include_warmup: include_warmup(),
            },
            "_longest_gaps" => Request::LongestGaps {
                top: arguments.count("top"),
                include_warmup: include_warmup(),
            },
            "_input_waits" => Request::InputWaits,
            "_work_spans" => Request::WorkSpans,
            "_traced_peaks" => Request::TracedPeaks,
            "_highest_peaks" => Request::HighestPeaks {
                step: arguments.int("step"),
                profile_id: arguments.int("profile_id"),
            },
            "_allocation_sites" => Request::AllocationSites {
                step: arguments.int("step"),
                profile_id: arguments.int("profile_id"),
            },
            "_fullest" => Request::Fullest,
            "_memory_points" => Request::Points {
                per_step: arguments.int("points")?,
                profile_id: arguments.int("profile_id"),
            },
            "_kernel_times" => Request::KernelTimes {
                include_warmup: include_warmup(),
            },
            "_launch_times" => Request::LaunchTimes(launch_times::SumLaunches {
                short_ns: arguments.int("short_ns")?,
                include_warmup: include_warmup(),
            }),
            "_collective_ops" => Request::CollectiveOps,
            "_input_times" => Request::InputTimes {
                include_warmup: include_warmup(),
            },
            "_bulk_facts" => Request::BulkFacts,
            "_used_devices" => Request::UsedDevices,
            _ => return None,
        })
    }

    /// The kernels that a statement calls by name, as in `FROM compiles()`.
    pub(crate) fn called_in(sql: &str, arguments: &Arguments) -> Vec<Request> {
        let include_warmup = sql.contains("$include_warmup") && arguments.is("include_warmup");
        let mut all = vec![
            Request::IdleTimes { include_warmup },
            Request::FunctionTimes { include_warmup },
            Request::Compiles,
            Request::Frameworks,
            Request::Growth,
            Request::Spikes,
        ];
        all.retain(|request| sql.contains(&format!("FROM {}(", request.name())));
        all
    }

    /// The columns of its rows.
    pub(crate) fn table(&self) -> &'static Table {
        match self {
            Request::DistinctProfiles => DistinctProfiles::TABLE,
            Request::Slots(_) => Slots::TABLE,
            Request::Ranked(_) => ranked::Ranked::TABLE,
            Request::Parts | Request::CommunicationParts => parts::Parts::TABLE,
            Request::Concurrency { .. } => concurrency::ConcurrencyTimes::TABLE,
            Request::LongestGaps { .. } => gaps::LongestGaps::TABLE,
            Request::InputWaits => waits::InputWaits::TABLE,
            Request::WorkSpans => spans::WorkSpans::TABLE,
            Request::TracedPeaks => peaks::TracedPeaks::TABLE,
            Request::HighestPeaks { .. } => peaks::HighestPeaks::TABLE,
            Request::AllocationSites { .. } => sites::AllocationSites::TABLE,
            Request::Fullest => fullest::Fullest::TABLE,
            Request::Points { .. } => points::Points::TABLE,
            Request::KernelTimes { .. } => kernel_times::KernelTimes::TABLE,
            Request::LaunchTimes(_) => launch_times::LaunchTimes::TABLE,
            Request::CollectiveOps => collectives::CollectiveOps::TABLE,
            Request::InputTimes { .. } => inputs::InputTimes::TABLE,
            Request::IdleTimes { .. } => idle::IdleTimes::TABLE,
            Request::FunctionTimes { .. } => functions::FunctionTimes::TABLE,
            Request::Compiles => compilations::Compiles::TABLE,
            Request::Frameworks => frameworks::Frameworks::TABLE,
            Request::Growth => growth::Growth::TABLE,
            Request::Spikes => spikes::Spikes::TABLE,
            Request::BulkFacts => contents::BulkFacts::TABLE,
            Request::UsedDevices => contents::UsedDevices::TABLE,
        }
    }

    /// What the fragment calls those rows.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Request::Slots(slots) => match slots.choice {
                SlotChoice::All => Slots::TABLE.name,
                SlotChoice::Typical => "typical_slots",
                SlotChoice::Walked { .. } => "walked_steps",
            },
            Request::Ranked(ranking) if ranking.subject == Subject::Lines => "line_times",
            _ => self.table().name,
        }
    }

    /// Whether it picks a few profiles, and the statement needs the ops and the allocations of no
    /// others.
    pub(crate) fn picks_profiles(&self) -> bool {
        match self {
            Request::Slots(slots) => slots.choice != SlotChoice::All,
            _ => matches!(self, Request::HighestPeaks { .. }),
        }
    }

    /// Adds all that it reads to `wanted`.
    pub(crate) fn add_columns(&self, wanted: &mut Wanted) {
        match self.visit() {
            Visit::None => {}
            Visit::Ops(columns) => passes::want_ops(&columns, wanted),
            Visit::Input(columns) | Visit::Work(columns) => {
                passes::want_ops(&[WORK_COLUMNS, columns].concat(), wanted);
            }
            Visit::Host(columns) => {
                passes::want_ops(&[WORK_COLUMNS, columns].concat(), wanted);
                wanted.add_named(Events::TABLE, HOST_COLUMNS);
            }
            Visit::Memory(columns) => {
                wanted.add_named(Allocations::TABLE, &[RECORD_COLUMNS, columns].concat());
            }
        }
        if self.steps_need() >= StepsNeed::Profiles {
            wanted.add_named(Profiles::TABLE, PROFILE_COLUMNS);
        }
        if self.steps_need() == StepsNeed::Steps {
            wanted.add_named(Steps::TABLE, STEP_COLUMNS);
        }
        let own_passes: &[_] = match self {
            Request::Ranked(ranking) if ranking.subject == Subject::Delays => {
                passes::want_ops(&ranking.columns_of_ops(), wanted);
                &DELAY_COLUMNS
            }
            Request::Parts
            | Request::CommunicationParts
            | Request::Concurrency { .. }
            | Request::IdleTimes { .. }
            | Request::LongestGaps { .. } => &[(Diagnostics::TABLE, CUT_COLUMNS)],
            Request::AllocationSites { .. } => &[(Events::TABLE, sites::SITE_COLUMNS)],
            Request::LaunchTimes(_) => &[(Events::TABLE, launch_times::COLUMNS_OF_EVENTS)],
            Request::Compiles => &compilations::CHANGE_COLUMNS,
            Request::Growth | Request::Spikes => &[(Allocations::TABLE, holders::HOLDER_COLUMNS)],
            Request::BulkFacts => &contents::FACT_COLUMNS,
            _ => &[],
        };
        for (table, columns) in own_passes {
            wanted.add_named(table, columns);
        }
    }

    pub(super) fn visit(&self) -> Visit {
        match self {
            Request::DistinctProfiles
            | Request::Slots(_)
            | Request::LaunchTimes(_)
            | Request::Growth => Visit::None,
            Request::Ranked(ranking) if ranking.subject == Subject::Delays => Visit::None,
            Request::Ranked(ranking) => Visit::Ops(ranking.columns_of_ops()),
            Request::Parts | Request::CommunicationParts | Request::Concurrency { .. } => {
                Visit::Work(&["self_ns"])
            }
            Request::LongestGaps { .. } => Visit::Work(&["step_index", "name"]),
            Request::InputWaits => Visit::Input(&["step_index", "lane", "name", "op_type"]),
            Request::WorkSpans => Visit::Ops([WORK_COLUMNS, &["step_index"]].concat()),
            Request::TracedPeaks => Visit::Memory(&["step", "bytes_available"]),
            Request::HighestPeaks { .. } => Visit::Memory(&["step"]),
            Request::AllocationSites { .. } => Visit::Memory(&["step", "event_id"]),
            Request::Fullest => Visit::Memory(&["event_id", "addr", "bytes_reserved"]),
            Request::Points { .. } => Visit::Memory(&["step", "step_index"]),
            Request::KernelTimes { .. } => Visit::Ops(kernel_times::COLUMNS_OF_OPS.to_vec()),
            Request::CollectiveOps => Visit::Ops(collectives::COLUMNS_OF_OPS.to_vec()),
            Request::InputTimes { .. } => Visit::Ops(inputs::COLUMNS_OF_OPS.to_vec()),
            Request::IdleTimes { .. } | Request::FunctionTimes { .. } => {
                Visit::Host(&["lane", "name", "op_type"])
            }
            Request::Compiles | Request::Frameworks => Visit::Host(&[]),
            Request::Spikes => Visit::Memory(&[]),
            Request::BulkFacts => Visit::Ops(contents::FACT_COLUMNS_OF_OPS.to_vec()),
            Request::UsedDevices => Visit::Ops(contents::DEVICE_COLUMNS_OF_OPS.to_vec()),
        }
    }

    pub(super) fn steps_need(&self) -> StepsNeed {
        match self {
            Request::WorkSpans
            | Request::TracedPeaks
            | Request::Fullest
            | Request::Points { .. }
            | Request::CollectiveOps
            | Request::BulkFacts
            | Request::UsedDevices => StepsNeed::Nothing,
            Request::DistinctProfiles
            | Request::HighestPeaks { .. }
            | Request::AllocationSites { .. } => StepsNeed::Profiles,
            _ => StepsNeed::Steps,
        }
    }

    /// `None` if it is already plain that there are no rows.
    pub(super) fn start(&self, context: &Context) -> Result<Option<Box<dyn Kernel>>> {
        Ok(Some(match self.clone() {
            Request::DistinctProfiles => Box::new(ListProfiles),
            Request::Slots(slots) => Box::new(slots),
            Request::Ranked(ranking) => Box::new(ranked::Rank::new(ranking, context)),
            Request::CommunicationParts if !parts::has_communication(context)? => return Ok(None),
            Request::Parts | Request::CommunicationParts => {
                Box::new(parts::SplitStretches::new(context)?)
            }
            Request::Concurrency { include_warmup } => Box::new(
                concurrency::MeasureConcurrency::new(include_warmup, context)?,
            ),
            Request::LongestGaps {
                top,
                include_warmup,
            } => Box::new(gaps::FindGaps::new(top, include_warmup, context)?),
            Request::InputWaits => Box::<waits::MeasureWaits>::default(),
            Request::WorkSpans => Box::<spans::FindSpans>::default(),
            Request::TracedPeaks => Box::<peaks::FindPeaks>::default(),
            Request::HighestPeaks { step, profile_id } => {
                Box::new(peaks::FindHighestPeaks::new(step, profile_id))
            }
            Request::AllocationSites { step, profile_id } => Box::new(sites::FindSites(
                peaks::FindHighestPeaks::new(step, profile_id),
            )),
            Request::Fullest => Box::<fullest::FindFullest>::default(),
            Request::Points {
                per_step,
                profile_id,
            } => Box::new(points::FindPoints::new(per_step, profile_id)),
            Request::KernelTimes { include_warmup } => {
                Box::new(kernel_times::SumKernels::new(include_warmup))
            }
            Request::LaunchTimes(launches) => Box::new(launches),
            Request::CollectiveOps => Box::<collectives::ListCollectives>::default(),
            Request::InputTimes { include_warmup } => {
                Box::new(inputs::SumInputs::new(include_warmup))
            }
            Request::IdleTimes { include_warmup } => {
                Box::new(idle::SplitIdleTime::new(include_warmup, context)?)
            }
            Request::FunctionTimes { include_warmup } => {
                Box::new(functions::SumFunctions::new(include_warmup))
            }
            Request::Compiles => Box::<compilations::ListCompiles>::default(),
            Request::Frameworks => Box::<frameworks::TellFrameworks>::default(),
            Request::Growth => Box::<growth::MeasureGrowth>::default(),
            Request::Spikes => {
                Box::new(spikes::FindSpikes(peaks::FindHighestPeaks::new(None, None)))
            }
            Request::BulkFacts => Box::<contents::CountFacts>::default(),
            Request::UsedDevices => Box::<contents::ListDevices>::default(),
        }))
    }
}
