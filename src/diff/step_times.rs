//! The verdicts of a diff on step time alone, for the report, which has its own pass over the ops.

use super::both::Both;
use super::change::{Metric, Verdict};
use super::side::STEPS_SQL;
use super::timings::Timings;
use super::{DiffOptions, totals};
use crate::control::Control;
use crate::error::Result;
use crate::question::{Analysis, Row, Statement};

/// What can be said of the candidate's steps.
#[derive(Debug, Clone, Copy)]
pub(crate) struct StepVerdicts {
    pub on_median: Verdict,
    pub on_mean: Verdict,
}

/// It gives the rows that [`judge`] takes.
pub(crate) fn statement() -> Result<Statement> {
    Analysis::own(STEPS_SQL)?.with_defaults()
}

/// Each side has the steps of one loop in one format, and at least one.
pub(crate) fn judge(
    base: &[Row<'_>],
    candidate: &[Row<'_>],
    control: &Control,
) -> Result<StepVerdicts> {
    let timings = Both::new(base, candidate).map(|steps| Timings::of_steps(steps.to_vec()));
    let options = DiffOptions::default();
    let changes = totals::compare(timings.as_ref(), &[], &options, control, &mut Vec::new())?;
    let verdict_on = |metric| {
        let change = changes.iter().find(|change| change.metric() == metric);
        change.map_or(Verdict::Inconclusive, |change| change.verdict())
    };
    Ok(StepVerdicts {
        on_median: verdict_on(Metric::StepTime),
        on_mean: verdict_on(Metric::TotalTime),
    })
}
