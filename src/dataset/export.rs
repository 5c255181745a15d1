//! Export: decides for each source whether to write it, keep what is there, or drop it.

use std::collections::{HashMap, HashSet};

use super::catalog::{Catalog, Entry};
use super::commit::Staging;
use super::overlaps::Overlaps;
use super::{Dataset, FileFormat, Store, Stored, read_marker};
use crate::diagnostic::{Code, Problem, Status};
use crate::import::{self, Imported, Sink, SourceRecord};
use crate::input::Source;
use crate::tables::{Batch, Wanted};
use crate::{Compression, Error, Inputs, Outcome, Result, parallel, write};

/// How to write a dataset. Start from `ExportOptions::default()` and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// Parquet, or Arrow IPC. One dataset holds one kind.
    pub format: FileFormat,
    /// Applies to Parquet.
    pub compression: Compression,
    /// First drops whatever else the dataset holds of the runs being exported.
    pub replace: bool,
}

/// What was done about one source.
enum Done {
    Written {
        imported: Imported,
        rows: u64,
        size_bytes: u64,
        /// Whether it took the place of an earlier copy that had another id.
        is_successor: bool,
    },
    /// The dataset has the same already.
    Unchanged(SourceRecord),
    /// The dataset has more of it than this copy does.
    KeptBetter(Imported),
}

struct Export<'a> {
    inputs: &'a Inputs,
    options: &'a ExportOptions,
    dataset: Dataset,
    catalog: Catalog,
    /// The ids of the stored sources, by their path.
    ids_by_path: HashMap<String, Vec<i64>>,
}

pub(crate) fn export(
    inputs: &Inputs,
    store: Box<dyn Store>,
    options: &ExportOptions,
) -> Result<Outcome> {
    let mut outcome = import::begin(inputs)?;
    let readable = inputs.sources.iter().filter(|source| source.format.is_ok());
    let runs_by_id: HashMap<_, _> = readable
        .map(|it| (it.id, &it.run))
        .chain(
            inputs
                .stored
                .iter()
                .map(|it| (it.record.source_id, &it.record.run)),
        )
        .collect();
    if runs_by_id.is_empty() && read_marker(&*store)?.is_none() {
        // This only collects the causes: there is nothing to start a dataset for.
        return import::stream(inputs, &Wanted::default(), &mut |_| Ok(()));
    }
    let dataset = Dataset::open_or_create(store, options.format)?;
    dataset
        .store
        .sweep()
        .map_err(Error::io("clean up", dataset.describe("_tmp")))?;
    let (catalog, mut ids_by_path) = (dataset.catalog()?, HashMap::<_, Vec<_>>::new());
    for commit in catalog
        .entries
        .values()
        .filter_map(|entry| entry.commit.as_ref())
    {
        ids_by_path
            .entry(commit.path.clone())
            .or_default()
            .push(commit.source_id);
    }
    let mut export = Export {
        inputs,
        options,
        dataset,
        catalog,
        ids_by_path,
    };
    export
        .catalog
        .tables_to_start
        .iter()
        .try_for_each(|table| export.dataset.start_table(table))?;
    if options.replace {
        export.drop_others_of_runs(&runs_by_id)?;
    }

    let mut overlaps = Overlaps::new(export.catalog.entries.values().filter_map(Entry::whole));
    let mut report =
        |done: Result<Done>| report(done?, &mut overlaps, &mut outcome, inputs.options.strict);
    for sources in import::batches_of_sources(inputs) {
        let threads_each = if sources.len() == 1 {
            inputs.threads()
        } else {
            1
        };
        parallel::map_in_order(
            inputs.threads(),
            sources.iter(),
            |source| export.file(source, threads_each),
            &mut report,
        )?;
    }
    parallel::map_in_order(
        inputs.threads(),
        inputs.stored.iter(),
        |stored| export.copy(stored),
        &mut report,
    )?;
    outcome.require_some_input()
}

