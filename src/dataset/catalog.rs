//! What a dataset holds at one moment: its commits, and the files that are really there.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use super::Dataset;
use crate::diagnostic::{Code, Problem, Setting};
use crate::tables::SourceRecord;
use crate::tables::shared::Sources;
use crate::tables::{Builder, TABLES, Table};
use crate::{Diagnostic, Error, Result, parallel};

/// Listing and reading small files waits on storage far more than it computes.
const IO_THREADS: usize = 8;

/// One source's share of a dataset.
#[derive(Default, Clone)]
pub(crate) struct Entry {
    /// `None` if it is missing or cannot be decoded.
    pub commit: Option<SourceRecord>,
    /// Sizes by path, of every data file with the source's id, whether or not the commit lists it.
    pub files: BTreeMap<String, u64>,
}

impl Entry {
    /// The commit, if all the files that it lists are there.
    pub(crate) fn whole(&self) -> Option<&SourceRecord> {
        let is_there = |path: &String| self.files.contains_key(path) || !is_of_known_table(path);
        self.commit
            .as_ref()
            .filter(|commit| commit.files.iter().flatten().all(is_there))
    }

    /// Whether its files have lost bytes, as they can when a machine loses power or a copy is cut short.
    pub(crate) fn is_torn(&self) -> bool {
        self.commit.as_ref().is_some_and(|commit| {
            let sizes = commit
                .files
                .iter()
                .flatten()
                .map(|path| self.files.get(path));
            sizes
                .sum::<Option<u64>>()
                .zip(commit.stored_bytes)
                .is_some_and(|(found, due)| (found as i64) < due)
        })
    }
}

/// A later version may write tables that this one does not list.
fn is_of_known_table(path: &str) -> bool {
    path.split_once('/')
        .is_some_and(|(table, _)| crate::tables::find(table).is_some())
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub entries: BTreeMap<i64, Entry>,
    /// The tables that lack the empty file by which other engines find their schema.
    pub tables_to_start: Vec<&'static Table>,
}

impl Dataset {
    pub(crate) fn empty_file_name(&self) -> String {
        format!("empty.{}", self.format.extension())
    }

    pub(crate) fn catalog(&self) -> Result<Catalog> {
        let mut catalog = Catalog::default();
        let list = |table: &'static Table| {
            (
                table,
                self.store
                    .list(table.name)
                    .map_err(Error::io("list", self.describe(table.name))),
            )
        };
        let add_listing =
            |catalog: &mut Catalog, table: &'static Table, files: Vec<(String, u64)>| {
                let empty_file_name = self.empty_file_name();
                catalog.tables_to_start.extend(
                    files
                        .iter()
                        .all(|(name, _)| *name != empty_file_name)
                        .then_some(table),
                );
                for (name, size_bytes) in files {
                    let Some(source_id) = self.owner_of(&name) else {
                        continue;
                    };
                    let entry = catalog.entries.entry(source_id).or_default();
                    entry.files.extend(
                        (table != Sources::TABLE)
                            .then(|| (format!("{}/{name}", table.name), size_bytes)),
                    );
                }
            };
        // Commits first: the files of a source that commits meanwhile then look unfinished, not whole.
        add_listing(&mut catalog, Sources::TABLE, list(Sources::TABLE).1?);
        let commits =
            parallel::collect_in_order(IO_THREADS, catalog.entries.keys().copied(), |id| {
                self.read_commit(id)
            });
        for (entry, commit) in catalog.entries.values_mut().zip(commits) {
            entry.commit = commit?;
        }
        let others = TABLES
            .iter()
            .copied()
            .filter(|table| *table != Sources::TABLE);
        for (table, files) in parallel::collect_in_order(IO_THREADS, others, list) {
            add_listing(&mut catalog, table, files?);
        }
        Ok(catalog)
    }

    pub(crate) fn read_commit(&self, source_id: i64) -> Result<Option<SourceRecord>> {
        let path = self.commit_path(source_id);
        let bytes = match self.store.read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            result => result.map_err(Error::io("read", self.describe(&path)))?,
        };
        let first_batch = self
            .decode(bytes, |_| true)
            .ok()
            .and_then(|mut batches| batches.next()?.ok());
        let record = first_batch.and_then(|batch| SourceRecord::from_batch(&batch));
        // The list decides what is read and removed, so it may only name this source's own files.
        let is_own = |path: &String| {
            let is_plain = |table: &str| {
                table
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
                    && !table.is_empty()
            };
            path.split_once('/').is_some_and(|(table, name)| {
                is_plain(table) && self.owner_of(name) == Some(source_id)
            })
        };
        Ok(record.filter(|record| {
            record.source_id == source_id
                && record
                    .files
                    .as_ref()
                    .is_some_and(|it| it.iter().all(is_own))
        }))
    }

    pub(crate) fn incomplete(&self, source_id: i64, entry: &Entry) -> Diagnostic {
        let name = entry
            .commit
            .as_ref()
            .map_or_else(|| format!("{source_id:016x}"), |commit| commit.path.clone());
        let message = format!(
            "source {name} is incomplete, and is left out: its export was cut short or is still running, or some of \
             its files are gone or cut off. Export it again; to clear what is left of it too, replace its run"
        );
        Problem::new(Code::IncompleteSource, message)
            .see(Setting::Replace)
            .in_file(self.describe(""))
    }
}
