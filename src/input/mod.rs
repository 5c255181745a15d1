//! Finding inputs, and working out what each one is.

pub(crate) mod bucket;
#[cfg(feature = "cli")]
mod contents;
mod discover;
#[cfg(feature = "cli")]
mod listed;
mod location;
mod runs;
mod sniff;
mod source;
mod stream;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use arrow::array::RecordBatch;

#[cfg(feature = "cli")]
pub(crate) use self::contents::is_profile;
use self::discover::{Discovery, Found};
use self::location::Location;
pub(crate) use self::sniff::Format;
pub(crate) use self::source::{Source, cannot_open};
use crate::dataset::{self, Dataset, Stored};
use crate::tables::{Batch, Table, Wanted};
use crate::{Error, ExportOptions, InputType, Outcome, Result, import, parallel};

/// Content that is kept in memory between identifying a file and reading it.
const KEPT_BYTES: u64 = 64 << 20;

/// How to read inputs. Start from `ReadOptions::default()` and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// Names the run, or prefixes the names where there are several.
    pub run: Option<String>,
    /// Stored in `sources.labels`.
    pub labels: BTreeMap<String, String>,
    /// Overrides detection.
    pub input_type: Option<InputType>,
    /// 0 uses every core, up to 16. The rows are the same for any number.
    pub threads: usize,
    /// Fails on damaged or cut-off input, instead of keeping what is sound.
    pub strict: bool,
}

/// How far reading has got, for another thread to watch or to stop.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub done_bytes: AtomicU64,
    pub total_bytes: AtomicU64,
    pub is_cancelled: AtomicBool,
}

impl Progress {
    pub(crate) fn advance(&self, bytes: u64) {
        self.done_bytes.fetch_add(bytes, Relaxed);
    }
}

/// Profile files and datasets that have been found and recognised, but not yet decoded.
pub struct Inputs {
    pub(crate) options: ReadOptions,
    pub(crate) sources: Vec<Source>,
    pub(crate) stored: Vec<Stored>,
    /// What came of finding them, which every later outcome starts from.
    pub(crate) found: Outcome,
    pub(crate) progress: Arc<Progress>,
}

impl std::fmt::Debug for Inputs {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "Inputs({} files, {} stored sources)",
            self.sources.len(),
            self.stored.len()
        )
    }
}

impl Inputs {
    /// Opens any mix of files, folders, globs, datasets, `s3://` or `gs://` URLs, and `-` for standard input.
    ///
    /// # Errors
    /// If a dataset cannot be used. A file that cannot be is reported in the later [`Outcome`].
    pub fn open(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &ReadOptions,
    ) -> Result<Inputs> {
        let mut discovery = Discovery::default();
        paths
            .into_iter()
            .for_each(|path| discovery.add(path.as_ref()));
        let stores = std::mem::take(&mut discovery.datasets);
        if options.run.is_some() && !stores.is_empty() {
            return Err(Error::Usage(
                "--run cannot rename the runs of a dataset; export its source files instead".into(),
            ));
        }
        let mut inputs = Inputs::inspect(discovery, options);
        for store in stores {
            let stored = Dataset::open(store)?.committed_sources(&mut inputs.found)?;
            inputs.stored.extend(stored);
        }
        inputs.keep_one_copy_of_each();
        Ok(inputs)
    }

