//! Protobuf JSON, found among whatever else a file holds.
//!
//! A message is an object, a list is an array, and a map is an object with the map's keys. A `null`
//! leaves its field unset. Source: Protocol Buffers, "ProtoJSON Format",
//! <https://protobuf.dev/programming-guides/json/>.
//!
//! As with the text format, log lines may stand around the message, and those may be JSON too. This
//! module finds the objects that belong to the message, and [`visitor`] makes a tree of each.

mod visitor;

use super::root_fields;
use super::tree::{DOS_END_OF_FILE, Parsed, SyntaxError, TextField};

/// The longest escape in a JSON string is a surrogate pair, such as `\ud83d\ude00`.
const MAX_ESCAPE_BYTES: usize = 12;

/// Where the text begins if it is a JSON object, or else the first object that begins like a
/// profile.
pub(super) fn find_start(text: &[u8]) -> Option<usize> {
    let trimmed = text.trim_ascii_start();
    if from_first_key(trimmed).is_some() {
        return Some(text.len() - trimmed.len());
    }
    find_profile(text)
}

/// Where the first object begins whose first key is a top-level field of some profile.
pub(super) fn find_profile(text: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'{', text).find(|start| starts_profile(&text[*start..]))
}

fn starts_profile(text: &[u8]) -> bool {
    let Some(rest) = from_first_key(text) else {
        return false;
    };
    let head = &rest[..rest.len().min(root_fields::MAX_NAME_BYTES)];
    let key_bytes = memchr::memchr(b'"', head).unwrap_or(head.len());
    root_fields::find(&head[..key_bytes]).is_some()
}

/// What follows the opening quote of the first key, if `text` starts with an object that has one.
fn from_first_key(text: &[u8]) -> Option<&[u8]> {
    text.strip_prefix(b"{")?
        .trim_ascii_start()
        .strip_prefix(b"\"")
}

/// The content of the JSON string that `text` is, or that is its last line.
///
/// Python's `MessageToJson` returns a string, and `json.dump` of that encodes it a second time.
pub(super) fn unquote(text: &[u8]) -> Option<Vec<u8>> {
    let mut text = text.trim_ascii();
    if let Some(last_line_break) = memchr::memrchr(b'\n', text)
        && text[last_line_break + 1..].starts_with(b"\"{")
    {
        text = &text[last_line_break + 1..];
    }
    if !text.starts_with(b"\"") {
        return None;
    }
    let text = String::from_utf8_lossy(text);
    if let Ok(content) = serde_json::from_str::<String>(&text) {
        return Some(content.into_bytes());
    }
    // A cut-off string lacks its closing quote, and may end inside an escape.
    for end in (0..=text.len()).rev().take(MAX_ESCAPE_BYTES) {
        if let Some(kept) = text.get(..end)
            && let Ok(content) = serde_json::from_str::<String>(&format!("{kept}\""))
        {
            return Some(content.into_bytes());
        }
    }
    None
}

/// Parses the objects from `start` on as one message, passing over whatever else is around them.
pub(super) fn parse(text: &str, mut start: usize) -> Parsed<'_> {
    let mut parsed = Parsed {
        has_preamble: !text[..start].trim_ascii().is_empty(),
        ..Parsed::default()
    };
    loop {
        let rest = text[start..].trim_start_matches(is_space);
        start = text.len() - rest.len();
        if rest.is_empty() {
            return parsed;
        }
        let object = visitor::read_object(rest);
        let end = start + object.length_bytes;

        // An object that is cut off may have lost the keys that would show it to be a profile.
        let is_cut_off = object.error.as_ref().is_some_and(serde_json::Error::is_eof);
        if is_cut_off || object.fields.iter().any(is_root_field) {
            parsed.tree.fields.extend(object.fields);
            if let Some(error) = object.error {
                parsed.error = Some(syntax_error(&error, text, start));
                return parsed;
            }
            start = end;
            continue;
        }

        // It is other text, which runs up to the next object that begins like a profile.
        if parsed.tree.fields.is_empty() {
            parsed.has_preamble = true;
        } else {
            parsed.skipped_at.get_or_insert(start);
        }
        let search_from = end.max(start + 1).min(text.len());
        start = match find_profile(&text.as_bytes()[search_from..]) {
            Some(found) => search_from + found,
            None => text.len(),
        };
    }
}

fn is_space(character: char) -> bool {
    character.is_ascii_whitespace() || character == char::from(DOS_END_OF_FILE)
}

fn is_root_field(field: &TextField<'_>) -> bool {
    root_fields::find(field.name.as_bytes()).is_some()
}

/// Places an error in `text`. serde_json counts lines and columns from 1, and from `object_start`.
fn syntax_error(error: &serde_json::Error, text: &str, object_start: usize) -> SyntaxError {
    let earlier_lines = text[object_start..]
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    let line_start = object_start + earlier_lines.map(str::len).sum::<usize>();
    // serde_json gives the cause only as text, with its own position added.
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    SyntaxError {
        offset: (line_start + error.column().saturating_sub(1)).min(text.len()),
        cause: cause.to_owned(),
        is_at_end: error.is_eof(),
    }
}
