//! How often the method cries wolf, and how often it finds a real change. docs/diff.md states the figures.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::change::{Change, Verdict};
use super::noise::{self, Series};

const STEP_SPREAD: f64 = 0.10;
const RUN_SPREAD: f64 = 0.10;
/// The share of steps that a hiccup makes twice as slow.
const HICCUPS: f64 = 0.05;
const THRESHOLD_PERCENT: f64 = 10.0;
const CHECK_TRIALS: usize = 200;
const OP_TRIALS: usize = 100;
const OPS: usize = 50;

fn log_normal(random: &mut ChaCha8Rng, spread: f64) -> f64 {
    // The sum of twelve uniform numbers is close to normal, and the same on every platform.
    (spread * ((0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0)).exp()
}

fn series(
    random: &mut ChaCha8Rng,
    runs: [usize; 2],
    steps: usize,
    run_spread: f64,
    slowdown: f64,
) -> Series {
    [(runs[0], 1.0), (runs[1], slowdown)].map(|(runs, factor)| {
        let mut values = Vec::new();
        for _ in 0..runs {
            let typical_ns = 1e7 * factor * log_normal(random, run_spread);
            for _ in 0..steps {
                let hiccup = if random.random_bool(HICCUPS) {
                    2.0
                } else {
                    1.0
                };
                values.push((typical_ns * hiccup * log_normal(random, STEP_SPREAD)) as i64);
            }
        }
        values
    })
}

fn percent(trials: usize, mut happens: impl FnMut() -> bool) -> f64 {
    100.0 * (0..trials).filter(|_| happens()).count() as f64 / trials as f64
}

#[track_caller]
fn assert_documented(rows: &[String]) {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/diff.md")).unwrap();
    assert!(
        rows.iter().all(|row| page.contains(row)),
        "docs/diff.md should hold:\n{}",
        rows.join("\n")
    );
}

#[test]
fn the_check_has_the_documented_rates() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let cases = [
        ([1, 1], 5, 0.0),
        ([1, 1], 20, 0.0),
        ([1, 1], 20, RUN_SPREAD),
        ([2, 1], 20, RUN_SPREAD),
        ([3, 3], 20, RUN_SPREAD),
        ([5, 5], 20, RUN_SPREAD),
    ];
    let row = |(runs, steps, run_spread): ([usize; 2], usize, f64)| {
        let layout = runs.map(|runs| vec![steps; runs]);
        let rates = [1.0, 1.2, 1.5, 2.0].map(|slowdown| {
            let trials: Vec<_> = (0..CHECK_TRIALS)
                .map(|_| series(&mut random, runs, steps, run_spread, slowdown))
                .collect();
            // For a single series the yardstick depends only on the numbers of steps, so the trials share it.
            let method = noise::Method::new(&layout, &[&trials[0]], 0);
            let mut changes = trials.iter().map(|it| Change {
                is_checked: true,
                ..Change::of("", method.estimate(it))
            });
            percent(CHECK_TRIALS, || {
                changes
                    .next()
                    .is_some_and(|change| change.is_regression(THRESHOLD_PERCENT))
            })
        });
        assert!(
            rates[0] <= 5.0 || (runs == [1, 1] && run_spread > 0.0),
            "{runs:?} {rates:?}"
        );
        let rates = rates.map(|rate| format!("{rate}%")).join(" | ");
        format!(
            "| {} and {} | {steps} | {}% | {rates} |",
            runs[0],
            runs[1],
            100.0 * run_spread
        )
    };
    assert_documented(&cases.map(row));
}

#[test]
fn many_ops_raise_no_more_false_alarms_than_one() {
    let (mut random, steps) = (ChaCha8Rng::seed_from_u64(2), 12);
    let layout = [vec![steps], vec![steps]];
    let (mut false_alarms, mut detections) = (0, 0);
    for seed in 0..OP_TRIALS {
        let family: Vec<_> = (0..OPS)
            .map(|op| {
                series(
                    &mut random,
                    [1, 1],
                    steps,
                    0.0,
                    if op == 0 { 1.5 } else { 1.0 },
                )
            })
            .collect();
        let estimates = noise::estimate(&layout, &family.iter().collect::<Vec<_>>(), seed as u64);
        let verdicts: Vec<_> = estimates
            .into_iter()
            .map(|estimate| Change::of("", estimate).verdict())
            .collect();
        detections += usize::from(verdicts[0] == Verdict::Worse);
        false_alarms += usize::from(
            verdicts[1..]
                .iter()
                .any(|verdict| *verdict != Verdict::WithinNoise),
        );
    }
    // Without the correction it would be 92 in 100. A true rate of 5% gives more than 10 once in 90 seeds.
    assert!(false_alarms <= 10, "{false_alarms}");
    assert_documented(&[format!(
        "found in {detections} of {OP_TRIALS} trials, and some other op was called changed in {false_alarms}"
    )]);
}
