//! A dataset that a release wrote opens whole in every later one. `tests/data/format_1` is never rewritten.

use std::path::{Path, PathBuf};

use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use tempfile::{TempDir, tempdir};

use super::{Read, snapshot};
use crate::steplake;
use crate::support::files::write;
use crate::support::{rows, sample, session};

/// What the dataset was exported from, under `samples/`.
const SOURCES: [&str; 6] = [
    "recorded/cnn/run_metadata.pb",
    "recorded/config/config.pb",
    "recorded/jax",
    "recorded/tf2_graph",
    "made/gpu_streams.pbtxt",
    "made/host_compute_metadata.pb",
];

fn released() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format_1")
}

fn copy() -> TempDir {
    copy_of(&released())
}

fn copy_of(dataset: &Path) -> TempDir {
    let lake = tempdir().unwrap();
    snapshot(dataset)
        .iter()
        .for_each(|(path, bytes)| drop(write(&lake, path.to_str().unwrap(), bytes)));
    lake
}

/// The figures for `cnn` come from TensorFlow's own parser.
fn assert_known_answers(lake: &Path) {
    let stored = session(lake);
    let answers = [
        (
            "SELECT count(*), count(*) FILTER (WHERE status = 'ok') FROM sources",
            "6,6",
        ),
        (
            "SELECT count(*), sum(all_end_rel_micros) FROM node_stats WHERE run = 'cnn'",
            "74,13394",
        ),
        (
            "SELECT count(*), sum(total_bytes) FROM node_memory WHERE run = 'cnn'",
            "16,64280112",
        ),
        (
            "SELECT count(*), sum(abs(alloc_bytes)) FROM allocations WHERE run = 'cnn'",
            "40,128560216",
        ),
        (
            "SELECT count(*), sum(requested_bytes) FROM node_outputs WHERE run = 'cnn'",
            "66,11511432",
        ),
        (
            "SELECT count(*), sum(compute_cost_ns) FROM op_costs WHERE run = 'cnn'",
            "75,17162000",
        ),
        (
            "SELECT count(*), sum(duration_ns) FROM ops WHERE run = 'cnn' AND op_type = 'MatMul'",
            "3,187480",
        ),
    ];
    answers
        .into_iter()
        .for_each(|(sql, answer)| assert_eq!(rows(&stored, sql), [answer], "{sql}"));
    assert!(!stored.outcome().is_damaged());
}

#[test]
fn format_1_opens_whole() {
    assert_known_answers(&released());
    let (read, mut footer_rows) = (
        Read::path(released()),
        std::collections::BTreeMap::<_, usize>::new(),
    );
    for (path, bytes) in snapshot(&released())
        .into_iter()
        .filter(|(path, _)| path.parent() != Some(Path::new("")))
    {
        let file = ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(bytes)).unwrap();
        let name = path.parent().unwrap().to_str().unwrap().to_owned();
        let schema = steplake::tables()
            .iter()
            .find(|table| table.name() == name)
            .expect("no table goes")
            .schema();
        for stored in file.schema().fields() {
            let current = schema
                .field_with_name(stored.name())
                .expect("no column goes");
            assert!(
                current.data_type().equals_datatype(stored.data_type()),
                "{name}.{} changed",
                stored.name()
            );
        }
        *footer_rows.entry(name).or_default() +=
            file.metadata().file_metadata().num_rows() as usize;
    }
    footer_rows
        .iter()
        .for_each(|(table, count)| assert_eq!(read.rows(table).len(), *count, "{table}"));
}

#[test]
fn exporting_its_sources_again_doubles_nothing() {
    let lake = copy();
    let ids = || {
        rows(
            &session(&lake),
            "SELECT source_id, profile_id FROM profiles ORDER BY 1, 2",
        )
    };
    let before = ids();
    // With a label, each commit is written again rather than skipped.
    for source in SOURCES {
        steplake![
            "export",
            "--parquet",
            lake.path(),
            "--label",
            "again=yes",
            sample(source)
        ]
        .exits(0);
    }
    assert_known_answers(lake.path());
    assert_eq!(ids(), before);
}

#[test]
fn a_file_that_lacks_a_later_column_reads_it_as_null() {
    let lake = copy();
    for (path, bytes) in snapshot(lake.path()) {
        if path.starts_with("node_stats") && !path.ends_with("empty.parquet") {
            let size_bytes = bytes.len();
            let mut batches = ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(bytes))
                .unwrap()
                .build()
                .unwrap();
            let mut batch = batches.next().unwrap().unwrap();
            batch.remove_column(batch.schema().index_of("timeline_label").unwrap());
            let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
            writer.write(&batch).unwrap();
            let rewritten = writer.into_inner().unwrap();
            // A file that is smaller than its commit says counts as torn.
            assert!(rewritten.len() >= size_bytes);
            std::fs::write(lake.path().join(path), rewritten).unwrap();
        }
    }
    assert_known_answers(lake.path());
    assert_eq!(
        rows(
            &session(&lake),
            "SELECT count(timeline_label) FROM node_stats"
        ),
        ["0"]
    );
    assert!(
        Read::path(&lake)
            .column("node_stats", "timeline_label")
            .iter()
            .all(|label| *label == "NULL")
    );
}

/// `tests/data/importer_2` was written when all formats shared importer version 2.
#[test]
fn only_the_sources_whose_format_has_a_newer_importer_are_exported_again() {
    let lake = copy_of(&released().with_file_name("importer_2"));
    for (source, is_unchanged) in [
        ("recorded/config/config.pb", true),
        ("made/host_compute_metadata.pb", true),
        ("made/gpu_streams.pbtxt", false),
        ("recorded/tf2_graph", false),
        ("recorded/jax", false),
    ] {
        let ran = steplake!["export", "--parquet", lake.path(), sample(source)].exits(0);
        let is_skipped = ran.stderr.contains("skipped 1 unchanged source");
        assert_eq!(is_skipped, is_unchanged, "{source}: {}", ran.stderr);
    }
    assert_eq!(rows(&session(&lake), "SELECT count(*) FROM sources"), ["5"]);
}

#[test]
fn an_old_dataset_answers_and_says_what_a_new_export_would_add() {
    let lake = copy_of(&released().with_file_name("importer_2"));
    let sql = "SELECT count(*) > 0, count(wall_ns) FROM steps";
    assert_eq!(rows(&session(&lake), sql), ["true,0"]);
    let advice = "Exporting them again would tell more";
    let ran = steplake!["summary", "--all", lake.path()]
        .exits(0)
        .says(advice);
    assert!(ran.stdout.contains("median"), "{}", ran.stdout);

    for source in ["made/gpu_streams.pbtxt", "recorded/jax"] {
        steplake!["export", "--parquet", lake.path(), sample(source)].exits(0);
    }
    let sql = "SELECT count(*) = count(wall_ns) FROM steps";
    assert_eq!(rows(&session(&lake), sql), ["true"]);
    let ran = steplake!["summary", lake.path()].exits(0);
    assert!(!ran.stderr.contains(advice), "{}", ran.stderr);
}
