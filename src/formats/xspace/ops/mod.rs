//! Which events are ops, what they are called, what kind of work they are, and how long they took.
//!
//! An *op* is an event that stands for work, and so becomes a row of the `ops` view. Any other
//! event, such as an annotation or a call into the runtime, is a *span*.
//!
//! | File | Job |
//! |---|---|
//! | `recognise` | Tells ops from spans |
//! | `names` | Finds the framework op and the HLO op behind an event |
//! | `kind` | Decides the `kind` |
//! | `labels` | Turns names and kinds into columns, once for all events that share them |
//! | `launches` | Pairs the host's calls with the work that they queued on a device |
//! | `pipeline` | Finds the ops that run for an input pipeline |
//! | `completions` | Finds when the ops that outlast their events were done |
//! | `executions` | Finds the kernels that share one execution of an instruction |
//! | `programs_run` | Notes which programs have ops |
//! | `kernel_details` | Parses a kernel's launch settings |
//!
//! The rules that hold for the names in every format are in `formats::names`.

mod completions;
mod executions;
mod kernel_details;
mod kind;
mod label_cache;
mod labels;
mod launches;
mod names;
mod pipeline;
mod programs_run;
mod recognise;

pub(super) use self::completions::Completions;
pub(super) use self::executions::Executions;
pub(super) use self::kernel_details::KernelDetails;
pub(super) use self::kind::in_place;
pub(super) use self::label_cache::LabelCache;
pub(super) use self::labels::EventLabels;
pub(super) use self::launches::{EnclosingOp, LaunchClues, Launches};
pub(super) use self::pipeline::{InPipeline, PipelineClues, Pipelines};
pub(super) use self::programs_run::ProgramsRun;
pub(super) use self::recognise::{OpContext, OpScope, Recogniser, is_device_op};
pub(super) use crate::formats::timing::nesting::{Launch, Nesting, PlacedEvent};
