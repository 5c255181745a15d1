//! Each run's main figures, and the findings that follow from them.
//!
//! [`summarise`] gives step time, where that time goes on each device, the top ops and the memory
//! peaks. The built-in [analyses](crate::analysis) give the rows behind each figure.
//!
//! ```
//! use steplake::summary::{self, Activity};
//! use steplake::{Control, Inputs, QueryOptions, ReadOptions, Session};
//!
//! let inputs = Inputs::open(["samples/recorded/logs/wide"], &ReadOptions::default())?;
//! let session = Session::new(inputs, &QueryOptions::default())?;
//! let summary = summary::summarise(&session, &Control::new())?;
//!
//! let run = &summary.runs()[0];
//! assert_eq!(run.name(), "wide");
//! assert_eq!(run.step_durations().map(|steps| steps.count), Some(11));
//! for device in run.devices() {
//!     let idle_percent = device.breakdown.percent(Activity::Idle);
//!     println!("{} is idle for {idle_percent:.0}% of step time", device.device);
//! }
//! for finding in run.findings() {
//!     println!("{}", finding.message());
//! }
//! # Ok::<(), steplake::Error>(())
//! ```
//!
//! Names in a summary are as the profile gives them. Escape them before they go to a terminal or
//! into a page.

mod batch;
pub(crate) mod device_time;
mod findings;
pub(crate) mod gather;
pub(crate) mod memory;
mod run;
mod source;
mod steps;
mod titles;

use arrow::array::RecordBatch;

pub use self::device_time::{Activity, DeviceTime, TimeBreakdown};
pub use self::findings::Finding;
pub use self::memory::{MemoryPeak, UntracedMemory};
pub use self::run::{OpTime, RunSummary, StepDurations};
pub use self::source::{LineTime, ProgramSize, SourceLine};
use crate::control::Control;
use crate::error::Result;
use crate::query::{Answer, Session};
use crate::question::{self, Composite, ResultSet, Statement};

/// The summaries of all the runs of a session.
#[derive(Debug, Clone)]
pub struct Summary {
    runs: Vec<RunSummary>,
}

impl Summary {
    /// The runs, in order of name. A run is there once for each format, capture and loop, with
    /// a capture's main loop before its others.
    pub fn runs(&self) -> &[RunSummary] {
        &self.runs
    }

    /// The figures and findings as one table, with a row for each.
    ///
    /// | Column | Holds |
    /// |---|---|
    /// | `run`, `format` | Whose figure it is |
    /// | `measure` | What it is, with its unit, such as `median_step_ns`; or `finding` |
    /// | `subject` | The device, op or allocator, if there is one; or the finding's message |
    /// | `value` | The figure, which is NULL for a finding |
    /// | `capture`, `loop_name` | Which part of the run it is of |
    ///
    /// # Errors
    /// [`Error::Encoding`](crate::Error::Encoding) if Arrow refuses the columns.
    pub fn to_batch(&self) -> Result<RecordBatch> {
        batch::of(&self.runs)
    }
}

/// Summarises every run of `session`, in one pass over its raw files.
///
/// A damaged source is a finding rather than an error. [`Session::outcome`] has the details.
///
/// # Errors
/// Those of [`Session::sql`], and [`Error::Cancelled`](crate::Error::Cancelled).
pub fn summarise(session: &Session, control: &Control) -> Result<Summary> {
    let runs = runs_of(question::start_in_turn(session, &statements()?, control)?)?;
    Ok(Summary { runs })
}

/// The analysis `findings`.
pub(crate) const FINDINGS: Composite = Composite {
    statements,
    finish: |answers| Ok(ResultSet(batch::of_findings(&runs_of(answers)?)?)),
};

fn statements() -> Result<Vec<Statement>> {
    let peaks = question::find("memory_peak")?.with_defaults()?;
    Ok([vec![peaks], gather::statements()?].concat())
}

fn runs_of(mut answers: impl Iterator<Item = Result<Answer>>) -> Result<Vec<RunSummary>> {
    let [peaks] = question::first_result_sets(&mut answers)?;
    gather::from_answers(answers, &peaks)
}