fn report(
    done: Done,
    overlaps: &mut Overlaps<'_>,
    outcome: &mut Outcome,
    is_strict: bool,
) -> Result<()> {
    match done {
        Done::Written {
            imported,
            rows,
            size_bytes,
            is_successor,
        } => {
            outcome.rows_written += rows;
            outcome.bytes_written += size_bytes;
            let warning = overlaps.check(&imported.record, !imported.fingerprints.is_empty());
            outcome.add(imported);
            outcome
                .diagnostics
                .extend(warning.filter(|_| !is_successor));
        }
        Done::Unchanged(record) => {
            outcome.sources_unchanged += 1;
            if record.status != Status::Ok {
                let code = if record.status.lost_data() {
                    Code::Malformed
                } else {
                    Code::TruncatedRecord
                };
                let message = format!(
                    "is unchanged, and still {}. The dataset's `diagnostics` table says where",
                    record.status.name()
                );
                let diagnostic = Problem::new(code, message).in_file(&record.path);
                if is_strict {
                    return Err(Error::Strict(Box::new(diagnostic)));
                }
                outcome.is_damaged |= record.status.lost_data();
                outcome.diagnostics.push(diagnostic);
            }
        }
        Done::KeptBetter(mut imported) => {
            let message = "the dataset holds more of this file than this copy does, and keeps it. To overrule that, use --replace";
            imported
                .problems
                .push(Problem::new(Code::KeptBetterCopy, message));
            outcome.add(imported);
        }
    }
    Ok(())
}

