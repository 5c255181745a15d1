//! TensorFlow's messages: traced steps, graphs, op costs and session settings.
//!
//! Each can be a file of its own, or be carried in an event log.

mod costs;
pub(super) mod formats;
pub(super) mod graph;
pub(super) mod message;
pub(super) mod step_stats;

use self::message::Message;
use super::protobuf::WireMessage;
use super::{InputType, Origin, Scheduler};
use crate::diagnostic::{Code, Problem};
use crate::error::Result;

/// Reads a file that is one message.
fn read(file: WireMessage, origin: &Origin<'_>, scheduler: &mut dyn Scheduler) -> Result<()> {
    let input_type = file.input_type;
    let mut graphs = graph::Catalog::default();
    let message = Message {
        problems: file.problems,
        ..Message::new(file.bytes, input_type, origin.profile_id(0, 0))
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

pub(super) fn no_traced_steps() -> Problem {
    Problem::new(
        Code::NoTracedSteps,
        "holds no traced steps. In TF1, run with RunOptions(trace_level=FULL_TRACE) and log the \
         result with add_run_metadata; in TF2 or JAX, start the profiler and read the .xplane.pb \
         that it writes",
    )
}
