//! Chrome traces as a format: how they are recognised, and what makes two files one source.

use std::io;

use super::text::blocks::{Guarded, Text};
use super::text::document::{self, Place, Visitor};
use super::text::event::{Event, Phase};
use super::text::json::Value;
use crate::control::Control;
use crate::diagnostic::Problem;
use crate::formats::format::{Claim, Confidence, Encoding, Extent, Format, Head, ReadFailure};
use crate::formats::{Origin, Scheduler};
use crate::hash;
use crate::storage::content::{Content, cannot_read};

/// The importer version that began to read Chrome traces.
pub(crate) const TRACES_VERSION: i64 = 5;

/// The start of a trace holds times to the nanosecond, so that no other capture shares it.
const IDENTITY_BYTES: usize = 1 << 20;

pub(in crate::formats) struct ChromeTrace;

impl Format for ChromeTrace {
    fn recognise(&self, head: &Head<'_>) -> Option<Claim> {
        let text = head.text().trim_start();
        if !text.starts_with(['{', '[']) {
            return None;
        }
        let mut signs = Signs::default();
        let stop = document::parse(text.as_bytes(), Place::Start, head.is_whole, &mut signs);
        let is_object = text.starts_with('{');
        let has_events_key =
            is_object && (stop.place == Place::AmongEvents || signs.has_any_element);
        // Kineto's keys before the events can outlast the head, with a list of thousands of ranks.
        let may_have_events_later = signs.has_schema_version && signs.has_kineto_key;
        let is_empty_trace = is_object && signs.key_count <= 8 && text.contains("\"traceEvents\"");
        if !(signs.has_event || has_events_key || may_have_events_later || is_empty_trace) {
            return None;
        }
        let mut claim = Claim::new(Confidence::Strong, Encoding::JSON);
        if text.starts_with(OWN_TIMELINE_START) && signs.has_own_process_name {
            claim.objection = Some("a timeline that steplake drew from other profiles");
        }
        Some(claim)
    }

    fn encoding_when_named(&self, _: &Head<'_>) -> Encoding {
        Encoding::JSON
    }

    fn read(
        &self,
        content: &Content,
        _: Encoding,
        origin: &Origin<'_>,
        scheduler: &mut dyn Scheduler,
    ) -> Result<Extent, ReadFailure> {
        super::read(content, origin, scheduler)
    }

    fn importer_version(&self) -> i64 {
        TRACES_VERSION
    }

    fn is_usual_file_name(&self, file_name: &str) -> bool {
        file_name.ends_with(".trace.json")
    }

    /// A trace can be larger than memory, so only its start is taken.
    fn identity(&self, content: &Content, control: &Control) -> Result<Option<u64>, Problem> {
        let stream = content
            .stream(control)
            .map_err(|error| cannot_read(&error))?;
        let mut start = Vec::new();
        // Damage is reported when the trace is read.
        let _ = Text::new(stream).append_to(&mut start, IDENTITY_BYTES);
        Ok(Some(hash::of_bytes(&start)))
    }

    fn content_hash(&self, content: &Content, control: &Control) -> Option<u64> {
        let mut stream = content.stream(control).ok()?;
        // `read` too hashes what it could get of a damaged file.
        let _ = io::copy(&mut Guarded(&mut stream), &mut io::sink());
        Some(stream.content_hash())
    }
}

/// How `steplake timeline` begins a file.
const OWN_TIMELINE_START: &str = r#"{"displayTimeUnit":"ns","traceEvents":["#;

/// What speaks for a trace in the first bytes of a file.
#[derive(Default)]
struct Signs {
    has_any_element: bool,
    has_event: bool,
    key_count: usize,
    has_schema_version: bool,
    has_kineto_key: bool,
    has_own_process_name: bool,
}

impl Visitor for Signs {
    fn event(&mut self, event: &Event<'_>) {
        self.has_any_element = true;
        let is_metadata = event.phase() == Phase::Metadata;
        self.has_event |= event.ph.raw().len() == 1 && (is_metadata || !event.ts.is_absent());
        self.has_own_process_name |= is_metadata
            && memchr::memmem::find(event.arg("name").raw(), " · ".as_bytes()).is_some();
    }

    fn key(&mut self, key: Value<'_>, _: Value<'_>) {
        self.key_count += 1;
        self.has_schema_version |= key.raw() == b"schemaVersion";
        self.has_kineto_key |= matches!(
            key.raw(),
            b"deviceProperties" | b"with_stack" | b"record_shapes"
        );
    }
}
