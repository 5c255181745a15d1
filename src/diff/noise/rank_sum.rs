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

use std::ops::Range;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{FALSE_ALARM_RATE, Family, Series};
use crate::control::Control;
use crate::diff::both::Both;
use crate::error::Result;
use crate::parallel;

/// With the real split that makes 2000, of which the false-alarm rate is a whole number.
pub(super) const SHUFFLES: usize = 1999;

/// How many series have their ranks added up side by side, in vector registers.
const LANES: usize = 32;
/// The most series that one thread ranks at a time, and the most room that their ranks may take.
const MAX_BLOCK_SERIES: usize = 256;
const MAX_BLOCK_BYTES: usize = 32 << 20;
/// How many shuffles go over one set of ranks while it is in the processor's cache.
const SHUFFLES_AT_ONCE: usize = 32;

/// How many pairs of a base and a candidate step may point against a change that still counts.
///
/// `None` if chance alone too often makes all the pairs of some series agree.
pub(super) fn allowed_contrary_pairs(
    family: &Family<'_>,
    step_counts: Both<usize>,
    seed: u64,
    control: &Control,
) -> Result<Option<usize>> {
    let series_bytes = (step_counts.base + step_counts.candidate) * size_of::<u32>();
    let block_size = (MAX_BLOCK_BYTES / series_bytes)
        .clamp(1, MAX_BLOCK_SERIES)
        .next_multiple_of(LANES);
    let blocks = (0..family.size).step_by(block_size);
    let blocks = blocks.map(|start| start..family.size.min(start + block_size));
    let of_block = |block: Range<usize>| {
        // Every block gets the same shuffles.
        let shuffler = Shuffler::new(step_counts, seed);
        match block.len() {
            1 => shuffler.fewest_contrary_pairs::<1>(family, block, control),
            _ => shuffler.fewest_contrary_pairs::<LANES>(family, block, control),
        }
    };
    let mut by_chance = vec![i64::MAX; SHUFFLES];
    parallel::map_in_order(family.threads, blocks, of_block, |of_block| -> Result<()> {
        for (fewest, count) in by_chance.iter_mut().zip(of_block?) {
            *fewest = count.min(*fewest);
        }
        Ok(())
    })?;
    by_chance.sort_unstable();
    // To be among the most extreme splits, the real one must beat the last of these shuffles.
    let extreme_count = ((SHUFFLES + 1) as f64 * FALSE_ALARM_RATE) as usize;
    let to_beat = by_chance[extreme_count - 1];
    Ok(usize::try_from(to_beat - 1)
        .ok()
        .filter(|_| family.size > 0))
}

/// Deals the steps of both sides out again at random.
struct Shuffler {
    random: ChaCha8Rng,
    step_counts: Both<usize>,
    /// Every step once. The base's steps are numbered first, and then the candidate's.
    steps: Vec<u32>,
}

/// Each step's rank, from 0, in up to `N` series.
struct Ranks<const N: usize> {
    of_step: Vec<[u32; N]>,
    series_count: usize,
}

impl Shuffler {
    fn new(step_counts: Both<usize>, seed: u64) -> Shuffler {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut steps: Vec<_> = (0..)
            .take(step_counts.base + step_counts.candidate)
            .collect();
        steps.shuffle(&mut random);
        Shuffler {
            random,
            step_counts,
            steps,
        }
    }

    /// Ties are broken at random, which keeps every series on the one scale that the bound assumes.
    /// All series break them in the same order, so that those that never vary count as one test.
    fn rank<const N: usize>(&self, family: &Family<'_>, members: &[usize]) -> Ranks<N> {
        let mut of_step = vec![[0; N]; self.steps.len()];
        for (lane, member) in members.iter().enumerate() {
            let series = (family.series)(*member);
            let steps = self.steps.iter().map(|step| *step as usize);
            let mut by_value: Vec<_> = steps.map(|step| (value_at(&series, step), step)).collect();
            by_value.sort_by_key(|(value, _)| *value);
            for (rank, (_, step)) in (0..).zip(by_value) {
                of_step[step][lane] = rank;
            }
        }
        Ranks {
            of_step,
            series_count: members.len(),
        }
    }

    /// For each shuffle, the contrary pairs of the series of `block` that has fewest.
    fn fewest_contrary_pairs<const N: usize>(
        mut self,
        family: &Family<'_>,
        block: Range<usize>,
        control: &Control,
    ) -> Result<Vec<i64>> {
        let members = Vec::from_iter(block);
        let all_ranks: Vec<Ranks<N>> = members
            .chunks(N)
            .map(|members| self.rank(family, members))
            .collect();

        // Either side decides the split, and the smaller is quicker to draw.
        let drawn_count = self.step_counts.base.min(self.step_counts.candidate);
        // A rank is the number of steps below. Without the pairs of two drawn steps, a sum of ranks
        // is therefore the number of pairs in which the drawn side is higher.
        let pairs_among_drawn = (drawn_count * (drawn_count - 1) / 2) as i64;
        let pair_count = (self.step_counts.base * self.step_counts.candidate) as i64;

        let mut fewest = vec![i64::MAX; SHUFFLES];
        let mut draws = Vec::new();
        let mut is_drawn = vec![0; self.steps.len().div_ceil(64)];
        for fewest in fewest.chunks_mut(SHUFFLES_AT_ONCE) {
            control.check()?;
            draws.clear();
            for _ in 0..fewest.len() {
                let (drawn, _) = self.steps.partial_shuffle(&mut self.random, drawn_count);
                append_in_order(drawn, &mut is_drawn, &mut draws);
            }
            for ranks in &all_ranks {
                for (fewest, drawn) in fewest.iter_mut().zip(draws.chunks(drawn_count)) {
                    for rank_sum in &ranks.sums(drawn)[..ranks.series_count] {
                        let higher_count = rank_sum - pairs_among_drawn;
                        *fewest = higher_count.min(pair_count - higher_count).min(*fewest);
                    }
                }
            }
        }
        Ok(fewest)
    }
}

/// Appends `steps` in rising order, in which their ranks are quicker to read. `is_drawn` has a bit
/// for every step, and is all clear before and after.
fn append_in_order(steps: &[u32], is_drawn: &mut [u64], ordered: &mut Vec<u32>) {
    for step in steps {
        is_drawn[*step as usize / 64] |= 1 << (step % 64);
    }
    for (first_step, bits) in (0..).step_by(64).zip(is_drawn) {
        while *bits != 0 {
            ordered.push(first_step + bits.trailing_zeros());
            *bits &= *bits - 1;
        }
    }
}

impl<const N: usize> Ranks<N> {
    fn sums(&self, steps: &[u32]) -> [i64; N] {
        let mut sums = [0; N];
        // Narrow sums are twice as quick, and this many ranks cannot overflow one.
        for steps in steps.chunks(u32::MAX as usize / self.of_step.len()) {
            let mut narrow_sums = [0_u32; N];
            for step in steps {
                for (sum, rank) in narrow_sums.iter_mut().zip(&self.of_step[*step as usize]) {
                    *sum += rank;
                }
            }
            for (sum, narrow_sum) in sums.iter_mut().zip(narrow_sums) {
                *sum += i64::from(narrow_sum);
            }
        }
        sums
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
            let family = Family {
                size: 1,
                series: &|_| series.clone(),
                threads: 1,
            };
            let allowed = allowed_contrary_pairs(&family, step_counts, 0, &Control::new());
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
