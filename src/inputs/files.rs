//! The files behind a set of inputs, for callers that share them out or must not write over them.

use std::path::{Path, PathBuf};

use super::{Inputs, require_some_input};
use crate::control::Control;
use crate::error::Result;
use crate::formats::InputType;
use crate::import::{Candidate, Source};
use crate::outcome::Outcome;
use crate::storage::content::Content;
use crate::storage::location::Location;

/// The raw files that reading would decode.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Listing {
    /// In the order in which they would be read.
    pub files: Vec<InputFile>,
    /// What is already known to be unreadable, and what was passed over.
    pub outcome: Outcome,
}

/// A raw profile file, or a file that ought to be one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct InputFile {
    /// The run that it belongs to.
    pub run: String,
    /// Its path or URL.
    pub path: String,
    /// What it holds. `None` if it cannot be read.
    pub input_type: Option<InputType>,
    /// How it was saved, as in `sources.format`. `None` if it cannot be read.
    pub encoding: Option<&'static str>,
    /// Its size as stored.
    pub size_bytes: u64,
    /// Whether it was named itself, rather than found in a folder.
    pub is_named: bool,
}

/// Whether reading its folder would take this local file as a profile.
pub fn is_profile(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    let Ok(metadata) = path.metadata() else {
        return false;
    };
    if !metadata.is_file() || metadata.len() == 0 {
        return false;
    }
    let file = Candidate {
        content: Content::new(Location::Local(path.to_owned()), metadata.len()),
        is_named: false,
        capture: None,
    };
    Source::inspect(file, None, &Control::new()).is_some_and(|source| source.recognised.is_ok())
}

impl Inputs {
    /// Lists the raw files, without decoding them. The sources of a dataset are in its `sources`
    /// table instead.
    ///
    /// # Errors
    /// If there are only files that cannot be read, or if one cannot in strict mode.
    pub fn list(&self) -> Result<Listing> {
        let mut outcome = self.begin_pass(&Control::new())?;
        for loss in self.unreadable_files() {
            outcome.add_loss(loss);
        }
        let files: Vec<_> = self.sources.iter().map(describe).collect();
        let readable = files.iter().filter(|file| file.input_type.is_some());
        outcome.sources_read = (readable.count() + self.stored.len()) as u64;
        Ok(Listing {
            files,
            outcome: require_some_input(outcome)?,
        })
    }

    /// Whether some of the sources come from a dataset.
    pub fn has_dataset(&self) -> bool {
        !self.stored.is_empty()
    }

    /// The files on this machine that reading would open, those of datasets too.
    pub fn local_files(&self) -> impl Iterator<Item = PathBuf> {
        let locations = self.sources.iter().map(|source| &source.content().location);
        let raw = locations.filter_map(|location| match location {
            Location::Local(path) => Some(path.clone()),
            _ => None,
        });
        raw.chain(self.stored.iter().flat_map(|stored| stored.local_files()))
    }
}

fn describe(source: &Source) -> InputFile {
    let recognised = source.recognised.as_ref().ok();
    InputFile {
        run: source.run.clone(),
        path: source.path(),
        input_type: recognised.map(|found| found.input_type),
        encoding: recognised.map(|found| found.encoding.0),
        size_bytes: source.content().size_bytes,
        is_named: source.file.is_named,
    }
}
