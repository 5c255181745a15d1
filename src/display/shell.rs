//! Quoting a word for a shell, so that nothing in it is expanded.

use std::ffi::OsStr;

use super::escape;

/// The smallest part of a word.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Character(char),
    /// Of what is not UTF-8, or of a character that a terminal would act on.
    Byte(u8),
}

pub(crate) fn units_of(word: &OsStr) -> Vec<Unit> {
    let mut units = Vec::new();
    for chunk in word.as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            let text = character.to_string();
            if escape::terminal(&text) == text {
                units.push(Unit::Character(character));
            } else {
                units.extend(text.bytes().map(Unit::Byte));
            }
        }
        units.extend(chunk.invalid().iter().copied().map(Unit::Byte));
    }
    units
}

/// Nothing in single quotes is special to a POSIX shell. Bytes need `$'…'`, which bash, zsh and
/// POSIX.1-2024 have.
pub(crate) fn quote(units: &[Unit]) -> String {
    if units.is_empty() {
        return "''".to_owned();
    }
    let is_byte = |unit: &Unit| matches!(unit, Unit::Byte(_));
    let mut quoted = String::new();
    for stretch in units.chunk_by(|a, b| is_byte(a) == is_byte(b)) {
        let mut text = String::new();
        for unit in stretch {
            match unit {
                Unit::Character('\'') => text += r"'\''",
                Unit::Character(character) => text.push(*character),
                Unit::Byte(byte) => text += &format!(r"\x{byte:02x}"),
            }
        }
        quoted += &if is_byte(&stretch[0]) {
            format!("$'{text}'")
        } else if is_plain(&text) {
            text
        } else {
            format!("'{text}'")
        };
    }
    quoted
}

fn is_plain(text: &str) -> bool {
    let is_harmless = |it: char| it.is_ascii_alphanumeric() || "_-./:,+@=".contains(it);
    // zsh takes `=name` for the path of that program.
    text.chars().all(is_harmless) && !text.starts_with('=')
}
