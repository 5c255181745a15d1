//! The runs and files behind a set of inputs, for commands that choose among them or must not write over them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::discover::Found;
use super::location::Location;
use super::{Inputs, Source};
use crate::suggest::advise;
use crate::{Error, Result};

const MAX_NAMED_RUNS: usize = 20;

/// Whether reading its folder would take this file as a profile.
pub(crate) fn is_profile(path: &Path) -> bool {
    let file = path
        .metadata()
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() > 0);
    let found = file.map(|metadata| {
        Found::new(
            Location::Local(path.to_owned()),
            metadata.len(),
            Vec::new(),
            Some(0),
        )
    });
    found
        .and_then(|found| Source::inspect(found, None, false))
        .is_some_and(|source| source.format.is_ok())
}

impl Inputs {
    pub(crate) fn runs(&self) -> BTreeSet<&str> {
        let stored = self.stored.iter().map(|stored| &stored.record.run[..]);
        self.sources
            .iter()
            .map(|source| &source.run[..])
            .chain(stored)
            .collect()
    }

    /// Drops the sources of every other run, unless `runs` is empty.
    pub(crate) fn keep_runs(&mut self, runs: &[String]) -> Result<()> {
        let present = self.runs();
        // With no source at all, reading says why.
        if let Some(missing) = runs
            .iter()
            .find(|run| !present.is_empty() && !present.contains(&run[..]))
        {
            let named: Vec<_> = present.iter().copied().take(MAX_NAMED_RUNS).collect();
            let advice = advise(
                missing,
                present,
                &format!("The runs include {}", named.join(", ")),
            );
            return Err(Error::Query(format!(
                "there is no run `{missing}`. {advice}"
            )));
        }
        let is_kept = |run: &str| runs.is_empty() || runs.iter().any(|kept| kept == run);
        self.sources.retain(|source| is_kept(&source.run));
        self.stored.retain(|stored| is_kept(&stored.record.run));
        Ok(())
    }

    /// The files on this machine that would be read, those of datasets too.
    pub(crate) fn local_files(&self) -> impl Iterator<Item = PathBuf> {
        let raw = self
            .sources
            .iter()
            .filter_map(|source| match &source.file.location {
                Location::Local(path) => Some(path.clone()),
                _ => None,
            });
        raw.chain(self.stored.iter().flat_map(|stored| stored.local_files()))
    }
}
