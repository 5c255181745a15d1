//! What an export keeps, replaces and refuses.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use tempfile::{TempDir, tempdir};

use super::{EVENTS, Read, gzip, log, snapshot, step};
use crate::steplake;
use crate::support::command;
use crate::support::files::write;

/// A folder, and the paths of logs and of a dataset in it.
fn places() -> (TempDir, PathBuf, PathBuf) {
    let folder = tempdir().unwrap();
    let (logs, lake) = (folder.path().join("logs"), folder.path().join("lake"));
    (folder, logs, lake)
}

/// The ops that the dataset's files hold, committed or not, which is what other engines see.
fn ops_in(lake: &PathBuf) -> Vec<String> {
    let read = Read::path(lake);
    assert!(!read.outcome.is_damaged(), "{:?}", read.outcome);
    let files = snapshot(lake)
        .into_keys()
        .filter(|path| path.starts_with("node_stats") && !path.ends_with("empty.parquet"));
    let committed = steplake![
        "query",
        "--format=csv",
        "SELECT unnest(files) FROM sources",
        lake
    ]
    .stdout;
    files.for_each(|path| {
        assert!(
            committed.contains(path.file_name().unwrap().to_str().unwrap()),
            "{path:?} is left over"
        )
    });
    let mut ops: Vec<_> = read
        .column("node_stats", "node_name")
        .into_iter()
        .map(str::to_owned)
        .collect();
    ops.sort();
    ops
}

#[test]
fn unchanged_sources_are_skipped_even_after_a_move() {
    let (folder, logs, lake) = places();
    write(&logs, EVENTS, log(2));
    write(&logs, "train/step.pb", step(5));
    steplake!["export", "--parquet", lake, logs].exits(0);
    let times = || {
        Vec::from_iter(
            snapshot(&lake)
                .into_keys()
                .map(|path| lake.join(path).metadata().unwrap().modified().unwrap()),
        )
    };
    let (before, moved) = (times(), folder.path().join("moved"));
    fs::rename(&logs, &moved).unwrap();
    steplake!["export", "--parquet", lake, moved]
        .exits(0)
        .says("wrote 0 rows")
        .says("skipped 2 unchanged");
    assert_eq!(times(), before);
    steplake!["export", "--parquet", lake, "--label", "a=b", moved]
        .exits(0)
        .says("Read 2 sources");
    assert_eq!(ops_in(&lake), ["op0", "op1", "op5"]);
}

#[test]
fn a_shorter_damaged_or_unreadable_copy_never_replaces_good_rows() {
    let (_folder, logs, lake) = places();
    steplake!["export", "--parquet", lake, write(&logs, EVENTS, log(3))].exits(0);
    let damaged = |at: usize| [&log(3)[..at], b"!", &log(3)[at + 1..]].concat();
    for (copy, code) in [
        (log(1), 0),
        (damaged(log(1).len() + 20), 3),
        (damaged(20), 3),
        (b"overwritten by a mistake".into(), 1),
    ] {
        steplake!["export", "--parquet", lake, write(&logs, EVENTS, copy)].exits(code);
        assert_eq!(ops_in(&lake), ["op0", "op1", "op2"]);
    }
    steplake!["export", "--parquet", lake, "--replace", logs].exits(1);
    assert_eq!(ops_in(&lake), ["op0", "op1", "op2"]);
    steplake![
        "export",
        "--parquet",
        lake,
        "--replace",
        write(&logs, EVENTS, log(1))
    ]
    .exits(0);
    assert_eq!(ops_in(&lake), ["op0"]);
}

#[test]
fn a_log_is_the_same_source_once_compressed() {
    let (_folder, logs, lake) = places();
    steplake!["export", "--parquet", lake, write(&logs, EVENTS, log(1))].exits(0);
    write(&logs, &format!("{EVENTS}.gz"), gzip(&log(2)));
    steplake!["export", "--parquet", lake, logs].exits(0);
    assert_eq!(ops_in(&lake), ["op0", "op1"]);
}

#[test]
fn a_message_exported_while_it_was_written_is_not_doubled_but_another_is_kept() {
    let (_folder, logs, lake) = places();
    let whole = [step(1), step(2)].concat();
    steplake![
        "export",
        "--parquet",
        lake,
        write(&logs, "step.pb", &whole[..whole.len() - 3])
    ]
    .exits(3);
    steplake!["export", "--parquet", lake, write(&logs, "step.pb", &whole)].exits(0);
    assert_eq!(ops_in(&lake), ["op1", "op2"]);
    steplake![
        "export",
        "--parquet",
        lake,
        write(&logs, "step.pb", step(3))
    ]
    .exits(0)
    .says("both are kept");
    assert_eq!(ops_in(&lake), ["op1", "op2", "op3"]);
}

