//! The result of a comparison, as a caller reads it.

use arrow::array::RecordBatch;

use super::both::Both;
use super::change::{Change, Verdict};
use super::notes::Note;
use super::settings::SettingChange;
use super::timings::Timings;
use super::{DiffOptions, batch, noise};
use crate::error::Result;

/// What changed from the base to the candidate. [`compare`](super::compare) makes one.
#[derive(Debug, Clone)]
pub struct Comparison {
    pub(super) options: DiffOptions,
    pub(super) coverage: Both<Coverage>,
    pub(super) totals: Vec<Change>,
    pub(super) ops: Vec<Change>,
    pub(super) settings: Vec<SettingChange>,
    pub(super) notes: Vec<Note>,
}

/// What one side's figures rest on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Coverage {
    /// The runs whose timings were compared, in order of name.
    pub runs: Vec<String>,
    /// Whether a sample is a step. If no profile marks its steps, it is a whole profile.
    pub has_steps: bool,
    /// The samples of all those runs. The hosts of a capture give one sample of each step.
    pub sample_count: u64,
}

impl Coverage {
    pub(super) fn of(timings: Option<&Timings>) -> Coverage {
        let Some(timings) = timings else {
            return Coverage {
                runs: Vec::new(),
                has_steps: false,
                sample_count: 0,
            };
        };
        let mut runs: Vec<_> = timings.runs().map(|run| run[0].run.clone()).collect();
        runs.dedup();
        Coverage {
            runs,
            has_steps: timings.has_steps,
            sample_count: timings.samples.len() as u64,
        }
    }
}

impl Comparison {
    /// Whether any of the [totals](Comparison::totals) [is a regression](Change::is_regression).
    ///
    /// `false` is no proof that all is well: see [`Comparison::is_inconclusive`].
    pub fn is_regression(&self) -> bool {
        self.totals.iter().any(Change::is_regression)
    }

    /// Whether no regression was found, but there was too little data to find one, or the runs of
    /// a side are too unlike.
    pub fn is_inconclusive(&self) -> bool {
        if self.is_regression() {
            return false;
        }
        let checked = self.totals.iter().filter(|change| change.is_checked());
        let verdicts: Vec<_> = checked.map(Change::verdict).collect();
        verdicts.is_empty()
            || verdicts.contains(&Verdict::Inconclusive)
            || self.notes.iter().any(Note::suggests_pairs)
    }

    /// What was measured of the base.
    pub fn base(&self) -> &Coverage {
        &self.coverage.base
    }

    /// What was measured of the candidate.
    pub fn candidate(&self) -> &Coverage {
        &self.coverage.candidate
    }

    /// The figures of a whole step: its median and total time in each loop, and then each allocator's peaks.
    pub fn totals(&self) -> &[Change] {
        &self.totals
    }

    /// The time of every op, changed or not. The largest difference comes first.
    pub fn ops(&self) -> &[Change] {
        &self.ops
    }

    /// The settings that differ, in order of name. Empty unless both sides hold a configuration.
    pub fn settings(&self) -> &[SettingChange] {
        &self.settings
    }

    /// What the figures do not show, and how far to trust them. Show these with the figures.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The options that it was made with.
    pub fn options(&self) -> &DiffOptions {
        &self.options
    }

    /// How noise was measured, as a phrase for people. The wording can change between versions.
    pub fn noise_method(&self) -> String {
        noise::describe_method(self.options.seed)
    }

    /// The totals, ops and settings as one table, with a row for each.
    ///
    /// | Column | Holds |
    /// |---|---|
    /// | `metric`, `verdict` | Their names; for a setting, `setting` and `changed` |
    /// | `name` | The allocator, op or setting |
    /// | `base_name` | An op's name in the base, if that differs |
    /// | `op_type`, `device_type` | Those of an op |
    /// | `unit` | `ns` or `bytes` |
    /// | `base`, `candidate`, `change`, `noise` | The figures in that unit, as whole numbers |
    /// | `change_percent` | The change as a percentage of the base, to two decimals |
    /// | `is_regression` | As [`Change::is_regression`] |
    /// | `base_setting`, `candidate_setting` | A setting's values |
    /// | `origin` | An op's source line, and whatever else tells it from others of its name |
    ///
    /// # Errors
    /// [`Error::Encoding`](crate::Error::Encoding) if Arrow refuses the columns.
    pub fn to_batch(&self) -> Result<RecordBatch> {
        batch::of(self)
    }
}
