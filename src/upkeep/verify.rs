//! Checks every stored byte of a dataset.

use std::path::Path;
use std::sync::Arc;

use crate::control::Control;
use crate::dataset::{Dataset, Finding, MARKER_FILE, Stored};
use crate::diagnostic::{Code, Diagnostic, Problem};
use crate::error::{Error, Result};
use crate::parallel;
use crate::storage::store;

/// What [`verify`] found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Verification {
    /// How many files were read.
    pub file_count: u64,
    /// How many of those have no hash, since an older version wrote them. They were decoded in
    /// full, which finds most damage but not all.
    pub unhashed_count: u64,
    /// Each damaged file and incomplete source, with the way to heal it.
    pub damage: Vec<Diagnostic>,
}

impl Verification {
    fn add(&mut self, finding: Finding) {
        self.file_count += 1;
        match finding {
            Finding::Intact => {}
            Finding::Unhashed => self.unhashed_count += 1,
            Finding::Damaged { path, problem } => {
                self.damage
                    .push(Problem::new(Code::DamagedDataset, problem).in_file(path));
            }
        }
    }
}

/// Reads the whole dataset at a folder or a bucket URL, and holds each file against its hash.
///
/// # Errors
/// If there is no dataset there, if it cannot be read, or if the call is cancelled. Damage is no
/// error: see [`Verification::damage`].
pub fn verify(dataset: impl AsRef<Path>, control: &Control) -> Result<Verification> {
    let mut found = Verification::default();
    let store = store::store_at(dataset.as_ref())?;
    let marker_path = store.describe(MARKER_FILE);
    let dataset = match Dataset::open(store) {
        Err(Error::Dataset { path, problem, .. }) if path == marker_path => {
            found.add(Finding::Damaged { path, problem });
            return Ok(found);
        }
        opened => Arc::new(opened?),
    };
    let catalog = dataset.catalog()?;
    for finding in dataset.check_own_files(&catalog)? {
        found.add(finding);
    }

    let mut sources = Vec::new();
    for (source_id, entry) in &catalog.entries {
        match entry.whole() {
            Some(commit) => sources.push(Stored::of(&dataset, commit, entry)),
            None => found.damage.push(dataset.incomplete(*source_id, entry)),
        }
    }
    let files = || {
        sources
            .iter()
            .flat_map(|source| source.files.iter().map(move |file| (source, file)))
    };
    control.begin_pass(files().map(|(_, file)| file.size_bytes).sum());
    parallel::map_in_order(
        parallel::default_threads(),
        files(),
        |(source, file)| {
            control.check()?;
            control.advance(file.size_bytes);
            source.check(file)
        },
        |finding| finding.map(|finding| found.add(finding)),
    )?;
    Ok(found)
}
