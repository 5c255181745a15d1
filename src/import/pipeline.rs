//! Runs a reader's tasks on every core, and passes their rows on in order.

use crate::control::Control;
use crate::diagnostic::Problems;
use crate::error::Result;
use crate::formats::scheduler::{Scheduler, Task};
use crate::parallel;
use crate::tables::{Batch, Rows, Tally, Wanted};

/// Where the rows of one source go.
pub(crate) struct Sink<Encode, Accept> {
    /// Turns a batch into what `accept` takes. It runs on the thread that made the batch, while
    /// the rows are still in its cache, and so in any order.
    pub encode: Encode,
    /// Gets the results in order.
    pub accept: Accept,
}

pub(super) struct Pipeline<'a, Encode, Accept> {
    pub wanted: &'a Wanted,
    pub threads: usize,
    pub control: &'a Control,
    pub sink: Sink<Encode, Accept>,
    pub problems: Problems,
    pub tally: Tally,
}

/// What one task made.
struct TaskOutput<T> {
    encoded: Vec<T>,
    problems: Problems,
    tally: Tally,
}

fn run_task<T>(
    task: Task<'_>,
    wanted: &Wanted,
    encode: impl Fn(Batch) -> Result<T>,
) -> Result<TaskOutput<T>> {
    let mut rows = Rows::new(wanted);
    task(&mut rows);
    let (batches, problems, tally) = rows.finish();
    Ok(TaskOutput {
        encoded: batches.into_iter().map(encode).collect::<Result<_>>()?,
        problems,
        tally,
    })
}

impl<T, Encode, Accept> Scheduler for Pipeline<'_, Encode, Accept>
where
    T: Send,
    Encode: Fn(Batch) -> Result<T> + Sync,
    Accept: FnMut(T) -> Result<()> + Send,
{
    fn run_tasks<'a>(&mut self, tasks: &mut (dyn Iterator<Item = Task<'a>> + Send)) -> Result<()> {
        parallel::map_in_order(
            self.threads,
            tasks,
            |task| run_task(task, self.wanted, &self.sink.encode),
            |output| {
                self.control.check()?;
                let output = output?;
                self.problems.extend(output.problems);
                self.tally.profiles += output.tally.profiles;
                self.tally.fingerprints.extend(output.tally.fingerprints);
                for encoded in output.encoded {
                    (self.sink.accept)(encoded)?;
                }
                Ok(())
            },
        )
    }

    fn tally(&self) -> &Tally {
        &self.tally
    }

    fn problems(&mut self) -> &mut Problems {
        &mut self.problems
    }
}
