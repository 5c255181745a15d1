//! Text as editors and shells save it: with a byte-order mark, or as UTF-16.

use std::borrow::Cow;

/// The bytes as UTF-8, if they are UTF-16; otherwise as they are, less any byte-order mark.
pub(crate) fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    let ascii_in = |low: usize| {
        let pairs = bytes.chunks_exact(2).take(16);
        bytes.len() >= 8
            && pairs
                .into_iter()
                .all(|pair| pair[1 - low] == 0 && is_text_byte(pair[low]))
    };
    let (units, read): (_, fn([u8; 2]) -> u16) = match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => return rest.into(),
        [0xff, 0xfe, rest @ ..] => (rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => (rest, u16::from_be_bytes),
        _ if ascii_in(0) => (bytes, u16::from_le_bytes),
        _ if ascii_in(1) => (bytes, u16::from_be_bytes),
        _ => return bytes.into(),
    };
    let characters = char::decode_utf16(units.as_chunks().0.iter().copied().map(read));
    characters
        .map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect::<String>()
        .into_bytes()
        .into()
}

/// Escapes and backspaces count, for the colours and progress bars in log lines.
fn is_text_byte(byte: u8) -> bool {
    byte >= b' ' || matches!(byte, b'\t' | b'\n' | b'\r' | 0x0c | 0x1b | 0x08 | 0x1a)
}

/// Whether UTF-8 bytes begin like text.
pub(crate) fn is_text(utf8: &[u8]) -> bool {
    utf8.iter().take(1024).copied().all(is_text_byte)
}
