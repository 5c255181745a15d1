//! Format readers. They know bytes and push rows: nothing of files, Parquet, SQL or the terminal.
//!
//! A reader cuts its input into [`Task`]s, by size alone, so that the rows never depend on how
//! many threads run them.

mod costs;
pub(crate) mod detect;
pub(crate) mod event_log;
mod graph;
mod message;
mod message_type;
pub(crate) mod names;
mod step_stats;
pub(crate) mod text;
mod xspace;

use bytes::Bytes;

pub use message_type::InputType;

use crate::diagnostic::{Code, Problem, Problems};
use crate::tables::{Rows, Sym, Wanted};
use crate::wire::{self, Break, WireError};
use crate::{Result, hash};

/// Raise this when the same file would be read into different rows, so that exports redo it.
pub(crate) const IMPORTER_VERSION: i64 = 2;

/// A piece of work that fills one chunk of rows, on any thread.
pub(crate) type Task<'a> = Box<dyn FnOnce(&mut Rows) + Send + 'a>;

/// Runs tasks, and passes their rows on in order.
pub(crate) trait Scheduler {
    fn run<'a>(&mut self, tasks: impl Iterator<Item = Task<'a>> + Send) -> Result<()>;

    fn run_one(&mut self, task: impl FnOnce(&mut Rows) + Send) -> Result<()> {
        self.run(std::iter::once(Box::new(task) as Task<'_>))
    }
}

/// What a reader is told about the bytes that it reads.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub run: &'a str,
    pub source_id: i64,
    pub capture: Option<&'a str>,
    pub file_name: &'a str,
    pub wanted: &'a Wanted,
    pub threads: usize,
    /// False for text, whose wire form is not what the file holds.
    pub offsets_are_real: bool,
}

impl Origin<'_> {
    /// Made from the record's position, so that it holds as the file grows.
    fn profile_id(&self, record_offset: u64, index_in_record: usize) -> i64 {
        hash::id(
            self.source_id as u64,
            hash::of_pair(record_offset, index_in_record as u64),
        )
    }

    /// The problem for a break in `message`, which is a whole file or lies in the record at `record_offset`.
    fn broken(
        &self,
        what: &str,
        message: &[u8],
        record_offset: Option<u64>,
        broken: Break<'_>,
    ) -> Problem {
        let ends_early = broken.error == WireError::Truncated
            && broken.at.as_ptr_range().end == message.as_ptr_range().end;
        let problem = if ends_early {
            let advice = "what was whole is kept. Copy or capture it again; a capture over 2 GiB always fails this way";
            Problem::new(
                Code::TruncatedMessage,
                format!("the {what} is cut off; {advice}"),
            )
        } else {
            let advice = "that part is left out. Get a fresh copy of the file";
            Problem::new(
                Code::Malformed,
                format!("the {what} is damaged: {}; {advice}", broken.error),
            )
        };
        let byte_offset = record_offset.or(self
            .offsets_are_real
            .then(|| wire::offset_in(message, broken.at) as u64));
        Problem {
            byte_offset,
            ..problem
        }
    }
}

/// The columns that tie a row to its profile.
#[derive(Clone, Copy)]
struct Keys {
    run: Sym,
    profile_id: i64,
    step: Option<i64>,
}

/// Reads one message in wire format. `problems` are those met in getting it into that form.
pub(crate) fn read_message(
    bytes: Bytes,
    input_type: InputType,
    problems: Problems,
    origin: &Origin<'_>,
    scheduler: &mut impl Scheduler,
) -> Result<()> {
    if input_type == InputType::XSpace {
        return xspace::read(&bytes, problems, origin, scheduler);
    }
    let mut graphs = graph::Catalog::default();
    let message = message::Message {
        problems,
        ..message::Message::new(bytes, input_type, origin.profile_id(0, 0))
    };
    let message = message.with_graphs(&mut graphs, origin);
    scheduler.run_one(|rows| {
        message.push(origin, &mut step_stats::Reader::default(), rows);
        graphs.push_declarations(origin, rows);
        let is_empty = rows.tally.fingerprints.is_empty() && !rows.problems.status.lost_data();
        if is_empty && matches!(input_type, InputType::RunMetadata | InputType::StepStats) {
            rows.problems.push(no_traced_steps());
        }
    })
}

pub(crate) fn no_traced_steps() -> Problem {
    Problem::new(
        Code::NoTracedSteps,
        "holds no traced steps. In TF1, run with RunOptions(trace_level=FULL_TRACE) and log the result with \
         add_run_metadata; in TF2 or JAX, start the profiler and read the .xplane.pb that it writes",
    )
}
