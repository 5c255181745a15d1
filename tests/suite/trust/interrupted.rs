//! The real command, stopped by a signal or by a disk that takes no more.
#![cfg(unix)]

use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::tempdir;

use super::{Read, log, snapshot};
use crate::steplake;
use crate::support::files::write;
use crate::support::{command, finish};

const RUNS: usize = 12;

fn write_logs(logs: &Path) {
    (0..RUNS).for_each(|run| drop(write(logs, &format!("{run}/events.out.tfevents.1"), log(3))));
}

#[test]
fn after_a_kill_or_ctrl_c_sources_are_whole_or_absent_and_the_next_export_heals() {
    let folder = tempdir().unwrap();
    let (logs, clean) = (folder.path().join("logs"), folder.path().join("clean"));
    write_logs(&logs);
    steplake!["export", "--parquet", clean, logs].exits(0);
    let expected = snapshot(&clean);
    for (signal, table, files) in [
        ("KILL", "_tmp", 1),
        ("INT", "node_stats", 2),
        ("KILL", "steps", 4),
        ("INT", "sources", 6),
    ] {
        let lake = folder.path().join(table);
        let mut child = command(&[&"export", &"--parquet", &lake, &logs])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while child.try_wait().unwrap().is_none() {
            if lake
                .join(table)
                .read_dir()
                .is_ok_and(|entries| entries.count() >= files)
            {
                finish(
                    Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]),
                )
                .exits(0);
                break;
            }
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        child.wait().unwrap();
        let is_staged = |path: &std::path::PathBuf| {
            path.starts_with("_tmp") && path.extension().is_some_and(|it| it != "lock")
        };
        assert!(signal == "KILL" || !snapshot(&lake).keys().any(is_staged));
        for (path, bytes) in snapshot(&lake)
            .iter()
            .filter(|(path, _)| !path.starts_with("_tmp") && !path.ends_with("_runs.json"))
        {
            assert!(expected.get(path) == Some(bytes), "{path:?} is torn");
        }
        let read = Read::path(&lake);
        assert_eq!(
            read.rows("node_stats").len(),
            3 * read.rows("sources").len()
        );
        steplake!["export", "--parquet", lake, logs].exits(0);
        assert!(
            snapshot(&lake) == expected,
            "not healed after {signal} at {table}"
        );
    }
}

#[test]
fn a_write_that_the_system_refuses_keeps_the_old_rows() {
    let folder = tempdir().unwrap();
    let (file, lake) = (
        write(&folder, super::EVENTS, log(1)),
        folder.path().join("lake"),
    );
    steplake!["export", "--parquet", lake, file].exits(0);
    let before = snapshot(&lake);
    write(&folder, super::EVENTS, log(2));
    let (export, mut limited) = (
        command(&[&"export", &"--parquet", &lake, &file]),
        Command::new("sh"),
    );
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh"])
        .arg(export.get_program())
        .args(export.get_args());
    finish(&mut limited).exits(1).says("Make room");
    assert!(snapshot(&lake) == before);
}

#[test]
fn ctrl_c_stops_a_query_and_removes_what_it_spilled() {
    let folder = tempdir().unwrap();
    let sql = "SELECT * FROM generate_series(1, 10000000000) ORDER BY value % 1000, value";
    let source = crate::support::sample("made/gpu_streams.pbtxt");
    let mut child = command(&[
        &"query",
        &"--memory-limit=64M",
        &"--threads=1",
        &sql,
        &source,
    ])
    .env("TMPDIR", folder.path())
    .stderr(Stdio::null())
    .spawn()
    .unwrap();
    let has_files = || {
        walkdir::WalkDir::new(&folder)
            .into_iter()
            .flatten()
            .any(|entry| entry.file_type().is_file())
    };
    while !has_files() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    finish(Command::new("sh").args(["-c", &format!("kill -s INT {}", child.id())])).exits(0);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
