//! Writing one source. Its files are staged out of sight, then sealed, and then committed.
//!
//! In a commit, the old commit is removed first and the new one is published last. Whenever the
//! process stops in between, the source has no commit, so it counts as incomplete and the next
//! export redoes it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::catalog::Entry;
use super::names::table_of;
use super::table_files::{TableParts, with_advice};
use super::{Dataset, commit_copy};
use crate::error::{Error, Result};
use crate::hash;
use crate::storage::store::Staged;
use crate::tables::shared::Profiles;
use crate::tables::{Builder, SourceRecord, Table};
use crate::write::{self, Encoded, PageOptions};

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
    pub(crate) fn seal(self, record: &SourceRecord, pages: PageOptions) -> Result<Sealed<'a>> {
        let dataset = self.dataset;
        let version = file_version(record, pages);
        let (mut files, mut file_hashes, mut footer_hashes) = (Vec::new(), Vec::new(), Vec::new());
        let mut data_bytes = 0;
        for (table_name, mut parts) in self.parts_by_table {
            parts
                .finish_open()
                .map_err(|error| dataset.write_error(table_name, error))?;
            for (part, file) in parts.finished.into_iter().enumerate() {
                data_bytes += file.size_bytes;
                file_hashes.push(file.hash.cast_signed());
                footer_hashes.push(file.footer_hash.map(u64::cast_signed));
                files.push(NamedFile {
                    path: dataset.data_path(table_name, record.source_id, version, part),
                    staged: file.staged,
                });
            }
        }

        let record = SourceRecord {
            files: Some(files.iter().map(|file| file.path.clone()).collect()),
            stored_bytes: Some(data_bytes as i64),
            file_hashes: Some(file_hashes),
            footer_hashes: footer_hashes.into_iter().collect(),
            ..record.clone()
        };
        let (mut commit, commit_bytes) = dataset.stage_commit(&record, pages)?;
        dataset.sync_files(files.iter_mut().chain([&mut commit]))?;
        Ok(Sealed {
            dataset,
            files,
            size_bytes: data_bytes + commit_bytes,
            commit,
        })
    }
}

/// A hash of everything that decides the bytes of a source's files. Two exports of the same thing
/// therefore write the same names, and cannot double its rows.
fn file_version(record: &SourceRecord, pages: PageOptions) -> u64 {
    let mut settings = hash::of_pair(record.importer_version as u64, pages.compression as u64);
    settings = hash::of_pair(settings, pages.is_compatible.into());
    if let Some(name) = &record.step_marker {
        settings = hash::of_pair(settings, hash::of_bytes(name.as_bytes()));
    }
    hash::of_pair(record.content_hash as u64, settings)
}

/// A finished file, and the path at which it will be published.
pub(super) struct NamedFile {
    pub path: String,
    pub staged: Box<dyn Staged>,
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
            dataset.sync_folders_of([&self.commit.path])?;
        }
        let changed_paths: Vec<_> = (self
            .files
            .iter()
            .map(|file| &file.path)
            .chain(stale_paths.iter().copied()))
        .cloned()
        .collect();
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
        dataset.sync_folders_of(&changed_paths)?;
        dataset.publish_commit(self.commit)
    }
}

impl Dataset {
    /// Removes a source for good. The caller holds the lock.
    ///
    /// Here the commit goes last. It is void as soon as one of its files is gone, and if the
    /// removal is cut short, nothing else could tell the next export which run the rest belong to.
    pub(crate) fn drop_source(&self, source_id: i64, entry: &Entry) -> Result<()> {
        // The profiles hold the source's date, by which a second removal would find it again.
        let mut paths = Vec::from_iter(entry.all_paths());
        paths.sort_by_key(|path| table_of(path) == Some(Profiles::TABLE));
        for path in &paths {
            self.remove(path)?;
        }
        self.sync_folders_of(paths)?;
        let commit_path = self.commit_path(source_id);
        self.remove(&commit_path)?;
        self.sync_folders_of([&commit_path])
    }

    /// Replaces a source's commit by one that lists the same files. The caller holds the lock.
    pub(crate) fn recommit(&self, record: &SourceRecord, pages: PageOptions) -> Result<u64> {
        let (mut commit, size_bytes) = self.stage_commit(record, pages)?;
        self.sync_files([&mut commit].into_iter())?;
        self.publish_commit(commit).map(|()| size_bytes)
    }

    /// Gives each table a file with no rows, so that any engine can read it while it is empty.
    pub(crate) fn start_tables(&self, tables: &[&'static Table]) -> Result<()> {
        let mut files = Vec::new();
        for table in tables {
            let path = format!("{}/{}", table.name, self.empty_file_name());
            files.push(self.stage_small_file(table, None, &[], path)?.0);
        }
        self.sync_files(files.iter_mut())?;
        let mut paths = Vec::new();
        for NamedFile { path, staged } in files {
            staged
                .publish(&path, false)
                .map_err(|error| self.write_error(&path, error))?;
            paths.push(path);
        }
        // The tables' folders are new in the dataset's own.
        paths.extend((!tables.is_empty()).then(String::new));
        self.sync_folders_of(&paths)
    }

    fn stage_commit(&self, record: &SourceRecord, pages: PageOptions) -> Result<(NamedFile, u64)> {
        let Some(batch) = SourceRecord::to_batch([record]) else {
            return Err(Error::encoding("a source has no row"));
        };
        let encoded = write::encode(&batch, self.format, pages)?;
        self.stage_small_file(
            batch.table,
            Some(encoded),
            &[(commit_copy::KEY, &commit_copy::encode(record))],
            self.commit_path(record.source_id),
        )
    }

    /// The file, and its size in bytes.
    fn stage_small_file(
        &self,
        table: &'static Table,
        rows: Option<Encoded>,
        metadata: &[(&str, &str)],
        path: String,
    ) -> Result<(NamedFile, u64)> {
        let stage = || -> io::Result<_> {
            let (bytes, mut staged) = (
                write::small_file(table, self.format, rows, metadata)?,
                self.store.stage()?,
            );
            staged.write_all(&bytes)?;
            Ok((staged, bytes.len() as u64))
        };
        let (staged, size_bytes) = stage().map_err(|error| self.write_error(&path, error))?;
        Ok((NamedFile { path, staged }, size_bytes))
    }

    fn publish_commit(&self, commit: NamedFile) -> Result<()> {
        let path = commit.path.clone();
        self.publish(commit)?;
        self.sync_folders_of([&path])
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

    pub(super) fn write_error(&self, path: &str, error: io::Error) -> Error {
        Error::io("write", self.describe(path))(with_advice(error))
    }
}
