//! Messages saved as text or JSON. Each is parsed to a tree, matched to a type, and put into wire format.

mod json;
mod pbtxt;
mod transcode;
mod tree;

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;
use prost_reflect::{Kind, MessageDescriptor};

use self::transcode::{Transcoder, find_field};
use self::tree::{Node, Parsed, Tree};
use super::detect::Unrecognised;
use super::schema;
use crate::diagnostic::{Code, Problem, Problems, Setting};
use crate::formats::InputType;
use crate::proto;
use crate::tables::invalid_utf8;

/// Whether a top-level field of that name is a message; `None` if no profile has one.
fn is_root_field(name: &str) -> Option<bool> {
    static ROOTS: LazyLock<HashMap<String, bool>> = LazyLock::new(|| {
        let fields =
            schema::all().flat_map(|(_, root)| root.descriptor().fields().collect::<Vec<_>>());
        let spellings = |field: prost_reflect::FieldDescriptor| {
            [field.name(), field.json_name()]
                .map(|name| (name.to_owned(), field.kind().as_message().is_some()))
        };
        fields.flat_map(spellings).collect()
    });
    ROOTS.get(name).copied()
}

/// Text that is ready to parse.
pub(crate) struct Document<'a> {
    text: Cow<'a, [u8]>,
    json_start: Option<usize>,
    replaced_utf8: bool,
    /// Whether positions in `text` are positions in the file.
    is_verbatim: bool,
}