    /// Takes the content of one file, in any encoding. `name` appears in messages, and is the default run.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>, options: &ReadOptions) -> Inputs {
        let bytes = bytes.into();
        let size_bytes = bytes.len() as u64;
        let location = Location::Memory {
            name: name.to_owned(),
            bytes: bytes.into(),
        };
        let mut discovery = Discovery::default();
        discovery.files.push(Found::new(
            location,
            size_bytes,
            vec![name.to_owned()],
            None,
        ));
        Inputs::inspect(discovery, options)
    }

    /// Decodes everything, and calls `on_batch` with each batch of each table, in a repeatable order.
    /// Only a few batches are in memory at a time.
    ///
    /// # Errors
    /// If nothing could be read, or on damage in strict mode.
    pub fn read(
        &self,
        mut on_batch: impl FnMut(&'static Table, RecordBatch) + Send,
    ) -> Result<Outcome> {
        self.stream(&Wanted::everything(), |batch| {
            let mut record_batches = batch.to_record_batches(&batch.table.schema());
            record_batches
                .try_for_each(|it| it.map(|it| on_batch(batch.table, it)))
                .map_err(Error::encoding)
        })
    }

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
        dataset::export(self, dataset::store_at(destination.as_ref())?, options)
    }

    /// Hands over the wanted rows of files and datasets. Within a table, a profile's rows stay together and in order.
    pub(crate) fn stream(
        &self,
        wanted: &Wanted,
        mut deliver: impl FnMut(Batch) -> Result<()> + Send,
    ) -> Result<Outcome> {
        let outcome = import::stream(self, wanted, &mut deliver)?;
        self.stored
            .iter()
            .try_for_each(|stored| stored.stream(wanted, &mut deliver))?;
        Ok(outcome)
    }

    pub(crate) fn threads(&self) -> usize {
        if self.options.threads == 0 {
            parallel::default_threads()
        } else {
            self.options.threads
        }
    }

    fn inspect(discovery: Discovery, options: &ReadOptions) -> Inputs {
        let (sources, stored, progress) = Default::default();
        let found = Outcome {
            files_passed_over: discovery.passed_over,
            ..Outcome::default()
        };
        let mut inputs = Inputs {
            options: options.clone(),
            sources,
            stored,
            found,
            progress,
        };
        discovery
            .failures
            .into_iter()
            .for_each(|failure| inputs.found.add_loss(failure));

        let largest = discovery
            .files
            .iter()
            .map(|file| file.size_bytes)
            .max()
            .unwrap_or(0);
        let total_bytes: u64 = discovery.files.iter().map(|file| file.size_bytes).sum();
        let keep_content = total_bytes - largest <= KEPT_BYTES;
        let file_count = discovery.files.len();
        let inspect = |file| Source::inspect(file, options.input_type, keep_content);
        let inspected =
            parallel::collect_in_order(inputs.threads(), discovery.files.into_iter(), inspect);
        inputs.sources = inspected.into_iter().flatten().collect();
        inputs.found.files_passed_over += (file_count - inputs.sources.len()) as u64;

        // In reverse, so that the first argument to reach a folder names it.
        let folders = inputs
            .sources
            .iter()
            .rev()
            .map(|source| (source.file.run_folder.clone(), source.file.run_length));
        let runs = runs::name_all(folders.collect(), options.run.as_deref());
        inputs
            .sources
            .iter_mut()
            .for_each(|source| source.set_run(runs[&source.file.run_folder].clone()));
        inputs
    }

    /// A source reached twice is read once, from its longest copy.
    fn keep_one_copy_of_each(&mut self) {
        let sizes = self
            .sources
            .iter()
            .map(|source| (source.id, source.file.size_bytes as i64));
        let stored_sizes = self
            .stored
            .iter()
            .map(|stored| (stored.record.source_id, stored.record.size_bytes));
        let mut longest = HashMap::<i64, i64>::new();
        for (id, size_bytes) in sizes.chain(stored_sizes) {
            longest
                .entry(id)
                .and_modify(|longest| *longest = size_bytes.max(*longest))
                .or_insert(size_bytes);
        }
        let (mut taken, count_before) = (HashSet::new(), self.sources.len());
        let mut is_best = |id: i64, size_bytes: i64| longest[&id] == size_bytes && taken.insert(id);
        self.stored
            .retain(|stored| is_best(stored.record.source_id, stored.record.size_bytes));
        self.sources
            .retain(|source| is_best(source.id, source.file.size_bytes as i64));
        self.found.files_repeated = (count_before - self.sources.len()) as u64;
    }
}
