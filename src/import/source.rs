//! A file that has been recognised and given its identity.

use std::io;

use super::ImportSettings;
use super::inspect::{self, Inspection};
use crate::control::Control;
use crate::diagnostic::Problem;
use crate::formats::format::FIRST_VERSION;
use crate::formats::recognise::{self, Recognised};
use crate::formats::{Format, InputType};
use crate::hash;
use crate::storage::content::{Content, cannot_read};
use crate::tables::SourceRecord;

/// A file that may be a profile.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub content: Content,
    /// Whether an argument named it, so that it must be understood or reported.
    pub is_named: bool,
    /// The folder under `plugins/profile` that it is in.
    pub capture: Option<String>,
}

/// A profile file, or a file that ought to be one and is reported.
#[derive(Clone)]
pub(crate) struct Source {
    pub file: Candidate,
    pub run: String,
    /// The `source_id`, from the run and the identity.
    pub id: i64,
    /// Its format, or why it cannot be read.
    pub recognised: Result<Recognised, Problem>,
    /// Whether the profiler's capture of the same job is among the inputs.
    pub is_beside_capture: bool,
    /// What tells it from the other sources of its run. `None` until it has content that could.
    identity: Option<u64>,
}

impl Source {
    /// Recognises a file, and gives `None` for an unrelated one in a folder. Call
    /// [`Source::set_run`] next: the names of runs depend on which files are profiles.
    pub(crate) fn inspect(
        mut file: Candidate,
        named_type: Option<InputType>,
        control: &Control,
    ) -> Option<Source> {
        let file_name = file.content.location.file_name();
        let is_expected = file.is_named || recognise::is_usual_file_name(&file_name);
        let mut recognised = match inspect::inspect(&mut file, is_expected, named_type, control) {
            Inspection::Recognised(recognised) => Ok(recognised),
            Inspection::Refused(refusal) if is_expected => Err(refusal.problem),
            Inspection::Refused(_) => return None,
            // A running job removes its temporary files and old checkpoints.
            Inspection::Failed(error)
                if error.kind() == io::ErrorKind::NotFound && !is_expected =>
            {
                return None;
            }
            Inspection::Failed(error) => Err(cannot_read(&error)),
        };

        let mut identity = None;
        if let Ok(found) = recognised {
            match found.input_type.format().identity(&file.content, control) {
                Ok(found_identity) => identity = found_identity,
                Err(problem) => recognised = Err(problem),
            }
        }
        Some(Source {
            file,
            run: String::new(),
            id: 0,
            recognised,
            is_beside_capture: false,
            identity,
        })
    }

    pub(crate) fn set_run(&mut self, run: String) {
        self.run = run;
        self.id = match self.identity {
            Some(identity) => hash::id(hash::of_bytes(self.run.as_bytes()), identity),
            None => self.placeholder_id(),
        };
    }

    /// The id of a file of this name while it cannot be read. Its rows go once it can.
    pub(crate) fn placeholder_id(&self) -> i64 {
        let capture = self.file.capture.as_deref().unwrap_or_default();
        let place = format!("{capture}/{}", self.file_name());
        hash::id(
            hash::of_bytes(place.as_bytes()),
            hash::of_bytes(self.run.as_bytes()),
        )
    }

    pub(crate) fn content(&self) -> &Content {
        &self.file.content
    }

    pub(crate) fn file_name(&self) -> String {
        self.content().location.file_name()
    }

    /// The path or URL.
    pub(crate) fn path(&self) -> String {
        self.content().location.to_string()
    }

    /// `None` if the file cannot be read.
    pub(crate) fn format(&self) -> Option<&'static dyn Format> {
        let recognised = self.recognised.as_ref().ok()?;
        Some(recognised.input_type.format())
    }

    /// Its row of `sources`, as far as that is known before it is read.
    pub(crate) fn record(&self, settings: ImportSettings<'_>) -> SourceRecord {
        let encoding = self.recognised.as_ref().ok().map(|found| found.encoding);
        let outermost_codec = self.content().codecs.first();
        SourceRecord {
            run: self.run.clone(),
            source_id: self.id,
            path: self.path(),
            format: encoding.map(|encoding| encoding.0.to_owned()),
            compression: outermost_codec.map(|codec| codec.name().to_owned()),
            size_bytes: self.content().size_bytes as i64,
            labels: settings.labels.clone(),
            step_marker: settings.step_marker.map(str::to_owned),
            // Every export tries an unreadable file again, whatever its version.
            importer_version: self
                .format()
                .map_or(FIRST_VERSION, Format::importer_version),
            ..SourceRecord::default()
        }
    }
}
