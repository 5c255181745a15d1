//! Inputs from a list, so that several processes can share one export and name its runs alike.

use std::collections::HashMap;
use std::path::Path;

use super::discover::Discovery;
use super::{Inputs, ReadOptions};
use crate::control::Control;
use crate::error::{Error, Result};

/// A file to open under a given run, as an [`InputFile`](crate::InputFile) described it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ListedFile {
    /// The run that it belongs to.
    pub run: String,
    /// Its path or URL.
    pub path: String,
    /// False for a file that was found in a folder. That is judged less strictly, and must be
    /// again.
    pub is_named: bool,
}

impl ListedFile {
    /// A file that is named itself.
    pub fn new(run: impl Into<String>, path: impl Into<String>) -> ListedFile {
        ListedFile {
            run: run.into(),
            path: path.into(),
            is_named: true,
        }
    }
}

impl Inputs {
    /// Opens some of the files of a [`Listing`](crate::Listing), each under the run given.
    ///
    /// # Errors
    /// If a run is empty or a path is that of a dataset, or if the call is cancelled.
    pub fn open_listed(
        files: &[ListedFile],
        options: &ReadOptions,
        control: &Control,
    ) -> Result<Inputs> {
        let mut discovery = Discovery::new(control);
        let mut runs_by_path = HashMap::new();
        for listed in files {
            let count_before = discovery.files.len();
            discovery.add(Path::new(&listed.path));
            if listed.run.is_empty() || !discovery.datasets.is_empty() {
                let message = format!("{} has an empty run, or is a dataset", listed.path);
                return Err(Error::Usage(message));
            }
            for found in &mut discovery.files[count_before..] {
                found.file.is_named &= listed.is_named;
                runs_by_path.insert(found.file.content.location.to_string(), &listed.run);
            }
        }

        let mut inputs = Inputs::inspect(discovery, false, options);
        control.check()?;
        for source in &mut inputs.sources {
            source.set_run(runs_by_path[&source.path()].clone());
        }
        inputs.choose(&[], control)?;
        inputs.keep_one_copy_of_each();
        Ok(inputs)
    }
}
