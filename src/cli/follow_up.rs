//! The command that shows a finding's evidence: an analysis of the same rows as the summary's.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use steplake::Selection;
use steplake::summary::{Finding, RunSummary};

use super::args::{Flag, SessionArgs};
use super::choice::ChoiceArgs;

/// What this process was told to read, and how.
pub(crate) struct Reading {
    sources: Vec<PathBuf>,
    selection: Selection,
    flags: Vec<Flag>,
}

impl Reading {
    pub(super) fn new(sources: &[PathBuf], choice: &ChoiceArgs, session: &SessionArgs) -> Reading {
        Reading {
            sources: sources.to_vec(),
            selection: choice.selection(),
            flags: session.flags_to_repeat(),
        }
    }
}

pub(crate) struct FollowUp<'a> {
    pub reading: &'a Reading,
    /// All that the reading gave.
    pub runs: &'a [RunSummary],
}

impl FollowUp<'_> {
    /// The command's words, not yet quoted. `None` if a source cannot be read a second time.
    pub(crate) fn command(&self, finding: &Finding, run: &RunSummary) -> Option<Vec<OsString>> {
        let mut words = Vec::from(["steplake", "analyze", finding.analysis()].map(OsString::from));
        for (name, value) in finding.parameters() {
            words.extend(["--param".into(), format!("{name}={value}").into()]);
        }
        let choosing = self.selection_for(run).to_flags();
        for (name, value) in choosing.iter().chain(&self.reading.flags) {
            // On its own, such a value would be taken for a flag.
            if value.starts_with('-') {
                words.push(format!("--{name}={value}").into());
            } else {
                words.extend([format!("--{name}").into(), value.into()]);
            }
        }
        for source in &self.reading.sources {
            if is_stream(source) {
                return None;
            }
            words.push(match source.to_string_lossy().starts_with('-') {
                true => Path::new(".").join(source).into(),
                false => source.into(),
            });
        }
        Some(words)
    }

    /// The reading's own selection, narrowed to the run and the capture where there are several.
    fn selection_for(&self, run: &RunSummary) -> Selection {
        let mut selection = self.reading.selection.clone();
        if !matches_within(&selection, run) {
            return selection;
        }
        if self.runs.iter().any(|other| other.name() != run.name()) {
            selection.runs = vec![glob::Pattern::escape(run.name())];
        }
        let mut of_run = self.runs.iter().filter(|other| other.name() == run.name());
        if let Some(capture) = run.capture()
            && of_run.any(|other| other.capture().is_some_and(|it| it != capture))
        {
            selection.captures = vec![glob::Pattern::escape(capture)];
        }
        selection
    }
}

/// Whether each pattern is sure to match something in `run` alone. One that matches nothing is an
/// error, and of two alternatives, only one need have matched here.
fn matches_within(selection: &Selection, run: &RunSummary) -> bool {
    let label_keys: BTreeSet<_> = selection.labels.iter().map(|(key, _)| key).collect();
    let has_timings = !run.devices().is_empty();
    let lists = [
        (selection.captures.len(), run.capture().is_some()),
        (selection.hosts.len(), has_timings),
        (selection.devices.len(), has_timings),
        (selection.steps.len(), has_timings),
    ];
    let is_sure =
        |(pattern_count, has_match)| pattern_count == 0 || (pattern_count == 1 && has_match);
    label_keys.len() == selection.labels.len() && lists.into_iter().all(is_sure)
}

/// Standard input, or a pipe such as that of `<(…)`.
fn is_stream(source: &Path) -> bool {
    let is_descriptor = source == "-" || source == "/dev/stdin" || source.starts_with("/dev/fd");
    is_descriptor
        || source
            .metadata()
            .is_ok_and(|it| !it.is_file() && !it.is_dir())
}
