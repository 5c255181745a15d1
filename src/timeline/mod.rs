//! Profiles as a Chrome trace, for Perfetto.
//!
//! The inputs are streamed twice: a survey finds what to draw and where time starts, and then the
//! rows are drawn. At most one traced step's rows are held at a time.

mod draw;
pub(crate) mod lanes;
mod memory;
mod survey;
mod trace;
mod tracks;

use std::io::Write;
use std::ops::RangeInclusive;

use self::draw::Drawing;
use self::survey::Survey;
use self::trace::Trace;
use crate::{Inputs, Outcome, Result};

/// The step numbers to draw. With no range, everything is drawn, also what lies outside every step.
#[derive(Debug, Clone, Default)]
pub(crate) struct Steps(pub Vec<RangeInclusive<i64>>);

impl Steps {
    fn include(&self, step: Option<i64>) -> bool {
        self.0.is_empty()
            || step.is_some_and(|step| self.0.iter().any(|range| range.contains(&step)))
    }
}

pub(crate) struct Drawn {
    pub outcome: Outcome,
    pub events: u64,
    /// Rows with no place in time, such as aggregated events.
    pub untimed_rows: u64,
}

/// Writes the trace as JSON. `out_name` is for error messages.
pub(crate) fn write(
    inputs: &Inputs,
    steps: &Steps,
    out: &mut (dyn Write + Send),
    out_name: &str,
    control: &crate::control::Control,
) -> Result<Drawn> {
    let survey = Survey::of(inputs, steps, control)?;
    let mut drawing = Drawing::new(&survey, steps, Trace::start(out, out_name)?);
    let outcome = inputs.stream(&draw::wanted(), control, |batch| drawing.add(&batch))?;
    let untimed_rows = drawing.untimed_rows;
    Ok(Drawn {
        outcome,
        untimed_rows,
        events: drawing.finish()?.finish(&survey.unix_origins_ns())?,
    })
}
