//! Problems met in an input: what went wrong, where, and how much it matters.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much a [`Diagnostic`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing; no row is affected.
    Info,
    /// The rows are sound, but may not be all that was expected.
    Warning,
    /// Data was lost.
    Error,
}

impl Severity {
    /// The word used in the `diagnostics` table.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Info => "info",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// An option that a [`Diagnostic`] advises changing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// `ReadOptions::input_type`.
    InputType,
    /// `ReadOptions::run`.
    Run,
    /// `ExportOptions::replace`.
    Replace,
    /// `ReadOptions::step_marker`.
    StepMarker,
}

/// A problem with one input.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The file's path or URL.
    pub path: String,
    /// Where in the file, counted after decompression.
    pub byte_offset: Option<u64>,
    /// How much it matters.
    pub severity: Severity,
    /// A stable name for this kind of problem, such as `bad_checksum`.
    pub code: &'static str,
    /// The cause, and the way out.
    pub message: String,
    /// The option that the way out refers to, if any.
    pub setting: Option<Setting>,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.byte_offset {
            Some(offset) => write!(out, "{}, byte {offset}: {}", self.path, self.message),
            None => write!(out, "{}: {}", self.path, self.message),
        }
    }
}

/// How completely a source was read, from best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    #[default]
    Ok,
    /// An event file whose last record is still being written.
    Truncated,
    /// A message that ends early.
    Partial,
    /// Some part is lost, and the rest is kept.
    Damaged,
    /// Nothing could be used.
    Unreadable,
}

impl Status {
    /// The word in `sources.status`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Status::Ok => "ok",
            Status::Truncated => "truncated",
            Status::Partial => "partial",
            Status::Damaged => "damaged",
            Status::Unreadable => "unreadable",
        }
    }

    /// A status from a later version counts as damage, which is the cautious reading.
    pub(crate) fn from_name(name: &str) -> Status {
        let others = [
            Status::Ok,
            Status::Truncated,
            Status::Partial,
            Status::Unreadable,
        ];
        let known = others.into_iter().find(|status| status.name() == name);
        known.unwrap_or(Status::Damaged)
    }

    /// An unfinished last record is not a loss: it is still to come.
    pub(crate) fn lost_data(self) -> bool {
        self >= Status::Partial
    }
}

/// Declares [`Code`] from lines of `Variant = "name", severity, status`. Each doc comment also goes
/// into the manual.
macro_rules! codes {
    ($($(#[doc = $doc:literal])+ $variant:ident = $name:literal, $severity:ident, $status:ident;)+) => {
        /// A kind of problem.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Code {
            $($(#[doc = $doc])+ $variant,)+
        }

        impl Code {
            #[cfg(test)]
            const DOCUMENTED: &[(Code, &str)] = &[$((Code::$variant, concat!($($doc),+)),)+];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)+ }
            }

            pub(crate) fn severity(self) -> Severity {
                match self { $(Code::$variant => Severity::$severity,)+ }
            }

            /// The best status that a source with this problem can have.
            pub(crate) fn status(self) -> Status {
                match self { $(Code::$variant => Status::$status,)+ }
            }
        }
    };
}

