//! Several runs: which is slower. Many runs: their trend.

use std::path::Path;

use prost::Message;
use tempfile::TempDir;

use super::{part, report, section, shows};
use crate::steplake;
use crate::support::files::{encode, event_log, write};
use crate::support::xspace::{Plane, space};

const FIRST_DAY_MICROS: i64 = 1_767_225_600_000_000; // 2026-01-01
const DAY_MICROS: i64 = 86_400_000_000;

/// A step of one op, which allocates as many KiB as it takes microseconds.
fn step(start_micros: i64, micros: i64) -> Vec<u8> {
    let text = format!(
        "step_stats {{ dev_stats {{ device: '/cpu:0' node_stats {{ node_name: 'op' all_start_micros: {start_micros} \
         op_end_rel_micros: {micros} memory {{ allocator_name: 'cpu' \
         allocation_records {{ alloc_micros: {start_micros} alloc_bytes: {} }} }} }} }} }}",
        1024 * micros
    );
    encode("RunMetadata", &text)
}

/// The findings of a page of two runs, whose steps take these times after a warm-up.
fn compared(first_micros: &[i64], second_micros: &[i64]) -> String {
    let folder = TempDir::new().unwrap();
    for (run, times) in [("first", first_micros), ("second", second_micros)] {
        let steps = (0..).zip([&[50], times].concat());
        let log = event_log(steps.map(|(nth, micros)| step(1 + nth * 10_000_000, micros)));
        write(&folder, &format!("{run}/events.out.tfevents.1"), log);
    }
    part(
        &section(&report(&folder, &[], 0), "findings"),
        "<li><p>",
        "</p>",
    )
}

const AROUND_100: [i64; 7] = [97, 98, 99, 100, 101, 102, 103];

#[test]
fn the_slower_run_is_named_with_its_margin() {
    assert_eq!(
        compared(&AROUND_100.map(|micros| micros + 50), &AROUND_100),
        "first is slower than second: its median step takes 150 µs against 100 µs (50% longer)."
    );
}

#[test]
fn a_difference_that_chance_can_explain_names_no_slower_run() {
    assert_eq!(
        compared(&AROUND_100, &AROUND_100.map(|micros| micros + 1)),
        "No run is clearly slower than first. The median step of second takes 101 µs against \
         100 µs (1.0% longer), which chance can explain."
    );
    assert!(
        compared(&[100], &[300])
            .ends_with("(3.0 times as long). There are too few steps to measure the noise.")
    );
}

#[test]
fn a_run_with_the_shorter_median_is_slower_if_one_step_stalls() {
    // These add up to 700,000, and the others to 700.
    let stalling = [96, 97, 98, 99, 100, 101, 699_409];
    assert_eq!(
        compared(&stalling, &AROUND_100),
        "first is slower than second, through a few long steps: its mean step takes 100 ms against \
         100 µs (1000 times as long)."
    );
}

fn write_run(folder: impl AsRef<Path>, run: &str, day: i64, micros: i64) {
    let start_micros = FIRST_DAY_MICROS + day * DAY_MICROS;
    write(
        folder,
        &format!("{run}/step.pb"),
        step(start_micros, micros),
    );
}

#[test]
fn many_runs_are_a_trend_by_time_and_the_latest_are_shown_in_full() {
    // The names count down as the days go by. The second has a hiccup, and on the seventh the step doubles for good.
    let folder = TempDir::new().unwrap();
    for day in 0..12 {
        let micros = match day {
            1 => 900,
            0 | 2..6 => 100,
            _ => 200,
        };
        write_run(&folder, &format!("n{}", 12 - day), day, micros);
    }
    let page = report(&folder, &[], 0);
    shows(
        &page,
        "findings",
        &[
            "Median step went from 100 µs in n12 to 200 µs in n1 (2.0 times as long).",
            "Its largest lasting rise is from 100 µs in n7 to 200 µs in n6",
            "Peak memory went from 100 KiB in n12 to 200 KiB in n1 (2.0 times as much).",
        ],
    );
    shows(
        &page,
        "trend",
        &[">2026-01-01<", "n12: 100 µs\n2026-01-01 00:00:00"],
    );
    assert_eq!(
        part(&page, "<title>", " ·"),
        "n1, n2, n3, n4, n5, n6, n7, n8"
    );
}

#[test]
fn a_trend_by_a_label_orders_numbers_by_size_and_other_values_by_time() {
    let (logs, lake) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let runs = [
        ("x", 128, "f0", 300),
        ("y", 64, "a1", 100),
        ("z", 64, "c2", 200),
    ];
    for (day, (run, batch, commit, micros)) in (0..).zip(runs) {
        write_run(&logs, run, day, micros);
        let (batch, commit) = (
            format!("--label=batch={batch}"),
            format!("--label=commit={commit}"),
        );
        steplake![
            "export",
            "--parquet",
            lake.path(),
            batch,
            commit,
            logs.path().join(run)
        ]
        .exits(0);
    }
    write_run(&logs, "unlabelled", 9, 900);
    steplake![
        "export",
        "--parquet",
        lake.path(),
        logs.path().join("unlabelled")
    ]
    .exits(0);

    // The two runs with a batch of 64 count as their median.
    let page = report(&lake, &["--trend-by", "batch"], 0);
    shows(
        &page,
        "findings",
        &["from 150 µs in batch=64 to 300 µs in batch=128"],
    );
    shows(
        &page,
        "trend",
        &["The charts leave out 1 run with no such label."],
    );
    let page = report(&lake, &["--trend-by", "commit"], 0);
    shows(
        &page,
        "findings",
        &["from 300 µs in commit=f0 to 200 µs in commit=c2 (33% shorter)"],
    );
}

/// A capture of one host, with one step.
fn capture(host: &str, start_ns: i64, duration_ns: i64) -> Vec<u8> {
    let plane = Plane::new("/host:CPU")
        .line(1, "main", 1000 * FIRST_DAY_MICROS + start_ns)
        .event("train", 0, duration_ns, "step_num=0")
        .event("mm:MatMul", 0, duration_ns, "");
    let mut profile = space([plane]);
    profile.hostnames = vec![host.to_owned()];
    profile.encode_to_vec()
}

#[test]
fn many_captures_of_one_run_are_a_trend_too() {
    let folder = TempDir::new().unwrap();
    for nth in 1..=10 {
        let path = format!("job/plugins/profile/c{nth}/a.xplane.pb");
        write(&folder, &path, capture("a", nth * 1_000_000_000, nth * 50));
    }
    let page = report(&folder, &[], 0);
    shows(
        &page,
        "findings",
        &["from 50 ns in job (c1) to 500 ns in job (c10)"],
    );
    assert!(part(&page, "<title>", " ·").starts_with("job (c3), job (c4)"));
}

#[test]
fn a_host_can_be_chosen_that_only_an_early_run_has() {
    let folder = TempDir::new().unwrap();
    for nth in 0..10 {
        let host = if nth == 0 { "early" } else { "late" };
        let path = format!("run{nth}/{host}.xplane.pb");
        write(&folder, &path, capture(host, nth * 1_000_000_000, 100));
    }
    let page = report(&folder, &["--host", "early", "--host", "late"], 0);
    assert!(page.contains("The trend has all 10 runs. The other sections show the last 8."));
}
