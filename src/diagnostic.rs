//! Problems met in an input: what went wrong, where, and how much it matters.

use std::fmt;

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
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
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
    /// The last record of an event file is unfinished, as it is during training.
    TruncatedRecord = "truncated_record", Warning, Truncated;
    /// A record's payload does not match its checksum. That record is lost.
    BadChecksum = "bad_checksum", Error, Damaged;
    /// A record's header is damaged. Reading resumes at the next sound one.
    BadLength = "bad_length", Error, Damaged;
    /// A message ends early. What was whole is kept.
    TruncatedMessage = "truncated_message", Error, Partial;
    /// Part of a message is not valid protobuf, text or JSON. That part is lost.
    Malformed = "malformed", Error, Damaged;
    /// Reading or decompressing failed part of the way through.
    ReadFailed = "read_failed", Error, Damaged;
    /// The file is not a profile, or cannot be opened.
    Unreadable = "unreadable", Error, Unreadable;
    /// An export of this source did not finish, so its rows are left out.
    IncompleteSource = "incomplete_source", Error, Damaged;
    /// `verify` found a file of a dataset that is not as it was written.
    DamagedDataset = "damaged_dataset", Error, Damaged;
    /// A name is not valid UTF-8, and is kept with replacement characters.
    InvalidUtf8 = "invalid_utf8", Warning, Ok;
    /// A time or size is too large for its derived column, which is NULL instead.
    OutOfRange = "out_of_range", Warning, Ok;
    /// A sound file holds no traced step.
    NoTracedSteps = "no_traced_steps", Warning, Ok;
    /// Several messages were written back to back, and protobuf merges them into one.
    MergedMessages = "merged_messages", Warning, Ok;
    /// One step number marks several separate stretches of time.
    RepeatedStep = "repeated_step", Warning, Ok;
    /// The devices run a step so far apart that most of its duration is the gap between them.
    StaggeredStep = "staggered_step", Warning, Ok;
    /// The event that was chosen to mark the steps is not in a profile, or came too late for a dataset.
    NoStepMarker = "no_step_marker", Warning, Ok;
    /// The same rows are in a run twice, or files of different origin share a run.
    Overlap = "overlap", Warning, Ok;
    /// The dataset already holds a more complete copy of this file, and keeps it.
    KeptBetterCopy = "kept_better_copy", Warning, Ok;
    /// A dataset holds sources that were damaged when they were exported.
    StoredDamage = "stored_damage", Warning, Ok;
    /// A dataset holds sources that an older version exported, and that lack newer columns.
    OlderExport = "older_export", Warning, Ok;
    /// Text after or inside the message is not part of it.
    SkippedText = "skipped_text", Warning, Ok;
    /// A text or JSON file has fields or enum values that this version does not know.
    UnknownField = "unknown_field", Info, Ok;
    /// The profiler recorded an error of its own.
    ProfilerError = "profiler_error", Error, Ok;
    /// The profiler recorded a warning of its own.
    ProfilerWarning = "profiler_warning", Warning, Ok;
    /// The file is sound, but a tracer failed, dropped events, or saw no work on the accelerators.
    IncompleteTrace = "incomplete_trace", Warning, Ok;
    /// An HLO module is cut off or malformed. Only that module is lost, and its ops have no lines.
    DamagedHlo = "damaged_hlo", Error, Damaged;
    /// An HLO module has ids or sizes that cannot be true. What depends on them is NULL.
    InconsistentHlo = "inconsistent_hlo", Warning, Ok;
    /// Events of a Chrome trace lack a valid start or end. They are left out.
    UntimedEvents = "untimed_events", Info, Ok;
    /// The job asked for memory that its device did not have.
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

Each problem with an input has one of these codes, in the table `diagnostics`.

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
