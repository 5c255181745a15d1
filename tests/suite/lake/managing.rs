//! `runs`, `remove`, and what becomes of labels.

use super::{Lake, answer, files_of};
use crate::steplake;

#[test]
fn runs_lists_each_run_without_its_ops() {
    let lake = Lake::of_three_runs();
    for path in files_of(&lake.path, "node_stats") {
        let size_bytes = std::fs::read(&path).unwrap().len();
        std::fs::write(path, vec![0; size_bytes]).unwrap();
    }
    let listed = steplake!["runs", "--format=csv", lake.path].exits(0).stdout;
    let expected = [
        "lr[0],branch=main,2026-01-03T00:00:00,1,,1,300000,,ok,1",
        "nightly/1,branch=main,2026-01-01T00:00:00,1,,1,100000,,ok,1",
        "nightly/2,branch=fix,2026-01-02T00:00:00,1,,1,200000,,ok,1",
    ];
    assert_eq!(listed.lines().skip(1).collect::<Vec<_>>(), expected);
}

#[test]
fn remove_drops_what_matches_all_that_is_given() {
    let lake = Lake::of_three_runs();
    steplake!["remove", lake.path].exits(2);
    steplake!["remove", lake.path, "--run=*", "--dry-run"]
        .exits(0)
        .says("would remove 3");
    assert_eq!(lake.runs(), "lr[0] nightly/1 nightly/2");

    steplake![
        "remove",
        lake.path,
        "--label=branch=main",
        "--before=2026-01-03"
    ]
    .exits(0);
    assert_eq!(lake.runs(), "lr[0] nightly/2");
    steplake!["remove", lake.path, "--run=lr[0]"].exits(0);
    assert_eq!(lake.runs(), "nightly/2");
    // Other engines read whatever files there are.
    assert_eq!(files_of(&lake.path, "node_stats").len(), 1);
    steplake!["verify", lake.path].exits(0);
}

#[test]
fn labels_stay_until_they_are_changed_or_dropped() {
    let lake = Lake::of_three_runs();
    for (flags, expected) in [
        (&[][..], "main,"),
        (&["--replace"], "main,"),
        (&["--label=commit=4f2a"], "main,4f2a"),
        (&["--label=branch=old"], "old,4f2a"),
        (&["--drop-label=branch"], ",4f2a"),
    ] {
        let mut export = crate::support::command(&[
            &"export",
            &"--parquet",
            &lake.path,
            &"--run=nightly/1",
            &lake.source(1),
        ]);
        crate::support::finish(export.args(flags)).exits(0);
        let sql = "SELECT labels['branch'], labels['commit'] FROM sources WHERE run = 'nightly/1'";
        assert_eq!(answer(&lake.path, sql, &[]), expected, "{flags:?}");
    }
    steplake!["verify", lake.path].exits(0);
}
