//! The noise between steps: a rank-sum permutation test, turned into a bound on the shift.
//!
//! Take every pair of a base step and a candidate step. If the candidate is slower, few pairs point
//! the other way. The number of those contrary pairs is Mann and Whitney's U. Shuffling the steps
//! between the sides shows how small chance alone makes it.
//!
//! - Each shuffle keeps only its most extreme series, so the test holds for the whole family. This
//!   is the single-step maxT method of Westfall and Young, "Resampling-Based Multiple Testing"
//!   (1993).
//! - The real split counts as one more shuffle, as in Phipson and Smyth, "Permutation p-values
//!   should never be zero" (2010).
//! - If `k` contrary pairs are allowed, the difference at position `k` among those of all pairs is
//!   a confidence bound on the shift. It is the interval that goes with the Hodges-Lehmann
//!   estimate (R, `src/library/stats/R/wilcox.test.R`, which follows Bauer, 1972).
//!
//! A seed must always give the same result, so the order of the random draws must not change.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{FALSE_ALARM_RATE, Series};
use crate::control::Control;
use crate::diff::both::Both;
use crate::error::Result;

/// With the real split that makes 2000, of which the false-alarm rate is a whole number.
pub(super) const SHUFFLES: usize = 1999;

/// How many pairs of a base and a candidate step may point against a change that still counts.
///
/// `None` if chance alone too often makes all the pairs of some series agree.
pub(super) fn allowed_contrary_pairs(
    family: &[&Series],
    step_counts: Both<usize>,
    seed: u64,
    control: &Control,
) -> Result<Option<usize>> {
    let mut shuffler = Shuffler::new(family, step_counts, seed);
    let mut by_chance = Vec::with_capacity(SHUFFLES);
    for _ in 0..SHUFFLES {
        control.check()?;
        by_chance.push(shuffler.fewest_contrary_pairs());
    }
    by_chance.sort_unstable();
    // To be among the most extreme splits, the real one must beat the last of these shuffles.
    let extreme_count = ((SHUFFLES + 1) as f64 * FALSE_ALARM_RATE) as usize;
    let to_beat = by_chance[extreme_count - 1];
    Ok(usize::try_from(to_beat - 1).ok())
}

/// Deals the steps of both sides out again at random.
struct Shuffler {
    random: ChaCha8Rng,
    step_counts: Both<usize>,
    /// Every step once. The base's steps are numbered first, and then the candidate's.
    steps: Vec<usize>,
    /// Each step's rank in each series, from 0. A step's ranks are together, so that a shuffle adds
    /// up whole rows.
    ranks: Vec<i32>,
    /// A buffer with one sum for each series.
    rank_sums: Vec<i64>,
}

impl Shuffler {
    fn new(family: &[&Series], step_counts: Both<usize>, seed: u64) -> Shuffler {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        // Ties are broken at random, which keeps every series on the one scale that the bound
        // assumes. All series break them in the same order, so that those that never vary count as
        // a single test.
        let mut steps: Vec<_> = (0..step_counts.base + step_counts.candidate).collect();
        steps.shuffle(&mut random);

        let mut ranks = vec![0; steps.len() * family.len()];
        for (column, series) in family.iter().enumerate() {
            let mut by_value = steps.clone();
            by_value.sort_by_key(|step| value_at(series, *step));
            for (rank, step) in (0..).zip(by_value) {
                ranks[step * family.len() + column] = rank;
            }
        }
        Shuffler {
            random,
            step_counts,
            steps,
            ranks,
            rank_sums: vec![0; family.len()],
        }
    }

    /// Makes one shuffle, and gives the contrary pairs of the series that has fewest.
    fn fewest_contrary_pairs(&mut self) -> i64 {
        // Either side decides the split, and the smaller is quicker to draw.
        let drawn_count = self.step_counts.base.min(self.step_counts.candidate);
        let (drawn, _) = self.steps.partial_shuffle(&mut self.random, drawn_count);

        let family_size = self.rank_sums.len();
        self.rank_sums.fill(0);
        for step in drawn {
            let ranks = &self.ranks[*step * family_size..][..family_size];
            for (sum, rank) in self.rank_sums.iter_mut().zip(ranks) {
                *sum += i64::from(*rank);
            }
        }

        // A rank is the number of steps below. Without the pairs of two drawn steps, a sum of ranks
        // is therefore the number of pairs in which the drawn side is higher.
        let pairs_among_drawn = (drawn_count * (drawn_count - 1) / 2) as i64;
        let pair_count = (self.step_counts.base * self.step_counts.candidate) as i64;
        let contrary_counts = self.rank_sums.iter().map(|rank_sum| {
            let higher_count = rank_sum - pairs_among_drawn;
            higher_count.min(pair_count - higher_count)
        });
        contrary_counts.min().unwrap_or(0)
    }
}

fn value_at(series: &Series, step: usize) -> i64 {
    match series.base.get(step) {
        Some(value) => *value,
        None => series.candidate[step - series.base.len()],
    }
}

/// The difference at `position`, from 0, among all of `larger[i] - smaller[j]` in rising order.
///
/// It is found by bisection, because two long runs have too many pairs to list. Neither side is
/// empty.
pub(super) fn nth_difference(larger: &[i64], smaller: &[i64], position: usize) -> f64 {
    let larger = sorted_and_widened(larger);
    let smaller = sorted_and_widened(smaller);
    let mut low = larger[0] - smaller[smaller.len() - 1];
    let mut high = larger[larger.len() - 1] - smaller[0];
    while low < high {
        let middle = (low + high).div_euclid(2);
        if count_differences_up_to(&larger, &smaller, middle) > position {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low as f64
}

/// The difference of two `i64` need not fit in one.
fn sorted_and_widened(values: &[i64]) -> Vec<i128> {
    let mut widened: Vec<_> = values.iter().copied().map(i128::from).collect();
    widened.sort_unstable();
    widened
}

/// How many of `larger[i] - smaller[j]` are at most `limit`. Both lists are sorted.
fn count_differences_up_to(larger: &[i128], smaller: &[i128], limit: i128) -> usize {
    let mut count = 0;
    // As `value` rises, the first of `smaller` that is near enough to it only moves forward.
    let mut first_near = 0;
    for value in larger {
        while first_near < smaller.len() && value - smaller[first_near] > limit {
            first_near += 1;
        }
        count += smaller.len() - first_near;
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_series_gets_the_critical_values_of_mann_and_whitney() {
        for (base_steps, candidate_steps, critical) in [(4, 4, 0), (5, 5, 2), (4, 7, 3)] {
            let step_counts = Both::new(base_steps, candidate_steps);
            let series = step_counts.map(|count| vec![0; count]);
            let allowed = allowed_contrary_pairs(&[&series], step_counts, 0, &Control::new());
            assert_eq!(allowed.unwrap(), Some(critical));
        }
    }

    #[test]
    fn bisection_finds_what_listing_every_pair_does() {
        let larger = [7, -3, 7, 100, i64::MAX];
        let smaller = [5, 5, -40, i64::MIN];
        let mut all: Vec<_> = larger
            .iter()
            .flat_map(|a| smaller.map(|b| i128::from(*a) - i128::from(b)))
            .collect();
        all.sort_unstable();
        for (position, expected) in all.into_iter().enumerate() {
            assert_eq!(nth_difference(&larger, &smaller, position), expected as f64);
        }
    }
}
