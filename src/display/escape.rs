//! Text from a profile stays text, wherever it is shown.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, and the marks that reorder or break a line.
fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn replace(
    text: &str,
    is_replaced: impl Fn(char) -> bool,
    write: impl Fn(char, &mut String),
) -> Cow<'_, str> {
    if !text.contains(&is_replaced) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    text.chars().for_each(|character| {
        if is_replaced(character) {
            write(character, &mut escaped)
        } else {
            escaped.push(character)
        }
    });
    escaped.into()
}

/// One line that cannot move a terminal's cursor or change its colours.
pub(crate) fn terminal(text: &str) -> Cow<'_, str> {
    replace(text, is_unsafe, |character, out| {
        out.extend(character.escape_default())
    })
}

/// One line that Markdown shows as it is, in a table cell or outside.
pub(crate) fn markdown(text: &str) -> String {
    let text = terminal(text);
    let mut escaped = String::with_capacity(text.len());
    for (index, character) in text.char_indices() {
        let is_word = |neighbour: Option<char>| neighbour.is_some_and(char::is_alphanumeric);
        let is_inside_word = || {
            is_word(text[..index].chars().next_back()) && is_word(text[index + 1..].chars().next())
        };
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_inside_word() => escaped.push('_'),
            '\\' | '|' | '`' | '*' | '_' | '[' | ']' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// A CSV cell. Empty text is quoted, which tells it from NULL.
pub(crate) fn csv(text: &str) -> Cow<'_, str> {
    let needs_quotes = text.is_empty() || text.contains([',', '"', '\n', '\r']);
    if needs_quotes {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text.into()
    }
}

/// Finished JSON with the controls escaped that JSON allows raw but a terminal obeys.
pub(crate) fn json(encoded: &str) -> Cow<'_, str> {
    replace(
        encoded,
        |character| character > '~' && is_unsafe(character),
        |character, out| {
            let _ = write!(out, "\\u{:04x}", u32::from(character));
        },
    )
}
