//! Names, globs, pipes and links.

use std::fs::File;

use tempfile::tempdir;

use super::{EVENTS, Read, gzip, log, snapshot, step, step_text};
use crate::steplake;
use crate::support::files::write;
use crate::support::{command, finish, rows, session};

#[test]
fn names_decide_nothing_and_inputs_are_not_written_to() {
    let folder = tempdir().unwrap();
    let (logs, lake) = (
        folder.path().join("my logs [1]"),
        folder.path().join("湖 100% #1"),
    );
    write(&logs, "a b/no_extension", log(1));
    write(&logs, "größe/photo.png", step(2));
    write(&logs, "実験/step.json", gzip(&step(3)));
    write(&logs, "z/events.out.tfevents.1.gz", step_text(4));
    let before = snapshot(&logs);
    steplake!["export", "--parquet", lake, logs].exits(0);
    let found = rows(
        &session(&lake),
        "SELECT run, node_name FROM node_stats ORDER BY 2",
    );
    assert_eq!(found, ["a b,op0", "größe,op2", "実験,op3", "z,op4"]);
    assert!(snapshot(&logs) == before);
}

#[test]
fn a_glob_that_no_shell_expanded_is_expanded() {
    let folder = tempdir().unwrap();
    for (name, number) in [("a/1.pb", 1), ("b/c/2.pb", 2), ("b/3.bin", 3)] {
        write(&folder, name, step(number));
    }
    assert_eq!(
        Read::path(folder.path().join("**/*.pb")).column("node_stats", "node_name"),
        ["op1", "op2"]
    );
    steplake!["list", folder.path().join("*.none")]
        .exits(1)
        .says("no file matches");
}

#[test]
fn standard_input_takes_any_form() {
    let folder = tempdir().unwrap();
    for bytes in [gzip(&log(1)), step(0), step_text(0).into()] {
        let mut query = command(&[
            &"query",
            &"--format=csv",
            &"SELECT run, node_name FROM node_stats",
            &"-",
        ]);
        let ran = finish(query.stdin(File::open(write(&folder, "input", bytes)).unwrap())).exits(0);
        assert_eq!(ran.stdout, "run,node_name\nstdin,op0\n");
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_once_and_loops_end() {
    let folder = tempdir().unwrap();
    let logs = folder.path().join("logs");
    write(&logs, EVENTS, log(1));
    write(&folder, "elsewhere/step.pb", step(1));
    write(&folder, "single.pb", step(2));
    let links = [
        ("latest", "train"),
        ("train/up", ".."),
        ("itself", "itself"),
        ("dangling", "gone"),
        ("linked", "../elsewhere"),
        ("linked/back", "../logs"),
        ("file", "../single.pb"),
    ];
    links
        .into_iter()
        .for_each(|(link, target)| std::os::unix::fs::symlink(target, logs.join(link)).unwrap());
    let found = rows(
        &session(&logs),
        "SELECT run, node_name FROM node_stats ORDER BY 2",
    );
    assert_eq!(found, ["train,op0", "linked,op1", "logs,op2"]);
}
