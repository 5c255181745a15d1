//! The HLO modules of an XSpace, by which its ops get their source lines and costs.
//!
//! Each is a stat on an entry of event metadata that is named like `jit_f(123)`, after the module
//! and its program id (XLA, xla/backends/profiler/cpu/metadata_utils.h).

use foldhash::{HashMap, HashSet};

use super::decode::{EventMetadata, Plane, Space, StatValue};
use super::profile::Profile;
use crate::diagnostic::Problems;
use crate::formats::hlo::{self, Instruction, Module, ModuleKeys};
use crate::formats::names::op::split_program_id;
use crate::formats::{Origin, Task};
use crate::parallel;
use crate::tables::xspace::Events;
use crate::tables::{Builder, Wanted};

/// The stat's name has been spelled both ways.
const STAT_NAME: &[u8] = b"Hlo Proto";

/// The columns of `events` that an op can take from its instruction.
pub(super) const COLUMNS_FROM_HLO: &[&str] = &[
    "tf_op_name",
    "flops",
    "bytes_accessed",
    "source_file",
    "source_line",
    "phase",
    "collective",
    "collective_bytes",
    "group_size",
];

/// Modules can be most of a file, so they are not parsed for a query that would not show it.
pub(super) fn are_needed(wanted: &Wanted) -> bool {
    hlo::is_wanted(wanted)
        || wanted.has_any(Events::TABLE, COLUMNS_FROM_HLO)
        || wanted.has_every_problem()
}

#[derive(Default)]
pub(super) struct Programs {
    /// Each with its program id.
    modules: Vec<(i64, Module)>,
    position_by_id: HashMap<i64, usize>,
    /// `None` for a name that several programs have.
    position_by_name: HashMap<String, Option<usize>>,
}

/// An instruction of one of the [`Programs`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct InstructionAt {
    pub program: u32,
    position: u32,
}

/// A module that is still encoded.
struct Encoded<'a> {
    program_id: i64,
    name: &'a str,
    message: &'a [u8],
}

impl<'a> Encoded<'a> {
    fn on(metadata: &'a EventMetadata<'a>, plane: &Plane<'a>) -> Option<Encoded<'a>> {
        let message = metadata.stats.iter().find_map(|stat| {
            let StatValue::Bytes(message) = stat.value else {
                return None;
            };
            let name = plane.stat_metadata.get(stat.id)?.name;
            name.eq_ignore_ascii_case(STAT_NAME).then_some(message)
        })?;
        Some(Encoded {
            // In old files the name has no number, and the entry's key is the program id.
            program_id: split_program_id(&metadata.name).map_or(metadata.id, |(_, id)| id),
            name: &metadata.name,
            message,
        })
    }
}

impl Programs {
    pub(super) fn read(
        space: &Space<'_>,
        origin: &Origin<'_>,
        problems: &mut Problems,
    ) -> Programs {
        let mut encoded = Vec::new();
        for plane in &space.planes {
            let entries = plane.event_metadata.entries.iter();
            encoded.extend(entries.filter_map(|metadata| Encoded::on(metadata, plane)));
        }
        let mut seen_ids = HashSet::default();
        encoded.retain(|module| seen_ids.insert(module.program_id));

        let mut programs = Programs::default();
        let decode = |encoded: Encoded<'_>| {
            let mut problems = Problems::default();
            let label = format!("the HLO module {}", encoded.name);
            let module =
                hlo::read_module(encoded.message, space.file, &label, origin, &mut problems);
            let name = split_program_id(encoded.name).map_or(encoded.name, |(name, _)| name);
            (encoded.program_id, name.to_owned(), module, problems)
        };
        let wanted = encoded
            .into_iter()
            .take_while(|_| !origin.control.is_cancelled());
        parallel::for_each_in_order(origin.threads, wanted, decode, |(id, name, module, met)| {
            problems.extend(met);
            programs.add(id, name, module);
        });
        programs
    }

    /// A module that is lost still has its name, so its ops are not taken for a namesake's.
    fn add(&mut self, program_id: i64, name: String, module: Option<Module>) {
        let position = module.is_some().then_some(self.modules.len());
        let by_name = self.position_by_name.entry(name);
        by_name.and_modify(|only| *only = None).or_insert(position);
        self.position_by_id
            .extend(position.map(|position| (program_id, position)));
        self.modules
            .extend(module.map(|module| (program_id, module)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.modules.is_empty()
    }

    /// Older tracers give an op only the name of its module, which will do if no other has it.
    pub(super) fn find(
        &self,
        program_id: Option<i64>,
        module_name: Option<&str>,
        op: &str,
    ) -> Option<InstructionAt> {
        let program = match program_id {
            Some(id) => *self.position_by_id.get(&id)?,
            None => (*self.position_by_name.get(module_name?)?)?,
        };
        Some(InstructionAt {
            program: program as u32,
            position: self.modules[program].1.instruction_named(op)? as u32,
        })
    }

    pub(super) fn get(&self, at: InstructionAt) -> (&Module, &Instruction) {
        let (_, module) = &self.modules[at.program as usize];
        (module, &module.instructions[at.position as usize])
    }

    pub(super) fn tasks<'a>(&'a self, profile: &'a Profile<'a>) -> Vec<Task<'a>> {
        hlo::tasks(self.modules.iter().map(|(program_id, module)| {
            let keys = ModuleKeys {
                origin: profile.origin,
                profile_id: profile.id,
                program_id: *program_id,
                has_run: profile
                    .programs_run
                    .holds(*program_id, module.strings.get(module.name)),
            };
            (module, keys)
        }))
    }
}
