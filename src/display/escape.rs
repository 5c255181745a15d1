//! Escaping, so that text from a profile stays text wherever it is shown.

use std::borrow::Cow;

/// Whether a terminal or a viewer would act on the character rather than show it.
fn is_acted_on(character: char) -> bool {
    // The line and paragraph separators, then the marks that embed or override a direction.
    let breaks_or_reorders = matches!(character, '\u{2028}'..='\u{202e}');
    let isolates_direction = matches!(character, '\u{2066}'..='\u{2069}');
    character.is_control() || breaks_or_reorders || isolates_direction
}

/// One line that cannot move a terminal's cursor or change its colours.
pub(crate) fn terminal(text: &str) -> Cow<'_, str> {
    if !text.contains(is_acted_on) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_acted_on(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// One line that Markdown shows as it is, in a table cell or outside.
#[cfg(feature = "cli")]
pub(crate) fn markdown(text: &str) -> String {
    let text = terminal(text);
    let mut escaped = String::with_capacity(text.len());
    for (index, character) in text.char_indices() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // Inside a word it is not emphasis, and op names read better without backslashes.
            '_' if is_inside_word(&text, index) => escaped.push('_'),
            '\\' | '|' | '`' | '*' | '_' | '[' | ']' | '~' | '$' => {
                escaped.push('\\');
                escaped.push(character);
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Whether there is a letter or a digit on each side of the ASCII character at `index`.
#[cfg(feature = "cli")]
fn is_inside_word(text: &str, index: usize) -> bool {
    text[..index].ends_with(char::is_alphanumeric)
        && text[index + 1..].starts_with(char::is_alphanumeric)
}

/// A CSV cell. Empty text is quoted, which tells it from NULL.
#[cfg(feature = "cli")]
pub(crate) fn csv(text: &str) -> Cow<'_, str> {
    let needs_quotes = text.is_empty() || text.contains([',', '"', '\n', '\r']);
    if needs_quotes {
        Cow::Owned(format!("\"{}\"", text.replace('"', "\"\"")))
    } else {
        Cow::Borrowed(text)
    }
}

/// Text that a spreadsheet would run gets an apostrophe first, which keeps it text (OWASP, "CSV
/// Injection"). A number stays as it is.
#[cfg(feature = "cli")]
pub(crate) fn formula(text: &str) -> Cow<'_, str> {
    // Some spreadsheets pass over white space first.
    let would_run = text.trim_start().starts_with(['=', '+', '-', '@']);
    match would_run && text.parse::<f64>().is_err() {
        true => Cow::Owned(format!("'{text}")),
        false => Cow::Borrowed(text),
    }
}

/// Finished JSON, with the characters escaped that JSON allows raw but a terminal acts on.
#[cfg(feature = "cli")]
pub(crate) fn json(encoded: &str) -> Cow<'_, str> {
    if !encoded.contains(is_left_raw_by_json) {
        return Cow::Borrowed(encoded);
    }
    let mut escaped = String::with_capacity(encoded.len());
    for character in encoded.chars() {
        if is_left_raw_by_json(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// An encoder has already escaped the controls below the space. Any that remain are its layout.
#[cfg(feature = "cli")]
fn is_left_raw_by_json(character: char) -> bool {
    character > '~' && is_acted_on(character)
}
