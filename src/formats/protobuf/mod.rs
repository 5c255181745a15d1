//! What the formats that are one protobuf message share.
//!
//! Such a format fills in a [`MessageFormat`]. It is then recognised among the other messages,
//! and read from binary, text and JSON alike: its reader only ever sees wire format.

pub(super) mod detect;
pub(super) mod repair;
mod schema;
mod text;

use bytes::Bytes;

use self::detect::Unrecognised;
pub(crate) use self::schema::Schema;
pub(super) use self::schema::{Evidence, Scalar};
use self::text::Document;
use super::format::{Claim, Confidence, Encoding, Extent, Format, Head, ReadFailure};
use super::recognise::Recognised;
use super::{InputType, Origin, Scheduler};
use crate::control::Control;
use crate::diagnostic::{Code, Problems};
use crate::error::Result;
use crate::storage::content::Content;

/// A format whose file is one protobuf message.
pub(super) struct MessageFormat {
    pub input_type: InputType,
    pub schema: Schema,
    /// How its files are usually named, such as `.xplane.pb`. The same with `txt` counts too.
    pub file_suffix: Option<&'static str>,
    pub container: Option<Container>,
    /// See [`Format::importer_version`].
    pub importer_version: i64,
    pub read: fn(WireMessage, &Origin<'_>, &mut dyn Scheduler) -> Result<()>,
}

/// A kind of file that wraps the message.
pub(super) struct Container {
    pub encoding: Encoding,
    /// Other data is stored in such files too, so in a folder only those named so are read.
    pub file_suffix: &'static str,
    /// The bytes that such a file starts with.
    pub signature: &'static [u8],
    /// Gives the message in wire format, and notes what was lost.
    pub unpack: fn(&[u8], &mut Problems, &Control) -> Result<Vec<u8>>,
}

/// A file's message, in wire format.
pub(super) struct WireMessage {
    pub input_type: InputType,
    pub bytes: Bytes,
    /// What went wrong in getting it into that form.
    pub problems: Problems,
}

/// Which message a file holds, if any.
pub(super) type Guess = Result<Recognised, Unrecognised>;

pub(super) fn guess(head: &Head<'_>) -> Guess {
    if head.is_text() {
        let document = Document::new(head.bytes);
        match document.recognise(head.is_expected) {
            Ok(input_type) => {
                return Ok(Recognised {
                    input_type,
                    encoding: encoding_of(&document),
                });
            }
            // A small binary message can consist of printable bytes.
            Err(Unrecognised::NoType) => {}
            Err(ambiguous) => return Err(ambiguous),
        }
    }
    Ok(Recognised {
        input_type: detect::binary_type(head.bytes, head.is_whole)?,
        encoding: Encoding::BINARY,
    })
}

fn encoding_of(document: &Document<'_>) -> Encoding {
    if document.is_json() {
        Encoding::JSON
    } else {
        Encoding::TEXT
    }
}

impl MessageFormat {
    fn container_of(&self, head: &Head<'_>) -> Option<&Container> {
        let container = self.container.as_ref();
        container.filter(|container| head.bytes.starts_with(container.signature))
    }
}

impl Format for MessageFormat {
    fn recognise(&self, head: &Head<'_>) -> Option<Claim> {
        if let Some(container) = self.container_of(head)
            && (head.is_named || head.is_expected)
        {
            return Some(Claim::new(Confidence::Certain, container.encoding));
        }
        match head.protobuf_guess() {
            Ok(found) if found.input_type == self.input_type => {
                Some(Claim::new(Confidence::Likely, found.encoding))
            }
            Err(Unrecognised::Ambiguous(types)) if types.contains(&self.input_type) => {
                Some(Claim::new(Confidence::Possible, Encoding::BINARY))
            }
            _ => None,
        }
    }

    fn encoding_when_named(&self, head: &Head<'_>) -> Encoding {
        if let Some(container) = self.container_of(head) {
            return container.encoding;
        }
        if !head.is_text() {
            return Encoding::BINARY;
        }
        let document = Document::new(head.bytes);
        // A line feed is also the key of field 1, with which most binary messages start.
        if head.bytes.starts_with(b"\n") && document.recognise(true) == Err(Unrecognised::NoType) {
            return Encoding::BINARY;
        }
        encoding_of(&document)
    }

    fn read(
        &self,
        content: &Content,
        encoding: Encoding,
        origin: &Origin<'_>,
        scheduler: &mut dyn Scheduler,
    ) -> Result<Extent, ReadFailure> {
        let loaded = content.load(origin.control)?;
        let extent = Extent {
            sound_bytes: loaded.bytes.len() as u64,
            content_hash: loaded.content_hash,
            streamed_bytes: None,
        };
        let mut message = WireMessage {
            input_type: self.input_type,
            bytes: loaded.bytes,
            problems: loaded.problem.map(Problems::from).unwrap_or_default(),
        };

        let is_binary = encoding == Encoding::BINARY;
        if let Some(container) = self.container.as_ref().filter(|it| it.encoding == encoding) {
            let wire = (container.unpack)(&message.bytes, &mut message.problems, origin.control)?;
            message.bytes = wire.into();
        } else if !is_binary {
            let (wire, text_problems) = Document::new(&message.bytes).to_wire(self.input_type);
            let mut listed = text_problems.listed.iter();
            if let Some(refusal) = listed.find(|problem| problem.code == Code::Unreadable) {
                scheduler.problems().push(refusal.clone());
                return Ok(extent);
            }
            message.bytes = wire.into();
            message.problems.extend(text_problems);
        }
        let origin = Origin {
            offsets_are_real: is_binary,
            ..*origin
        };
        (self.read)(message, &origin, scheduler)?;
        Ok(extent)
    }

    fn importer_version(&self) -> i64 {
        self.importer_version
    }

    fn is_usual_file_name(&self, file_name: &str) -> bool {
        let binary_name = file_name.strip_suffix("txt").unwrap_or(file_name);
        let container_suffix = self.container.as_ref().map(|it| it.file_suffix);
        let mut suffixes = self.file_suffix.into_iter().chain(container_suffix);
        suffixes.any(|suffix| binary_name.ends_with(suffix))
    }

    fn message_schema(&self) -> Option<&Schema> {
        Some(&self.schema)
    }
}
