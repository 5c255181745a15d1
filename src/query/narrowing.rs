//! Narrows the rows of every table to the chosen captures, hosts, devices and steps.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::compute::filter;

use crate::error::{Error, Result};
use crate::selection::{Patterns, Selection};
use crate::tables::shared::{Profiles, Sources, Steps};
use crate::tables::{Batch, Builder, IntColumn, TABLES, Table, TextColumn, Wanted, ops};

/// The columns by which a row is judged, where its table has them.
const KEY_COLUMNS: &[&str] = &[
    "source_id",
    "profile_id",
    "capture",
    "host",
    "device",
    "step",
    "fingerprint",
];

/// Calls its argument with each batch of a table.
pub(super) type EachBatch<'a> =
    &'a dyn Fn(&'static Table, &mut dyn FnMut(Batch) -> Result<()>) -> Result<()>;

pub(super) struct Narrowing<'a> {
    selection: &'a Selection,
    captures: Patterns,
    hosts: Patterns,
    devices: Patterns,
    dropped_profiles: HashSet<i64>,
    /// Those whose profiles are all dropped.
    dropped_sources: HashSet<i64>,
}

fn ints(batch: &Batch, name: &str) -> Result<IntColumn> {
    IntColumn::of(batch, name).map_err(Error::encoding)
}

fn texts(batch: &Batch, name: &str) -> Result<TextColumn> {
    TextColumn::of(batch, name).map_err(Error::encoding)
}

fn check(what: &'static str, patterns: &Patterns, names: BTreeSet<String>) -> Result<()> {
    let names = Vec::from_iter(names);
    match patterns.first_unmatched(&names) {
        Some(pattern) => Err(Error::nothing_chosen(what, pattern, names)),
        None => Ok(()),
    }
}

