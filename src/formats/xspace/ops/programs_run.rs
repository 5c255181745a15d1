//! Which programs ran. A capture holds every program that its process had compiled.

use foldhash::HashSet;

use crate::formats::xspace::decode::{Event, KnownStat};

#[derive(Default)]
pub(crate) struct ProgramsRun<'a> {
    ids: HashSet<i64>,
    /// From the ops of older tracers, which record no id.
    module_names: HashSet<&'a [u8]>,
    /// It spares hashing, since a program's ops come in a row.
    latest_id: Option<i64>,
}

impl<'a> ProgramsRun<'a> {
    /// Notes an op in the first pass.
    #[inline(always)]
    pub(crate) fn note(&mut self, op: &Event<'a>) {
        match op.known.id(KnownStat::ProgramId) {
            Some(id) if self.latest_id == Some(id) => {}
            Some(id) => {
                self.ids.insert(id);
                self.latest_id = Some(id);
            }
            None => self
                .module_names
                .extend(op.known.raw_text(KnownStat::HloModule)),
        }
    }

    /// Takes in the notes of another timeline.
    pub(crate) fn merge(&mut self, other: ProgramsRun<'a>) {
        self.ids.extend(other.ids);
        self.module_names.extend(other.module_names);
    }

    /// `None` if no op names any program, as when the ops inside programs are not traced.
    pub(crate) fn holds(&self, program_id: i64, module_name: &str) -> Option<bool> {
        let is_known = !self.ids.is_empty() || !self.module_names.is_empty();
        is_known.then(|| {
            self.ids.contains(&program_id) || self.module_names.contains(module_name.as_bytes())
        })
    }
}
