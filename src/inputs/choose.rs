//! Opens the chosen sources of the datasets, and drops the raw files that were not chosen.

use std::sync::Arc;

use super::Inputs;
use crate::control::Control;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::selection::Patterns;

impl Inputs {
    pub(super) fn choose(&mut self, datasets: &[Arc<Dataset>], control: &Control) -> Result<()> {
        let selection = self.options.selection.clone();
        let patterns = Patterns::new(&selection.runs);
        // What else is chosen must be looked for in every run, to tell whether it is anywhere.
        let needed = self
            .options
            .needed_runs
            .clone()
            .filter(|_| selection.is_only_of_runs());
        let is_needed = |run: &str| {
            needed
                .as_ref()
                .is_none_or(|names| names.iter().any(|name| name == run))
        };

        let mut all_runs: Vec<_> = self.runs().into_iter().map(str::to_owned).collect();
        for dataset in datasets {
            control.check()?;
            if patterns.is_empty() && needed.is_none() {
                self.stored
                    .extend(dataset.committed_sources(&mut self.found)?);
                continue;
            }
            let is_wanted = |run: &str| patterns.choose(run) && is_needed(run);
            let (mut stored, runs) = dataset.sources_of_runs(is_wanted, &mut self.found)?;
            // With no source at all, a query would fail where it should give no rows.
            let any_run = runs.iter().find(|run| patterns.choose(run));
            if let Some(run) = any_run.filter(|_| !runs.iter().any(|run| is_wanted(run))) {
                stored = dataset
                    .sources_of_runs(|it| it == run, &mut Default::default())?
                    .0;
            }
            self.stored.extend(stored);
            all_runs.extend(runs);
        }
        patterns.check_runs(&all_runs)?;
        self.sources.retain(|source| patterns.choose(&source.run));

        // A raw file has the labels that it is being read with.
        let of_files = self.sources.first().map(|_| &self.options.labels);
        let of_stored = self.stored.iter().map(|stored| &stored.record.labels);
        selection.check_labels(of_stored.chain(of_files))?;
        self.stored
            .retain(|stored| selection.has_labels_of(&stored.record.labels));
        if !selection.has_labels_of(&self.options.labels) {
            self.sources.clear();
        }
        Ok(())
    }
}
