//! Reading committed sources back.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;

use super::catalog::{Catalog, Entry};
use super::names::table_of;
use super::{Dataset, MARKER_FILE};
use crate::diagnostic::{Code, Diagnostic, Problem, Setting};
use crate::error::{Error, Result};
use crate::hash;
use crate::outcome::Outcome;
use crate::storage::store::Address;
use crate::tables::{Batch, SourceRecord, Table, Wanted};

/// A source that a dataset holds whole.
#[derive(Clone)]
pub(crate) struct Stored {
    pub dataset: Arc<Dataset>,
    /// Its commit.
    pub record: SourceRecord,
    /// Its files of the tables that this version knows.
    pub files: Vec<StoredFile>,
}

#[derive(Clone)]
pub(crate) struct StoredFile {
    pub table: &'static Table,
    /// Relative to the dataset.
    pub path: String,
    pub size_bytes: u64,
    /// These two are `None` if an older version wrote it.
    pub hash: Option<u64>,
    #[cfg_attr(
        not(feature = "query"),
        expect(dead_code, reason = "only queries read it")
    )]
    pub footer_hash: Option<u64>,
}

impl Dataset {
    /// The sources that are whole, in order of run and path. The others are reported to `outcome`.
    pub(crate) fn committed_sources(
        self: &Arc<Self>,
        outcome: &mut Outcome,
    ) -> Result<Vec<Stored>> {
        let catalog = self.catalog()?;
        Ok(self.whole_sources(catalog, outcome))
    }

    /// Those of [`Dataset::committed_sources`] whose run is wanted, and the names of all runs.
    pub(crate) fn sources_of_runs(
        self: &Arc<Self>,
        is_wanted: impl Fn(&str) -> bool,
        outcome: &mut Outcome,
    ) -> Result<(Vec<Stored>, Vec<String>)> {
        let (catalog, runs) = self.catalog_of_runs(is_wanted)?;
        Ok((self.whole_sources(catalog, outcome), runs))
    }

    fn whole_sources(self: &Arc<Self>, catalog: Catalog, outcome: &mut Outcome) -> Vec<Stored> {
        let mut sources = Vec::new();
        for (source_id, entry) in catalog.entries {
            match entry.whole() {
                Some(record) if !entry.is_torn() => sources.push(Stored::of(self, record, &entry)),
                _ => outcome.add_loss(self.incomplete(source_id, &entry)),
            }
        }
        sources.sort_by(|a, b| {
            let by_run = a.record.run.cmp(&b.record.run);
            by_run.then_with(|| a.record.path.cmp(&b.record.path))
        });
        sources
    }

    pub(crate) fn incomplete(&self, source_id: i64, entry: &Entry) -> Diagnostic {
        let name = match &entry.commit {
            Some(commit) => commit.path.clone(),
            None => format!("{source_id:016x}"),
        };
        let message = format!(
            "source {name} is incomplete, and is left out: its export was cut short or is still \
             running, or some of its files are gone, cut off or damaged. Export it again; to clear what is \
             left of it too, replace its run"
        );
        Problem::new(Code::IncompleteSource, message)
            .see(Setting::Replace)
            .in_file(self.describe(""))
    }
}

impl Stored {
    /// With those of its files that are there.
    pub(crate) fn of(dataset: &Arc<Dataset>, commit: &SourceRecord, entry: &Entry) -> Stored {
        let hash_at = |hashes: &Option<Vec<i64>>, position: usize| {
            Some(hashes.as_ref()?.get(position)?.cast_unsigned())
        };
        let describe = |(position, path): (usize, &String)| {
            Some(StoredFile {
                table: table_of(path)?,
                path: path.clone(),
                size_bytes: *entry.files.get(path)?,
                hash: hash_at(&commit.file_hashes, position),
                footer_hash: hash_at(&commit.footer_hashes, position),
            })
        };
        Stored {
            dataset: Arc::clone(dataset),
            record: commit.clone(),
            files: entry
                .committed_paths()
                .iter()
                .enumerate()
                .filter_map(describe)
                .collect(),
        }
    }

    /// Hands over the rows of the wanted tables. Its row of `sources` is not among them, since
    /// that is `record`.
    pub(crate) fn stream(
        &self,
        wanted: &Wanted,
        deliver: &mut impl FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        for file in &self.files {
            if !wanted.has_table(file.table) {
                continue;
            }
            for stored_batch in self.read(file, wanted)? {
                let batch = Batch::from_stored(file.table, &stored_batch?)
                    .map_err(|error| self.damaged(file, &error))?;
                if batch.rows > 0 {
                    deliver(batch)?;
                }
            }
        }
        Ok(())
    }

    /// The wanted columns of one of its files, as far as the file has them.
    pub(crate) fn read(
        &self,
        file: &StoredFile,
        wanted: &Wanted,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let dataset = &self.dataset;
        let bytes = dataset
            .store
            .read(&file.path)
            .map_err(Error::io("read", dataset.describe(&file.path)))?;
        if file.hash.is_some_and(|hash| hash != hash::of_bytes(&bytes)) {
            return Err(self.damaged(file, &"it does not have the hash that its commit records"));
        }
        let batches = dataset
            .decode(bytes, |column| wanted.has_any(file.table, &[column]))
            .map_err(|error| self.damaged(file, &error))?;
        Ok(batches.map(move |batch| batch.map_err(|error| self.damaged(file, &error))))
    }

    /// The error for one of its files that cannot be decoded.
    pub(crate) fn damaged(&self, file: &StoredFile, cause: &dyn std::fmt::Display) -> Error {
        let problem = format!(
            "damaged ({cause}). Delete it, and export {} again",
            self.record.path
        );
        Error::dataset(self.dataset.describe(&file.path), problem)
    }

    /// Its files, its commit and the marker, unless they are in a bucket.
    pub(crate) fn local_files(&self) -> impl Iterator<Item = PathBuf> {
        let commit_path = self.dataset.commit_path(self.record.source_id);
        let data_paths = self.files.iter().map(|file| file.path.as_str());
        let mut local_files = Vec::new();
        for path in data_paths.chain([commit_path.as_str(), MARKER_FILE]) {
            if let Address::Local(local_path) = self.dataset.address(path) {
                local_files.push(local_path);
            }
        }
        local_files.into_iter()
    }
}
