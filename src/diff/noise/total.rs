//! The noise of the total time, which has to see a cost that only a few steps pay.
//!
//! No test on ranks can: two slow steps among twenty are as likely to fall on one side as not. So
//! the rise counts as far as one of these vouches for it, and the rest is noise:
//! - steps that are slower than any hiccup;
//! - a mean that has risen beyond the median, by far more than its standard error;
//! - a shift of all the steps that has been found already.

use super::{Estimate, Estimator, MIN_STEPS, Series, mean, mean_step, run_medians};
use crate::diff::both::Both;

/// A hiccup can make a step this many times as long as the other side's slowest.
const HICCUP_RATIO: f64 = 3.0;
/// Or it can add this much, since a busy machine stalls a short step as long as a long one.
const HICCUP_NS: f64 = 50e6;
/// Far more than the usual 2, so that this second look at the steps adds almost no false alarms.
const STANDARD_ERRORS: f64 = 4.0;

impl Estimator<'_> {
    /// `known_shift_ns` is how far every step has surely moved: above 0 if it is slower.
    pub(in crate::diff) fn estimate_total(&self, series: &Series, known_shift_ns: f64) -> Estimate {
        let means = series
            .as_ref()
            .zip_with(self.run_lengths.as_ref(), |a, b| run_means(a, b));
        let typical = means.as_ref().map(|means| mean(means));
        if series.any(|steps| steps.len() < MIN_STEPS) {
            return Estimate {
                typical,
                noise: None,
            };
        }
        let rise_ns = typical.candidate - typical.base;
        let sure_ns = if rise_ns >= 0.0 {
            sure_rise_ns(Both::new(&series.base, &series.candidate)).max(known_shift_ns)
        } else {
            sure_rise_ns(Both::new(&series.candidate, &series.base)).max(-known_shift_ns)
        };
        let between_steps = (rise_ns.abs() - sure_ns.max(0.0)).max(0.0);
        let noise = Some(between_steps.max(self.run_noise(&means, typical)));
        Estimate { typical, noise }
    }
}

fn run_means(mut values: &[i64], run_lengths: &[usize]) -> Vec<f64> {
    let mut means = Vec::with_capacity(run_lengths.len());
    for length in run_lengths {
        let (run, rest) = values.split_at(*length);
        means.push(mean_step(run));
        values = rest;
    }
    means
}

/// How much a few slow steps surely add to the candidate's mean step.
fn sure_rise_ns(steps: Both<&[i64]>) -> f64 {
    // A shift of all the steps has a test of its own, so the base is scaled up to leave it out.
    let medians = steps.map(|steps| run_medians(steps, &[steps.len()])[0]);
    let scale = (medians.candidate / medians.base.max(1.0)).max(1.0);

    let slowest_ns = scale * steps.base.iter().copied().max().unwrap_or(0) as f64;
    let hiccup_ns = (HICCUP_RATIO * slowest_ns).max(slowest_ns + HICCUP_NS);
    let excesses = steps.candidate.iter();
    let excesses_ns: Vec<f64> = excesses
        .map(|ns| (*ns as f64 - hiccup_ns).max(0.0))
        .collect();

    let variances = steps.map(variance_of_mean);
    let error_ns = (scale * scale * variances.base + variances.candidate).sqrt();
    let beyond_median_ns = mean_step(steps.candidate) - scale * mean_step(steps.base);
    mean(&excesses_ns).max(beyond_median_ns - STANDARD_ERRORS * error_ns)
}

fn variance_of_mean(steps: &[i64]) -> f64 {
    let centre = mean_step(steps);
    let squares: f64 = steps.iter().map(|ns| (*ns as f64 - centre).powi(2)).sum();
    squares / (steps.len() - 1) as f64 / steps.len() as f64
}
