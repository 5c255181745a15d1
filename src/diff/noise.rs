//! Tells change from noise, for a family of quantities that were measured on the same steps.
//!
//! Steps: a rank-sum permutation test, with the family's largest statistic as the yardstick
//! (Westfall and Young), turned into a bound on the shift (Hodges and Lehmann).
//! Runs: Student's t on the runs' medians, with Bonferroni's correction.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// The chance that anything in a family is called changed, in either direction, when nothing is.
pub(super) const FALSE_ALARM_RATE: f64 = 0.05;
/// With fewer on each side, even steps that do not overlap at all come about too often by chance.
pub(super) const MIN_STEPS: usize = 4;
pub(super) const SHUFFLES: usize = 1999;
/// With one degree of freedom t is 12.7, and two runs 20% apart would hide a slowdown by half.
const MIN_DEGREES_OF_FREEDOM: usize = 2;

/// The steps of each run, of the base and of the candidate.
pub(super) type Layout = [Vec<usize>; 2];

/// One quantity: its value in each step of the base and of the candidate, run by run.
pub(super) type Series = [Vec<i64>; 2];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Estimate {
    /// Of each side: the median step, averaged over the runs.
    pub typical: [f64; 2],
    /// How large a change in this direction chance can explain. `None` if it can explain any.
    pub noise: Option<f64>,
}

/// Compares every series. All have the steps of `layout`, and no run is empty.
pub(super) fn estimate(layout: &Layout, family: &[&Series], seed: u64) -> Vec<Estimate> {
    let method = Method::new(layout, family, seed);
    family
        .iter()
        .map(|series| method.estimate(series))
        .collect()
}

/// The yardsticks of one family.
pub(super) struct Method<'a> {
    layout: &'a Layout,
    excluded_pairs: Option<usize>,
    /// Turns the runs' summed squared deviations into the square of their noise.
    run_factor: f64,
}

