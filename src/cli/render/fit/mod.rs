//! Text that has to fit a terminal: prose is wrapped, names are shortened, and commands are
//! continued. Prose and names must already be escaped.
//!
//! Widths count a terminal's cells, of which a character can take none, one or two.

pub(crate) mod command;
pub(crate) mod shorten;
pub(crate) mod wrap;

use unicode_width::UnicodeWidthChar;

/// The width of a pipe or a file.
pub(crate) const UNLIMITED: usize = usize::MAX;

/// Many terminals draw the character before this one as an emoji, in two cells.
const EMOJI_SELECTOR: char = '\u{fe0f}';

/// A terminal that results are fitted to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Screen {
    pub width: usize,
    /// What turns the fitting off, for a footer to name.
    pub wide_switch: &'static str,
}

impl Screen {
    pub(crate) fn width_of(screen: Option<Screen>) -> usize {
        screen.map_or(UNLIMITED, |screen| screen.width)
    }
}

/// Where terminals disagree, as on joined emoji, this is the most that one takes.
pub(crate) fn width(text: &str) -> usize {
    text.chars().map(character_width).sum()
}

fn character_width(character: char) -> usize {
    match character {
        EMOJI_SELECTOR => 1,
        _ => character.width().unwrap_or(0),
    }
}

pub(crate) fn widest<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> usize {
    let widths = texts.into_iter().map(|text| width(text.as_ref()));
    widths.max().unwrap_or(0)
}

/// `text`, and the spaces that fill `room`.
pub(crate) fn padded(text: &str, room: usize) -> String {
    text.to_owned() + &" ".repeat(room.saturating_sub(width(text)))
}
