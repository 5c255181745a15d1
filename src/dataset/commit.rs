//! Writing one source. Its files are staged out of sight, then sealed, and then committed.
//!
//! In a commit, the old commit is removed first and the new one is published last. Whenever the
//! process stops in between, the source has no commit, so it counts as incomplete and the next
//! export redoes it.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};

use super::Dataset;
use super::catalog::Entry;
use crate::error::{Error, Result};
use crate::hash;
use crate::storage::store::Staged;
use crate::tables::{SourceRecord, Table};
use crate::write::{self, Compression, Encoded, TableFile};

/// A Parquet footer is held in memory until its file ends, so long sources go into several files.
const BATCHES_PER_FILE: usize = 32;

/// Adds the way out to an error about a lack of room.
fn with_advice(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            io::Error::other(format!("{error}. Make room, and export again"))
        }
        _ => error,
    }
}

/// A staged file that counts the bytes written to it.
struct MeasuredFile {
    staged: Box<dyn Staged>,
    size_bytes: u64,
}

impl Write for MeasuredFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The advice is added here, since the Parquet writer may pass on only an error's text.
        let count = self.staged.write(bytes).map_err(with_advice)?;
        self.size_bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.staged.flush()
    }
}

/// One source's files of one table.
#[derive(Default)]
struct TableParts {
    finished: Vec<MeasuredFile>,
    open: Option<TableFile<MeasuredFile>>,
    batches_in_open: usize,
}

impl TableParts {
    fn append(&mut self, encoded: Encoded, dataset: &Dataset) -> io::Result<()> {
        let file = match &mut self.open {
            Some(file) => file,
            None => self.open.insert(dataset.start_file(encoded.table)?),
        };
        file.append(encoded)?;
        self.batches_in_open += 1;
        if self.batches_in_open == BATCHES_PER_FILE {
            self.finish_open()?;
        }
        Ok(())
    }

    fn finish_open(&mut self) -> io::Result<()> {
        if let Some(file) = self.open.take() {
            self.finished.push(file.finish()?);
        }
        self.batches_in_open = 0;
        Ok(())
    }
}

/// The files of one source while they are being written. Dropping it discards them.
pub(crate) struct Staging<'a> {
    dataset: &'a Dataset,
    parts_by_table: BTreeMap<&'static str, TableParts>,
    /// The rows appended so far, of all tables.
    pub rows: u64,
}

impl<'a> Staging<'a> {
    pub(crate) fn new(dataset: &'a Dataset) -> Staging<'a> {
        Staging {
            dataset,
            parts_by_table: BTreeMap::new(),
            rows: 0,
        }
    }

    pub(crate) fn append(&mut self, encoded: Encoded) -> Result<()> {
        let table_name = encoded.table.name;
        self.rows += encoded.rows as u64;
        let parts = self.parts_by_table.entry(table_name).or_default();
        parts
            .append(encoded, self.dataset)
            .map_err(|error| self.dataset.write_error(table_name, error))
    }

    /// Finishes the files and stages the commit. So all the writing that can fill a disk is done
    /// before anything is removed.
    pub(crate) fn seal(
        self,
        record: &SourceRecord,
        compression: Compression,
    ) -> Result<Sealed<'a>> {
        let dataset = self.dataset;
        let version = file_version(record, compression);
        let mut files = Vec::new();
        let mut data_bytes = 0;
        for (table_name, mut parts) in self.parts_by_table {
            parts
                .finish_open()
                .map_err(|error| dataset.write_error(table_name, error))?;
            for (part, file) in parts.finished.into_iter().enumerate() {
                data_bytes += file.size_bytes;
                files.push(NamedFile {
                    path: dataset.data_path(table_name, record.source_id, version, part),
                    staged: file.staged,
                });
            }
        }

        let record = SourceRecord {
            files: Some(files.iter().map(|file| file.path.clone()).collect()),
            stored_bytes: Some(data_bytes as i64),
            ..record.clone()
        };
        let commit = dataset.stage_commit(&record, compression)?;
        Ok(Sealed {
            dataset,
            files,
            size_bytes: data_bytes + commit.size_bytes,
            commit: NamedFile {
                path: dataset.commit_path(record.source_id),
                staged: commit.staged,
            },
        })
    }
}

