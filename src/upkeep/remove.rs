//! Drops the sources that match.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use arrow::array::AsArray;
use arrow::compute::{cast, max};
use arrow::datatypes::{DataType, Int64Type, TimeUnit};

use crate::control::Control;
use crate::dataset::{Dataset, Entry, RunIndex, Stored};
use crate::error::{Error, Result};
use crate::selection::{Patterns, Selection};
use crate::storage::store::{self, Store};
use crate::tables::shared::Profiles;
use crate::tables::{Builder, Wanted};

/// What to remove. A source must match all that is set, and something must be.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RemoveOptions {
    /// As in [`Selection::runs`].
    pub runs: Vec<String>,
    /// As in [`Selection::labels`].
    pub labels: Vec<(String, String)>,
    /// The source's last profile was recorded before this. One that records no time is as old as
    /// the newest of its run, and stays if no source of its run has a time.
    pub before: Option<SystemTime>,
    /// Only finds the sources.
    pub dry_run: bool,
}

/// A source that was removed, or would be.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RemovedSource {
    /// Its run.
    pub run: String,
    /// The file that it was exported from.
    pub path: String,
    /// The size of its files in the dataset.
    pub stored_bytes: u64,
}

/// Removes sources from the dataset at a folder or a bucket URL, and lists them.
///
/// # Errors
/// If nothing is set, if a run or a label matches nothing, or if the dataset cannot be changed. If
/// it stops part way, the same call finishes the work.
pub fn remove(
    dataset: impl AsRef<Path>,
    options: &RemoveOptions,
    control: &Control,
) -> Result<Vec<RemovedSource>> {
    remove_from(store::store_at(dataset.as_ref())?, options, control)
}

pub(crate) fn remove_from(
    store: Box<dyn Store>,
    options: &RemoveOptions,
    control: &Control,
) -> Result<Vec<RemovedSource>> {
    if options.runs.is_empty() && options.labels.is_empty() && options.before.is_none() {
        return Err(Error::Usage(
            "say what to remove: a run, a label or a date".to_owned(),
        ));
    }
    let dataset = Arc::new(Dataset::open(store)?);
    let catalog = dataset.catalog()?;
    let mut removed = Vec::new();
    for entry in matching(&dataset, catalog.entries.values(), options, control)? {
        control.check()?;
        let Some(commit) = &entry.commit else {
            continue;
        };
        if !options.dry_run {
            let _lock = dataset.lock()?;
            // Another export has replaced it since, and so it has not been judged.
            if dataset.read_commit(commit.source_id)?.as_ref() != Some(commit) {
                continue;
            }
            dataset.drop_source(commit.source_id, entry)?;
        }
        removed.push(RemovedSource {
            run: commit.run.clone(),
            path: commit.path.clone(),
            stored_bytes: entry.files.values().sum(),
        });
    }
    if !options.dry_run {
        dataset.update_run_index(RunIndex::new())?;
    }
    removed.sort_by(|a, b| (&a.run, &a.path).cmp(&(&b.run, &b.path)));
    Ok(removed)
}

/// Those without a time come first, since a second call could not date them once their run is gone.
fn matching<'a>(
    dataset: &Arc<Dataset>,
    entries: impl Iterator<Item = &'a Entry>,
    options: &RemoveOptions,
    control: &Control,
) -> Result<Vec<&'a Entry>> {
    let mut sources: Vec<_> = entries
        .filter_map(|entry| Some((entry, entry.commit.as_ref()?)))
        .collect();
    let runs = Patterns::new(&options.runs);
    runs.check_runs(&Vec::from_iter(
        sources.iter().map(|(_, commit)| &commit.run),
    ))?;
    let labels = Selection {
        labels: options.labels.clone(),
        ..Selection::default()
    };
    labels.check_labels(sources.iter().map(|(_, commit)| &commit.labels))?;
    sources.retain(|(_, commit)| runs.choose(&commit.run) && labels.has_labels_of(&commit.labels));
    let Some(before) = options.before else {
        return Ok(sources.into_iter().map(|(entry, _)| entry).collect());
    };

    let mut dated = Vec::new();
    let mut last_of_run = std::collections::HashMap::<_, Option<SystemTime>>::new();
    for (entry, commit) in sources {
        control.check()?;
        let time = last_time(&Stored::of(dataset, commit, entry))?;
        let last = last_of_run.entry(&commit.run).or_default();
        *last = time.max(*last);
        dated.push((time, entry, commit));
    }
    dated.retain(|(time, entry, commit)| {
        // A removal takes the profiles last. If it was cut short after that, only the commit is left.
        let is_all_but_gone = entry.files.is_empty() && entry.whole().is_none();
        is_all_but_gone
            || time
                .or(last_of_run[&commit.run])
                .is_some_and(|time| time < before)
    });
    dated.sort_by_key(|(time, ..)| *time);
    Ok(dated.into_iter().map(|(_, entry, _)| entry).collect())
}

fn last_time(source: &Stored) -> Result<Option<SystemTime>> {
    let mut wanted = Wanted::default();
    wanted.add(
        Profiles::TABLE,
        Profiles::TABLE.positions_of(&["wall_time", "origin_ns"]),
    );
    let mut last_ns = None;
    source.stream(&wanted, &mut |batch| {
        for column in [batch.column("wall_time"), batch.column("origin_ns")]
            .into_iter()
            .flatten()
        {
            let times = cast(&column, &DataType::Timestamp(TimeUnit::Nanosecond, None));
            let times_ns = times
                .and_then(|it| cast(&it, &DataType::Int64))
                .map_err(Error::encoding)?;
            last_ns = last_ns.max(max(times_ns.as_primitive::<Int64Type>()));
        }
        Ok(())
    })?;
    let last_ns = last_ns
        .and_then(|time_ns| u64::try_from(time_ns).ok())
        .filter(|time_ns| *time_ns > 0);
    Ok(last_ns.map(|time_ns| UNIX_EPOCH + Duration::from_nanos(time_ns)))
}
