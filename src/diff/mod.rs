//! What changed between two sets of runs, and whether it is more than noise.
//!
//! Measure each [`Side`] from a session of its own, and then [`compare`] them. A side keeps only
//! its figures, so one session can be dropped before the next is opened.
//!
//! ```
//! use steplake::diff::{self, DiffOptions, MeasureOptions, Metric, Side};
//! use steplake::{Control, Inputs, QueryOptions, ReadOptions, Session};
//!
//! fn measure(folder: &str) -> steplake::Result<Side> {
//!     let inputs = Inputs::open([folder], &ReadOptions::default())?;
//!     let session = Session::new(inputs, &QueryOptions::default())?;
//!     Side::measure(&session, &MeasureOptions::default(), &Control::new())
//! }
//!
//! let base = measure("samples/recorded/logs/baseline")?;
//! let candidate = measure("samples/recorded/logs/wide")?;
//! let comparison = diff::compare(&base, &candidate, &DiffOptions::default(), &Control::new())?;
//!
//! assert!(comparison.is_regression());
//! let regression = comparison.totals().iter().find(|change| change.is_regression());
//! assert_eq!(regression.map(|change| change.metric()), Some(Metric::StepTime));
//! # Ok::<(), steplake::Error>(())
//! ```
//!
//! `docs/diff.md` describes the method, and gives its measured rates of false alarms. Names in a
//! comparison are as the profiles give them. Escape them before they go to a terminal or a page.

mod batch;
mod both;
mod change;
mod choice;
mod comparison;
mod headline;
mod matching;
mod noise;
mod notes;
mod op_times;
mod ops;
mod origins;
mod pairs;
mod run_keys;
mod settings;
mod side;
#[cfg(test)]
mod simulation;
mod sparse_times;
#[cfg(feature = "report")]
pub(crate) mod step_times;
mod timings;
mod totals;
mod unexplained;

use self::both::Both;
pub use self::change::{Change, Metric, Verdict};
pub use self::comparison::{Comparison, Coverage};
pub use self::notes::Note;
pub use self::pairs::{Pair, PairBy, Pairs, compare_pairs};
pub use self::settings::SettingChange;
pub use self::side::{MeasureOptions, Side};
use crate::control::Control;
use crate::error::{Error, Result};

/// How to judge a change. Start from `DiffOptions::default()` and set what you need.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DiffOptions {
    /// A regression is worse by more than this percentage of the base. The default is 10.
    pub threshold_percent: f64,
    /// Seeds the shuffles that measure noise. The same seed gives the same result.
    pub seed: u64,
}

impl Default for DiffOptions {
    fn default() -> DiffOptions {
        DiffOptions {
            threshold_percent: 10.0,
            seed: 0,
        }
    }
}

/// Compares step time, memory peaks, the time of each op, and configuration.
///
/// Sides that hold only configurations can be compared too.
///
/// # Errors
/// [`Error::NothingToCompare`] if a side lacks the timings that it needs, [`Error::Usage`] if the
/// threshold is negative or not finite, and [`Error::Cancelled`].
pub fn compare(
    base: &Side,
    candidate: &Side,
    options: &DiffOptions,
    control: &Control,
) -> Result<Comparison> {
    control.check()?;
    // No change exceeds a threshold of NaN, so it would pass every regression in silence.
    if !options.threshold_percent.is_finite() || options.threshold_percent < 0.0 {
        return Err(Error::Usage(format!(
            "the threshold must be a percentage of 0 or more, not {}",
            options.threshold_percent
        )));
    }

    let sides = Both::new(base, candidate);
    let threads = base.threads.min(candidate.threads);
    let mut notes = Vec::new();
    let choice = choice::of(sides, &mut notes);
    let timings = choice.main_loop;
    let mut comparison = Comparison {
        options: options.clone(),
        coverage: timings.map(Coverage::of),
        totals: Vec::new(),
        ops: Vec::new(),
        settings: Vec::new(),
        notes: Vec::new(),
    };
    match (timings.base, timings.candidate) {
        (Some(base), Some(candidate)) => {
            let timings = Both::new(base, candidate);
            comparison.totals =
                totals::compare(timings, &choice.other_loops, options, control, &mut notes)?;
            comparison.ops = ops::compare(timings, options, threads, control, &mut notes)?;
            notes.extend(unexplained::note(&comparison));
            notes.extend(notes::doubts_about(&comparison));
            notes.extend(notes::unlike_runs(timings));
        }
        (None, None) if sides.all(|side| side.has_settings()) => {}
        (None, _) => return Err(Error::NothingToCompare { side: "base" }),
        (_, None) => return Err(Error::NothingToCompare { side: "candidate" }),
    }
    comparison.settings = settings::compare(sides, &mut notes);
    comparison.notes = notes;
    Ok(comparison)
}
