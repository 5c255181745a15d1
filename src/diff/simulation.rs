//! Measures on made-up steps how often the method raises a false alarm, and how often it finds a
//! real change. The tests hold the figures in `docs/diff.md` true.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::both::Both;
use super::change::{Change, Metric, Verdict};
use super::noise::{Estimator, RunLengths, Series};
use super::totals;
use crate::control::Control;

const STEP_SPREAD: f64 = 0.10;
const RUN_SPREAD: f64 = 0.10;
/// The share of steps that a hiccup makes twice as slow.
const HICCUP_SHARE: f64 = 0.05;
const THRESHOLD_PERCENT: f64 = 10.0;
const CHECK_TRIALS: usize = 200;
const OP_TRIALS: usize = 100;
const OP_COUNT: usize = 50;

/// How much is measured, and how noisy the machine is.
struct Scenario {
    run_counts: Both<usize>,
    steps_in_run: usize,
    run_spread: f64,
}

impl Scenario {
    fn new(run_counts: Both<usize>, steps_in_run: usize, run_spread: f64) -> Scenario {
        Scenario {
            run_counts,
            steps_in_run,
            run_spread,
        }
    }

    fn run_lengths(&self) -> RunLengths {
        self.run_counts.map(|count| vec![self.steps_in_run; count])
    }

    /// Step times in which the candidate takes `slowdown` times as long as the base.
    fn draw(&self, random: &mut ChaCha8Rng, slowdown: f64) -> Series {
        let base = self.draw_side(random, self.run_counts.base, 1.0);
        let candidate = self.draw_side(random, self.run_counts.candidate, slowdown);
        Both::new(base, candidate)
    }

    fn draw_side(&self, random: &mut ChaCha8Rng, run_count: usize, slowdown: f64) -> Vec<i64> {
        let mut steps_ns = Vec::new();
        for _ in 0..run_count {
            let typical_ns = 1e7 * slowdown * log_normal(random, self.run_spread);
            for _ in 0..self.steps_in_run {
                let has_hiccup = random.random_bool(HICCUP_SHARE);
                let hiccup = if has_hiccup { 2.0 } else { 1.0 };
                steps_ns.push((typical_ns * hiccup * log_normal(random, STEP_SPREAD)) as i64);
            }
        }
        steps_ns
    }

    /// The percentage of trials in which the median or the total is called a regression.
    fn regression_percent(&self, random: &mut ChaCha8Rng, slowdown: f64) -> f64 {
        let trials: Vec<_> = (0..CHECK_TRIALS)
            .map(|_| self.draw(random, slowdown))
            .collect();
        // For a single series the critical values depend only on the numbers of steps, so the
        // trials can share them.
        let run_lengths = self.run_lengths();
        let estimator = Estimator::new(&run_lengths, &[&trials[0]], 0, &Control::new()).unwrap();
        let mut regression_count = 0;
        for series in &trials {
            let changes = totals::judge_times(&estimator, series, THRESHOLD_PERCENT);
            if changes.iter().any(Change::is_regression) {
                regression_count += 1;
            }
        }
        100.0 * f64::from(regression_count) / CHECK_TRIALS as f64
    }
}

fn log_normal(random: &mut ChaCha8Rng, spread: f64) -> f64 {
    // The sum of twelve uniform numbers is close to normal, and the same on every platform.
    let normal = (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
    (spread * normal).exp()
}

#[track_caller]
fn assert_documented(lines: &[String]) {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/diff.md");
    let page = std::fs::read_to_string(path).unwrap();
    assert!(
        lines.iter().all(|line| page.contains(line)),
        "docs/diff.md should hold:\n{}",
        lines.join("\n")
    );
}

#[test]
fn the_check_has_the_documented_rates() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let scenarios = [
        Scenario::new(Both::new(1, 1), 5, 0.0),
        Scenario::new(Both::new(1, 1), 20, 0.0),
        Scenario::new(Both::new(1, 1), 20, RUN_SPREAD),
        Scenario::new(Both::new(2, 1), 20, RUN_SPREAD),
        Scenario::new(Both::new(3, 3), 20, RUN_SPREAD),
        Scenario::new(Both::new(5, 5), 20, RUN_SPREAD),
    ];
    let mut table_rows = Vec::new();
    for scenario in scenarios {
        let runs = scenario.run_counts;
        // Single runs cannot show their own spread, so the promised rate cannot hold for them.
        let has_unseen_spread = runs == Both::new(1, 1) && scenario.run_spread > 0.0;
        let mut row = format!(
            "| {} and {} | {} | {}% |",
            runs.base,
            runs.candidate,
            scenario.steps_in_run,
            100.0 * scenario.run_spread
        );
        for slowdown in [1.0, 1.2, 1.5, 2.0] {
            let percent = scenario.regression_percent(&mut random, slowdown);
            if slowdown == 1.0 && !has_unseen_spread {
                assert!(percent <= 5.0, "{percent}% of false alarms for {runs:?}");
            }
            row += &format!(" {percent}% |");
        }
        table_rows.push(row);
    }
    assert_documented(&table_rows);
}

#[test]
fn many_ops_raise_no_more_false_alarms_than_one() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let scenario = Scenario::new(Both::new(1, 1), 12, 0.0);
    let run_lengths = scenario.run_lengths();
    let mut detections = 0;
    let mut false_alarms = 0;
    for seed in 0..OP_TRIALS as u64 {
        let slower_op = scenario.draw(&mut random, 1.5);
        let other_ops: Vec<_> = (1..OP_COUNT)
            .map(|_| scenario.draw(&mut random, 1.0))
            .collect();
        let family: Vec<_> = std::iter::once(&slower_op).chain(&other_ops).collect();
        let estimator = Estimator::new(&run_lengths, &family, seed, &Control::new()).unwrap();
        let verdict_on = |op| Change::tested(Metric::OpTime, estimator.estimate(op)).verdict();

        if verdict_on(&slower_op) == Verdict::Worse {
            detections += 1;
        }
        let mut other_verdicts = other_ops.iter().map(verdict_on);
        if other_verdicts.any(|verdict| verdict != Verdict::WithinNoise) {
            false_alarms += 1;
        }
    }
    // Without the correction it would be 92 in 100. A true rate of 5% gives more than 10 once in
    // 90 seeds.
    assert!(false_alarms <= 10, "{false_alarms}");
    assert_documented(&[format!(
        "found in {detections} of {OP_TRIALS} trials, and some other op was called changed in \
         {false_alarms}"
    )]);
}
