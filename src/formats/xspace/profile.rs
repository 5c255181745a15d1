//! What every task of one XSpace reads: the file, and all that has been worked out about it.

use super::decode::{Event, EventAddress, Space, Timeline};
use super::host;
use super::memory::Frees;
use super::ops::{Completions, Executions, Launches, Pipelines, ProgramsRun};
use super::programs::Programs;
use super::steps::StepAssignment;
use crate::formats::Origin;
use crate::tables::{Strings, Sym};

pub(super) struct Profile<'a> {
    pub origin: &'a Origin<'a>,
    pub space: &'a Space<'a>,
    pub timelines: Vec<Timeline<'a>>,
    /// The `profile_id` of all rows.
    pub id: i64,
    pub host: &'a [u8],
    /// Empty unless something that is wanted depends on them.
    pub programs: Programs,
    /// This and the fields below stay empty unless the first pass runs.
    pub steps: StepAssignment<'a>,
    pub launches: Launches,
    pub pipelines: Pipelines,
    pub completions: Completions,
    pub executions: Executions,
    pub programs_run: ProgramsRun<'a>,
    pub frees: Frees,
    /// When the last event ended.
    pub last_end_ns: Option<i64>,
}

impl<'a> Profile<'a> {
    pub(super) fn new(space: &'a Space<'a>, id: i64, origin: &'a Origin<'a>) -> Profile<'a> {
        Profile {
            origin,
            space,
            timelines: Timeline::all(space),
            id,
            host: host::name(space, origin),
            steps: StepAssignment::default(),
            launches: Launches::default(),
            pipelines: Pipelines::default(),
            completions: Completions::default(),
            programs: Programs::default(),
            executions: Executions::default(),
            programs_run: ProgramsRun::default(),
            frees: Frees::default(),
            last_end_ns: None,
        }
    }

    /// The `run` of all rows.
    pub(super) fn run(&self, strings: &mut Strings) -> Sym {
        strings.intern(self.origin.run)
    }

    /// Decodes the event at `address` into `event`, and returns its timeline.
    pub(super) fn decode(
        &self,
        address: EventAddress,
        event: &mut Event<'a>,
    ) -> Option<&Timeline<'a>> {
        let timeline = &self.timelines[address.timeline_index as usize];
        timeline.decode(address.offset, event).ok()?;
        Some(timeline)
    }
}

/// The columns that all the rows made from one event share.
pub(super) struct EventKeys {
    pub run: Sym,
    pub profile_id: i64,
    pub step: Option<i64>,
    pub step_index: Option<i64>,
    pub event_id: i64,
    pub host: Sym,
    pub start_ns: Option<i64>,
}
