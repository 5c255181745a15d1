//! What a format's reader fills: one chunk of rows for all tables.

use super::Builders;
use super::batch::Batch;
use super::strings::Strings;
use super::wanted::Wanted;
use crate::diagnostic::{Code, Problem, Problems};

/// One chunk of output: the rows of every table, their text, and the problems met on the way.
pub(crate) struct Rows {
    pub tables: Builders,
    pub strings: Strings,
    pub problems: Problems,
    pub tally: Tally,
}

/// What a source held. It is counted no matter which tables are wanted.
#[derive(Debug, Default, Clone)]
pub(crate) struct Tally {
    pub profiles: u64,
    /// One for each profile that has timings. Profiles with the same timings have the same one.
    pub fingerprints: Vec<i64>,
}

impl Rows {
    /// The result is boxed, since the builders of all tables together are too large to move about.
    pub(crate) fn new(wanted: &Wanted) -> Box<Rows> {
        Box::new(Rows {
            tables: Builders::new(wanted),
            strings: Strings::default(),
            problems: Problems::default(),
            tally: Tally::default(),
        })
    }

    /// Notes that a derived value did not fit its column.
    #[cold]
    pub(crate) fn out_of_range(&mut self, what: &str) {
        self.problems.push(out_of_range(what));
    }

    /// A batch for each table that has rows, with the chunk's problems and its tally.
    pub(crate) fn finish(mut self) -> (Vec<Batch>, Problems, Tally) {
        if self.strings.replaced_utf8 {
            self.problems.push(invalid_utf8());
        }
        let batches = self.tables.finish(&self.strings.into_array());
        (batches, self.problems, self.tally)
    }
}

pub(crate) fn invalid_utf8() -> Problem {
    Problem::new(
        Code::InvalidUtf8,
        "some text is not valid UTF-8; it is kept with U+FFFD in place of the bad bytes",
    )
}

#[cold]
fn out_of_range(what: &str) -> Problem {
    let message = format!(
        "{what} is negative or too large to be true, so the columns derived from it are NULL"
    );
    Problem::new(Code::OutOfRange, message)
}

/// A size that analyses add up, unless it is over 1 PiB. No memory holds that, and a few such
/// figures would overflow every sum that they join.
#[inline]
pub(crate) fn plausible_size(size_bytes: Option<i64>, problems: &mut Problems) -> Option<i64> {
    if size_bytes?.unsigned_abs() > 1 << 50 {
        problems.push(out_of_range("a size"));
        return None;
    }
    size_bytes
}
