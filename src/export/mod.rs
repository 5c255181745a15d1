//! From inputs to a dataset: prepares the dataset, has each source stored, and adds up the outcome.

mod exporter;
#[cfg(test)]
mod faults;
mod overlaps;

use std::collections::HashMap;
use std::path::Path;

use self::exporter::{Done, Exporter};
use self::overlaps::Overlaps;
use crate::control::Control;
use crate::dataset::Dataset;
use crate::diagnostic::{Code, Problem, Setting, Status};
use crate::error::{Error, Result};
use crate::inputs::{Inputs, require_some_input};
use crate::outcome::Outcome;
use crate::parallel;
use crate::storage::store::{self, Store};
use crate::tables::{SourceRecord, Wanted};
use crate::write::{Compression, FileFormat, PageOptions};

/// How to write a dataset. Start from `ExportOptions::default()` and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ExportOptions {
    /// Parquet, or Arrow IPC. One dataset holds one kind.
    pub format: FileFormat,
    /// Applies to Parquet.
    pub compression: Compression,
    /// First drops whatever else the dataset holds of the runs being exported, and writes their
    /// sources again even if they are unchanged.
    pub replace: bool,
    /// Writes only the encodings of Parquet 1.0, which fastparquet and Spark before 3.3 need. Choose
    /// [`Compression::Snappy`] with it for the oldest readers.
    pub compatible: bool,
    /// Does not wait for the disk, so a power cut can undo a finished export.
    pub skip_sync: bool,
    /// The keys of stored labels to take off the sources being exported. The others are kept, but
    /// where [`ReadOptions::labels`](crate::ReadOptions::labels) gives a new value.
    pub dropped_labels: Vec<String>,
}

impl ExportOptions {
    fn pages(&self) -> PageOptions {
        PageOptions {
            compression: self.compression,
            is_compatible: self.compatible,
        }
    }
}

impl Inputs {
    /// Creates or updates the dataset at `destination`, a folder or a bucket URL.
    ///
    /// # Errors
    /// If the destination is neither empty nor a dataset, if it cannot be written, if nothing could
    /// be read, or on damage in strict mode.
    pub fn export(
        &self,
        destination: impl AsRef<Path>,
        options: &ExportOptions,
    ) -> Result<Outcome> {
        self.export_with(destination, options, &Control::new())
    }

    /// [`Inputs::export`], which `control` can watch and cancel.
    ///
    /// # Errors
    /// As [`Inputs::export`], or if the call is cancelled. The sources that were finished by then
    /// stay in the dataset, and the next export goes on from there.
    pub fn export_with(
        &self,
        destination: impl AsRef<Path>,
        options: &ExportOptions,
        control: &Control,
    ) -> Result<Outcome> {
        let store = store::store_at(destination.as_ref())?;
        export(self, store, options, control)
    }
}

fn export(
    inputs: &Inputs,
    store: Box<dyn Store>,
    options: &ExportOptions,
    control: &Control,
) -> Result<Outcome> {
    let outcome = inputs.begin_pass(control)?;
    let runs_by_id = readable_sources(inputs);
    if runs_by_id.is_empty() && !Dataset::exists(&*store)? {
        // There is nothing to start a dataset for. This pass only collects the causes.
        return inputs.stream_raw_files(&Wanted::default(), control, &mut |_| Ok(()));
    }
    let mut dataset = Dataset::open_or_create(store, options.format)?;
    dataset.syncs = !options.skip_sync;
    let mut exporter = Exporter::start(dataset, options, &inputs.options.labels, control)?;
    if options.replace {
        exporter.drop_others_of_runs(&runs_by_id)?;
    }

    // Starting the tables is mostly waiting for the disk, so the first source is decoded meanwhile.
    let (started, stored) = parallel::both(
        inputs.threads(),
        || exporter.start_tables(),
        || store_sources(inputs, &exporter, outcome, control),
    );
    let outcome = started.and(stored)?;
    exporter.update_run_index(inputs)?;
    require_some_input(outcome)
}

/// Has each source stored, and adds what came of it to `outcome`.
fn store_sources(
    inputs: &Inputs,
    exporter: &Exporter<'_>,
    outcome: Outcome,
    control: &Control,
) -> Result<Outcome> {
    let mut totals = Totals {
        outcome,
        overlaps: Overlaps::new(exporter.sources_at_start()),
        is_strict: inputs.options.strict,
    };
    let everything = Wanted::everything();
    for group in inputs.groups_of_sources() {
        let settings = inputs.import_settings(group, &everything, control);
        parallel::map_in_order(
            inputs.threads(),
            group.iter(),
            |source| exporter.store_file(source, settings),
            |done| totals.add(done?),
        )?;
    }
    parallel::map_in_order(
        inputs.threads(),
        inputs.stored.iter(),
        |stored| exporter.copy(stored),
        |done| totals.add(done?),
    )?;
    Ok(totals.outcome)
}

/// The run of each source that can be read, by its id.
fn readable_sources(inputs: &Inputs) -> HashMap<i64, &str> {
    let mut runs_by_id = HashMap::new();
    for source in &inputs.sources {
        if source.recognised.is_ok() {
            runs_by_id.insert(source.id, source.run.as_str());
        }
    }
    for stored in &inputs.stored {
        runs_by_id.insert(stored.record.source_id, stored.record.run.as_str());
    }
    runs_by_id
}

/// The outcome of the sources that are done so far.
struct Totals<'a> {
    outcome: Outcome,
    overlaps: Overlaps<'a>,
    is_strict: bool,
}

impl Totals<'_> {
    fn add(&mut self, done: Done) -> Result<()> {
        match done {
            Done::Written {
                imported,
                rows,
                size_bytes,
                is_successor,
            } => {
                self.outcome.rows_written += rows;
                self.outcome.bytes_written += size_bytes;
                let has_timings = !imported.fingerprints.is_empty();
                let overlap = self.overlaps.check(&imported.record, has_timings);
                imported.add_to(&mut self.outcome);
                // The copy that it overlapped with is the one that it has replaced.
                if !is_successor {
                    self.outcome.diagnostics.extend(overlap);
                }
            }
            Done::Unchanged(record) => {
                self.outcome.sources_unchanged += 1;
                if record.status != Status::Ok {
                    self.repeat_damage(&record)?;
                }
            }
            Done::Relabelled { size_bytes } => {
                self.outcome.sources_read += 1;
                self.outcome.rows_written += 1;
                self.outcome.bytes_written += size_bytes;
            }
            Done::KeptBetter(mut imported) => {
                let message = "the dataset holds more of this file than this copy does, and keeps \
                               it. To overrule that, replace the run";
                let problem = Problem::new(Code::KeptBetterCopy, message).see(Setting::Replace);
                imported.problems.push(problem);
                imported.add_to(&mut self.outcome);
            }
        }
        Ok(())
    }

    /// A damaged file is no less damaged for being exported twice.
    fn repeat_damage(&mut self, record: &SourceRecord) -> Result<()> {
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
        if self.is_strict {
            return Err(Error::Strict(Box::new(diagnostic)));
        }
        self.outcome.is_damaged |= record.status.lost_data();
        self.outcome.diagnostics.push(diagnostic);
        Ok(())
    }
}
