//! TensorFlow's messages: traced steps, graphs, op costs and session settings.
//!
//! Each can be a file of its own, or be carried in an event log. Either way it becomes a
//! [`ProfileMessage`]. [`parts`] finds what is in it, and [`step_stats`], [`graph`] and [`costs`]
//! make the rows.

mod costs;
mod damage;
pub(super) mod formats;
mod graph;
mod message;
mod parts;
mod step_stats;

pub(super) use self::graph::SeenGraphs;
pub(super) use self::message::{Envelope, ProfileMessage};
pub(super) use self::step_stats::{StepReader, is_executor_track};
use super::protobuf::WireMessage;
use super::{InputType, Origin, Scheduler};
use crate::diagnostic::{Code, Problem};
use crate::error::Result;

/// Reads a file that is one message.
fn read(file: WireMessage, origin: &Origin<'_>, scheduler: &mut dyn Scheduler) -> Result<()> {
    let input_type = file.input_type;
    let profile_id = origin.profile_id(0, 0);
    let mut message = ProfileMessage::new(file.bytes, input_type, profile_id, Envelope::default());
    message.problems = file.problems;
    let mut graphs = SeenGraphs::default();
    message.register_graphs(&mut graphs, origin);
    scheduler.run_one(|rows| {
        message.push(origin, &mut StepReader::default(), rows);
        graphs.push_declarations(origin, rows);

        // A damaged file has a problem already, which explains why it has no steps.
        let should_have_steps = matches!(input_type, InputType::RunMetadata | InputType::StepStats)
            && !rows.problems.status.lost_data();
        if should_have_steps && rows.tally.fingerprints.is_empty() {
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