impl<'a> Narrowing<'a> {
    /// `None` if it keeps every row.
    pub(super) fn of(selection: &'a Selection) -> Option<Narrowing<'a>> {
        selection.narrows_rows().then(|| Narrowing {
            selection,
            captures: Patterns::new(&selection.captures),
            hosts: Patterns::new(&selection.hosts),
            devices: Patterns::new(&selection.devices),
            dropped_profiles: HashSet::new(),
            dropped_sources: HashSet::new(),
        })
    }

    /// `wanted`, and what it takes to judge those rows.
    pub(super) fn needs(&self, wanted: &Wanted) -> Wanted {
        let mut needs = wanted.clone();
        let mut tables: Vec<_> = TABLES
            .iter()
            .copied()
            .filter(|table| wanted.has_table(table))
            .collect();
        tables.extend([Profiles::TABLE, Steps::TABLE]);
        tables.extend(ops::timed_tables().filter(|_| !self.devices.is_empty()));
        for table in tables {
            needs.add(
                table,
                KEY_COLUMNS
                    .iter()
                    .filter_map(|name| table.position_of(name)),
            );
        }
        needs
    }

    fn is_chosen_step(&self, step: i64) -> bool {
        let ranges = &self.selection.steps;
        ranges.is_empty() || ranges.iter().any(|range| range.contains(&step))
    }

    /// Finds the profiles to drop, and fails if something that was chosen is not there.
    pub(super) fn survey(&mut self, each_batch: EachBatch<'_>) -> Result<()> {
        let with_chosen_step = self.profiles_with_chosen_step(each_batch)?;
        let (mut captures, mut hosts) = (BTreeSet::new(), BTreeSet::new());
        let mut kept_sources = HashSet::new();
        each_batch(Profiles::TABLE, &mut |batch| {
            let (ids, source_ids) = (ints(&batch, "profile_id")?, ints(&batch, "source_id")?);
            let (own_captures, own_hosts) = (texts(&batch, "capture")?, texts(&batch, "host")?);
            let fingerprints = ints(&batch, "fingerprint")?;
            for (row, id) in (0..batch.rows).filter_map(|row| Some((row, ids.get(row)?))) {
                let (capture, its_hosts) = (
                    own_captures.get(row),
                    own_hosts.get(row).unwrap_or_default(),
                );
                // A graph or a config has no timings, and serves every host and step.
                let is_timed = fingerprints.get(row).is_some();
                captures.extend(capture.map(str::to_owned));
                hosts.extend(its_hosts.split(',').filter(|_| is_timed).map(str::to_owned));
                let has_chosen_time = self.has_chosen_host(its_hosts)
                    && (self.selection.steps.is_empty() || with_chosen_step.contains(&id));
                if capture.is_none_or(|it| self.captures.choose(it))
                    && (has_chosen_time || !is_timed)
                {
                    kept_sources.extend(source_ids.get(row));
                } else {
                    self.dropped_profiles.insert(id);
                    self.dropped_sources.extend(source_ids.get(row));
                }
            }
            Ok(())
        })?;
        self.dropped_sources.retain(|id| !kept_sources.contains(id));
        check("capture", &self.captures, captures)?;
        check("host", &self.hosts, hosts)?;
        self.check_devices(each_batch)
    }

    /// A profile of several hosts has their names joined by commas.
    fn has_chosen_host(&self, hosts: &str) -> bool {
        self.hosts.choose(hosts) || hosts.split(',').any(|host| self.hosts.choose(host))
    }

    fn profiles_with_chosen_step(&self, each_batch: EachBatch<'_>) -> Result<HashSet<i64>> {
        let (mut profile_ids, mut all_steps) = (HashSet::new(), BTreeSet::new());
        each_batch(Steps::TABLE, &mut |batch| {
            let (ids, steps) = (ints(&batch, "profile_id")?, ints(&batch, "step")?);
            for (row, step) in (0..batch.rows).filter_map(|row| Some((row, steps.get(row)?))) {
                all_steps.insert(step);
                profile_ids.extend(ids.get(row).filter(|_| self.is_chosen_step(step)));
            }
            Ok(())
        })?;
        let mut ranges = self.selection.steps.iter();
        let Some(empty) = ranges.find(|range| !all_steps.iter().any(|step| range.contains(step)))
        else {
            return Ok(profile_ids);
        };
        let mut nearest = Vec::from_iter(all_steps);
        nearest.sort_by_key(|step| step.abs_diff(*empty.start()));
        Err(Error::NothingChosen {
            what: "step",
            pattern: match empty.start() == empty.end() {
                true => empty.start().to_string(),
                false => format!("{}-{}", empty.start(), empty.end()),
            },
            known: nearest.iter().map(i64::to_string).collect(),
        })
    }

    fn check_devices(&self, each_batch: EachBatch<'_>) -> Result<()> {
        let mut devices = BTreeSet::new();
        for table in ops::timed_tables().filter(|_| !self.devices.is_empty()) {
            each_batch(table, &mut |batch| {
                let column = texts(&batch, "device")?;
                let keys: HashSet<_> = (0..batch.rows).map(|row| column.key(row)).collect();
                devices.extend(
                    keys.into_iter()
                        .filter_map(|key| column.text_of_key(key))
                        .map(str::to_owned),
                );
                Ok(())
            })?;
        }
        check("device", &self.devices, devices)
    }

    pub(super) fn apply(&self, batch: Batch) -> Result<Batch> {
        let table = batch.table;
        let has = |name| table.position_of(name).is_some();
        let mut is_kept = vec![true; batch.rows];
        let mut keep_ints = |name, test: &dyn Fn(Option<i64>) -> bool| -> Result<()> {
            for (rows, value) in ints(&batch, name)?.runs(0..batch.rows) {
                if !test(value) {
                    is_kept[rows].fill(false);
                }
            }
            Ok(())
        };
        if has("profile_id") {
            keep_ints("profile_id", &|id| {
                id.is_none_or(|id| !self.dropped_profiles.contains(&id))
            })?;
        }
        if has("source_id") {
            keep_ints("source_id", &|id| {
                id.is_none_or(|id| !self.dropped_sources.contains(&id))
            })?;
        }
        if has("step_index") && has("step") && !self.selection.steps.is_empty() {
            keep_ints("step", &|step| {
                step.is_some_and(|step| self.is_chosen_step(step))
            })?;
        }
        // These are kept or dropped whole, and a diagnostic speaks of its profile.
        let is_whole = [Profiles::TABLE, Steps::TABLE, Sources::TABLE].contains(&table);
        for (name, patterns) in [("host", &self.hosts), ("device", &self.devices)] {
            if has(name) && !patterns.is_empty() && !is_whole {
                keep_texts(&texts(&batch, name)?, patterns, &mut is_kept);
            }
        }

        let mut narrowed = only_rows(batch, &is_kept.into())?;
        if table == Steps::TABLE && !self.selection.steps.is_empty() {
            let is_warm: ArrayRef = Arc::new(BooleanArray::from(vec![true]));
            narrowed.columns[table.positions_of(&["is_warm"])[0]] = Some(is_warm);
        }
        Ok(narrowed)
    }
}

fn keep_texts(column: &TextColumn, patterns: &Patterns, is_kept: &mut [bool]) {
    let mut verdicts = vec![None; column.key_count()];
    for (row, is_kept) in is_kept.iter_mut().enumerate() {
        let judge = || column.get(row).is_none_or(|name| patterns.choose(name));
        *is_kept &= *verdicts[column.key(row)].get_or_insert_with(judge);
    }
}

fn only_rows(mut batch: Batch, is_kept: &BooleanArray) -> Result<Batch> {
    // A column of one value stands for any number of rows.
    for column in batch
        .columns
        .iter_mut()
        .flatten()
        .filter(|column| column.len() > 1)
    {
        *column = filter(column, is_kept).map_err(Error::encoding)?;
    }
    batch.rows = is_kept.true_count();
    Ok(batch)
}
