//! `schema --ddl`, as far as it can be checked without the engines. `tests/engines` runs the statements.

use crate::steplake;
use crate::support::{command, finish, sample};

fn export(folder: &std::path::Path) {
    steplake![
        "export",
        "--parquet",
        folder,
        sample("made/gpu_streams.pbtxt")
    ]
    .exits(0);
}

#[test]
#[cfg(unix)]
fn there_is_one_statement_for_each_table_and_view_whatever_the_path() {
    let temp = tempfile::tempdir().unwrap();
    export(&temp.path().join("it's;*"));
    let root = temp.path().canonicalize().unwrap().display().to_string();
    let names: Vec<_> = steplake::tables()
        .iter()
        .chain(steplake::views())
        .map(|table| table.name())
        .collect();
    for (engine, path) in [
        (
            "duckdb",
            format!("'{root}/it''s' || chr(59) || '[*]/events/*.parquet'"),
        ),
        ("spark", format!(r"'file://{root}/it\'s\u003B\\*/events'")),
    ] {
        let ran = finish(command(&[&"schema", &"--ddl", &engine, &"it's;*/"]).current_dir(&root))
            .exits(0);
        let view_name = |statement: &str| {
            statement
                .split_once("VIEW ")
                .unwrap()
                .1
                .split(' ')
                .next()
                .unwrap()
                .to_owned()
        };
        assert_eq!(
            ran.stdout
                .trim_end()
                .split_terminator(';')
                .map(view_name)
                .collect::<Vec<_>>(),
            names
        );
        assert!(ran.stdout.contains(&path), "{}", ran.stdout);
        assert_eq!(ran.stderr, "");
    }
}

#[test]
fn what_is_not_a_parquet_dataset_is_refused_with_the_way_out() {
    let temp = tempfile::tempdir().unwrap();
    steplake!["schema", "--ddl", "duckdb", sample("made")]
        .exits(1)
        .says("Export to it first");
    steplake![
        "export",
        "--arrow",
        temp.path(),
        sample("made/gpu_streams.pbtxt")
    ]
    .exits(0);
    steplake!["schema", "--ddl", "spark", temp.path()]
        .exits(1)
        .says("steplake export --parquet");
    steplake!["schema", "--ddl", "spark"].exits(2).says("DIR");
    steplake!["schema", "--ddl", "hive", temp.path()]
        .exits(2)
        .says("duckdb, spark");
}

#[test]
fn rows_that_only_other_engines_would_see_are_reported() {
    let temp = tempfile::tempdir().unwrap();
    export(temp.path());
    let files = std::fs::read_dir(temp.path().join("sources"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .filter(|path| !path.ends_with("empty.parquet"))
        .for_each(|commit| std::fs::remove_file(commit).unwrap());
    let ran = steplake!["schema", "--ddl", "duckdb", temp.path()].exits(3);
    assert!(
        ran.says("is incomplete")
            .says("other engines will read")
            .stdout
            .contains("VIEW ops")
    );
}
