//! Text files as editors and shells save them.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The text in some bytes.
pub(crate) struct Text<'a> {
    pub content: Cow<'a, str>,
    /// Whether some bytes were not valid, and are U+FFFD in `content`.
    pub has_replacements: bool,
}

/// Decodes UTF-8 or UTF-16, and drops a byte-order mark.
pub(crate) fn decode(bytes: &[u8]) -> Text<'_> {
    let (content, _, has_replacements) = encoding_if_unmarked(bytes).decode(bytes);
    Text {
        content,
        has_replacements,
    }
}

/// `iconv -t UTF-16LE` writes no byte-order mark, and such files have always been read. They
/// begin with ASCII, so every other byte is zero.
fn encoding_if_unmarked(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    }
}