impl<'a> Document<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Document<'a> {
        const MAX_ENCODINGS: usize = 3;
        let decoded = crate::text::decode(bytes);
        let replaced_utf8 = decoded.has_replacements;
        let mut text = match decoded.content {
            Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
            Cow::Owned(text) => Cow::Owned(text.into_bytes()),
        };
        for _ in 0..MAX_ENCODINGS {
            let Some(inner) = json::unquote(&text) else {
                break;
            };
            text = inner.into();
        }
        let text_start = pbtxt::find_start(&text, 0).unwrap_or(text.len());
        // No line of JSON starts with a bare name, so any objects before such a line are a log.
        let starts_line = text_start < text.len() && text[..text_start].ends_with(b"\n");
        let json_start = if starts_line {
            json::find_profile(&text[..text_start])
        } else {
            json::find_start(&text)
        };
        let is_json = json_start.is_some_and(|start| start < text_start);
        let json_start = json::find_start(&text).filter(|_| is_json);
        Document {
            is_verbatim: text.len() == bytes.len(),
            text,
            json_start,
            replaced_utf8,
        }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json_start.is_some()
    }

    fn parse(&self) -> Parsed<'_> {
        match self.json_start.zip(std::str::from_utf8(&self.text).ok()) {
            Some((start, text)) => json::parse(text, start),
            None => pbtxt::parse(&self.text),
        }
    }

    /// The type that the text holds. `is_expected` says that the user, or the file's name, calls it a profile.
    pub(crate) fn recognise(&self, is_expected: bool) -> Result<InputType, Unrecognised> {
        /// Source code and prose do hold `library {` or `node <`, but never this many fields under them.
        const CONVINCING_VALUES: usize = 4;
        let parsed = self.parse();
        let has_other_text = parsed.has_preamble || parsed.skipped_at.is_some();
        let is_clean = !has_other_text && parsed.error.as_ref().is_none_or(|error| error.is_at_end);
        let score = |input_type: InputType| {
            use InputType::{ConfigProto, GraphDef, MetaGraphDef, SavedModel};
            let mut fit = NameFit::default();
            // A lone `version: 1` or `errors: …` could be from any YAML or JSON file, so only nested values tell.
            fit.add(
                &parsed.tree,
                &input_type.descriptor(),
                self.is_json(),
                input_type == ConfigProto,
            );
            let is_telling = match (is_expected, is_clean) {
                (true, true) => fit.values + fit.messages > 0,
                (true, false) | (false, true) => fit.values > 0,
                // Training logs and notes quote configs and graphs. They are not profiles for that.
                _ if has_other_text
                    && matches!(
                        input_type,
                        ConfigProto | GraphDef | MetaGraphDef | SavedModel
                    ) =>
                {
                    false
                }
                _ => fit.values >= CONVINCING_VALUES,
            };
            (is_telling && fit.known > fit.unknown).then(|| fit.known - fit.unknown)
        };
        let scores: Vec<_> = schema::all()
            .map(|(found, _)| found)
            .filter_map(|found| Some((found, score(found)?)))
            .collect();
        let best = scores
            .iter()
            .map(|(_, score)| *score)
            .max()
            .ok_or(Unrecognised::NoType)?;
        let candidates: Vec<_> = scores
            .iter()
            .filter(|(_, score)| *score == best)
            .map(|(found, _)| *found)
            .collect();
        match candidates[..] {
            [only] => Ok(only),
            _ => Err(Unrecognised::Ambiguous(candidates)),
        }
    }

    /// The message in wire format, with whatever could be saved of a damaged one.
    pub(crate) fn to_wire(&self, input_type: InputType) -> (Vec<u8>, Problems) {
        let (mut parsed, message) = (self.parse(), input_type.descriptor());
        parsed.tree.is_whole = parsed.error.is_none();
        let mut transcoder = Transcoder {
            is_json: self.is_json(),
            ..Transcoder::default()
        };
        let wire = transcoder.message(&parsed.tree, &message);

        let mut problems = Problems::default();
        if let Some(error) = parsed.error {
            let (code, cause) = match error.is_at_end {
                true => (
                    Code::TruncatedMessage,
                    "the text is cut off. Save it again".to_owned(),
                ),
                false => (
                    Code::Malformed,
                    format!(
                        "{}; the rest is left out. Correct the text there",
                        error.cause
                    ),
                ),
            };
            problems.push(self.problem_at(error.offset, code, &cause));
        } else if let Some(offset) = parsed.skipped_at {
            problems.push(self.problem_at(
                offset,
                Code::SkippedText,
                "this is not part of the message, and is passed over",
            ));
        }
        for cause in transcoder.bad_values {
            problems.push(Problem::new(
                Code::Malformed,
                format!("{cause}, so its entry is left out. Correct that value"),
            ));
        }
        if !parsed
            .tree
            .fields
            .iter()
            .any(|(name, _)| find_field(&message, name).is_some())
        {
            let cause = format!(
                "has no field of a {}. Check the input type",
                input_type.name()
            );
            problems.push(Problem::new(Code::Unreadable, cause).see(Setting::InputType));
        }
        // Part of a config would pass for one with default settings.
        if let Some(damage) = problems
            .listed
            .iter()
            .find(|it| wire.is_none() && it.code.status().lost_data())
        {
            let message = format!(
                "{}. Nothing of this {} can be used until then",
                damage.message,
                input_type.name()
            );
            problems.push(Problem {
                code: Code::Unreadable,
                message,
                ..damage.clone()
            });
        }
        if !transcoder.unknown.is_empty() {
            let names = Vec::from_iter(transcoder.unknown).join(", ");
            problems.push(Problem::new(
                Code::UnknownField,
                format!("passed over what this version does not know: {names}"),
            ));
        }
        if self.replaced_utf8 {
            problems.push(invalid_utf8());
        }
        (wire.unwrap_or_default(), problems)
    }

    fn problem_at(&self, offset: usize, code: Code, cause: &str) -> Problem {
        let line = 1 + memchr::memchr_iter(b'\n', &self.text[..offset]).count();
        Problem {
            byte_offset: self.is_verbatim.then_some(offset as u64),
            ..Problem::new(code, format!("line {line}: {cause}"))
        }
    }
}

/// How many of a tree's names a type knows.
#[derive(Default)]
struct NameFit {
    known: usize,
    unknown: usize,
    /// Of the known fields, those that are messages, and those that hold a telling value.
    messages: usize,
    values: usize,
}

impl NameFit {
    const MAX_FIELDS: usize = 400;

    fn add(
        &mut self,
        tree: &Tree<'_>,
        message: &MessageDescriptor,
        is_json: bool,
        do_values_tell: bool,
    ) {
        for (name, node) in &tree.fields {
            if self.known + self.unknown >= Self::MAX_FIELDS {
                return;
            }
            match (
                find_field(message, name).map(|field| (field.kind(), field.is_map())),
                node,
            ) {
                (Some((Kind::Message(inner), is_map)), Node::Message(tree)) => {
                    self.known += 1;
                    self.messages += 1;
                    if is_json && is_map {
                        self.values += usize::from(!tree.fields.is_empty());
                    } else if !proto::is_unread(&inner) {
                        self.add(tree, &inner, is_json, true);
                    }
                }
                (None | Some((Kind::Message(_), _)), _) | (_, Node::Message(_)) => {
                    self.unknown += 1
                }
                _ => {
                    self.known += 1;
                    self.values += usize::from(do_values_tell);
                }
            }
        }
    }
}