#[test]
fn concurrent_exports_of_the_same_and_of_other_sources_agree() {
    let (folder, _, lake) = places();
    let export = |index: usize| {
        // Copies of one growing log, in two codecs, so that their files have different names.
        let shared = write(&folder, &format!("{index}/{EVENTS}"), log(1 + index % 3));
        let own = write(&folder, &format!("{index}/own/step.pb"), step(10 + index));
        let codec = ["zstd", "none"][index % 2];
        command(&[
            &"export",
            &"--parquet",
            &lake,
            &"--compression",
            &codec,
            &shared,
            &own,
        ])
    };
    let mut commands: Vec<_> = (0..6).map(export).collect();
    let children: Vec<_> = commands
        .iter_mut()
        .map(|it| it.stderr(Stdio::piped()).spawn().unwrap())
        .collect();
    for output in children
        .into_iter()
        .map(|child| child.wait_with_output().unwrap())
    {
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    assert_eq!(
        ops_in(&lake),
        [
            "op0", "op1", "op10", "op11", "op12", "op13", "op14", "op15", "op2"
        ]
    );
}

#[test]
fn a_folder_that_is_not_a_dataset_is_refused_and_left_alone() {
    for name in ["notes.txt", "_tmp/notes.txt", "node_stats/mine.parquet"] {
        let (_folder, logs, lake) = places();
        write(&lake, name, "mine");
        let source = write(&logs, EVENTS, log(1));
        steplake!["export", "--parquet", lake, "--replace", source]
            .exits(1)
            .says("not a steplake dataset");
        assert_eq!(snapshot(&lake), [(name.into(), b"mine".into())].into());
    }
}

#[test]
fn an_export_deletes_nothing_that_it_did_not_write() {
    let (_folder, logs, lake) = places();
    steplake!["export", "--parquet", lake, write(&logs, EVENTS, log(1))].exits(0);
    let foreign = [
        "notes.txt",
        "_tmp/mine.tmp",
        "_tmp/mine.owner",
        "node_stats/mine.parquet",
        "sources/mine.parquet",
    ];
    let foreign = foreign.map(|name| write(&lake, name, "mine"));
    steplake![
        "export",
        "--parquet",
        lake,
        "--replace",
        write(&logs, "train/step.pb", step(5))
    ]
    .exits(0);
    assert!(
        foreign
            .iter()
            .all(|path| fs::read(path).unwrap() == b"mine")
    );
    assert_eq!(Read::path(&lake).column("node_stats", "node_name"), ["op5"]);
}

#[test]
fn a_newer_format_is_refused_with_the_way_out() {
    let (_folder, logs, lake) = places();
    write(
        &lake,
        "_steplake.json",
        r#"{"format_version": 2, "file_format": "other"}"#,
    );
    let before = snapshot(&lake);
    steplake!["export", "--parquet", lake, write(&logs, EVENTS, log(1))]
        .exits(1)
        .says("version 2")
        .says("Upgrade");
    steplake!["query", "SELECT 1", lake]
        .exits(1)
        .says("version 2")
        .says("Upgrade");
    assert_eq!(snapshot(&lake), before);
}

#[test]
fn a_source_with_a_missing_or_torn_file_is_never_counted_and_is_healed() {
    for (table, is_torn) in [
        ("sources", false),
        ("sources", true),
        ("steps", false),
        ("node_stats", true),
    ] {
        let (_folder, logs, lake) = places();
        steplake!["export", "--parquet", lake, write(&logs, EVENTS, log(2))].exits(0);
        let file = snapshot(&lake)
            .into_keys()
            .find(|path| path.starts_with(table) && !path.ends_with("empty.parquet"));
        let file = lake.join(file.unwrap());
        if is_torn {
            fs::write(file, "")
        } else {
            fs::remove_file(file)
        }
        .unwrap();
        steplake![
            "export",
            "--parquet",
            lake,
            write(&logs, "other/step.pb", step(5))
        ]
        .exits(0);
        let ran = steplake![
            "query",
            "--format=csv",
            "SELECT node_name FROM node_stats",
            lake
        ];
        assert_eq!(ran.exits(3).says("incomplete").stdout, "node_name\nop5\n");
        steplake!["export", "--parquet", lake, logs].exits(0);
        assert_eq!(ops_in(&lake), ["op0", "op1", "op5"]);
    }
}
