//! `diff --check` on wall time: costs in a few steps, loops, pairs, and checks that decide nothing.

use std::path::PathBuf;

use prost::Message;
use tempfile::TempDir;

use crate::steplake;
use crate::support::files;
use crate::support::xspace::{Plane, space};

const MS: i64 = 1_000_000;

/// Writes a run whose steps take so long, after a warm-up. Each marker covers the last millisecond.
fn run(folder: &TempDir, name: &str, steps: &[(&str, i64)]) -> PathBuf {
    let mut host = Plane::new("/host:CPU").line(1, "main", 0);
    let mut end_ms = 0;
    for (number, (loop_name, wall_ms)) in steps[..1].iter().chain(steps).enumerate() {
        end_ms += wall_ms;
        host = host.event(
            loop_name,
            (end_ms - 1) * MS,
            MS,
            &format!("step_num={number}"),
        );
    }
    files::write(
        folder,
        &format!("{name}/a.xplane.pb"),
        space([host]).encode_to_vec(),
    );
    folder.path().join(name)
}

fn train(walls_ms: &[i64]) -> Vec<(&'static str, i64)> {
    walls_ms.iter().map(|wall_ms| ("train", *wall_ms)).collect()
}

#[test]
fn a_cost_in_a_few_steps_fails_but_a_hiccup_does_not() {
    let folder = TempDir::new().unwrap();
    let base = run(&folder, "base", &train(&[10; 10]));
    let with = |name, slow_ms| {
        let candidate = run(
            &folder,
            name,
            &train(&[10, 10, 10, slow_ms, 10, 10, 10, 10, 10, 10]),
        );
        steplake!["diff", "--check", base, candidate]
    };
    with("compiles", 410)
        .exits(4)
        .says("Total time per step +400.0%");
    with("hiccup", 50).exits(0);
}

#[test]
fn a_regular_slow_step_fails_once_there_are_enough_to_be_sure() {
    let folder = TempDir::new().unwrap();
    let base = run(&folder, "base", &train(&[10; 100]));
    let candidate = run(&folder, "candidate", &train(&[10, 10, 10, 25].repeat(25)));
    steplake!["diff", "--check", base, candidate]
        .exits(4)
        .says("+37.5%");
}

#[test]
fn each_loop_is_judged_against_its_namesake() {
    let folder = TempDir::new().unwrap();
    let base = run(&folder, "base", &[("train", 50), ("eval", 10)].repeat(6));
    let candidate = run(
        &folder,
        "candidate",
        &[("train", 50), ("eval", 90)].repeat(6),
    );
    let ran = steplake!["diff", "--check", base, candidate];
    ran.exits(4).says("Regression: Step time (eval) +800.0%\n");
}

#[test]
fn a_check_that_decides_nothing_can_fail() {
    let folder = TempDir::new().unwrap();
    let short = run(&folder, "short", &train(&[10; 2]));
    let long = run(&folder, "long", &train(&[10; 8]));
    steplake!["diff", "--check", short, short]
        .exits(0)
        .says("inconclusive");
    steplake!["diff", "--check", "--fail-inconclusive", short, short].exits(5);
    steplake!["diff", "--check", "--fail-inconclusive", long, long].exits(0);
}

/// A sweep of three sizes, of which the smallest gets half as slow again.
fn sweep() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (size, old_ms, new_ms) in [(16, 10, 15), (128, 40, 40), (512, 160, 160)] {
        run(&folder, &format!("old_b{size}"), &train(&[old_ms; 8]));
        run(&folder, &format!("new_b{size}"), &train(&[new_ms; 8]));
    }
    folder
}

#[test]
fn different_jobs_are_judged_pair_by_pair() {
    let folder = sweep();
    run(&folder, "new_b999", &train(&[300; 8]));
    let [old, new] = ["old_*", "new_*"].map(|pattern| folder.path().join(pattern));
    let pooled = steplake!["diff", "--fail-inconclusive", old, new].exits(5);
    assert!(
        pooled.stdout.contains("not repeats of one job") && pooled.stdout.contains("--pair-by")
    );

    let paired = steplake!["diff", "--check", "--pair-by", "name", old, new].exits(4);
    for text in [
        "Regression in 1 of 3 pairs",
        "b16: Regression: Step time +50.0%",
        "match: new_b999",
    ] {
        assert!(paired.stdout.contains(text), "{}", paired.stdout);
    }
    steplake!["diff", "--check", "--pair-by", "name", old, old].exits(0);
}

#[test]
fn runs_can_be_paired_by_a_label() {
    let folder = sweep();
    let [old, new] = ["old", "new"].map(|side| {
        let lake = folder.path().join(format!("lake_{side}"));
        for size in [16, 128] {
            let source = folder.path().join(format!("{side}_b{size}"));
            let label = format!("batch={size}");
            steplake![
                "export",
                "--parquet",
                lake,
                "--label",
                label,
                "--label",
                "a=b",
                source
            ]
            .exits(0);
        }
        lake
    });
    let ran = steplake![
        "diff",
        "--check",
        "--pair-by",
        "batch",
        "--format",
        "csv",
        old,
        new
    ];
    let stdout = ran.exits(4).stdout;
    let failed: Vec<_> = stdout
        .lines()
        .filter(|line| line.contains(",true,"))
        .collect();
    assert!(
        failed.len() == 2 && failed.iter().all(|line| line.ends_with(",16")),
        "{stdout}"
    );
    steplake!["diff", "--pair-by", "size", old, new]
        .exits(2)
        .says("label `size`");
}
