//! Exports and removals with a failure injected at each file operation in turn.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use prost::Message;
use walkdir::WalkDir;

use super::{ExportOptions, export};
use crate::control::Control;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::inputs::{Inputs, ReadOptions};
use crate::outcome::Outcome;
use crate::proto::{self, event::What};
use crate::storage::store::{Address, Staged, Store, local_store};
use crate::upkeep::{RemoveOptions, remove_from};

struct Fault {
    operations: AtomicUsize,
    failing: usize,
    /// Whether every later operation fails too, as after a kill.
    is_fatal: bool,
}

impl Fault {
    fn pass(&self) -> io::Result<()> {
        let index = self.operations.fetch_add(1, SeqCst);
        let fails = index == self.failing || (self.is_fatal && index > self.failing);
        if fails {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            Ok(())
        }
    }
}

struct Faulty<T>(T, Arc<Fault>);

impl Store for Faulty<Box<dyn Store>> {
    fn describe(&self, path: &str) -> String {
        self.0.describe(path)
    }

    fn address(&self, path: &str) -> Address {
        self.0.address(path)
    }

    fn is_empty(&self) -> io::Result<bool> {
        self.1.pass().and_then(|()| self.0.is_empty())
    }

    fn list(
        &self,
        folder: &str,
        needs_size: &dyn Fn(&str) -> bool,
    ) -> io::Result<Vec<(String, Option<u64>)>> {
        self.1.pass().and_then(|()| self.0.list(folder, needs_size))
    }

    fn size_bytes(&self, path: &str) -> io::Result<Option<u64>> {
        self.1.pass().and_then(|()| self.0.size_bytes(path))
    }

    fn sync_folder(&self, _folder: &str) -> io::Result<()> {
        self.1.pass()
    }

    fn read(&self, path: &str) -> io::Result<Bytes> {
        self.1.pass().and_then(|()| self.0.read(path))
    }

    fn stage(&self) -> io::Result<Box<dyn Staged>> {
        self.1.pass()?;
        Ok(Box::new(Faulty(self.0.stage()?, Arc::clone(&self.1))))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.1.pass().and_then(|()| self.0.remove(path))
    }

    fn lock(&self, path: &str) -> io::Result<Box<dyn Send>> {
        self.1.pass().and_then(|()| self.0.lock(path))
    }

    fn sweep(&self) -> io::Result<()> {
        self.1.pass().and_then(|()| self.0.sweep())
    }
}

impl Write for Faulty<Box<dyn Staged>> {
    /// A failed write leaves half of its bytes behind.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let passed = self.1.pass();
        let count = if passed.is_ok() {
            bytes.len()
        } else {
            bytes.len() / 2
        };
        self.0
            .write_all(&bytes[..count])
            .and(passed)
            .map(|()| count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.pass().and_then(|()| self.0.flush())
    }
}

impl Staged for Faulty<Box<dyn Staged>> {
    /// No power is cut here, and syncs are most of a small export's time.
    fn sync(&mut self) -> io::Result<()> {
        self.1.pass()
    }

    fn publish(self: Box<Self>, path: &str, may_replace: bool) -> io::Result<()> {
        self.1
            .pass()
            .and_then(|()| self.0.publish(path, may_replace))
    }
}

/// Worked out here, so that the test does not lean on the reader.
fn masked_crc(bytes: &[u8]) -> u32 {
    crc32c::crc32c(bytes)
        .rotate_right(15)
        .wrapping_add(0xa282_ead8)
}

fn step(executions: i64) -> Vec<u8> {
    let node = |all_start_micros| proto::NodeExecStats {
        all_start_micros,
        ..Default::default()
    };
    let node_stats = (1..=executions).map(node).collect();
    let dev_stats = vec![proto::DeviceStepStats {
        device: "/cpu:0".into(),
        node_stats,
        ..Default::default()
    }];
    proto::RunMetadata {
        step_stats: Some(proto::StepStats { dev_stats }),
        ..Default::default()
    }
    .encode_to_vec()
}

/// Step n has n executions.
fn log(steps: i64) -> Vec<u8> {
    let record = |number| {
        let what = What::TaggedRunMetadata(proto::TaggedRunMetadata {
            tag: "t".into(),
            run_metadata: step(number),
        });
        let payload = proto::Event {
            step: number,
            what: Some(what),
            ..Default::default()
        }
        .encode_to_vec();
        let length = (payload.len() as u64).to_le_bytes();
        [
            &length[..],
            &masked_crc(&length).to_le_bytes(),
            &payload,
            &masked_crc(&payload).to_le_bytes(),
        ]
        .concat()
    };
    (1..=steps).flat_map(record).collect()
}

fn export_to(store: Box<dyn Store>, bytes: &[u8], replace: bool) -> Result<Outcome> {
    let inputs = Inputs::from_bytes(
        "job",
        bytes,
        &ReadOptions {
            threads: 1,
            ..ReadOptions::default()
        },
    );
    export(
        &inputs,
        store,
        &ExportOptions {
            replace,
            ..ExportOptions::default()
        },
        &Control::new(),
    )
}

type Files = BTreeMap<String, Vec<u8>>;

fn files_in(lake: &Path) -> Files {
    let files = WalkDir::new(lake)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| {
        path.strip_prefix(lake)
            .unwrap()
            .to_string_lossy()
            .replace('\\', "/")
    };
    files
        .map(|entry| (name(entry.path()), std::fs::read(entry.path()).unwrap()))
        .collect()
}

fn write_files(files: &Files, lake: &Path) {
    for (name, bytes) in files {
        std::fs::create_dir_all(lake.join(name).parent().unwrap()).unwrap();
        std::fs::write(lake.join(name), bytes).unwrap();
    }
}

