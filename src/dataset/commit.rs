//! Writing one source: its files are staged out of sight, and then committed.
//!
//! The old commit goes first and the new one comes last. Whenever the process stops in between,
//! the source has no commit, so it counts as incomplete and the next export redoes it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use super::Dataset;
use super::catalog::Entry;
use crate::storage::store::Staged;
use crate::tables::SourceRecord;
use crate::tables::Table;
use crate::write::{self, Encoded, TableFile};
use crate::{Compression, Error, Result, hash};

/// A Parquet footer is held in memory until its file ends, so long sources go into several files.
const BATCHES_PER_FILE: usize = 32;

/// Added where a write fails, since the Parquet writer passes on only an error's text.
fn with_advice(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => {
            io::Error::other(format!("{error}. Make room, and export again"))
        }
        _ => error,
    }
}

struct Measured {
    file: Box<dyn Staged>,
    size_bytes: u64,
}

impl Write for Measured {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file
            .write(bytes)
            .inspect(|count| self.size_bytes += *count as u64)
            .map_err(with_advice)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// The files of one source, before anyone can see them.
pub(crate) struct Staging<'a> {
    dataset: &'a Dataset,
    /// By table: the file being written, and its number of batches.
    open: BTreeMap<&'static str, (TableFile<Measured>, usize)>,
    closed: BTreeMap<&'static str, Vec<Measured>>,
    pub rows: u64,
}

impl<'a> Staging<'a> {
    pub(crate) fn new(dataset: &'a Dataset) -> Staging<'a> {
        Staging {
            dataset,
            open: BTreeMap::new(),
            closed: BTreeMap::new(),
            rows: 0,
        }
    }

    pub(crate) fn append(&mut self, encoded: Encoded) -> Result<()> {
        let table = encoded.table;
        self.rows += encoded.rows as u64;
        let append = || {
            let (mut file, batches) = match self.open.remove(table.name) {
                Some(open) => open,
                None => (self.dataset.start_file(table)?, 0),
            };
            file.append(encoded)?;
            if batches + 1 < BATCHES_PER_FILE {
                self.open.insert(table.name, (file, batches + 1));
            } else {
                self.closed
                    .entry(table.name)
                    .or_default()
                    .push(file.finish()?);
            }
            Ok(())
        };
        append().map_err(|error| self.dataset.write_error(table.name, error))
    }

    /// Finishes the files and the commit, so that all writing that can fill a disk is done before
    /// anything is removed.
    pub(crate) fn seal(
        mut self,
        record: &SourceRecord,
        compression: Compression,
    ) -> Result<Sealed<'a>> {
        let dataset = self.dataset;
        for (table, (file, _)) in self.open {
            self.closed.entry(table).or_default().push(
                file.finish()
                    .map_err(|error| dataset.write_error(table, error))?,
            );
        }
        let version = hash::of_pair(
            record.content_hash as u64,
            hash::of_pair(record.importer_version as u64, compression as u64),
        );
        let name_parts = |(table, parts): (&'static str, Vec<Measured>)| {
            parts.into_iter().enumerate().map(move |(part, file)| {
                (
                    dataset.data_path(table, record.source_id, version, part),
                    file,
                )
            })
        };
        let files: Vec<_> = self.closed.into_iter().flat_map(name_parts).collect();
        let record = SourceRecord {
            files: Some(files.iter().map(|(path, _)| path.clone()).collect()),
            stored_bytes: Some(files.iter().map(|(_, file)| file.size_bytes as i64).sum()),
            ..record.clone()
        };
        let batch = SourceRecord::to_batch([&record])
            .ok_or_else(|| Error::encoding("a source has no row"))?;
        let encoded = write::encode(&batch, dataset.format, compression)?;
        let write_commit = || {
            let mut file = dataset.start_file(batch.table)?;
            file.append(encoded)?;
            file.finish()
        };
        let commit =
            write_commit().map_err(|error| dataset.write_error(batch.table.name, error))?;
        Ok(Sealed {
            dataset,
            record,
            files,
            commit,
        })
    }
}

pub(crate) struct Sealed<'a> {
    dataset: &'a Dataset,
    pub record: SourceRecord,
    files: Vec<(String, Measured)>,
    commit: Measured,
}

impl Sealed<'_> {
    pub(crate) fn size_bytes(&self) -> u64 {
        self.record.stored_bytes.unwrap_or(0) as u64 + self.commit.size_bytes
    }

    /// Replaces whatever `old` describes. The caller holds the lock.
    pub(crate) fn commit(self, old: &Entry) -> Result<()> {
        let Sealed {
            dataset,
            record,
            files,
            commit,
        } = self;
        let publish = |file: Measured, path: &str| {
            file.file
                .publish(path, true)
                .map_err(|error| dataset.write_error(path, error))
        };
        let mut stale: BTreeSet<_> = old
            .paths()
            .filter(|path| files.iter().all(|(new, _)| new != *path))
            .collect();
        let commit_path = dataset.commit_path(record.source_id);
        if old.commit.is_some() || !old.files.is_empty() {
            dataset.remove(&commit_path)?;
        }
        for (path, file) in files {
            // A table's old rows go before its new ones come, so that other engines never see both.
            let table = path.split_inclusive('/').next().unwrap_or_default();
            stale
                .extract_if(.., |old| old.starts_with(table))
                .try_for_each(|old| dataset.remove(old))?;
            publish(file, &path)?;
        }
        stale.into_iter().try_for_each(|old| dataset.remove(old))?;
        publish(commit, &commit_path)
    }
}

impl Entry {
    fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys().chain(
            self.commit
                .iter()
                .flat_map(|commit| commit.files.iter().flatten()),
        )
    }
}

impl Dataset {
    fn start_file(&self, table: &'static Table) -> io::Result<TableFile<Measured>> {
        TableFile::new(
            table,
            self.format,
            Measured {
                file: self.store.stage()?,
                size_bytes: 0,
            },
        )
    }

    fn write_error(&self, path: &str, error: io::Error) -> Error {
        Error::io("write", self.describe(path))(with_advice(error))
    }

    pub(crate) fn remove(&self, path: &str) -> Result<()> {
        self.store
            .remove(path)
            .map_err(Error::io("remove", self.describe(path)))
    }

    /// Removes a source for good. The caller holds the lock.
    ///
    /// Here the commit goes last. It is void as soon as one of its files is gone, and if the removal is cut
    /// short, nothing else could tell the next export whose the remaining files are.
    pub(crate) fn drop_source(&self, source_id: i64, entry: &Entry) -> Result<()> {
        entry
            .paths()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .try_for_each(|path| self.remove(path))?;
        self.remove(&self.commit_path(source_id))
    }

    /// Gives a table a file with no rows, so that any engine can read it while it is empty.
    pub(crate) fn start_table(&self, table: &'static Table) -> Result<()> {
        let path = format!("{}/{}", table.name, self.empty_file_name());
        let write = || self.start_file(table)?.finish()?.file.publish(&path, false);
        write().map_err(|error| self.write_error(&path, error))
    }
}
