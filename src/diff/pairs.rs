//! Compares runs pair by pair, for sides whose runs are different jobs, such as a sweep of sizes.

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::RecordBatch;

use super::both::Both;
use super::{Comparison, DiffOptions, Side, batch, run_keys};
use crate::control::Control;
use crate::error::{Error, Result};

/// What makes a run of the base match one of the candidate.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum PairBy {
    /// Their names, once each side's common part is dropped.
    Name,
    /// The value of this label. The runs of a side that share a value are repeats.
    Label(String),
}

/// The comparison of the runs that match.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Pair {
    /// What they have in common: the label's value, or what is left of their names.
    pub key: String,
    /// What changed from the base's runs to the candidate's.
    pub comparison: Comparison,
}

/// What changed in each pair of runs. [`compare_pairs`] makes one.
#[derive(Debug, Clone)]
pub struct Pairs {
    pairs: Vec<Pair>,
    unpaired_runs: Vec<String>,
}

impl Pairs {
    /// In order of key. There is at least one.
    pub fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    /// The runs of either side that match none of the other, and so were not judged.
    pub fn unpaired_runs(&self) -> &[String] {
        &self.unpaired_runs
    }

    /// Whether any pair is a regression.
    pub fn is_regression(&self) -> bool {
        self.pairs
            .iter()
            .any(|pair| pair.comparison.is_regression())
    }

    /// Whether no pair is a regression, but some pair decides nothing.
    pub fn is_inconclusive(&self) -> bool {
        let mut pairs = self.pairs.iter();
        !self.is_regression() && pairs.any(|pair| pair.comparison.is_inconclusive())
    }

    /// The rows of [`Comparison::to_batch`] for every pair, with its key in a last column, `pair`.
    ///
    /// # Errors
    /// [`Error::Encoding`] if Arrow refuses the columns.
    pub fn to_batch(&self) -> Result<RecordBatch> {
        batch::of_pairs(&self.pairs)
    }
}

/// Does what [`compare`](super::compare) does, for each set of runs that match.
///
/// # Errors
/// Those of `compare`, and [`Error::Usage`] if no runs match.
pub fn compare_pairs(
    base: &Side,
    candidate: &Side,
    pair_by: &PairBy,
    options: &DiffOptions,
    control: &Control,
) -> Result<Pairs> {
    let sides = Both::new(base, candidate);
    let runs = sides.map(|side| side.timed_runs().into_iter().collect::<Vec<_>>());
    let keys = match pair_by {
        PairBy::Name => {
            let keys = run_keys::of(runs.as_ref().map(Vec::as_slice));
            keys.map(|keys| keys.into_iter().map(Some).collect())
        }
        PairBy::Label(label) => sides.zip_with(runs.as_ref(), |side, runs| {
            let values = runs.iter().map(|run| label_value(side, run, label));
            values.collect::<Vec<_>>()
        }),
    };
    let runs_by_key = runs.as_ref().zip_with(keys, |runs, keys| {
        let mut by_key = BTreeMap::<String, Vec<&str>>::new();
        for (run, key) in runs.iter().zip(keys) {
            if let Some(key) = key {
                by_key.entry(key).or_default().push(run);
            }
        }
        by_key
    });

    let mut pairs = Vec::new();
    let mut unpaired = runs
        .as_ref()
        .map(|runs| runs.iter().copied().collect::<BTreeSet<_>>());
    for (key, base_runs) in &runs_by_key.base {
        let Some(candidate_runs) = runs_by_key.candidate.get(key) else {
            continue;
        };
        unpaired.base.retain(|run| !base_runs.contains(run));
        unpaired
            .candidate
            .retain(|run| !candidate_runs.contains(run));
        let parts = Both::new(base.of_runs(base_runs), candidate.of_runs(candidate_runs));
        pairs.push(Pair {
            key: key.clone(),
            comparison: super::compare(&parts.base, &parts.candidate, options, control)?,
        });
    }
    if pairs.is_empty() {
        return Err(no_pairs(pair_by, runs.as_ref()));
    }
    let unpaired_runs = unpaired.iter().flatten().map(|run| (*run).to_owned());
    Ok(Pairs {
        pairs,
        unpaired_runs: unpaired_runs.collect(),
    })
}

/// `None` unless the run's sources give the label one value.
fn label_value(side: &Side, run: &str, label: &str) -> Option<String> {
    let values = side.labels_by_run.get(run)?.get(label)?;
    values.first().filter(|_| values.len() == 1).cloned()
}

fn no_pairs(pair_by: &PairBy, runs: Both<&Vec<&str>>) -> Error {
    let (Some(base), Some(candidate)) = (runs.base.first(), runs.candidate.first()) else {
        let side = if runs.base.is_empty() {
            "base"
        } else {
            "candidate"
        };
        return Error::NothingToCompare { side };
    };
    Error::Usage(match pair_by {
        PairBy::Name => format!(
            "no runs match by name: the base has runs such as `{base}`, and the candidate such as \
             `{candidate}`. Export them with a label, and pair by that"
        ),
        PairBy::Label(label) => format!(
            "no runs of the two sides have the same value of the label `{label}`. Labels are given \
             at export, and the table `sources` shows them"
        ),
    })
}