codes! {
    /// The last record of an event file is unfinished. This is normal while the job is still
    /// running, and the earlier records are all read.
    TruncatedRecord = "truncated_record", Warning, Truncated;
    /// A record of an event file does not match its checksum. That record is lost, and the others
    /// are read.
    BadChecksum = "bad_checksum", Error, Damaged;
    /// The header of a record is damaged. Reading resumes at the next intact record.
    BadLength = "bad_length", Error, Damaged;
    /// The file is cut off, and the complete parts of it are kept. If it was still being written or
    /// copied, read it again once that has finished.
    TruncatedMessage = "truncated_message", Error, Partial;
    /// Part of a message is not valid protobuf, text or JSON. That part is lost.
    Malformed = "malformed", Error, Damaged;
    /// Reading or decompressing the file failed part of the way through.
    ReadFailed = "read_failed", Error, Damaged;
    /// The file is not a profile, or cannot be opened. If it is a profile, name its type with
    /// `--input-type`.
    Unreadable = "unreadable", Error, Unreadable;
    /// The export of this source did not finish, or some of its stored files are missing, so its
    /// rows are left out. Export it again.
    IncompleteSource = "incomplete_source", Error, Damaged;
    /// `verify` found that a file of a dataset has changed since it was written. The message says
    /// how to repair it.
    DamagedDataset = "damaged_dataset", Error, Damaged;
    /// A name is not valid UTF-8. It is kept, with replacement characters for the bad bytes.
    InvalidUtf8 = "invalid_utf8", Warning, Ok;
    /// A time or a size is negative or too large to be true, so the columns that are derived from
    /// it are NULL.
    OutOfRange = "out_of_range", Warning, Ok;
    /// The file is intact, but holds no traced step. Record the job again with tracing turned on.
    NoTracedSteps = "no_traced_steps", Warning, Ok;
    /// Several messages were written to the file one after another, and are read as one. Save each
    /// step to a file of its own.
    MergedMessages = "merged_messages", Warning, Ok;
    /// The same step number is used for several separate steps. In your own SQL, join on
    /// `step_index` and not on `step`.
    RepeatedStep = "repeated_step", Warning, Ok;
    /// The devices run a step at such different times that most of its duration is the gap between
    /// them. The analysis `stragglers` shows which one is late.
    StaggeredStep = "staggered_step", Warning, Ok;
    /// `--step-marker` had no effect. Either the profile has no event of that name, or the input is
    /// a dataset, whose steps were fixed when it was exported.
    NoStepMarker = "no_step_marker", Warning, Ok;
    /// The same timings are there twice, or files from different places share a run. Keep only one
    /// copy, or give the files different runs.
    Overlap = "overlap", Warning, Ok;
    /// The dataset already holds a more complete copy of this file, and keeps that copy. Use
    /// `--replace` to overrule this.
    KeptBetterCopy = "kept_better_copy", Warning, Ok;
    /// Some sources of a dataset were already damaged when they were exported. The table
    /// `diagnostics` has the details.
    StoredDamage = "stored_damage", Warning, Ok;
    /// Some sources of a dataset were exported by an older version, and lack newer columns. Export
    /// them again.
    OlderExport = "older_export", Warning, Ok;
    /// The file has text after or inside the profile that is not part of it. That text is skipped.
    SkippedText = "skipped_text", Warning, Ok;
    /// A text or JSON file has fields or enum values that this version does not know. They are
    /// skipped.
    UnknownField = "unknown_field", Info, Ok;
    /// The profiler itself recorded an error in the file.
    ProfilerError = "profiler_error", Error, Ok;
    /// The profiler itself recorded a warning in the file.
    ProfilerWarning = "profiler_warning", Warning, Ok;
    /// The file is intact, but a tracer failed, dropped events, or saw no work on the accelerators.
    /// If events were dropped, capture fewer steps.
    IncompleteTrace = "incomplete_trace", Warning, Ok;
    /// An HLO module is cut off or malformed. That module is lost, so its ops have times but no
    /// source lines.
    DamagedHlo = "damaged_hlo", Error, Damaged;
    /// An HLO module has ids or sizes that cannot be true. The values that depend on them are NULL.
    InconsistentHlo = "inconsistent_hlo", Warning, Ok;
    /// Some events of a Chrome trace have no valid start or end, and are left out. This happens to
    /// work that is under way when tracing starts or stops.
    UntimedEvents = "untimed_events", Info, Ok;
    /// The job asked for more memory than its device had left. The analysis `live_at_peak` shows
    /// what held the memory.
    OutOfMemory = "out_of_memory", Warning, Ok;
}

/// A [`Diagnostic`] before it is tied to a file: format readers know only bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Problem {
    pub code: Code,
    pub byte_offset: Option<u64>,
    pub message: String,
    pub setting: Option<Setting>,
    pub profile_part: Option<Box<ProfilePart>>,
}

/// Which part of a profile a problem is about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ProfilePart {
    pub profile_id: i64,
    /// As in `ops.device`. `None` if it is not one device's part.
    pub device: Option<String>,
    /// From when the device's trace is missing. `None` if that is unknown, or the trace goes on.
    pub cut_ns: Option<i64>,
}

