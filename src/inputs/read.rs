//! Reading all the inputs, as batches in a repeatable order.

use std::ops::ControlFlow;

use arrow::array::RecordBatch;

use super::Inputs;
use crate::control::Control;
use crate::dataset::Stored;
use crate::diagnostic::{Code, Diagnostic, Problem, Setting, Status};
use crate::error::{Error, Result};
use crate::formats::HLO_VERSION;
use crate::formats::format::FIRST_VERSION;
use crate::import::{self, ImportSettings, Imported, Sink, Source};
use crate::outcome::Outcome;
use crate::parallel;
use crate::tables::shared::{Sources, Steps};
use crate::tables::xspace::{EventMetadataStats, Events};
use crate::tables::{Batch, Builder, SourceRecord, Table, Wanted};

/// Smaller files are read side by side, one to a thread; larger ones in turn, on all threads.
const SMALL_FILE_BYTES: u64 = 2 << 20;
/// A compressed file is taken to hold this many times its size.
const ASSUMED_COMPRESSION_RATIO: u64 = 16;

impl Inputs {
    /// Decodes everything, and calls `on_batch` with each batch of each table, in a repeatable
    /// order. Only a few batches are in memory at a time.
    ///
    /// # Errors
    /// If nothing could be read, or on damage in strict mode.
    pub fn read(
        &self,
        mut on_batch: impl FnMut(&'static Table, RecordBatch) + Send,
    ) -> Result<Outcome> {
        self.read_with(&Control::new(), |table, batch| {
            on_batch(table, batch);
            ControlFlow::Continue(())
        })
    }

    /// [`Inputs::read`], which `control` can watch and cancel, and which `on_batch` can stop.
    ///
    /// # Errors
    /// As [`Inputs::read`]. If it is cancelled or stopped, the result is [`Error::Cancelled`], so
    /// that part of the rows cannot be taken for all of them.
    pub fn read_with(
        &self,
        control: &Control,
        mut on_batch: impl FnMut(&'static Table, RecordBatch) -> ControlFlow<()> + Send,
    ) -> Result<Outcome> {
        self.stream(&Wanted::everything(), control, |batch| {
            for record_batch in batch.to_record_batches(&batch.table.schema()) {
                control.check()?;
                let record_batch = record_batch.map_err(Error::encoding)?;
                if on_batch(batch.table, record_batch).is_break() {
                    return Err(Error::Cancelled);
                }
            }
            Ok(())
        })
    }

    /// Hands over the wanted rows of files and datasets. Within a table, a profile's rows stay
    /// together and in order.
    pub(crate) fn stream(
        &self,
        wanted: &Wanted,
        control: &Control,
        mut deliver: impl FnMut(Batch) -> Result<()> + Send,
    ) -> Result<Outcome> {
        let outcome = self.stream_raw_files(wanted, control, &mut deliver)?;
        for stored in &self.stored {
            stored.stream(wanted, &mut |batch| {
                control.check()?;
                deliver(batch)
            })?;
        }
        Ok(outcome)
    }

    /// Hands over the wanted rows of the raw files, and then the `sources` of all the inputs.
    pub(crate) fn stream_raw_files(
        &self,
        wanted: &Wanted,
        control: &Control,
        deliver: &mut (impl FnMut(Batch) -> Result<()> + Send),
    ) -> Result<Outcome> {
        let mut outcome = self.begin_pass(control)?;
        let mut records = Vec::new();
        for group in self.groups_of_sources() {
            let settings = self.import_settings(group, wanted, control);
            for imported in import_group(group, settings, self.threads(), deliver)? {
                records.push(imported.record.clone());
                imported.add_to(&mut outcome);
            }
        }
        for stored in &self.stored {
            records.push(stored.record.clone());
            if stored.record.status != Status::Unreadable {
                outcome.sources_read += 1;
            }
        }
        if wanted.has_table(Sources::TABLE)
            && let Some(batch) = SourceRecord::to_batch(&records)
        {
            deliver(batch)?;
        }
        require_some_input(outcome)
    }

    /// Starts a pass over the raw files, and gives the outcome before any is read. In strict
    /// mode, what is already known to be lost is a failure.
    pub(crate) fn begin_pass(&self, control: &Control) -> Result<Outcome> {
        control.check()?;
        let contents = self.sources.iter().map(Source::content);
        control.begin_pass(contents.map(|content| content.size_bytes).sum());

        let mut outcome = self.found.clone();
        outcome.diagnostics.extend(self.stored_damage());
        if self.options.strict {
            let known_loss = outcome.diagnostics.first().cloned();
            if let Some(loss) = known_loss.or_else(|| self.unreadable_files().next()) {
                return Err(Error::Strict(Box::new(loss)));
            }
        }
        outcome.diagnostics.extend(self.stored_with_other_steps());
        outcome.diagnostics.extend(self.stored_by_older_version());
        Ok(outcome)
    }

    /// The raw files in order, in groups: several small ones, or one large one.
    pub(crate) fn groups_of_sources(&self) -> impl Iterator<Item = &[Source]> {
        self.sources
            .chunk_by(|first, second| is_small(first) && is_small(second))
    }

    /// How to read each source of `group`.
    pub(crate) fn import_settings<'a>(
        &'a self,
        group: &[Source],
        wanted: &'a Wanted,
        control: &'a Control,
    ) -> ImportSettings<'a> {
        ImportSettings {
            wanted,
            threads: if group.len() == 1 { self.threads() } else { 1 },
            labels: &self.options.labels,
            step_marker: self.options.step_marker.as_deref(),
            is_strict: self.options.strict,
            control,
        }
    }

