//! Profiles as a Chrome trace, the JSON that [Perfetto](https://ui.perfetto.dev) opens.
//!
//! Each device of each host becomes a process, and each of its threads and streams a track. Each
//! allocator becomes a counter. Every run starts at time 0.
//!
//! ```
//! use steplake::timeline::{self, TimelineOptions};
//! use steplake::{Control, Inputs, ReadOptions};
//!
//! let inputs = Inputs::open(["samples/recorded/logs/baseline"], &ReadOptions::default())?;
//! let mut options = TimelineOptions::default();
//! options.steps = vec![3..=4];
//!
//! let mut json = Vec::new();
//! let written = timeline::write(&inputs, &options, &mut json, &Control::new())?;
//! assert!(written.event_count > 0);
//! assert!(String::from_utf8_lossy(&json).contains("step 3"));
//! # Ok::<(), steplake::Error>(())
//! ```
//!
//! The timeline is drawn from tables, whichever format filled them: `steps`, `node_stats` and
//! `events` give slices, and `allocations` gives counters.

// The inputs are read twice. `plan` finds what to draw and where time starts. Then `draw` takes
// each of the `rows`, finds it a place in the `layout`, and hands it to `trace`, which writes the
// JSON. Executions and allocations are held for one profile at a time, and events not at all.
mod draw;
mod file;
mod lanes;
mod layout;
mod memory;
mod plan;
mod rows;
mod trace;

use std::io::Write;
use std::ops::RangeInclusive;

use self::draw::Drawing;
pub use self::file::write_file;
use self::plan::DrawingPlan;
use self::trace::TraceWriter;
use crate::control::Control;
use crate::error::Result;
use crate::inputs::Inputs;
use crate::outcome::Outcome;

/// What to draw. Start from `TimelineOptions::default()` and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct TimelineOptions {
    /// The step numbers to draw. With no range, everything is drawn, even what lies in no step.
    pub steps: Vec<RangeInclusive<i64>>,
    /// What an error calls the output, such as its path. The default is `the timeline`.
    pub output_name: Option<String>,
}

impl TimelineOptions {
    fn includes_step(&self, step: Option<i64>) -> bool {
        if self.steps.is_empty() {
            return true;
        }
        step.is_some_and(|step| self.steps.iter().any(|range| range.contains(&step)))
    }
}

/// What [`write()`] drew, and what it could not.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TimelineOutcome {
    /// What came of reading the inputs.
    pub outcome: Outcome,
    /// The slices and counter values in the trace.
    pub event_count: u64,
    /// Rows that were left out because they have no start or duration, such as aggregated events.
    pub untimed_row_count: u64,
}

/// Writes the trace to `out`. It makes many small writes and does not flush, so give it a
/// buffered writer, and flush that afterwards.
///
/// To draw only some runs, call [`Inputs::keep_runs`] first. The inputs are read twice, so the
/// progress in `control` goes from start to end twice.
///
/// # Errors
/// [`Error::NothingToDraw`](crate::Error::NothingToDraw) if the inputs hold no timed rows, and
/// [`Error::UnknownStep`](crate::Error::UnknownStep) if they hold none of the chosen steps. Then
/// nothing has been written. It also fails if nothing could be read, on damage in strict mode, if
/// `out` fails, or if it is cancelled. What `out` has received by then is not a whole trace.
pub fn write(
    inputs: &Inputs,
    options: &TimelineOptions,
    out: &mut (dyn Write + Send),
    control: &Control,
) -> Result<TimelineOutcome> {
    let plan = DrawingPlan::of(inputs, options, control)?;

    let output_name = options.output_name.as_deref().unwrap_or("the timeline");
    let mut drawing = Drawing::new(&plan, options, TraceWriter::start(out, output_name)?);
    let outcome = inputs.stream(&rows::wanted(), control, |batch| drawing.add(&batch))?;

    let untimed_row_count = drawing.untimed_row_count();
    let event_count = drawing.finish()?;
    Ok(TimelineOutcome {
        outcome,
        event_count,
        untimed_row_count,
    })
}