/// The files of the sources that steplake takes for whole, and whether it reported any other.
fn committed(lake: &Path) -> (Vec<String>, bool) {
    let (Ok(dataset), mut outcome) = (Dataset::open(local_store(lake.into())), Outcome::default())
    else {
        return (Vec::new(), false);
    };
    let sources = Arc::new(dataset).committed_sources(&mut outcome).unwrap();
    (
        sources
            .into_iter()
            .flat_map(|source| source.files)
            .map(|file| file.path)
            .collect(),
        outcome.is_damaged(),
    )
}

fn fail_each_operation(before: Option<&[u8]>, after: &[u8], replace: bool) {
    let clean = |bytes: Option<&[u8]>| {
        let lake = tempfile::tempdir().unwrap();
        bytes.map(|bytes| export_to(local_store(lake.path().into()), bytes, false).unwrap());
        (files_in(lake.path()), committed(lake.path()).0)
    };
    let ((old_files, old_whole), (new_files, new_whole)) = (clean(before), clean(Some(after)));
    assert!(new_whole.len() >= 3 && new_whole != old_whole);
    let mut incomplete_states = 0;
    for (failing, is_fatal) in (0..).flat_map(|failing| [(failing, false), (failing, true)]) {
        let (folder, place) = (
            tempfile::tempdir().unwrap(),
            format!("operation {failing}, fatal: {is_fatal}"),
        );
        let lake = folder.path();
        write_files(&old_files, lake);
        let fault = Arc::new(Fault {
            operations: AtomicUsize::new(0),
            failing,
            is_fatal,
        });
        let result = export_to(
            Box::new(Faulty(local_store(lake.into()), Arc::clone(&fault))),
            after,
            replace,
        );
        if fault.operations.load(SeqCst) <= failing {
            assert!(
                result.is_ok() && files_in(lake) == new_files && incomplete_states > 0,
                "{place}"
            );
            return;
        }
        assert!(
            matches!(result, Err(Error::Io { .. })),
            "{place}: {result:?}"
        );

        let (files, (whole, is_reported)) = (files_in(lake), committed(lake));
        for (name, bytes) in &files {
            assert!(
                [&old_files, &new_files]
                    .iter()
                    .any(|it| it.get(name) == Some(bytes)),
                "{place}: {name} is torn"
            );
        }
        assert!(
            whole.is_empty() || whole == old_whole || whole == new_whole,
            "{place}: {whole:?} passes for whole"
        );
        let has_rows = |paths: &[String]| paths.iter().any(|path| files.contains_key(path));
        assert!(
            is_reported || !whole.is_empty() || !(has_rows(&old_whole) || has_rows(&new_whole)),
            "{place}"
        );
        for table in crate::tables() {
            let of_table = |path: &&String| path.starts_with(&format!("{}/", table.name()));
            let shows = |paths: &[String]| {
                paths
                    .iter()
                    .filter(of_table)
                    .any(|path| files.contains_key(path))
            };
            assert!(
                !(shows(&old_whole) && shows(&new_whole)),
                "{place}: other engines see {} twice",
                table.name()
            );
        }
        incomplete_states += usize::from(is_reported);

        export_to(local_store(lake.into()), after, replace).unwrap();
        assert!(
            files_in(lake) == new_files,
            "{place}: not healed: {:?}",
            files_in(lake).keys()
        );
    }
}

#[test]
fn a_first_export_survives_a_failure_at_every_operation() {
    fail_each_operation(None, &log(2), false);
}

#[test]
fn the_export_of_a_grown_log_survives_a_failure_at_every_operation() {
    fail_each_operation(Some(&log(2)), &log(3), false);
}

#[test]
fn the_export_of_a_finished_message_survives_a_failure_at_every_operation() {
    fail_each_operation(Some(&step(9)[..40]), &step(9), false);
}

#[test]
fn replacing_a_run_survives_a_failure_at_every_operation() {
    fail_each_operation(Some(&log(2)), &step(5), true);
}

#[test]
fn a_removal_survives_a_failure_at_every_operation() {
    let export_sample = |lake: &Path, name: &str| {
        let inputs = Inputs::open(
            [format!("samples/recorded/{name}")],
            &ReadOptions::default(),
        );
        let options = ExportOptions {
            skip_sync: true,
            ..ExportOptions::default()
        };
        inputs.unwrap().export(lake, &options).unwrap();
    };
    let (before, after) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    ["config", "while_loop"]
        .iter()
        .for_each(|name| export_sample(before.path(), name));
    export_sample(after.path(), "config");
    let (old_files, kept) = (files_in(before.path()), committed(after.path()).0);
    // The config has no time, and so stays.
    let options = RemoveOptions {
        before: Some(UNIX_EPOCH + Duration::from_secs(1 << 33)),
        ..RemoveOptions::default()
    };

    for failing in 0.. {
        let folder = tempfile::tempdir().unwrap();
        let lake = folder.path();
        write_files(&old_files, lake);
        let fault = Arc::new(Fault {
            operations: AtomicUsize::new(0),
            failing,
            is_fatal: true,
        });
        let store = Faulty(local_store(lake.into()), fault);
        let is_done = remove_from(Box::new(store), &options, &Control::new()).is_ok();

        let (whole, files) = (committed(lake).0, files_in(lake));
        assert!(kept.iter().all(|path| whole.contains(path)), "{failing}");
        assert!(
            whole
                .iter()
                .all(|path| files.get(path) == old_files.get(path)),
            "{failing}"
        );
        remove_from(local_store(lake.into()), &options, &Control::new()).unwrap();
        assert!(
            files_in(lake) == files_in(after.path()),
            "{failing}: {:?}",
            files_in(lake).keys()
        );
        if is_done {
            return assert!(failing > 20);
        }
    }
}
