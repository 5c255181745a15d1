//! What came of reading a set of inputs.

use std::collections::HashMap;

use crate::diagnostic::{Code, Diagnostic, Problem};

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
    /// By run and fingerprint: the path of the first file that had those timings.
    first_holders: HashMap<(String, i64), String>,
}

impl Outcome {
    /// Whether some input was damaged or unreadable. All that was sound is still in the result.
    pub fn is_damaged(&self) -> bool {
        self.is_damaged
    }

    /// Adds a problem that cost some data.
    pub(crate) fn add_loss(&mut self, diagnostic: Diagnostic) {
        self.is_damaged = true;
        self.diagnostics.push(diagnostic);
    }

    /// Notes the timings that the file at `path` holds, and warns if its run has them already.
    pub(crate) fn add_timings(&mut self, run: &str, path: &str, fingerprints: &[i64]) {
        let mut earlier_holder = None;
        for fingerprint in fingerprints {
            let key = (run.to_owned(), *fingerprint);
            match self.first_holders.get(&key) {
                Some(holder) => {
                    earlier_holder.get_or_insert_with(|| holder.clone());
                }
                None => {
                    self.first_holders.insert(key, path.to_owned());
                }
            }
        }
        let place = match earlier_holder {
            None => return,
            Some(holder) if holder == path => "more than once".to_owned(),
            Some(holder) => format!("that {holder} holds too"),
        };
        let message = format!(
            "holds timings {place}. Analyses count them once, but your own sums will not; keep \
             one copy"
        );
        let problem = Problem::new(Code::Overlap, message);
        self.diagnostics.push(problem.in_file(path));
    }
}