    pub(super) fn unreadable_files(&self) -> impl Iterator<Item = Diagnostic> {
        self.sources.iter().filter_map(|source| {
            let problem = source.recognised.as_ref().err()?;
            Some(problem.clone().in_file(source.path()))
        })
    }

    /// One warning for all the stored sources that the chosen step marker comes too late for.
    fn stored_with_other_steps(&self) -> Option<Diagnostic> {
        let name = self.options.step_marker.as_ref()?;
        let mut all = self.stored.iter();
        let first = all.find(|stored| stored.record.step_marker.as_ref() != Some(name))?;
        let message = format!(
            "its steps were found when it was exported, so `{name}` does not mark them. Export the \
             profiles again with that step marker"
        );
        let problem = Problem::new(Code::NoStepMarker, message).see(Setting::StepMarker);
        Some(problem.in_file(first.dataset.describe("")))
    }

    /// One warning for all the stored sources that lack what this version would find in them.
    fn stored_by_older_version(&self) -> Option<Diagnostic> {
        let has_rows = |stored: &Stored, table| stored.files.iter().any(|file| file.table == table);
        let lacks_wall_times = |stored: &Stored| {
            let has_timings = has_rows(stored, Steps::TABLE) || has_rows(stored, Events::TABLE);
            has_timings && stored.record.importer_version <= FIRST_VERSION
        };
        // Older versions kept an XSpace's modules only as bytes in this table.
        let lacks_lines = |stored: &Stored| {
            has_rows(stored, EventMetadataStats::TABLE)
                && stored.record.importer_version < HLO_VERSION
        };
        let all = self.stored.iter();
        let old: Vec<_> = all
            .filter(|it| lacks_wall_times(it) || lacks_lines(it))
            .collect();
        let first = old.first()?;
        let mut lacks = Vec::new();
        if old.iter().any(|stored| lacks_wall_times(stored)) {
            lacks.push("no `wall_ns`, so step time is that of the markers");
        }
        let mut gain = "";
        if old.iter().any(|stored| lacks_lines(stored)) {
            lacks.push("no HLO tables");
            gain = ", and add the source lines of XLA's ops";
        }
        let message = format!(
            "{} source(s) were exported by an older version, with {}. Exporting them again would \
             tell more{gain}",
            old.len(),
            lacks.join(", and ")
        );
        Some(Problem::new(Code::OlderExport, message).in_file(first.dataset.describe("")))
    }

    /// One warning for all the stored sources that were damaged when they were exported.
    fn stored_damage(&self) -> Option<Diagnostic> {
        let all = self.stored.iter();
        let mut damaged = all.filter(|stored| stored.record.status.lost_data());
        let first = damaged.next()?;
        let count = 1 + damaged.count();
        let message = format!(
            "{count} source(s) were damaged when exported. See `SELECT * FROM diagnostics`"
        );
        Some(Problem::new(Code::StoredDamage, message).in_file(first.dataset.describe("")))
    }
}

/// Fails if there is nothing to show for the work.
pub(crate) fn require_some_input(outcome: Outcome) -> Result<Outcome> {
    if outcome.sources_read + outcome.sources_unchanged == 0 {
        return Err(Error::NothingRead(Box::new(outcome)));
    }
    Ok(outcome)
}

fn is_small(source: &Source) -> bool {
    let content = source.content();
    if content.codecs.is_empty() {
        content.size_bytes < SMALL_FILE_BYTES
    } else {
        content.size_bytes < SMALL_FILE_BYTES / ASSUMED_COMPRESSION_RATIO
    }
}

/// Reads one large file straight into `deliver`, or several small ones side by side.
fn import_group(
    group: &[Source],
    settings: ImportSettings<'_>,
    threads: usize,
    deliver: &mut (impl FnMut(Batch) -> Result<()> + Send),
) -> Result<Vec<Imported>> {
    if let [only] = group {
        let sink = Sink {
            encode: Ok,
            accept: deliver,
        };
        return Ok(vec![import::import(only, settings, sink)?]);
    }
    let mut all_imported = Vec::new();
    parallel::map_in_order(
        threads,
        group.iter(),
        |source| import_into_memory(source, settings),
        |result| -> Result<()> {
            let (imported, batches) = result?;
            all_imported.push(imported);
            for batch in batches {
                deliver(batch)?;
            }
            Ok(())
        },
    )?;
    Ok(all_imported)
}

/// Holds a small file's batches until the files before it have been delivered.
fn import_into_memory(
    source: &Source,
    settings: ImportSettings<'_>,
) -> Result<(Imported, Vec<Batch>)> {
    let mut batches = Vec::new();
    let sink = Sink {
        encode: Ok,
        accept: |batch| {
            batches.push(batch);
            Ok(())
        },
    };
    let imported = import::import(source, settings, sink)?;
    Ok((imported, batches))
}
