//! Text that has to fit a width: one name, or a whole table.
//!
//! Widths count a terminal's cells, of which a character can take none, one or two.

#[cfg(feature = "cli")]
mod layout;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[cfg(feature = "cli")]
pub(crate) use self::layout::{Grid, lay_out};

/// Cuts from the middle, since an op's name says most at its two ends.
pub(crate) fn shorten(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let head_bytes = bytes_that_fit(text.chars(), width / 2);
    let tail_bytes = bytes_that_fit(text.chars().rev(), width.saturating_sub(1) / 2);
    format!(
        "{}…{}",
        &text[..head_bytes],
        &text[text.len() - tail_bytes..]
    )
}

/// The size of as many of the first `characters` as fit in `width`.
fn bytes_that_fit(characters: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used_width = 0;
    let mut size_bytes = 0;
    for character in characters {
        used_width += character.width().unwrap_or(0);
        if used_width > width {
            break;
        }
        size_bytes += character.len_utf8();
    }
    size_bytes
}
