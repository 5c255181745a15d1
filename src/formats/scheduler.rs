//! How a reader gets its work done on every core, without knowing of threads.
//!
//! A reader cuts its input into [`Task`]s by size alone, so that the rows never depend on how many
//! threads run them.

use crate::diagnostic::Problems;
use crate::error::Result;
use crate::tables::{Rows, Tally};

/// A piece of work that fills one chunk of rows, on any thread.
pub(crate) type Task<'a> = Box<dyn FnOnce(&mut Rows) + Send + 'a>;

/// Runs the tasks of one source, and passes their rows on in order.
pub(crate) trait Scheduler {
    /// Runs the tasks to their end. Readers call `run` or `run_one`, which take any iterator or
    /// closure.
    fn run_tasks<'a>(&mut self, tasks: &mut (dyn Iterator<Item = Task<'a>> + Send)) -> Result<()>;

    /// What the finished tasks have counted.
    fn tally(&self) -> &Tally;

    /// The problems that the finished tasks have met. A reader may add those that only show at
    /// the end.
    fn problems(&mut self) -> &mut Problems;
}

impl dyn Scheduler + '_ {
    pub(crate) fn run<'a>(
        &mut self,
        mut tasks: impl Iterator<Item = Task<'a>> + Send,
    ) -> Result<()> {
        self.run_tasks(&mut tasks)
    }

    pub(crate) fn run_one(&mut self, task: impl FnOnce(&mut Rows) + Send) -> Result<()> {
        let task: Task<'_> = Box::new(task);
        self.run(std::iter::once(task))
    }
}