impl Export<'_> {
    /// The source's files as listed at the start, and its commit as it is now.
    fn current(&self, source_id: i64) -> Result<Entry> {
        let mut entry = self
            .catalog
            .entries
            .get(&source_id)
            .cloned()
            .unwrap_or_default();
        let commit = self.dataset.read_commit(source_id)?;
        if commit != entry.commit {
            // Another export has committed since, and its files are not in the listing.
            entry.files.extend(
                commit
                    .iter()
                    .flat_map(|it| it.files.iter().flatten())
                    .map(|path| (path.clone(), 0)),
            );
        }
        Ok(Entry { commit, ..entry })
    }

    fn lock(&self) -> Result<Box<dyn Send>> {
        self.dataset
            .store
            .lock()
            .map_err(Error::io("lock", self.dataset.describe("")))
    }

    fn drop_source(&self, source_id: i64, is_meant: impl Fn(&Entry) -> bool) -> Result<()> {
        let _lock = self.lock()?;
        let entry = self.current(source_id)?;
        if is_meant(&entry) {
            self.dataset.drop_source(source_id, &entry)
        } else {
            Ok(())
        }
    }

    /// What is left of a source with no commit goes too: its run cannot be known.
    fn drop_others_of_runs(&mut self, runs_by_id: &HashMap<i64, &String>) -> Result<()> {
        let runs: HashSet<_> = runs_by_id.values().copied().collect();
        let is_meant = |entry: &Entry| {
            entry
                .commit
                .as_ref()
                .is_none_or(|commit| runs.contains(&commit.run))
        };
        let others = self
            .catalog
            .entries
            .iter()
            .filter(|(id, entry)| !runs_by_id.contains_key(id) && is_meant(entry));
        for source_id in others.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.drop_source(source_id, is_meant)?;
            self.catalog.entries.remove(&source_id);
        }
        Ok(())
    }

    /// The commit of a source that is stored intact, with nothing left over, and would come out the same.
    fn unchanged(
        &self,
        new: &SourceRecord,
        content_hash: impl FnOnce() -> Option<i64>,
    ) -> Option<Done> {
        let entry = self.catalog.entries.get(&new.source_id)?;
        let old = entry.whole()?;
        let is_intact = Some(entry.files.values().sum::<u64>() as i64) == old.stored_bytes;
        let is_same = (&old.labels, old.size_bytes) == (&new.labels, new.size_bytes)
            && old.status != Status::Unreadable;
        // What a later version wrote is left to it.
        let is_current = old.importer_version > new.importer_version
            || (old.importer_version == new.importer_version && is_intact);
        (is_same && is_current && content_hash() == Some(old.content_hash)).then(|| {
            Done::Unchanged(SourceRecord {
                path: new.path.clone(),
                ..old.clone()
            })
        })
    }

    fn file(&self, source: &Source, threads: usize) -> Result<Done> {
        let record = SourceRecord::of(source, &self.inputs.options.labels);
        let done = match self.unchanged(&record, || source.content_hash().map(|hash| hash as i64)) {
            Some(unchanged) => {
                source.release();
                self.inputs.progress.advance(source.file.size_bytes);
                unchanged
            }
            None => {
                let mut staging = Staging::new(&self.dataset);
                let sink = Sink {
                    encode: |batch| self.encode(&batch),
                    accept: |encoded| staging.append(encoded),
                };
                let imported =
                    import::import(self.inputs, source, &Wanted::everything(), threads, sink)?;
                let earlier_ids = self.earlier_copies(source, &imported.record);
                self.commit(staging, imported, &earlier_ids)?
            }
        };
        let placeholder_id = source.placeholder_id();
        if source.id != placeholder_id && self.catalog.entries.contains_key(&placeholder_id) {
            self.drop_source(placeholder_id, |_| true)?;
        }
        Ok(done)
    }

    /// What is stored of this very file under other ids.
    fn earlier_copies(&self, source: &Source, new: &SourceRecord) -> Vec<i64> {
        let ids = self
            .ids_by_path
            .get(&new.path)
            .into_iter()
            .flatten()
            .filter(|id| **id != new.source_id);
        let is_same_file = |old: &&SourceRecord| {
            if source.is_event_file() {
                // Damage to the first record changes the id. The name holds a time and a host, so it is proof enough.
                return old.status.max(new.status) == Status::Damaged;
            }
            // A message that was exported while it was still being written or copied.
            old.sound_bytes < new.sound_bytes
                && source.starts_with(old.sound_bytes as u64, old.content_hash as u64)
        };
        let commits = ids.filter_map(|id| self.catalog.entries.get(id)?.commit.as_ref());
        let comparable =
            commits.filter(|old| old.run == new.run && old.sound_bytes > 0 && new.sound_bytes > 0);
        comparable
            .filter(is_same_file)
            .map(|old| old.source_id)
            .collect()
    }

    /// Brings over a source from another dataset.
    fn copy(&self, stored: &Stored) -> Result<Done> {
        let mut record = stored.record.clone();
        record.labels.extend(self.inputs.options.labels.clone());
        if let Some(Done::Unchanged(old)) = self.unchanged(&record, || Some(record.content_hash)) {
            // Damage that a dataset already records was reported when it was opened.
            return Ok(Done::Unchanged(SourceRecord {
                status: Status::Ok,
                ..old
            }));
        }
        let mut staging = Staging::new(&self.dataset);
        stored.stream(&Wanted::everything(), &mut |batch| {
            staging.append(self.encode(&batch)?)
        })?;
        let mut done = self.commit(
            staging,
            Imported {
                record,
                problems: Vec::new(),
                fingerprints: Vec::new(),
            },
            &[],
        )?;
        if let Done::Written { imported, .. } | Done::KeptBetter(imported) = &mut done {
            imported.record.status = Status::Ok;
        }
        Ok(done)
    }

    fn encode(&self, batch: &Batch) -> Result<write::Encoded> {
        write::encode(batch, self.options.format, self.options.compression)
    }

    fn commit(
        &self,
        staging: Staging<'_>,
        imported: Imported,
        earlier_ids: &[i64],
    ) -> Result<Done> {
        let (rows, new) = (staging.rows + 1, &imported.record);
        let sealed = staging.seal(new, self.options.compression)?;
        let _lock = self.lock()?;
        let old = self.current(new.source_id)?;
        let has_failed = new.status == Status::Unreadable
            || imported
                .problems
                .iter()
                .any(|it| it.code == Code::ReadFailed);
        let earlier = earlier_ids
            .iter()
            .map(|id| self.current(*id))
            .collect::<Result<Vec<_>>>()?;
        let holds_more = earlier
            .iter()
            .chain([&old])
            .filter_map(Entry::whole)
            .any(|old| old.sound_bytes > new.sound_bytes);
        if holds_more && (has_failed || !self.options.replace) {
            return Ok(Done::KeptBetter(imported));
        }
        let size_bytes = sealed.size_bytes();
        earlier_ids
            .iter()
            .zip(&earlier)
            .try_for_each(|(id, entry)| self.dataset.drop_source(*id, entry))?;
        sealed.commit(&old)?;
        Ok(Done::Written {
            imported,
            rows,
            size_bytes,
            is_successor: !earlier.is_empty(),
        })
    }
}