impl<'a> Method<'a> {
    pub(super) fn new(layout: &'a Layout, family: &[&Series], seed: u64) -> Method<'a> {
        let [base_steps, candidate_steps] =
            layout.each_ref().map(|runs| runs.iter().sum::<usize>());
        let has_enough = base_steps.min(candidate_steps) >= MIN_STEPS;
        let degrees = (layout[0].len() + layout[1].len()).saturating_sub(2);
        let t = student_t(
            FALSE_ALARM_RATE / family.len().max(1) as f64,
            degrees.max(MIN_DEGREES_OF_FREEDOM),
        );
        Method {
            layout,
            excluded_pairs: has_enough
                .then(|| excluded_pairs(family, base_steps, candidate_steps, seed))
                .flatten(),
            run_factor: t * t / degrees.max(1) as f64
                * layout
                    .iter()
                    .map(|runs| 1.0 / runs.len() as f64)
                    .sum::<f64>(),
        }
    }

    pub(super) fn estimate(&self, series: &Series) -> Estimate {
        let medians = [0, 1].map(|side| run_medians(&series[side], &self.layout[side]));
        let typical = medians.each_ref().map(|medians| mean(medians));
        let squares = (0..2).flat_map(|side| {
            medians[side]
                .iter()
                .map(move |median| (median - typical[side]).powi(2))
        });
        let run_noise = (self.run_factor * squares.sum::<f64>()).sqrt();
        let (larger, smaller) = if typical[1] >= typical[0] {
            (1, 0)
        } else {
            (0, 1)
        };
        // The part of the change that the steps do not vouch for.
        let step_noise = |excluded| {
            typical[larger]
                - typical[smaller]
                - nth_difference(&series[larger], &series[smaller], excluded)
        };
        Estimate {
            typical,
            noise: self
                .excluded_pairs
                .map(|excluded| step_noise(excluded).max(run_noise)),
        }
    }
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn sorted(values: &[i64]) -> Vec<i64> {
    let mut values = values.to_vec();
    values.sort_unstable();
    values
}

pub(super) fn run_medians(mut values: &[i64], runs: &[usize]) -> Vec<f64> {
    let median = |steps: &usize| {
        let run = sorted(values.split_off(..*steps).unwrap_or_default());
        (run[(steps - 1) / 2] as f64 + run[steps / 2] as f64) / 2.0
    };
    runs.iter().map(median).collect()
}

/// Of all pairs of a base and a candidate step, how many may point against a change that still counts.
/// `None` if chance alone can make all pairs of some series agree.
fn excluded_pairs(
    family: &[&Series],
    base_steps: usize,
    candidate_steps: usize,
    seed: u64,
) -> Option<usize> {
    let steps = base_steps + candidate_steps;
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    // By step and then by series, so that a shuffle adds whole rows.
    let mut ranks = vec![0_i32; steps * family.len()];
    // Ties are broken at random, which keeps every series on the one scale that the bound assumes. All
    // series share one order, so that those that never vary count as a single test.
    let mut order: Vec<_> = (0..steps).collect();
    order.shuffle(&mut random);
    for (column, [base, candidate]) in family.iter().enumerate() {
        let mut by_value = order.clone();
        by_value.sort_by_key(|step| {
            base.get(*step)
                .unwrap_or_else(|| &candidate[step - base_steps])
        });
        by_value
            .into_iter()
            .zip(0..)
            .for_each(|(step, rank)| ranks[step * family.len() + column] = rank);
    }
    let (drawn, pairs) = (
        base_steps.min(candidate_steps),
        (base_steps * candidate_steps) as i64,
    );
    let mut sums = vec![0_i64; family.len()];
    let mut fewest_against = |_| {
        sums.fill(-((drawn * (drawn - 1) / 2) as i64));
        for step in order.partial_shuffle(&mut random, drawn).0 {
            let row = &ranks[*step * family.len()..][..family.len()];
            sums.iter_mut()
                .zip(row)
                .for_each(|(sum, rank)| *sum += i64::from(*rank));
        }
        sums.iter()
            .map(|wins| (*wins).min(pairs - wins))
            .min()
            .unwrap_or(0)
    };
    let mut by_chance: Vec<_> = (0..SHUFFLES).map(&mut fewest_against).collect();
    by_chance.sort_unstable();
    // The real split is one more shuffle, and must be among the most extreme of them all.
    let limit = by_chance[((SHUFFLES + 1) as f64 * FALSE_ALARM_RATE) as usize - 1];
    usize::try_from(limit - 1).ok()
}

/// The difference at `position`, from 0, among all of `larger[i] - smaller[j]` in rising order.
/// It is found by bisection, as two long runs have too many pairs to list.
fn nth_difference(larger: &[i64], smaller: &[i64], position: usize) -> f64 {
    let widen = |values| {
        sorted(values)
            .into_iter()
            .map(i128::from)
            .collect::<Vec<_>>()
    };
    let (larger, smaller) = (widen(larger), widen(smaller));
    let count_up_to = |limit: i128| {
        let mut first = 0;
        let count_for = |value: &i128| {
            first += smaller[first..]
                .iter()
                .take_while(|other| value - *other > limit)
                .count();
            smaller.len() - first
        };
        larger.iter().map(count_for).sum::<usize>()
    };
    let (mut low, mut high) = (
        larger[0] - smaller[smaller.len() - 1],
        larger[larger.len() - 1] - smaller[0],
    );
    while low < high {
        let middle = (low + high).div_euclid(2);
        if count_up_to(middle) > position {
            high = middle
        } else {
            low = middle + 1
        }
    }
    low as f64
}

/// The value that |t| exceeds with this chance.
fn student_t(chance: f64, degrees: usize) -> f64 {
    // For whole degrees of freedom the distribution is a finite series in the angle atan(t / √degrees).
    let chance_within = |angle: f64| {
        let is_odd = degrees % 2 == 1;
        let (mut term, mut sum) = (if is_odd { angle.cos() } else { 1.0 }, 0.0);
        for power in (degrees % 2..degrees - 1).step_by(2) {
            sum += term;
            term *= angle.cos().powi(2) * (power + 1) as f64 / (power + 2) as f64;
        }
        if is_odd {
            (angle + angle.sin() * sum) / std::f64::consts::FRAC_PI_2
        } else {
            angle.sin() * sum
        }
    };
    let (mut low, mut high) = (0.0, std::f64::consts::FRAC_PI_2);
    for _ in 0..60 {
        let middle = f64::midpoint(low, high);
        if chance_within(middle) < 1.0 - chance {
            low = middle
        } else {
            high = middle
        }
    }
    low.tan() * (degrees as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one(layout: [&[usize]; 2], base: &[i64], candidate: &[i64]) -> Estimate {
        estimate(
            &layout.map(<[usize]>::to_vec),
            &[&[base.to_vec(), candidate.to_vec()]],
            0,
        )[0]
    }

    #[test]
    fn t_matches_the_printed_tables() {
        let cases = [
            (0.05, 1, 12.706),
            (0.05, 2, 4.303),
            (0.05, 5, 2.571),
            (0.05, 30, 2.042),
            (0.001, 4, 8.610),
        ];
        for (chance, degrees, expected) in cases {
            assert!(
                (student_t(chance, degrees) - expected).abs() < 1e-3,
                "{chance} with {degrees}"
            );
        }
    }

    #[test]
    fn one_series_gets_the_critical_values_of_mann_and_whitney() {
        for (base_steps, candidate_steps, critical) in [(4, 4, 0), (5, 5, 2), (4, 7, 3)] {
            let series = [vec![0; base_steps], vec![0; candidate_steps]];
            assert_eq!(
                excluded_pairs(&[&series], base_steps, candidate_steps, 0),
                Some(critical)
            );
        }
    }

    #[test]
    fn bisection_finds_what_listing_every_pair_does() {
        let (larger, smaller) = ([7, -3, 7, 100, i64::MAX], [5, 5, -40, i64::MIN]);
        let mut all: Vec<_> = larger
            .iter()
            .flat_map(|a| smaller.map(|b| i128::from(*a) - i128::from(b)))
            .collect();
        all.sort_unstable();
        for (position, expected) in all.into_iter().enumerate() {
            assert_eq!(nth_difference(&larger, &smaller, position), expected as f64);
        }
    }

    #[test]
    fn noise_is_what_the_nearest_steps_or_the_runs_leave_in_doubt() {
        let (fast, slow) = ([100, 102, 104, 106], [110, 120, 130, 140]);
        // The medians are 22 apart, and the nearest steps 4.
        assert_eq!(
            one([&[4], &[4]], &fast, &slow),
            Estimate {
                typical: [103.0, 125.0],
                noise: Some(18.0)
            }
        );
        assert_eq!(one([&[4], &[4]], &slow, &fast).noise, Some(18.0));
        assert_eq!(one([&[3], &[4]], &fast[..3], &slow).noise, None);
        // Runs at 100 and 120 have a variance of 200: 4.303 × √(200 × (1/2 + 1)) = 74.5.
        let of_runs = one([&[2, 2], &[4]], &[100, 100, 120, 120], &[150; 4]);
        assert_eq!(
            (of_runs.typical, of_runs.noise.map(f64::round)),
            ([110.0, 150.0], Some(75.0))
        );
    }
}
