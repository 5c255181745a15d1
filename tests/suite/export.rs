//! `export`, and that a dataset answers as its raw files do.

use std::collections::BTreeMap;
use std::path::Path;

use tempfile::tempdir;

use crate::steplake;
use crate::support::files::{encode, event_log, write};
use crate::support::{rows, sample, session, session_on_bytes};

/// Every row of every table, without the columns that say where it is stored.
fn contents(source: &Path) -> BTreeMap<&'static str, Vec<String>> {
    let session = session(source);
    let of_table = |table: &&'static steplake::Table| {
        let columns = if table.name() == "sources" {
            "* EXCEPT (files, stored_bytes, file_hashes, footer_hashes)"
        } else {
            "*"
        };
        let mut rows = rows(&session, &format!("SELECT {columns} FROM {}", table.name()));
        rows.sort();
        (table.name(), rows)
    };
    steplake::tables().iter().map(of_table).collect()
}

#[test]
fn every_kind_of_dataset_holds_the_rows_of_the_raw_files() {
    let folder = tempdir().unwrap();
    let [parquet, arrow, copy] = ["parquet", "arrow", "copy"].map(|name| folder.path().join(name));
    steplake!["export", "--parquet", parquet, sample("")]
        .exits(0)
        .says("passed over");
    steplake!["export", "--arrow", arrow, sample("")].exits(0);
    steplake![
        "export",
        "--parquet",
        copy,
        "--compression",
        "snappy",
        arrow
    ]
    .exits(0);

    let raw = contents(&sample(""));
    assert!(raw["events"].len() > 4000 && raw["node_stats"].len() > 3000);
    for dataset in [parquet, arrow, copy] {
        for (table, rows) in contents(&dataset) {
            assert!(
                rows == raw[table],
                "{table} differs in {}",
                dataset.display()
            );
        }
    }
}

#[test]
fn every_codec_reads_back() {
    let source = sample("recorded/cnn/run_metadata.pb");
    for codec in ["zstd", "snappy", "gzip", "none"] {
        let lake = tempdir().unwrap();
        steplake![
            "export",
            "--parquet",
            lake.path(),
            "--compression",
            codec,
            source
        ]
        .exits(0);
        let sql =
            "SELECT count(*), sum(all_end_rel_micros), sum(length(node_name)) FROM node_stats";
        assert_eq!(rows(&session(lake.path()), sql), ["74,13394,2110"]);
    }
}

#[test]
fn runs_are_folders_and_labels_are_stored() {
    let lake = tempdir().unwrap();
    let (logs, keras) = (sample("recorded/logs"), sample("recorded/keras"));
    steplake![
        "export",
        "--parquet",
        lake.path(),
        "--run",
        "ci",
        "--label",
        "commit=4f=2a",
        logs,
        keras
    ]
    .exits(0);
    let sql = "SELECT DISTINCT s.run, labels['commit'], capture FROM sources s JOIN profiles USING (source_id) ORDER BY 1";
    let expected = [
        "ci/baseline,4f=2a,NULL",
        "ci/baseline_again,4f=2a,NULL",
        "ci/keras,4f=2a,2026_12_25_05_02_41",
        "ci/wide,4f=2a,NULL",
    ];
    assert_eq!(rows(&session(lake.path()), sql), expected);
}

#[test]
fn a_source_reached_twice_is_read_once() {
    let lake = tempdir().unwrap();
    let (logs, wide) = (sample("recorded/logs"), sample("recorded/logs/wide"));
    steplake!["export", "--parquet", lake.path(), logs, wide]
        .exits(0)
        .says("Read 6 sources");
    let both = steplake![
        "query",
        "--format",
        "csv",
        "SELECT count(*) FROM steps",
        lake.path(),
        logs
    ]
    .exits(0);
    assert_eq!(both.stdout, "count(*)\n36\n");
}

#[test]
fn profile_ids_hold_as_a_file_grows() {
    let step = |start: u32| {
        encode(
            "RunMetadata",
            &format!(
                "step_stats {{ dev_stats {{ device: '/cpu:0' node_stats {{ all_start_micros: {start} }} }} }}"
            ),
        )
    };
    let ids = |steps: u32| {
        rows(
            &session_on_bytes(event_log((1..=steps).map(step))),
            "SELECT profile_id FROM steps ORDER BY step",
        )
    };
    assert_eq!(ids(2), ids(5)[..2]);
}

#[test]
fn an_export_says_when_it_could_mix_or_double_rows() {
    let folder = tempdir().unwrap();
    let lake = folder.path().join("lake");
    let read = |name: &str| std::fs::read(sample(name)).unwrap();
    let first = write(
        &folder,
        "a/train/step.pb",
        read("recorded/cnn/run_metadata.pb"),
    );
    let second = write(
        &folder,
        "b/train/step.pb",
        read("recorded/two_devices/run_metadata.pb"),
    );
    steplake!["export", "--parquet", lake, first].exits(0);
    steplake!["export", "--parquet", lake, second]
        .exits(0)
        .says("joins run `train`");
    steplake!["export", "--parquet", lake, "--run", "other", first]
        .exits(0)
        .says("already in the dataset under run `train`");
    steplake!["export", "--parquet", lake, sample("recorded/cnn")]
        .exits(0)
        .says("holds timings that");

    steplake!["export", "--parquet", lake, "--replace", second].exits(0);
    assert_eq!(
        rows(
            &session(&lake),
            "SELECT count(*) FROM node_stats WHERE run = 'train'"
        ),
        ["93"]
    );
}

/// Both files are several chunks long, so that threads really do share them.
#[test]
fn the_files_are_the_same_for_any_number_of_threads() {
    let logs = tempdir().unwrap();
    let padded_step = |step: usize| {
        let node = format!(
            "node_stats {{ node_name: 'n{}' all_start_micros: {step} op_end_rel_micros: 3 }}",
            step % 7
        );
        [
            encode(
                "RunMetadata",
                &format!("step_stats {{ dev_stats {{ device: '/cpu:0' {node} }} }}"),
            ),
            vec![0xfa, 0x01, 0x80, 0x80, 0x40],
            vec![0; 1 << 20],
        ]
        .concat()
    };
    write(
        &logs,
        "events.out.tfevents.1",
        event_log((1..=50).map(padded_step)),
    );
    let capture = std::fs::read(sample(
        "recorded/keras/plugins/profile/2026_12_25_05_02_41/vm.xplane.pb",
    ))
    .unwrap();
    write(&logs, "long.xplane.pb", capture.repeat(80));

    let files_with = |threads: &str| {
        let lake = tempdir().unwrap();
        steplake![
            "export",
            "--parquet",
            lake.path(),
            "--threads",
            threads,
            logs.path(),
            sample("made")
        ]
        .exits(0);
        let paths = glob::glob(&format!("{}/*/*", lake.path().display()))
            .unwrap()
            .map(Result::unwrap);
        let named = |path: std::path::PathBuf| {
            (
                path.strip_prefix(&lake).unwrap().to_owned(),
                std::fs::read(path).unwrap(),
            )
        };
        paths.map(named).collect::<BTreeMap<_, _>>()
    };
    let one = files_with("1");
    assert!(one.len() > 60);
    assert!(one == files_with("2") && one == files_with("8"));
}
