//! Comparing two sides, and the fields of Python's `Diff`.

use std::sync::Arc;

use pyo3::prelude::*;
use steplake::diff::{self, Comparison, DiffOptions, PairBy};

use crate::call::{self, Watcher};
use crate::rows::Rows;

#[pyclass(frozen, module = "steplake._native")]
pub(crate) struct Side(pub Arc<diff::Side>);

#[derive(IntoPyObject)]
pub(crate) struct Diff {
    headline: String,
    is_regression: bool,
    is_inconclusive: bool,
    totals: Vec<Change>,
    ops: Vec<Change>,
    settings: Vec<SettingChange>,
    notes: Vec<String>,
    unpaired_runs: Vec<String>,
}

#[derive(IntoPyObject)]
struct Change {
    pair: Option<String>,
    metric: &'static str,
    name: Option<String>,
    title: String,
    device_type: Option<String>,
    unit: &'static str,
    base: Option<f64>,
    candidate: Option<f64>,
    change: f64,
    change_percent: Option<f64>,
    noise: Option<f64>,
    verdict: &'static str,
    is_regression: bool,
}

#[derive(IntoPyObject)]
struct SettingChange {
    pair: Option<String>,
    name: String,
    base: String,
    candidate: String,
}

impl Diff {
    fn new(headline: String, is_regression: bool, is_inconclusive: bool) -> Diff {
        Diff {
            headline,
            is_regression,
            is_inconclusive,
            totals: Vec::new(),
            ops: Vec::new(),
            settings: Vec::new(),
            notes: Vec::new(),
            unpaired_runs: Vec::new(),
        }
    }

    fn add(&mut self, comparison: &Comparison, pair: Option<&str>) {
        let describe = |change: &diff::Change| Change {
            pair: pair.map(str::to_owned),
            metric: change.metric().name(),
            name: change.name().map(str::to_owned),
            title: change.title(),
            device_type: change.device_type().map(str::to_owned),
            unit: change.metric().unit(),
            base: change.base(),
            candidate: change.candidate(),
            change: change.difference(),
            change_percent: change.difference_percent(),
            noise: change.noise(),
            verdict: change.verdict().name(),
            is_regression: change.is_regression(),
        };
        self.totals.extend(comparison.totals().iter().map(describe));
        self.ops.extend(comparison.ops().iter().map(describe));
        for setting in comparison.settings() {
            self.settings.push(SettingChange {
                pair: pair.map(str::to_owned),
                name: setting.name.clone(),
                base: setting.base.clone(),
                candidate: setting.candidate.clone(),
            });
        }
        for note in comparison.notes() {
            let mut text = pair.map(|key| format!("{key}: ")).unwrap_or_default() + note.message();
            if note.suggests_pairs() {
                text += " `pair_by` judges matching runs pair by pair.";
            }
            self.notes.push(text);
        }
    }
}

#[pyfunction]
pub(crate) fn compare(
    py: Python<'_>,
    base: &Side,
    candidate: &Side,
    threshold_percent: f64,
    seed: u64,
    pair_by: Option<String>,
    watcher: Watcher<'_, '_>,
) -> PyResult<(Diff, Rows)> {
    let (base, candidate) = (Arc::clone(&base.0), Arc::clone(&candidate.0));
    call::run(py, watcher, move |control| {
        let mut options = DiffOptions::default();
        options.threshold_percent = threshold_percent;
        options.seed = seed;
        let pair_by = match pair_by.as_deref() {
            Some("name") => PairBy::Name,
            Some(label) => PairBy::Label(label.to_owned()),
            None => {
                let all = diff::compare(&base, &candidate, &options, control)?;
                let mut diff =
                    Diff::new(all.headline(), all.is_regression(), all.is_inconclusive());
                diff.add(&all, None);
                return Ok((diff, Rows::of_batch(all.to_batch()?)));
            }
        };
        let pairs = diff::compare_pairs(&base, &candidate, &pair_by, &options, control)?;
        let mut diff = Diff::new(
            pairs.headline(),
            pairs.is_regression(),
            pairs.is_inconclusive(),
        );
        for pair in pairs.pairs() {
            diff.add(&pair.comparison, Some(&pair.key));
        }
        diff.unpaired_runs = pairs.unpaired_runs().to_vec();
        Ok((diff, Rows::of_batch(pairs.to_batch()?)))
    })
}
