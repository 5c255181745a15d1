//! Decides for each source whether to write it, keep what the dataset has, or drop it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::sync::Mutex;

use super::ExportOptions;
use crate::control::Control;
use crate::dataset::{Catalog, Dataset, Entry, Staging, Stored};
use crate::diagnostic::{Code, Status};
use crate::error::Result;
use crate::import::{self, ImportSettings, Imported, Sink, Source};
use crate::inputs::Inputs;
use crate::parallel::lock;
use crate::tables::{Batch, SourceRecord, Table, Wanted};
use crate::write::{self, Encoded};

/// What was done about one source.
pub(super) enum Done {
    Written {
        imported: Imported,
        rows: u64,
        size_bytes: u64,
        /// Whether it took the place of an earlier copy that had another id.
        is_successor: bool,
    },
    /// The dataset has the same already.
    Unchanged(SourceRecord),
    /// Only its labels have changed, and so only its commit was written.
    Relabelled { size_bytes: u64 },
    /// The dataset has more of it than this copy does.
    KeptBetter(Imported),
}

pub(super) struct Exporter<'a> {
    dataset: Dataset,
    options: &'a ExportOptions,
    labels: &'a BTreeMap<String, String>,
    control: &'a Control,
    /// What the dataset held when the export began. Other exports may commit meanwhile.
    catalog: Catalog,
    /// The ids of the sources in `catalog`, by the path of the file that they came from.
    ids_by_path: HashMap<String, Vec<i64>>,
    /// The tables that still lack their first file.
    tables_to_start: Mutex<Vec<&'static Table>>,
}

