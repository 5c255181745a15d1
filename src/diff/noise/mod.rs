//! Tells change from noise, for a family of quantities that were measured on the same steps.
//!
//! A quantity's noise is the larger of two bounds:
//! - that between steps, from a rank-sum permutation test ([`rank_sum`]);
//! - that between runs, from Student's t on the runs' medians ([`student`]). It is 0 if each side
//!   has one run.
//!
//! Both hold for the family as a whole, so that many quantities raise no more false alarms than
//! one. `docs/diff.md` gives the measured rates.

mod rank_sum;
mod student;
mod total;

use super::both::Both;
use crate::control::Control;
use crate::error::Result;

/// The chance that anything in a family is called changed, in either direction, when nothing is.
const FALSE_ALARM_RATE: f64 = 0.05;

/// With fewer steps on each side, chance alone too often puts all of one side above the other.
pub(super) const MIN_STEPS: usize = 4;

/// With one degree of freedom t is 12.7, and two runs 20% apart would hide a slowdown by half.
const MIN_DEGREES_OF_FREEDOM: usize = 2;

/// How many steps each run has. No run is empty.
pub(super) type RunLengths = Both<Vec<usize>>;

/// One quantity's value in each step, run by run.
pub(super) type Series = Both<Vec<i64>>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Estimate {
    /// Each side's median step, averaged over its runs.
    pub typical: Both<f64>,
    /// How large a change in this direction chance can explain. `None` if it can explain any.
    pub noise: Option<f64>,
}

pub(super) fn describe_method(seed: u64) -> String {
    format!(
        "rank-sum test on steps ({} shuffles, seed {seed}) and the spread of runs, at {}% for all \
         ops together",
        rank_sum::SHUFFLES,
        100.0 * (1.0 - FALSE_ALARM_RATE)
    )
}

/// Series that are tested together. Each is made when it is needed, since there can be many.
pub(super) struct Family<'a> {
    pub size: usize,
    /// Gives the series at a position below `size`.
    pub series: &'a (dyn Fn(usize) -> Series + Sync),
    pub threads: usize,
}

/// The critical values of one family, against which each of its series is measured.
pub(super) struct Estimator<'a> {
    run_lengths: &'a RunLengths,
    /// `None` if there are too few steps for any change to count.
    allowed_contrary_pairs: Option<usize>,
    /// Turns the summed squared deviations of the runs into the square of their noise.
    run_noise_factor: f64,
}

impl<'a> Estimator<'a> {
    /// [`Estimator::of_family`] for a few series.
    pub(super) fn new(
        run_lengths: &'a RunLengths,
        members: &[&Series],
        seed: u64,
        control: &Control,
    ) -> Result<Estimator<'a>> {
        let family = Family {
            size: members.len(),
            series: &|position| members[position].clone(),
            threads: 1,
        };
        Estimator::of_family(run_lengths, &family, seed, control)
    }

    /// Every series of `family` has the steps of `run_lengths`. It fails only if it is cancelled.
    pub(super) fn of_family(
        run_lengths: &'a RunLengths,
        family: &Family<'_>,
        seed: u64,
        control: &Control,
    ) -> Result<Estimator<'a>> {
        let step_counts = run_lengths.as_ref().map(|runs| runs.iter().sum::<usize>());
        let allowed_contrary_pairs = if step_counts.all(|count| *count >= MIN_STEPS) {
            rank_sum::allowed_contrary_pairs(family, step_counts, seed, control)?
        } else {
            None
        };
        let run_counts = run_lengths.as_ref().map(Vec::len);
        Ok(Estimator {
            run_lengths,
            allowed_contrary_pairs,
            run_noise_factor: run_noise_factor(run_counts, family.size),
        })
    }

    pub(super) fn estimate(&self, series: &Series) -> Estimate {
        let medians = medians_of_both(series, self.run_lengths);
        let typical = medians.as_ref().map(|medians| mean(medians));
        let noise = self.allowed_contrary_pairs.map(|allowed_pairs| {
            let between_steps = step_noise(series, typical, allowed_pairs);
            between_steps.max(self.run_noise(&medians, typical))
        });
        Estimate { typical, noise }
    }

    fn run_noise(&self, medians: &Both<Vec<f64>>, typical: Both<f64>) -> f64 {
        let mut squared_deviations = 0.0;
        for (medians, typical) in medians.iter().zip(typical.iter()) {
            for median in medians {
                squared_deviations += (median - typical).powi(2);
            }
        }
        (self.run_noise_factor * squared_deviations).sqrt()
    }
}