/// A hash of everything that decides the bytes of a source's files. Two exports of the same thing
/// therefore write the same names, and cannot double its rows.
fn file_version(record: &SourceRecord, compression: Compression) -> u64 {
    let mut settings = hash::of_pair(record.importer_version as u64, compression as u64);
    if let Some(name) = &record.step_marker {
        settings = hash::of_pair(settings, hash::of_bytes(name.as_bytes()));
    }
    hash::of_pair(record.content_hash as u64, settings)
}

/// A finished file, and the path at which it will be published.
struct NamedFile {
    path: String,
    staged: Box<dyn Staged>,
}

/// A source whose files are all written, and that no reader can see yet.
pub(crate) struct Sealed<'a> {
    dataset: &'a Dataset,
    /// In order of table.
    files: Vec<NamedFile>,
    commit: NamedFile,
    size_bytes: u64,
}

impl Sealed<'_> {
    /// The size of its files and its commit together.
    pub(crate) fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// Replaces whatever `old` describes. The caller holds the lock.
    pub(crate) fn commit(self, old: &Entry) -> Result<()> {
        let dataset = self.dataset;
        let mut stale_paths = old.all_paths();
        for file in &self.files {
            stale_paths.remove(&file.path);
        }
        if old.commit.is_some() || !old.files.is_empty() {
            dataset.remove(&self.commit.path)?;
        }
        for file in self.files {
            // A table's old rows go before its new ones come, so that other engines never see both.
            let folder_with_slash = file.path.split_inclusive('/').next().unwrap_or_default();
            for path in stale_paths.extract_if(.., |path| path.starts_with(folder_with_slash)) {
                dataset.remove(path)?;
            }
            dataset.publish(file)?;
        }
        // These are of the tables in which the source no longer has rows.
        for path in stale_paths {
            dataset.remove(path)?;
        }
        dataset.publish(self.commit)
    }
}

impl Dataset {
    /// Removes a source for good. The caller holds the lock.
    ///
    /// Here the commit goes last. It is void as soon as one of its files is gone, and if the
    /// removal is cut short, nothing else could tell the next export which run the rest belong to.
    pub(crate) fn drop_source(&self, source_id: i64, entry: &Entry) -> Result<()> {
        for path in entry.all_paths() {
            self.remove(path)?;
        }
        self.remove(&self.commit_path(source_id))
    }

    /// Gives a table a file with no rows, so that any engine can read it while it is empty.
    pub(crate) fn start_table(&self, table: &'static Table) -> Result<()> {
        let path = format!("{}/{}", table.name, self.empty_file_name());
        self.stage_whole_file(table, None)
            .and_then(|file| file.staged.publish(&path, false))
            .map_err(|error| self.write_error(&path, error))
    }

    fn stage_commit(
        &self,
        record: &SourceRecord,
        compression: Compression,
    ) -> Result<MeasuredFile> {
        let Some(batch) = SourceRecord::to_batch([record]) else {
            return Err(Error::encoding("a source has no row"));
        };
        let encoded = write::encode(&batch, self.format, compression)?;
        self.stage_whole_file(batch.table, Some(encoded))
            .map_err(|error| self.write_error(batch.table.name, error))
    }

    fn stage_whole_file(
        &self,
        table: &'static Table,
        rows: Option<Encoded>,
    ) -> io::Result<MeasuredFile> {
        let mut file = self.start_file(table)?;
        if let Some(rows) = rows {
            file.append(rows)?;
        }
        file.finish()
    }

    fn start_file(&self, table: &'static Table) -> io::Result<TableFile<MeasuredFile>> {
        let out = MeasuredFile {
            staged: self.store.stage()?,
            size_bytes: 0,
        };
        TableFile::new(table, self.format, out)
    }

    fn publish(&self, file: NamedFile) -> Result<()> {
        file.staged
            .publish(&file.path, true)
            .map_err(|error| self.write_error(&file.path, error))
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.store
            .remove(path)
            .map_err(Error::io("remove", self.describe(path)))
    }

    fn write_error(&self, path: &str, error: io::Error) -> Error {
        Error::io("write", self.describe(path))(with_advice(error))
    }
}
