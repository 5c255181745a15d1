//! What the tests share: running the command, running SQL, and making input files.

pub mod files;
pub mod kineto;
pub mod xspace;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use proptest::test_runner::{Config, RngSeed};
use steplake::arrow::array::RecordBatch;
use steplake::arrow::util::display::{ArrayFormatter, FormatOptions};
use steplake::{Inputs, QueryOptions, ReadOptions, Session};

/// The messages of `proto/` as prost generates them: the reference for steplake's own readers.
#[allow(dead_code, clippy::all)]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/messages.rs"));
    pub use tensorflow::*;
}

pub fn descriptor(name: &str) -> prost_reflect::MessageDescriptor {
    let pool = prost_reflect::DescriptorPool::decode(
        &include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"))[..],
    );
    let package = if name.starts_with("xla.") {
        ""
    } else {
        "tensorflow."
    };
    pool.unwrap()
        .get_message_by_name(&format!("{package}{name}"))
        .unwrap()
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// A file or folder under `samples/`.
pub fn sample(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("samples")
        .join(path)
}

/// A finished run of the command.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// Checks that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        assert!(self.stderr.contains(text), "expected `{text}` in {self:#?}");
        self
    }
}

pub fn command(arguments: &[&dyn AsRef<OsStr>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_steplake"));
    command.args(arguments.iter().map(|argument| argument.as_ref()));
    command
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// Runs the command: `steplake!["query", sql, path]`.
#[macro_export]
macro_rules! steplake {
    ($($argument:expr),* $(,)?) => {
        $crate::support::finish(&mut $crate::support::command(&[$(&$argument),*]))
    };
}

pub fn session(source: impl AsRef<Path>) -> Session {
    Session::new(
        Inputs::open([source], &ReadOptions::default()).unwrap(),
        &QueryOptions::default(),
    )
    .unwrap()
}

pub fn session_on_bytes(bytes: impl Into<Vec<u8>>) -> Session {
    Session::new(
        Inputs::from_bytes("memory", bytes, &ReadOptions::default()),
        &QueryOptions::default(),
    )
    .unwrap()
}

fn cells_of(batch: &RecordBatch) -> Vec<Vec<String>> {
    let options = FormatOptions::new().with_null("NULL");
    let columns: Vec<_> = batch
        .columns()
        .iter()
        .map(|it| ArrayFormatter::try_new(it, &options).unwrap())
        .collect();
    (0..batch.num_rows())
        .map(|row| columns.iter().map(|it| it.value(row).to_string()).collect())
        .collect()
}

/// Each row's cells, with NULL spelled `NULL`.
#[track_caller]
pub fn cells(session: &Session, sql: &str) -> Vec<Vec<String>> {
    session
        .query(sql)
        .unwrap()
        .flat_map(|batch| cells_of(&batch.unwrap()))
        .collect()
}

/// Each row of a batch as text by column, with NULL spelled `NULL`.
pub fn named_cells(batch: &RecordBatch, left_out: &[&str]) -> Vec<BTreeMap<String, String>> {
    let names = || {
        batch
            .schema_ref()
            .fields()
            .iter()
            .map(|field| field.name().clone())
    };
    let by_name = |row| {
        names()
            .zip(row)
            .filter(|(name, _)| !left_out.contains(&&name[..]))
            .collect()
    };
    cells_of(batch).into_iter().map(by_name).collect()
}

/// Each row as its cells joined by commas.
#[track_caller]
pub fn rows(session: &Session, sql: &str) -> Vec<String> {
    cells(session, sql)
        .iter()
        .map(|row| row.join(","))
        .collect()
}
