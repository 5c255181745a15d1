//! What a dataset holds at one moment: its commits, and the files that are really there.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::names::table_of;
use super::{Dataset, commit_copy};
use crate::error::{Error, Result};
use crate::parallel;
use crate::storage::store::Address;
use crate::tables::shared::Sources;
use crate::tables::{Builder, SourceRecord, TABLES, Table};
use crate::write::self_check;

/// Listing and reading small files waits on storage far more than it computes.
const IO_THREADS: usize = 8;
/// On a disk, starting a thread takes longer than looking up the files of fewer sources.
const LOCAL_SOURCES_PER_THREAD: usize = 8;

#[derive(Default)]
pub(crate) struct Catalog {
    /// By source id.
    pub entries: BTreeMap<i64, Entry>,
    /// The tables that lack the empty file by which other engines find their schema.
    pub tables_to_start: Vec<&'static Table>,
}

/// One source's share of a dataset.
#[derive(Default, Clone)]
pub(crate) struct Entry {
    /// `None` if it is missing or cannot be decoded.
    pub commit: Option<SourceRecord>,
    /// The size in bytes, by path, of every data file that bears the source's id, whether or not
    /// the commit lists it.
    pub files: BTreeMap<String, u64>,
}

impl Entry {
    /// The commit, if all the files that it lists are there.
    pub(crate) fn whole(&self) -> Option<&SourceRecord> {
        for path in self.committed_paths() {
            // The folder of a table that only a later version knows has not been listed.
            if !self.files.contains_key(path) && table_of(path).is_some() {
                return None;
            }
        }
        self.commit.as_ref()
    }

    /// Whether its files have lost bytes, as they can when a machine loses power or a copy is cut
    /// short. It is false if the size of one of them is not known.
    pub(super) fn is_torn(&self) -> bool {
        let Some(committed_bytes) = self.commit.as_ref().and_then(|commit| commit.stored_bytes)
        else {
            return false;
        };
        let mut found_bytes = 0;
        for path in self.committed_paths() {
            match self.files.get(path) {
                Some(size_bytes) => found_bytes += size_bytes,
                None => return false,
            }
        }
        (found_bytes as i64) < committed_bytes
    }

    /// The data files that its commit lists.
    pub(super) fn committed_paths(&self) -> &[String] {
        match &self.commit {
            Some(commit) => commit.files.as_deref().unwrap_or_default(),
            None => &[],
        }
    }

    /// The data files that were found, together with those that its commit lists.
    pub(super) fn all_paths(&self) -> BTreeSet<&String> {
        self.files.keys().chain(self.committed_paths()).collect()
    }
}

/// What one table's folder holds.
struct Listing {
    table: &'static Table,
    has_empty_file: bool,
    files: Vec<ListedFile>,
}

/// A file that bears the id of a source.
struct ListedFile {
    source_id: i64,
    path: String,
    /// `None` for a commit.
    size_bytes: Option<u64>,
}

impl Catalog {
    fn add(&mut self, listing: Listing) {
        if !listing.has_empty_file {
            self.tables_to_start.push(listing.table);
        }
        for file in listing.files {
            let entry = self.entries.entry(file.source_id).or_default();
            if let Some(size_bytes) = file.size_bytes {
                entry.files.insert(file.path, size_bytes);
            }
        }
    }
}

impl Dataset {
    pub(crate) fn catalog(&self) -> Result<Catalog> {
        // The commits come first. A source that commits meanwhile then looks unfinished, and is
        // never taken for whole with some of its files missing.
        let mut catalog = Catalog::default();
        catalog.add(self.list_table(Sources::TABLE)?);
        let threads = self.io_threads(catalog.entries.len());
        let source_ids = catalog.entries.keys().copied();
        let commits = parallel::collect_in_order(threads, source_ids, |id| self.read_commit(id));
        for (entry, commit) in catalog.entries.values_mut().zip(commits) {
            entry.commit = commit?;
        }

        let other_tables = TABLES.iter().filter(|table| **table != Sources::TABLE);
        let listings =
            parallel::collect_in_order(threads, other_tables, |table| self.list_table(table));
        for listing in listings {
            catalog.add(listing?);
        }
        Ok(catalog)
    }

