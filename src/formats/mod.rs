//! The formats that steplake reads. Each turns bytes into rows, and knows nothing of folders,
//! Parquet, SQL or the terminal.
//!
//! A format is a folder here with a value that implements [`Format`], and a line in the list
//! below. Recognition, the choice of input types and reading all go by that list.

// What the formats share.
mod foreign;
pub(crate) mod format;
pub(crate) mod names;
mod origin;
mod protobuf;
pub(crate) mod recognise;
mod registry;
pub(crate) mod scheduler;
mod timing;

// The formats.
mod chrome;
mod event_log;
mod hlo;
mod tensorflow;
mod xspace;

pub(crate) use self::chrome::copies::poorer_copies;
pub(crate) use self::foreign::is_named_like_hlo_text;
pub(crate) use self::format::Format;
pub(crate) use self::hlo::format::{HLO_VERSION, is_copy_by_xprof};
use self::origin::Keys;
pub(crate) use self::origin::Origin;
use self::scheduler::{Scheduler, Task};

// Add a format at the end, since the order of the variants is public.
registry::register_formats! {
    /// An event file, or another TFRecord file.
    Events = event_log::format::EventLog,
    /// The result of a traced `Session.run`.
    RunMetadata = tensorflow::formats::RUN_METADATA,
    /// The timings of one step.
    StepStats = tensorflow::formats::STEP_STATS,
    /// A capture of the TensorFlow 2, JAX or XLA profiler.
    XSpace = xspace::format::XSPACE,
    /// XLA's list of host transfers.
    HostComputeMetadata = tensorflow::formats::HOST_COMPUTE_METADATA,
    /// Grappler's op costs.
    OpPerformanceList = tensorflow::formats::OP_PERFORMANCE_LIST,
    /// A cost graph.
    CostGraphDef = tensorflow::formats::COST_GRAPH_DEF,
    /// Session settings.
    ConfigProto = tensorflow::formats::CONFIG_PROTO,
    /// A graph.
    GraphDef = tensorflow::formats::GRAPH_DEF,
    /// A graph with its metadata, as in a checkpoint's `.meta` file.
    MetaGraphDef = tensorflow::formats::META_GRAPH_DEF,
    /// `saved_model.pb`.
    SavedModel = tensorflow::formats::SAVED_MODEL,
    /// A program of XLA, from a dump or from XProf.
    HloProto = hlo::format::HLO_PROTO,
    /// A trace in JSON: from PyTorch, TensorFlow 1, XProf, JAX or any other writer.
    ChromeTrace = chrome::format::ChromeTrace,
}
