//! What to read and how, as `python/steplake/_sources.py` hands it over.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use steplake::{Control, Error, Input, Inputs, ListedFile, ReadOptions};

#[derive(FromPyObject)]
enum Source {
    Bytes(String, PyBackedBytes),
    Path(PathBuf),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Reading {
    sources: Vec<Source>,
    /// The run and the path of files from `steplake.files`, and whether each was named itself.
    listed: Vec<(String, String, bool)>,
    run_name: Option<String>,
    stored_labels: BTreeMap<String, String>,
    input_type: Option<String>,
    strict: bool,
    step_marker: Option<String>,
    threads: usize,
    runs: Vec<String>,
    labels: Vec<(String, String)>,
    captures: Vec<String>,
    hosts: Vec<String>,
    devices: Vec<String>,
    /// The first and the last of each range.
    steps: Vec<(i64, i64)>,
}

impl Reading {
    pub(crate) fn open(self, control: &Control) -> steplake::Result<Inputs> {
        let mut options = ReadOptions::default();
        options.run = self.run_name;
        options.labels = self.stored_labels;
        options.input_type = self.input_type.as_deref().map(str::parse).transpose()?;
        options.strict = self.strict;
        options.step_marker = self.step_marker;
        options.threads = self.threads;
        options.selection.runs = self.runs;
        options.selection.labels = self.labels;
        options.selection.captures = self.captures;
        options.selection.hosts = self.hosts;
        options.selection.devices = self.devices;
        options.selection.steps = (self.steps.into_iter())
            .map(|(first, last)| first..=last)
            .collect();

        if self.listed.is_empty() {
            let inputs = self.sources.into_iter().map(|source| match source {
                Source::Bytes(name, bytes) => Input::Bytes(name, bytes.to_vec()),
                Source::Path(path) => Input::Path(path),
            });
            return Inputs::open_each(inputs, &options, control);
        }
        if !self.sources.is_empty() || options.run.is_some() {
            let message = "files from `steplake.files` have their runs already, so give them alone, with no other source and no `run`";
            return Err(Error::Usage(message.to_owned()));
        }
        let files = self.listed.into_iter().map(|(run, path, is_named)| {
            let mut file = ListedFile::new(run, path);
            file.is_named = is_named;
            file
        });
        Inputs::open_listed(&Vec::from_iter(files), &options, control)
    }
}