    /// The sources of the runs that `is_wanted` accepts, and the names of all runs. No file of another run is opened.
    pub(super) fn catalog_of_runs(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<(Catalog, Vec<String>)> {
        let (index, source_ids) = (self.run_index()?, self.source_ids()?);
        let mut runs: Vec<_> = source_ids
            .iter()
            .filter_map(|id| index.get(id))
            .cloned()
            .collect();
        let may_be_wanted = |id: &&i64| index.get(id).is_none_or(|run| is_wanted(run));
        let candidates: Vec<_> = source_ids.iter().filter(may_be_wanted).copied().collect();

        let mut catalog = Catalog::default();
        if candidates.len() == source_ids.len() {
            catalog = self.catalog()?;
        } else {
            let threads = self.io_threads(candidates.len());
            let entries =
                parallel::collect_in_order(threads, candidates.iter(), |id| self.look_up(*id));
            for (source_id, entry) in candidates.iter().zip(entries) {
                catalog.entries.insert(*source_id, entry?);
            }
        }
        let commits = catalog
            .entries
            .values()
            .filter_map(|entry| entry.commit.as_ref());
        runs.extend(commits.map(|commit| commit.run.clone()));
        catalog.entries.retain(|_, entry| {
            entry
                .commit
                .as_ref()
                .is_none_or(|commit| is_wanted(&commit.run))
        });
        Ok((catalog, runs))
    }

    /// A source's commit, and those of the files that it lists which are there.
    fn look_up(&self, source_id: i64) -> Result<Entry> {
        let mut entry = Entry {
            commit: self.read_commit(source_id)?,
            ..Entry::default()
        };
        for path in entry.committed_paths().to_vec() {
            let size_bytes = self
                .store
                .size_bytes(&path)
                .map_err(Error::io("read", self.describe(&path)))?;
            entry
                .files
                .extend(size_bytes.map(|size_bytes| (path, size_bytes)));
        }
        Ok(entry)
    }

    /// Those that have a commit, sound or not.
    pub(super) fn source_ids(&self) -> Result<BTreeSet<i64>> {
        let folder = Sources::TABLE.name;
        let names = self
            .store
            .names(folder)
            .map_err(Error::io("list", self.describe(folder)))?;
        Ok(names
            .iter()
            .filter_map(|name| self.source_id_of(name))
            .collect())
    }

    fn io_threads(&self, source_count: usize) -> usize {
        match self.address("") {
            Address::Local(_) => IO_THREADS.min(source_count / LOCAL_SOURCES_PER_THREAD),
            Address::Bucket(_) => IO_THREADS,
        }
    }

    fn list_table(&self, table: &'static Table) -> Result<Listing> {
        let empty_file_name = self.empty_file_name();
        let is_data_file = |name: &str| table != Sources::TABLE && name != empty_file_name;
        let found = self
            .store
            .list(table.name, &is_data_file)
            .map_err(|error| Error::io("list", self.describe(table.name))(error))?;
        let mut listing = Listing {
            table,
            has_empty_file: false,
            files: Vec::new(),
        };
        for (name, size_bytes) in found {
            if name == empty_file_name {
                listing.has_empty_file = true;
            } else if let Some(source_id) = self.source_id_of(&name) {
                listing.files.push(ListedFile {
                    source_id,
                    path: format!("{}/{name}", table.name),
                    size_bytes,
                });
            }
        }
        Ok(listing)
    }

    /// The source's commit as it is now. `None` if it is missing or damaged.
    pub(crate) fn read_commit(&self, source_id: i64) -> Result<Option<SourceRecord>> {
        let file = self.read_if_present(&self.commit_path(source_id))?;
        Ok(file.and_then(|bytes| self.decode_commit(bytes, source_id)))
    }

    fn decode_commit(&self, bytes: Bytes, source_id: i64) -> Option<SourceRecord> {
        let copy = match self_check::is_intact(&bytes) {
            Some(false) => return None,
            Some(true) => commit_copy::find(&bytes),
            None => None,
        };
        let record = copy.or_else(|| self.row_of_commit(bytes))?;
        if record.source_id != source_id {
            return None;
        }
        // The list decides what is read and removed, so it may only name this source's own files.
        for path in record.files.as_ref()? {
            if !self.is_path_of_source(path, source_id) {
                return None;
            }
        }
        Some(record)
    }

    pub(super) fn row_of_commit(&self, file: Bytes) -> Option<SourceRecord> {
        let mut batches = self.decode(file, |_column| true).ok()?;
        SourceRecord::from_batch(&batches.next()?.ok()?)
    }
}
