//! The protobuf text format, found among whatever else a file holds.
//!
//! People save a profile with `print(run_metadata)`, so log lines may stand before it, after it and
//! between its top-level fields. This module tells the fields from those lines, and [`syntax`]
//! parses each field.
//!
//! prost-reflect's parser stops at the first field that it does not know, and gives nothing of a
//! file that is cut off or has log lines in it. It is the reference in the tests.

mod syntax;

use self::syntax::{Parser, is_word_byte};
use super::root_fields::{self, RootField};
use super::tree::{Parsed, TextField};

/// Parses the top-level fields in `text`, passing over whatever else is around them.
pub(super) fn parse(text: &[u8]) -> Parsed<'_> {
    let mut parser = Parser::new(text, 0);
    let mut parsed = Parsed::default();
    let mut has_begun = false;
    while parsed.error.is_none() && parser.peek().is_some() {
        let start = parser.offset;
        let fields_before = parsed.tree.fields.len();
        let is_root_field = starts_root_field(&text[start..], true);
        has_begun |= is_root_field;

        // Whether this is a field shows only once it has been parsed as one.
        let result = parser.field(&mut parsed.tree, 0);
        let new_field = parsed.tree.fields.get(fields_before);
        let is_message = new_field.is_some_and(TextField::is_message);
        let is_newer_field = if is_message {
            has_begun || result.is_ok()
        } else {
            // Before the message, `loss: 0.5` is a log line. Within it, a line that holds just that
            // is taken for a field of a newer version.
            has_begun && result.is_ok() && parser.is_at_line_end()
        };
        if is_root_field || is_newer_field {
            parsed.error = result.err();
            continue;
        }

        // It is other text, which runs up to the next field that a profile can have.
        parsed.tree.fields.truncate(fields_before);
        let search_from = if is_message {
            parser.offset.max(start + 1)
        } else {
            start + 1
        };
        parser.offset = find_start(text, search_from).unwrap_or(text.len());
        if !has_begun {
            parsed.has_preamble = true;
            continue;
        }
        parsed.skipped_at.get_or_insert(start);
        if has_stray_brace(&text[start..parser.offset]) {
            parsed.error = Some(Parser::new(text, start).error("expected a field name"));
        }
    }
    parsed
}

/// Whether skipped text holds the end of a message whose beginning is gone. That is damage, and not
/// a log line.
fn has_stray_brace(skipped: &[u8]) -> bool {
    let mut lines = skipped.split(|byte| *byte == b'\n');
    skipped.starts_with(b"}") || lines.any(|line| line.trim_ascii() == b"}")
}

/// The first place from `from` on where a top-level field of some profile begins.
pub(super) fn find_start(text: &[u8], from: usize) -> Option<usize> {
    let mut offset = from;
    while let Some(&byte) = text.get(offset) {
        let previous = if offset == 0 { b'\n' } else { text[offset - 1] };
        let starts_line = matches!(previous, b'\n' | b'\r');
        if byte == b'#' && starts_line {
            offset += memchr::memchr2(b'\n', b'\r', &text[offset..])?;
        } else if !is_word_byte(previous) && starts_root_field(&text[offset..], starts_line) {
            return Some(offset);
        }
        offset += 1;
    }
    None
}

/// Whether `text` starts with a top-level field of some profile. A scalar such as `version: 1` is
/// common in the middle of a log line, so the caller says whether one counts.
fn starts_root_field(text: &[u8], may_be_scalar: bool) -> bool {
    let name_bytes = text
        .iter()
        .take(root_fields::MAX_NAME_BYTES)
        .take_while(|byte| is_word_byte(**byte))
        .count();
    let (name, rest) = text.split_at(name_bytes);
    match root_fields::find(name) {
        None => false,
        Some(RootField::Scalar) => may_be_scalar && rest.trim_ascii_start().starts_with(b":"),
        Some(RootField::Message) => {
            let rest = rest.trim_ascii_start();
            let value = rest.strip_prefix(b":").unwrap_or(rest).trim_ascii_start();
            matches!(value, [b'{' | b'<' | b'[', ..])
        }
    }
}
