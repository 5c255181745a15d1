//! All the sources of a call: finding them, naming their runs, and reading them in order.

mod choose;
mod discover;
mod files;
mod listed;
mod output;
mod read;
mod runs;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::discover::{Discovery, Found};
pub use self::files::{InputFile, Listing, is_profile};
pub use self::listed::ListedFile;
pub use self::output::check_output;
pub(crate) use self::read::require_some_input;
use crate::control::Control;
use crate::dataset::{Dataset, Stored};
use crate::error::{Error, Result};
use crate::formats::{self, InputType};
use crate::import::Source;
use crate::outcome::Outcome;
use crate::parallel;
use crate::selection::Selection;

/// Content is kept in memory between identifying a file and reading it, if all the files but the
/// largest come to no more than this.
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
    /// The name of the event or function that marks the steps of an XSpace, in place of the usual
    /// rules. It has no effect on the sources of a dataset, whose steps are already stored.
    pub step_marker: Option<String>,
    /// What to keep of the inputs.
    pub selection: Selection,
    /// The only runs that the caller will ask about, so that no other need be opened. Unlike those
    /// of `selection` they need not exist, and other runs may still be there.
    pub needed_runs: Option<Vec<String>>,
}

/// One place that [`Inputs::open_each`] reads.
#[derive(Debug)]
#[non_exhaustive]
pub enum Input {
    /// Anything that [`Inputs::open`] takes.
    Path(PathBuf),
    /// A name, and the content of one file, as [`Inputs::from_bytes`] takes them.
    Bytes(String, Vec<u8>),
}

/// Profile files and datasets that have been found and recognised, but not yet decoded.
pub struct Inputs {
    pub(crate) options: ReadOptions,
    /// The raw files.
    pub(crate) sources: Vec<Source>,
    /// The sources of datasets.
    pub(crate) stored: Vec<Stored>,
    /// What came of finding them, which every later outcome starts from.
    pub(crate) found: Outcome,
    /// The paths that were opened, as they were given, for the commands of a report.
    pub(crate) arguments: Vec<PathBuf>,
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
    /// Opens any mix of files, folders, globs, datasets, `s3://` or `gs://` URLs, and `-` for
    /// standard input. Credentials for buckets are looked up anew by each call.
    ///
    /// # Errors
    /// If a dataset cannot be used, or a chosen run or label is not there. A file that cannot be is reported in the later [`Outcome`].
    pub fn open(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &ReadOptions,
    ) -> Result<Inputs> {
        Inputs::open_with(paths, options, &Control::new())
    }

    /// [`Inputs::open`], which `control` can watch and cancel.
    ///
    /// # Errors
    /// As [`Inputs::open`], or if the call is cancelled.
    pub fn open_with(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: &ReadOptions,
        control: &Control,
    ) -> Result<Inputs> {
        let paths = paths.into_iter().map(|path| path.as_ref().to_owned());
        Inputs::open_each(paths.map(Input::Path), options, control)
    }

    /// [`Inputs::open_with`], for any mix of paths and of content in memory.
    ///
    /// # Errors
    /// As [`Inputs::open_with`].
    pub fn open_each(
        inputs: impl IntoIterator<Item = Input>,
        options: &ReadOptions,
        control: &Control,
    ) -> Result<Inputs> {
        let mut discovery = Discovery::new(control);
        let mut arguments = Vec::new();
        for input in inputs {
            match input {
                Input::Path(path) => {
                    discovery.add(&path);
                    arguments.push(path);
                }
                Input::Bytes(name, bytes) => {
                    discovery.add_bytes(name, bytes);
                    // No command can read them again, any more than standard input.
                    arguments.push(PathBuf::from("-"));
                }
            }
        }
        let stores = std::mem::take(&mut discovery.datasets);
        if options.run.is_some() && !stores.is_empty() {
            let message =
                "the runs of a dataset cannot be renamed; export its source files instead";
            return Err(Error::Usage(message.to_owned()));
        }

        let mut inputs = Inputs::inspect(discovery, !stores.is_empty(), options);
        inputs.arguments = arguments;
        // Cancelling makes reads fail, and that must not be taken for unreadable files.
        control.check()?;
        let datasets = stores
            .into_iter()
            .map(|store| Dataset::open(store).map(Arc::new));
        inputs.choose(&datasets.collect::<Result<Vec<_>>>()?, control)?;
        inputs.keep_one_copy_of_each();
        Ok(inputs)
    }