impl<'a> Exporter<'a> {
    /// Clears up after killed exports, and lists what the dataset holds.
    pub(super) fn start(
        dataset: Dataset,
        options: &'a ExportOptions,
        labels: &'a BTreeMap<String, String>,
        control: &'a Control,
    ) -> Result<Exporter<'a>> {
        dataset.sweep()?;
        let mut catalog = dataset.catalog()?;
        let mut ids_by_path = HashMap::<String, Vec<i64>>::new();
        for entry in catalog.entries.values() {
            if let Some(commit) = &entry.commit {
                let ids = ids_by_path.entry(commit.path.clone()).or_default();
                ids.push(commit.source_id);
            }
        }
        Ok(Exporter {
            dataset,
            options,
            labels,
            control,
            tables_to_start: Mutex::new(mem::take(&mut catalog.tables_to_start)),
            catalog,
            ids_by_path,
        })
    }

    /// Gives every table its first file, or waits for the thread that is doing so.
    pub(super) fn start_tables(&self) -> Result<()> {
        let mut tables = lock(&self.tables_to_start);
        self.dataset.start_tables(&tables)?;
        tables.clear();
        Ok(())
    }

    /// Locks the dataset, once every table has its folder.
    fn lock_for_change(&self) -> Result<Box<dyn Send>> {
        self.start_tables()?;
        self.dataset.lock()
    }

    pub(super) fn sources_at_start(&self) -> impl Iterator<Item = &SourceRecord> {
        self.catalog.entries.values().filter_map(Entry::whole)
    }

    pub(super) fn update_run_index(&self, inputs: &Inputs) -> Result<()> {
        let at_start = self
            .catalog
            .entries
            .values()
            .filter_map(|entry| entry.commit.as_ref());
        let stored = at_start.chain(inputs.stored.iter().map(|stored| &stored.record));
        let raw = inputs
            .sources
            .iter()
            .map(|source| (source.id, source.run.clone()));
        self.dataset.update_run_index(
            stored
                .map(|it| (it.source_id, it.run.clone()))
                .chain(raw)
                .collect(),
        )
    }

    /// The labels that a source has after this export, from those of its copies, the weakest first.
    fn labels_after<'r>(
        &self,
        copies: impl IntoIterator<Item = &'r SourceRecord>,
    ) -> BTreeMap<String, String> {
        let mut labels: BTreeMap<_, _> = copies
            .into_iter()
            .flat_map(|copy| copy.labels.clone())
            .collect();
        labels.retain(|key, _| !self.options.dropped_labels.contains(key));
        labels.extend(self.labels.clone());
        labels
    }

    /// For a source whose rows the dataset has already. `new` has the labels that it brings.
    fn keep_rows(&self, new: SourceRecord) -> Result<Done> {
        let has_its_labels = |old: &SourceRecord| self.labels_after([old, &new]) == old.labels;
        if self
            .commit_at_start(new.source_id)
            .is_some_and(has_its_labels)
        {
            return Ok(Done::Unchanged(new));
        }
        let _lock = self.lock_for_change()?;
        let Some(mut commit) = self.dataset.read_commit(new.source_id)? else {
            // It has been removed since, which is as if that had come after this export.
            return Ok(Done::Unchanged(new));
        };
        commit.labels = self.labels_after([&commit, &new]);
        let size_bytes = self.dataset.recommit(&commit, self.options.pages())?;
        Ok(Done::Relabelled { size_bytes })
    }

    fn commit_at_start(&self, source_id: i64) -> Option<&SourceRecord> {
        self.catalog.entries.get(&source_id)?.commit.as_ref()
    }

    /// Drops the sources of these runs, but for those that are about to be exported. What is left
    /// of a source with no commit goes too, since its run cannot be known.
    pub(super) fn drop_others_of_runs(&mut self, runs_by_id: &HashMap<i64, &str>) -> Result<()> {
        let runs: HashSet<&str> = runs_by_id.values().copied().collect();
        let mut doomed_ids = Vec::new();
        for (source_id, entry) in &self.catalog.entries {
            if !runs_by_id.contains_key(source_id) && may_be_of_runs(entry, &runs) {
                doomed_ids.push(*source_id);
            }
        }
        for source_id in doomed_ids {
            let _lock = self.lock_for_change()?;
            // Another export may have committed it since, under another run.
            let entry = self.current_entry(source_id)?;
            if may_be_of_runs(&entry, &runs) {
                self.dataset.drop_source(source_id, &entry)?;
            }
            self.catalog.entries.remove(&source_id);
        }
        Ok(())
    }

    /// Reads a raw file into the dataset, unless it is there already.
    pub(super) fn store_file(&self, source: &Source, settings: ImportSettings<'_>) -> Result<Done> {
        self.control.check()?;
        let done = match self.unchanged_file(source, settings) {
            Some(record) => {
                source.content().release();
                self.control.advance(source.content().size_bytes);
                self.keep_rows(record)?
            }
            None => {
                let mut staging = Staging::new(&self.dataset);
                let sink = Sink {
                    encode: |batch| self.encode(&batch),
                    accept: |encoded| staging.append(encoded),
                };
                let imported = import::import(source, settings, sink)?;
                let earlier_ids = self.earlier_copies(source, &imported.record);
                self.commit(staging, imported, &earlier_ids)?
            }
        };

        // An earlier export could not read this file, and recorded only that.
        let placeholder_id = source.placeholder_id();
        if source.id != placeholder_id && self.catalog.entries.contains_key(&placeholder_id) {
            let _lock = self.lock_for_change()?;
            let placeholder = self.current_entry(placeholder_id)?;
            self.dataset.drop_source(placeholder_id, &placeholder)?;
        }
        Ok(done)
    }

    /// Brings over a source from another dataset. Any damage that it records was reported when
    /// that dataset was opened, so the result shows none.
    pub(super) fn copy(&self, stored: &Stored) -> Result<Done> {
        self.control.check()?;
        let mut record = stored.record.clone();
        if let Some(old) = self.current_commit_like(&record)
            && old.content_hash == record.content_hash
        {
            record.status = Status::Ok;
            return self.keep_rows(record);
        }

        let mut staging = Staging::new(&self.dataset);
        stored.stream(&Wanted::everything(), &mut |batch| {
            self.control.check()?;
            staging.append(self.encode(&batch)?)
        })?;
        let imported = Imported {
            record,
            problems: Vec::new(),
            fingerprints: Vec::new(),
        };
        let mut done = self.commit(staging, imported, &[])?;
        if let Done::Written { imported, .. } | Done::KeptBetter(imported) = &mut done {
            imported.record.status = Status::Ok;
        }
        Ok(done)
    }

    /// The source's files as they were listed at the start, and its commit as it is now.
    fn current_entry(&self, source_id: i64) -> Result<Entry> {
        let listed = self.catalog.entries.get(&source_id);
        let mut entry = listed.cloned().unwrap_or_default();
        let commit = self.dataset.read_commit(source_id)?;
        if commit != entry.commit {
            // Another export has committed since, and its files are not in the listing.
            for path in commit.iter().flat_map(|new| new.files.iter().flatten()) {
                entry.files.insert(path.clone(), 0);
            }
        }
        entry.commit = commit;
        Ok(entry)
    }

    /// The stored record of a raw file that would come out the same if it were read again.
    fn unchanged_file(
        &self,
        source: &Source,
        settings: ImportSettings<'_>,
    ) -> Option<SourceRecord> {
        let new = source.record(settings);
        let old = self.current_commit_like(&new)?;
        // This comes last, since it reads all of an event log.
        let format = source.format()?;
        let content_hash = format.content_hash(source.content(), self.control)?;
        if content_hash as i64 != old.content_hash {
            return None;
        }
        Some(SourceRecord {
            path: new.path,
            labels: new.labels,
            ..old.clone()
        })
    }

    /// The commit of this source, if nothing but a change of content calls for a new one.
    fn current_commit_like(&self, new: &SourceRecord) -> Option<&SourceRecord> {
        let entry = self.catalog.entries.get(&new.source_id)?;
        let old = entry.whole().filter(|_| !self.options.replace)?;
        let is_alike = old.step_marker == new.step_marker
            && old.size_bytes == new.size_bytes
            && old.status != Status::Unreadable;
        // No file has lost bytes, and none is left over from another export.
        let is_intact = Some(entry.files.values().sum::<u64>() as i64) == old.stored_bytes;
        // What a later version wrote is left to it.
        let is_current = old.importer_version > new.importer_version
            || (old.importer_version == new.importer_version && is_intact);
        if is_alike && is_current {
            Some(old)
        } else {
            None
        }
    }

    /// The other ids under which this very file is stored.
    fn earlier_copies(&self, source: &Source, new: &SourceRecord) -> Vec<i64> {
        let mut earlier_ids = Vec::new();
        for source_id in self.ids_by_path.get(&new.path).into_iter().flatten() {
            let entry = self.catalog.entries.get(source_id);
            if let Some(old) = entry.and_then(|entry| entry.commit.as_ref())
                && self.is_earlier_copy(old, new, source)
            {
                earlier_ids.push(*source_id);
            }
        }
        earlier_ids
    }

    /// Whether `old`, which came from the same path, is an earlier state of `source`.
    fn is_earlier_copy(&self, old: &SourceRecord, new: &SourceRecord, source: &Source) -> bool {
        let has_no_content = old.sound_bytes == 0 || new.sound_bytes == 0;
        if old.source_id == new.source_id || old.run != new.run || has_no_content {
            return false;
        }
        let file_name = source.file_name();
        let format = source.format();
        if format.is_some_and(|format| format.is_unique_file_name(&file_name)) {
            // Only damage to the first record gives one file two ids.
            return old.status.max(new.status) == Status::Damaged;
        }
        // A message that was exported while it was still being written or copied.
        old.sound_bytes < new.sound_bytes
            && source.content().starts_with(
                old.sound_bytes as u64,
                old.content_hash as u64,
                self.control,
            )
    }

    fn encode(&self, batch: &Batch) -> Result<Encoded> {
        write::encode(batch, self.options.format, self.options.pages())
    }

    /// Puts the staged files in the place of every stored copy, unless one of those holds more.
    fn commit(
        &self,
        staging: Staging<'_>,
        mut imported: Imported,
        earlier_ids: &[i64],
    ) -> Result<Done> {
        // After a cancellation, the search for earlier copies may have missed one.
        self.control.check()?;
        let stored_ids = earlier_ids.iter().chain([&imported.record.source_id]);
        let stored = stored_ids.filter_map(|id| self.commit_at_start(*id));
        imported.record.labels = self.labels_after(stored.chain([&imported.record]));
        let new = &imported.record;
        // The commit is a row too, of `sources`.
        let rows = staging.rows + 1;
        let sealed = staging.seal(new, self.options.pages())?;

        let _lock = self.lock_for_change()?;
        let old = self.current_entry(new.source_id)?;
        let mut earlier_entries = Vec::new();
        for source_id in earlier_ids {
            earlier_entries.push(self.current_entry(*source_id)?);
        }
        let copies = earlier_entries.iter().chain([&old]);
        let dataset_holds_more = copies
            .filter_map(Entry::whole)
            .any(|stored| stored.sound_bytes > new.sound_bytes);
        // Replacing never trades rows for a file that merely could not be read today.
        let mut codes = imported.problems.iter().map(|problem| problem.code);
        let has_failed =
            new.status == Status::Unreadable || codes.any(|code| code == Code::ReadFailed);
        if dataset_holds_more && (has_failed || !self.options.replace) {
            return Ok(Done::KeptBetter(imported));
        }

        let size_bytes = sealed.size_bytes();
        for (source_id, entry) in earlier_ids.iter().zip(&earlier_entries) {
            self.dataset.drop_source(*source_id, entry)?;
        }
        sealed.commit(&old)?;
        Ok(Done::Written {
            imported,
            rows,
            size_bytes,
            is_successor: !earlier_ids.is_empty(),
        })
    }
}

fn may_be_of_runs(entry: &Entry, runs: &HashSet<&str>) -> bool {
    match &entry.commit {
        Some(commit) => runs.contains(commit.run.as_str()),
        None => true,
    }
}
