//! What came of reading a set of inputs.

use std::collections::HashMap;

use super::Imported;
use crate::diagnostic::{Code, Problem, Status};
use crate::{Diagnostic, Error, Result};

/// Counts and problems from one read, export or query.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// Sources that were decoded, or taken from a dataset.
    pub sources_read: u64,
    /// Sources that an export left as they were.
    pub sources_unchanged: u64,
    /// Files in folders that are not profiles.
    pub files_passed_over: u64,
    /// Files that are copies of another input, and were read once.
    pub files_repeated: u64,
    /// Size of the files that were decoded.
    pub bytes_read: u64,
    /// Messages that were decoded.
    pub profiles: u64,
    /// Rows that an export wrote, over all tables.
    pub rows_written: u64,
    /// Size of the files that an export wrote.
    pub bytes_written: u64,
    /// Every problem, in the order of the inputs.
    pub diagnostics: Vec<Diagnostic>,
    pub(crate) is_damaged: bool,
    /// By run and fingerprint: the first file that had those timings.
    pub(crate) first_holders: HashMap<(String, i64), String>,
}

impl Outcome {
    /// Whether some input was damaged or unreadable. All that was sound is still in the result.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged
    }

    pub(crate) fn add_loss(&mut self, diagnostic: Diagnostic) {
        self.is_damaged = true;
        self.diagnostics.push(diagnostic);
    }

    pub(crate) fn add(&mut self, imported: Imported) {
        let Imported {
            record,
            problems,
            fingerprints,
        } = imported;
        if record.status != Status::Unreadable {
            self.sources_read += 1;
            self.bytes_read += record.size_bytes as u64;
            self.profiles += record.profile_count as u64;
        }
        self.is_damaged |= record.status.lost_data();
        self.diagnostics.extend(
            problems
                .into_iter()
                .map(|problem| problem.in_file(&record.path)),
        );

        let mut other_holder = None;
        for fingerprint in fingerprints {
            let first = self.first_holders.get(&(record.run.clone(), fingerprint));
            other_holder = other_holder.or(first.cloned());
            self.first_holders
                .entry((record.run.clone(), fingerprint))
                .or_insert_with(|| record.path.clone());
        }
        if let Some(other) = other_holder {
            let place = if other == record.path {
                "more than once".to_owned()
            } else {
                format!("that {other} holds too")
            };
            let message = format!(
                "holds timings {place}. Analyses count them once, but your own sums will not; keep one copy"
            );
            self.diagnostics
                .push(Problem::new(Code::Overlap, message).in_file(&record.path));
        }
    }

    /// Fails if there is nothing to show for the work.
    pub(crate) fn require_some_input(self) -> Result<Outcome> {
        if self.sources_read + self.sources_unchanged == 0 {
            Err(Error::NothingRead(Box::new(self)))
        } else {
            Ok(self)
        }
    }
}
