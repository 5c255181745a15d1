//! Files as people save them, damage, limits, and datasets that survive crashes.

mod damage;
mod dataset;
mod detection;
mod hostile_text;
mod interrupted;
mod limits;
mod mutations;
mod out_of_bounds;
mod places;
mod released;
mod saved_forms;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use steplake::{Error, Inputs, Outcome, ReadOptions};

use crate::support::files::{encode, event_log};
use crate::support::named_cells;

/// The columns that depend on a file's bytes or place, and not on the message in it.
const IDENTITY: [&str; 5] = ["run", "source_id", "profile_id", "graph_id", "byte_offset"];

/// All that reading gave. It needs no SQL session, which keeps thousands of cases quick.
struct Read {
    /// By table: each row's cells by column, but for those of [`IDENTITY`].
    tables: BTreeMap<&'static str, Vec<BTreeMap<String, String>>>,
    outcome: Outcome,
}

impl Read {
    fn of(inputs: &Inputs) -> Read {
        let mut tables = BTreeMap::<_, Vec<_>>::new();
        let result = inputs.read(|table, batch| {
            tables
                .entry(table.name())
                .or_default()
                .extend(named_cells(&batch, &IDENTITY))
        });
        let outcome = match result {
            Err(Error::NothingRead(outcome)) => *outcome,
            result => result.unwrap(),
        };
        Read { tables, outcome }
    }

    fn bytes(bytes: impl Into<Vec<u8>>) -> Read {
        Read::of(&Inputs::from_bytes(
            "memory",
            bytes,
            &ReadOptions::default(),
        ))
    }

    fn path(path: impl AsRef<Path>) -> Read {
        Read::of(&Inputs::open([path], &ReadOptions::default()).unwrap())
    }

    fn rows(&self, table: &str) -> &[BTreeMap<String, String>] {
        self.tables.get(table).map_or(&[], Vec::as_slice)
    }

    fn column(&self, table: &str, column: &str) -> Vec<&str> {
        self.rows(table)
            .iter()
            .map(|row| &row[column][..])
            .collect()
    }

    fn codes(&self) -> Vec<&str> {
        self.outcome
            .diagnostics
            .iter()
            .map(|diagnostic| diagnostic.code)
            .collect()
    }

    #[track_caller]
    fn assert_same_rows(&self, clean: &Read, form: &str) {
        assert!(
            !self.outcome.is_damaged(),
            "{form}: {:?}",
            self.outcome.diagnostics
        );
        assert!(
            clean.tables.len() > 2,
            "{form}: the clean file has no rows to compare"
        );
        for table in steplake::tables().iter().map(|table| table.name()) {
            assert!(
                ["sources", "diagnostics"].contains(&table)
                    || self.rows(table) == clean.rows(table),
                "{form}: {table}"
            );
        }
    }
}

fn sample_bytes(path: &str) -> Vec<u8> {
    std::fs::read(crate::support::sample(path)).unwrap()
}

/// A RunMetadata with one execution, `op<number>`.
fn step_text(number: usize) -> String {
    let node = format!(
        "node_name: \"op{number}\"\n      all_start_micros: 170000{number:04}\n      all_end_rel_micros: 25"
    );
    format!(
        "step_stats {{\n  dev_stats {{\n    device: \"/cpu:0\"\n    node_stats {{\n      {node}\n    }}\n  }}\n}}\n"
    )
}

fn step(number: usize) -> Vec<u8> {
    encode("RunMetadata", &step_text(number))
}

/// Steps from 0 on. A shorter log is the start of a longer one, so its length is where the next step's record begins.
fn log(steps: usize) -> Vec<u8> {
    event_log((0..steps).map(step))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn replace(bytes: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let start = memchr::memmem::find(bytes, from).unwrap();
    [&bytes[..start], to, &bytes[start + from.len()..]].concat()
}

/// Every file under a folder, with its content.
fn snapshot(folder: &Path) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .map(Result::unwrap);
    let files = entries
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path);
    files
        .map(|path| {
            (
                path.strip_prefix(folder).unwrap().to_owned(),
                std::fs::read(&path).unwrap(),
            )
        })
        .collect()
}

const EVENTS: &str = "train/events.out.tfevents.1.host";