/// The noise between runs is half the width of the two-sample t interval with pooled variance:
///
/// ```text
/// t × √(squared deviations / degrees × (1 / base runs + 1 / candidate runs))
/// ```
///
/// This gives its square, without the deviations. The false-alarm rate is shared out equally over
/// the family, which is Bonferroni's correction.
fn run_noise_factor(run_counts: Both<usize>, family_size: usize) -> f64 {
    let degrees = (run_counts.base + run_counts.candidate).saturating_sub(2);
    let chance = FALSE_ALARM_RATE / family_size.max(1) as f64;
    let t = student::critical_value(chance, degrees.max(MIN_DEGREES_OF_FREEDOM));
    let weight = 1.0 / run_counts.base as f64 + 1.0 / run_counts.candidate as f64;
    t * t / degrees.max(1) as f64 * weight
}

/// The part of the observed change that the steps do not vouch for. That is the change, less the
/// lower confidence bound on the shift from the smaller side to the larger.
fn step_noise(series: &Series, typical: Both<f64>, allowed_contrary_pairs: usize) -> f64 {
    let least_shift = if typical.candidate >= typical.base {
        rank_sum::nth_difference(&series.candidate, &series.base, allowed_contrary_pairs)
    } else {
        rank_sum::nth_difference(&series.base, &series.candidate, allowed_contrary_pairs)
    };
    (typical.candidate - typical.base).abs() - least_shift
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The mean of all of a side's steps, whichever run they are in.
pub(super) fn mean_step(values: &[i64]) -> f64 {
    values.iter().map(|value| *value as f64).sum::<f64>() / values.len() as f64
}

/// The median step of each run of one side.
pub(super) fn run_medians(values: &[i64], run_lengths: &[usize]) -> Vec<f64> {
    let mut medians = Vec::with_capacity(run_lengths.len());
    let mut start = 0;
    for &length in run_lengths {
        let mut run = values[start..start + length].to_vec();
        let (below, upper, _) = run.select_nth_unstable(length / 2);
        let lower = below
            .iter()
            .max()
            .filter(|_| length % 2 == 0)
            .unwrap_or(upper);
        medians.push((*lower as f64 + *upper as f64) / 2.0);
        start += length;
    }
    medians
}

pub(super) fn medians_of_both(series: &Series, run_lengths: &RunLengths) -> Both<Vec<f64>> {
    Both::new(
        run_medians(&series.base, &run_lengths.base),
        run_medians(&series.candidate, &run_lengths.candidate),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each side is a list of runs, and each run a list of steps.
    fn estimate(base: &[&[i64]], candidate: &[&[i64]]) -> Estimate {
        let sides = Both::new(base, candidate);
        let run_lengths = sides.map(|runs| runs.iter().map(|run| run.len()).collect());
        let series = sides.map(|runs| runs.concat());
        let estimator = Estimator::new(&run_lengths, &[&series], 0, &Control::new());
        estimator.unwrap().estimate(&series)
    }

    #[test]
    fn noise_is_what_the_nearest_steps_or_the_runs_leave_in_doubt() {
        let fast = [100, 102, 104, 106];
        let slow = [110, 120, 130, 140];
        // The medians are 22 apart, and the nearest steps 4.
        let expected = Estimate {
            typical: Both::new(103.0, 125.0),
            noise: Some(18.0),
        };
        assert_eq!(estimate(&[&fast], &[&slow]), expected);
        assert_eq!(estimate(&[&slow], &[&fast]).noise, Some(18.0));
        assert_eq!(estimate(&[&fast[..3]], &[&slow]).noise, None);

        // Runs at 100 and 120 have a variance of 200: 4.303 × √(200 × (1/2 + 1)) = 74.5.
        let of_runs = estimate(&[&[100, 100], &[120, 120]], &[&[150; 4]]);
        assert_eq!(of_runs.typical, Both::new(110.0, 150.0));
        assert_eq!(of_runs.noise.map(f64::round), Some(75.0));
    }
}