    /// Takes the content of one file, in any encoding. `name` appears in messages, and is the
    /// default run.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>, options: &ReadOptions) -> Inputs {
        let mut discovery = Discovery::new(&Control::new());
        discovery.add_bytes(name.to_owned(), bytes.into());
        Inputs::inspect(discovery, false, options)
    }

    /// The names of the runs, in order.
    pub fn runs(&self) -> Vec<&str> {
        let raw = self.sources.iter().map(|source| source.run.as_str());
        let stored = self.stored.iter().map(|stored| stored.record.run.as_str());
        let distinct: BTreeSet<_> = raw.chain(stored).collect();
        distinct.into_iter().collect()
    }

    /// Drops the sources of every run that is not named. With no names, it drops nothing.
    ///
    /// # Errors
    /// [`Error::UnknownRun`] if one of the names is not that of a run.
    pub fn keep_runs(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        let kept: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        let present = self.runs();
        // With no source at all, reading says why.
        if kept.is_empty() || present.is_empty() {
            return Ok(());
        }
        if let Some(missing) = kept.iter().find(|name| !present.contains(name)) {
            return Err(Error::unknown_run(missing, &present));
        }
        self.sources
            .retain(|source| kept.contains(&source.run.as_str()));
        self.stored
            .retain(|stored| kept.contains(&stored.record.run.as_str()));
        Ok(())
    }

    /// A copy with only the sources of these runs.
    #[cfg(feature = "report")]
    pub(crate) fn of_runs(&self, runs: &[&str]) -> Inputs {
        let raw = self.sources.iter();
        let raw = raw.filter(|source| runs.contains(&source.run.as_str()));
        let stored = self.stored.iter();
        let stored = stored.filter(|stored| runs.contains(&stored.record.run.as_str()));
        Inputs {
            options: self.options.clone(),
            sources: raw.cloned().collect(),
            stored: stored.cloned().collect(),
            found: self.found.clone(),
            arguments: self.arguments.clone(),
        }
    }

    /// False only where that is known without reading: for a table that no dataset has a file of.
    #[cfg(feature = "analysis")]
    pub(crate) fn may_have_rows(&self, table: &crate::tables::Table) -> bool {
        use crate::tables::{Builder, shared::Sources};

        let mut files = self.stored.iter().flat_map(|stored| &stored.files);
        !self.sources.is_empty() || table == Sources::TABLE || files.any(|file| file.table == table)
    }

    pub(crate) fn threads(&self) -> usize {
        match self.options.threads {
            0 => parallel::default_threads(),
            chosen => chosen,
        }
    }

    /// Recognises the files that were found, and names the runs of those that are profiles.
    fn inspect(discovery: Discovery, has_datasets: bool, options: &ReadOptions) -> Inputs {
        let mut inputs = Inputs {
            options: options.clone(),
            sources: Vec::new(),
            stored: Vec::new(),
            found: Outcome::default(),
            arguments: Vec::new(),
        };
        inputs.found.files_passed_over = discovery.passed_over;
        for failure in discovery.failures {
            inputs.found.add_loss(failure);
        }

        let control = discovery.control;
        // If there turns out to be nothing else, this is reported, so that the user learns why.
        let hlo_text = discovery.files.iter().find(|found| {
            formats::is_named_like_hlo_text(&found.file.content.location.file_name())
        });
        let hlo_text = hlo_text.filter(|_| !has_datasets).map(Found::as_named);
        let sizes = discovery.files.iter().map(Found::size_bytes);
        let total_bytes: u64 = sizes.clone().sum();
        let may_keep = total_bytes - sizes.max().unwrap_or(0) <= KEPT_BYTES;
        // Several files keep the threads busy by themselves.
        let (files_at_once, threads_per_file) = match discovery.files.len() {
            0 => (1, 1),
            1 => (1, inputs.threads()),
            _ => (inputs.threads(), 1),
        };
        control.begin_pass(total_bytes);
        let inspected =
            parallel::collect_in_order(files_at_once, discovery.files.into_iter(), |mut found| {
                if control.is_cancelled() {
                    return None;
                }
                let size_bytes = found.size_bytes();
                found.file.content.may_keep = may_keep;
                found.file.content.threads = threads_per_file;
                let source = Source::inspect(found.file, options.input_type, &control);
                control.advance(size_bytes);
                Some((source?, found.run_folder))
            });

        let file_count = inspected.len();
        let mut profiles: Vec<_> = inspected.into_iter().flatten().collect();
        if profiles.is_empty() {
            profiles.extend(hlo_text.and_then(|found| {
                Some((
                    Source::inspect(found.file, None, &control)?,
                    found.run_folder,
                ))
            }));
        }
        inputs.found.files_passed_over += (file_count - profiles.len()) as u64;
        inputs.found.files_repeated = runs::drop_copies_of_modules(&mut profiles)
            + runs::drop_poorer_copies(&mut profiles, &control);
        let captured = runs::CapturedFolders::among(&profiles);
        let run_folders = profiles.iter().map(|(_, run_folder)| run_folder);
        let run_names = runs::name_all(run_folders, options.run.as_deref());
        for (mut source, run_folder) in profiles {
            source.is_beside_capture = captured.explains(&source, &run_folder);
            source.set_run(run_names[&run_folder.path].clone());
            inputs.sources.push(source);
        }
        inputs
    }

    /// A source that was reached twice is read once, from its longest copy. Among equals, a stored
    /// copy comes before a raw one, and an earlier one before a later.
    fn keep_one_copy_of_each(&mut self) {
        let stored = self.stored.iter().map(|stored| &stored.record);
        let stored = stored.map(|record| (record.source_id, record.size_bytes));
        let raw = self.sources.iter();
        let raw = raw.map(|source| (source.id, source.content().size_bytes as i64));

        let mut best_by_id = HashMap::new();
        for (position, (id, size_bytes)) in stored.chain(raw).enumerate() {
            let merit = (size_bytes, Reverse(position));
            let best = best_by_id.entry(id).or_insert(merit);
            *best = merit.max(*best);
        }
        let mut is_best = vec![false; self.stored.len() + self.sources.len()];
        for (_, Reverse(position)) in best_by_id.into_values() {
            is_best[position] = true;
        }

        let count_before = self.sources.len();
        let mut verdicts = is_best.into_iter();
        self.stored.retain(|_| verdicts.next() == Some(true));
        self.sources.retain(|_| verdicts.next() == Some(true));
        self.found.files_repeated += (count_before - self.sources.len()) as u64;
    }
}
