//! The flags that narrow what a command reads.

use super::{Lake, answer, files_of};
use crate::steplake;
use crate::support::sample;

const TOTALS: &str = "SELECT run, sum(duration_ns) FROM ops GROUP BY run ORDER BY run";

#[test]
fn runs_labels_and_devices_narrow_any_sql() {
    let lake = Lake::of_three_runs();
    for (flags, expected) in [
        (
            &["--run=nightly/*"][..],
            "nightly/1,200000 nightly/2,400000",
        ),
        // As a glob, this name would match only `lr0`.
        (
            &["--run=lr[0]", "--run=*2"],
            "lr[0],600000 nightly/2,400000",
        ),
        (&["--label=branch=main"], "lr[0],600000 nightly/1,200000"),
        (&["--label=branch=main", "--run=n*"], "nightly/1,200000"),
        (&["--run=lr[0]", "--device=GPU:1"], "lr[0],300000"),
    ] {
        assert_eq!(answer(&lake.path, TOTALS, flags), expected, "{flags:?}");
    }
}

#[test]
fn a_choice_gives_the_rows_that_a_condition_does_on_raw_files_and_datasets() {
    let (folder, raw) = (tempfile::tempdir().unwrap(), sample("recorded/torch_ranks"));
    steplake!["export", "--parquet", folder.path(), raw].exits(0);
    let sql = |condition: &str| {
        format!(
            "SELECT host, step, count(*), sum(duration_ns) FROM ops WHERE {condition} GROUP BY 1, 2 ORDER BY 1, 2"
        )
    };
    let expected = answer(&raw, &sql("host = 'rank 1' AND step IN (3, 5, 6)"), &[]);
    assert_eq!(expected.matches("rank 1,").count(), 3);
    for source in [&raw, folder.path()] {
        assert_eq!(
            answer(source, &sql("true"), &["--host=* 1", "--step=3,5-6"]),
            expected
        );
    }
}

#[test]
fn a_choice_that_matches_nothing_names_the_nearest() {
    let lake = Lake::of_three_runs();
    for (flag, nearest) in [
        ("--run=nighty/2", "nightly/2"),
        ("--label=branch=man", "branch=main"),
        ("--device=GPU:7", "GPU:0"),
    ] {
        let ran = steplake!["summary", flag, lake.path].says(nearest);
        assert!(ran.code != 0 && ran.stdout.is_empty(), "{ran:?}");
    }
}

#[test]
fn choosing_a_run_opens_no_file_of_another() {
    let lake = Lake::of_three_runs();
    let own = answer(
        &lake.path,
        "SELECT lpad(to_hex(source_id), 16, '0') FROM sources",
        &["--run=nightly/2", "--raw-text"],
    );
    for path in files_of(&lake.path, "sources") {
        if !path.to_string_lossy().contains(&own) {
            std::fs::write(path, "garbage").unwrap();
        }
    }
    steplake!["query", TOTALS, lake.path]
        .exits(3)
        .says("incomplete");
    assert_eq!(
        answer(&lake.path, TOTALS, &["--run=nightly/2"]),
        "nightly/2,400000"
    );
    assert_eq!(
        answer(
            &lake.path,
            "SELECT sum(duration_ns) FROM ops WHERE run = 'nightly/2'",
            &[]
        ),
        "400000"
    );
}

/// An older steplake adds sources without noting them in `_runs.json`.
#[test]
fn a_stale_or_lost_index_of_runs_changes_no_answer() {
    let lake = Lake::of_three_runs();
    let index = lake.path.join("_runs.json");
    let stale = std::fs::read(&index).unwrap();
    steplake![
        "export",
        "--parquet",
        lake.path,
        "--run=nightly/2",
        lake.source(3)
    ]
    .exits(0);
    for content in [&stale[..], b"{", b""] {
        std::fs::write(&index, content).unwrap();
        assert_eq!(
            answer(&lake.path, TOTALS, &["--run=nightly/2"]),
            "nightly/2,1000000"
        );
    }
}

#[test]
fn export_takes_only_the_chosen_runs() {
    let lake = Lake::of_three_runs();
    let copy = lake.folder.path().join("copy");
    steplake![
        "export",
        "--parquet",
        copy,
        "--only-run=nightly/*",
        lake.path
    ]
    .exits(0);
    assert_eq!(
        answer(&copy, TOTALS, &[]),
        "nightly/1,200000 nightly/2,400000"
    );
}

#[test]
fn a_diff_takes_its_sides_by_label() {
    let lake = Lake::of_three_runs();
    let ran = steplake![
        "diff",
        "--base-run=n*",
        "--base-label=branch=main",
        "--candidate-label=branch=fix",
        lake.path,
        lake.path
    ]
    .exits(0);
    assert!(
        ran.stdout.contains("100 µs")
            && ran.stdout.contains("200 µs")
            && !ran.stdout.contains("300 µs"),
        "{}",
        ran.stdout
    );
}
