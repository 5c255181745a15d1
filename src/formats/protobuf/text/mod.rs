//! Messages saved in protobuf's text format or as JSON.
//!
//! [`pbtxt`] or [`json`] parses the text to a [`tree`] of names and values, with no schema.
//! [`recognise`] finds the type that the names fit. [`transcode`] then puts the tree into wire
//! format, which is all that a format's reader knows.

mod json;
mod pbtxt;
mod recognise;
mod root_fields;
mod transcode;
mod tree;

use std::borrow::Cow;

use self::transcode::Transcoder;
use self::tree::Parsed;
use super::detect::Unrecognised;
use crate::diagnostic::{Code, Problem, Problems, Setting};
use crate::formats::InputType;
use crate::tables::invalid_utf8;

/// How many times over a message may have been encoded as a JSON string.
const MAX_QUOTINGS: usize = 3;

/// The byte-order mark that some editors put before UTF-8.
const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();

/// How far into a text a sign of UTF-16 is looked for.
const UTF16_PROBE_BYTES: usize = 1024;

/// Text that is ready to parse.
pub(crate) struct Document<'a> {
    /// This is valid UTF-8 if it is JSON. The text format can have any bytes in a string.
    text: Cow<'a, [u8]>,
    /// Where the first object starts. `None` for the text format.
    json_start: Option<usize>,
    replaced_utf8: bool,
    /// Whether positions in `text` are positions in the file.
    is_verbatim: bool,
}

impl<'a> Document<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Document<'a> {
        let mut text = to_utf8(bytes);
        for _ in 0..MAX_QUOTINGS {
            let Some(unquoted) = json::unquote(&text) else {
                break;
            };
            text = Cow::Owned(unquoted);
        }
        let mut json_start = None;
        let mut replaced_utf8 = false;
        if is_json(&text) {
            if let Cow::Owned(repaired) = String::from_utf8_lossy(&text) {
                text = Cow::Owned(repaired.into_bytes());
                replaced_utf8 = true;
            }
            json_start = json::find_start(&text);
        }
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
        if let Some(start) = self.json_start
            && let Ok(text) = std::str::from_utf8(&self.text)
        {
            return json::parse(text, start);
        }
        pbtxt::parse(&self.text)
    }

    /// The type that the text holds. `is_expected` says that the user, or the file's name, calls it
    /// a profile.
    pub(crate) fn recognise(&self, is_expected: bool) -> Result<InputType, Unrecognised> {
        recognise::best_type(&self.parse(), self.is_json(), is_expected)
    }

    /// The message in wire format, with whatever could be saved of a damaged one, and its problems.
    pub(crate) fn to_wire(&self, input_type: InputType) -> (Vec<u8>, Problems) {
        let descriptor = input_type.descriptor();
        let mut parsed = self.parse();
        parsed.tree.is_whole = parsed.error.is_none();
        let mut transcoder = Transcoder::new(self.is_json());
        let wire = transcoder.message(&parsed.tree, &descriptor);

        let mut problems = Problems::default();
        if let Some(problem) = self.syntax_problem(&parsed) {
            problems.push(problem);
        }
        for cause in transcoder.bad_values {
            let message = format!("{cause}, so its entry is left out. Correct that value");
            problems.push(Problem::new(Code::Malformed, message));
        }
        let mut fields = parsed.tree.fields.iter();
        if !fields.any(|field| field.declared_in(&descriptor).is_some()) {
            let message = format!(
                "has no field of a {}. Check the input type",
                input_type.name()
            );
            problems.push(Problem::new(Code::Unreadable, message).see(Setting::InputType));
        }
        if wire.is_none()
            && let Some(problem) = nothing_usable(input_type, &problems)
        {
            problems.push(problem);
        }
        if !transcoder.unknown_names.is_empty() {
            let names = Vec::from_iter(transcoder.unknown_names).join(", ");
            let message = format!("passed over what this version does not know: {names}");
            problems.push(Problem::new(Code::UnknownField, message));
        }
        if self.replaced_utf8 {
            problems.push(invalid_utf8());
        }
        (wire.unwrap_or_default(), problems)
    }

    /// Why parsing stopped early or, if it did not, where it first passed over other text.
    fn syntax_problem(&self, parsed: &Parsed<'_>) -> Option<Problem> {
        let Some(error) = &parsed.error else {
            let cause = "this is not part of the message, and is passed over";
            return Some(self.problem_at(parsed.skipped_at?, Code::SkippedText, cause));
        };
        if error.is_at_end {
            let cause = "the text is cut off. Save it again";
            return Some(self.problem_at(error.offset, Code::TruncatedMessage, cause));
        }
        let cause = format!(
            "{}; the rest is left out. Correct the text there",
            error.cause
        );
        Some(self.problem_at(error.offset, Code::Malformed, &cause))
    }

    fn problem_at(&self, offset: usize, code: Code, cause: &str) -> Problem {
        let line = 1 + memchr::memchr_iter(b'\n', &self.text[..offset]).count();
        Problem {
            byte_offset: self.is_verbatim.then_some(offset as u64),
            ..Problem::new(code, format!("line {line}: {cause}"))
        }
    }
}

/// The text in UTF-8, with no byte-order mark.
fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut decoded = crate::text::decode(bytes);
    if decoded.has_replacements {
        // Each ASCII character has a zero byte in UTF-16, whereas text in UTF-8 has none.
        let is_utf16 = bytes.iter().take(UTF16_PROBE_BYTES).any(|byte| *byte == 0);
        if !is_utf16 {
            // The invalid bytes are kept. They may be the value of a `bytes` field, or be in a log
            // line that no row comes from.
            return Cow::Borrowed(bytes.strip_prefix(UTF8_MARK).unwrap_or(bytes));
        }
        // Half a code unit decodes to a stray character, which would make a cut look like wrong
        // syntax.
        decoded = crate::text::decode(&bytes[..bytes.len() - bytes.len() % 2]);
    }
    match decoded.content {
        Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
        Cow::Owned(text) => Cow::Owned(text.into_bytes()),
    }
}

/// Whether the message in `text` is JSON. Either form can have log lines before it that look like
/// the other, so the one that starts first is taken.
fn is_json(text: &[u8]) -> bool {
    let Some(pbtxt_start) = pbtxt::find_start(text, 0) else {
        return json::find_start(text).is_some();
    };
    let before_pbtxt = &text[..pbtxt_start];
    if before_pbtxt.ends_with(b"\n") {
        // No line of JSON starts with a bare name. So the objects before such a line are a log,
        // unless one of them begins like a profile.
        return json::find_profile(before_pbtxt).is_some();
    }
    json::find_start(text).is_some_and(|json_start| json_start < pbtxt_start)
}

/// The problem for a message that is lost as a whole, which quotes the damage that caused it. This
/// befalls a config, since part of one would pass for one with default settings.
fn nothing_usable(input_type: InputType, problems: &Problems) -> Option<Problem> {
    let mut listed = problems.listed.iter();
    let damage = listed.find(|problem| problem.code.status().lost_data())?;
    let message = format!(
        "{}. Nothing of this {} can be used until then",
        damage.message,
        input_type.name()
    );
    Some(Problem {
        code: Code::Unreadable,
        message,
        ..damage.clone()
    })
}