impl Problem {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Problem {
        Problem {
            code,
            byte_offset: None,
            message: message.into(),
            setting: None,
            profile_part: None,
        }
    }

    pub(crate) fn about(self, profile_part: ProfilePart) -> Problem {
        Problem {
            profile_part: Some(Box::new(profile_part)),
            ..self
        }
    }

    /// Says which option the advice at the end of the message refers to.
    pub(crate) fn see(self, setting: Setting) -> Problem {
        Problem {
            setting: Some(setting),
            ..self
        }
    }

    pub(crate) fn at(self, byte_offset: u64) -> Problem {
        Problem {
            byte_offset: Some(byte_offset),
            ..self
        }
    }

    pub(crate) fn in_file(self, path: impl fmt::Display) -> Diagnostic {
        Diagnostic {
            path: path.to_string(),
            byte_offset: self.byte_offset,
            severity: self.code.severity(),
            code: self.code.name(),
            message: self.message,
            setting: self.setting,
        }
    }
}

/// A source's problems, capped so that a file of nothing but damage cannot exhaust memory.
#[derive(Debug, Default)]
pub(crate) struct Problems {
    pub listed: Vec<Problem>,
    pub status: Status,
    unlisted_count: u64,
}

impl Problems {
    const MAX_LISTED: usize = 1000;

    pub(crate) fn push(&mut self, problem: Problem) {
        self.status = self.status.max(problem.code.status());
        let once_per_source = matches!(problem.code, Code::InvalidUtf8 | Code::OutOfRange);
        if once_per_source && self.has(problem.code) {
            return;
        }
        if self.listed.len() < Self::MAX_LISTED || !problem.code.status().lost_data() {
            self.listed.push(problem);
        } else {
            self.unlisted_count += 1;
        }
    }

    /// Adds a break in one message. The same break shows at every level of nesting, and is listed
    /// once.
    pub(crate) fn push_break(&mut self, problem: Problem) {
        let is_cut = problem.code == Code::TruncatedMessage;
        let is_known_cut = is_cut && self.has(Code::TruncatedMessage);
        if !is_known_cut && self.listed.last() != Some(&problem) {
            self.push(problem);
        }
    }

    pub(crate) fn extend(&mut self, other: Problems) {
        self.status = self.status.max(other.status);
        self.unlisted_count += other.unlisted_count;
        for problem in other.listed {
            self.push(problem);
        }
    }

    fn has(&self, code: Code) -> bool {
        self.listed.iter().any(|listed| listed.code == code)
    }

    /// The listed problems, and one that counts the rest.
    pub(crate) fn into_list(mut self) -> Vec<Problem> {
        if self.unlisted_count > 0 {
            let message = format!("{} more damaged places are not listed", self.unlisted_count);
            self.listed.push(Problem::new(Code::Malformed, message));
        }
        self.listed
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Problems {
        let mut problems = Problems::default();
        problems.push(problem);
        problems
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTRODUCTION: &str = "\
<!-- Generated from src/diagnostic.rs by `UPDATE_DOCS=1 cargo test --lib`. -->
# Diagnostics

A diagnostic is a message about an input file, such as that it is damaged or incomplete. This page \
lists the code of each one, and what it means. steplake prints warnings and errors on standard \
error, and the table `diagnostics` has those that it met while reading a file.

An `error` means that data was lost, or that the profiler failed. A `warning` means that the rows \
are correct, but may not be all that you expected. An `info` is only worth knowing. The column \
`sources.status` shows the status that a source gets from this problem, unless it has a worse one. \
[Inputs](inputs.md#damage) says what is kept of a damaged file.

| Code | Severity | `sources.status` | Meaning |
|---|---|---|---|
";

    #[test]
    fn the_reference_page_is_current() {
        let mut page = INTRODUCTION.to_owned();
        for (code, meaning) in Code::DOCUMENTED {
            page += &format!(
                "| `{}` | {} | `{}` | {} |\n",
                code.name(),
                code.severity().name(),
                code.status().name(),
                meaning.trim_start()
            );
        }
        crate::testing::check_generated_page("docs/diagnostics.md", &page);
    }
}
