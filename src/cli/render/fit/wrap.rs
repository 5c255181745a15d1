//! Prose in lines of a given width.

use super::{padded, widest, width};

/// A line never breaks between a number and one of these.
const UNITS: [&str; 9] = ["ns", "µs", "ms", "s", "B", "KiB", "MiB", "GiB", "TiB"];
/// A word that is longer than a line breaks after one of these, if it can.
const JOINTS: [char; 5] = ['/', '_', ',', '.', '-'];
/// Any character fits in this.
const MIN_ROOM: usize = 2;
/// For text under a margin that is too wide to stand beside it.
const INDENT: &str = "    ";

/// Lines of at most `room`, with no line endings. No word is lost or shortened.
pub(crate) fn lines(text: &str, room: usize) -> Vec<String> {
    pack(&[text], "", room)
}

/// Lines of `pieces` with `gap` between them. A piece breaks only if it is longer than a line.
pub(crate) fn pack(pieces: &[impl AsRef<str>], gap: &str, room: usize) -> Vec<String> {
    let mut filler = Filler {
        room: room.max(MIN_ROOM),
        full_lines: Vec::new(),
        line: String::new(),
    };
    for piece in pieces {
        filler.add(gap, piece.as_ref());
    }
    filler.end_line();
    filler.full_lines
}

/// `text` in a block to the right of `margin`, with line endings.
pub(crate) fn beside(margin: &str, text: &str, max_width: usize) -> String {
    pieces_beside(margin, &[text], "", max_width)
}

/// As [`beside`], for the pieces that [`pack`] takes.
pub(crate) fn pieces_beside(
    margin: &str,
    pieces: &[impl AsRef<str>],
    gap: &str,
    max_width: usize,
) -> String {
    let margin_width = width(margin);
    let block = pack(pieces, gap, max_width.saturating_sub(margin_width));
    if margin_width > max_width / 2 && (block.len() > 1 || margin_width + MIN_ROOM > max_width) {
        let above = beside("", margin.trim_end(), max_width);
        let below = pack(pieces, gap, max_width.saturating_sub(INDENT.len()));
        return above + &hang(INDENT, &below);
    }
    hang(margin, &block)
}

/// A line or more for each term, with the meanings aligned. A term that would leave the others'
/// meanings little room is not counted in that.
pub(crate) fn glossary(entries: &[(String, String)], max_width: usize) -> String {
    let terms = entries.iter().map(|(term, _)| term);
    let term_width = widest(terms.filter(|term| width(term) <= max_width / 3));
    let line_of = |(term, meaning): &(String, String)| {
        beside(&(padded(term, term_width) + "  "), meaning, max_width)
    };
    entries.iter().map(line_of).collect()
}

/// The first line after `margin`, and the others under the first.
pub(crate) fn hang(margin: &str, lines: &[impl AsRef<str>]) -> String {
    let indent = " ".repeat(width(margin));
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        let before = if index == 0 { margin } else { &indent };
        text += format!("{before}{}", line.as_ref()).trim_end();
        text.push('\n');
    }
    text
}

struct Filler {
    room: usize,
    full_lines: Vec<String>,
    line: String,
}

impl Filler {
    fn add(&mut self, gap: &str, piece: &str) {
        let piece_width = width(piece);
        if piece_width > self.room {
            let (inner_gap, parts) = split(piece);
            for (index, part) in parts.into_iter().enumerate() {
                self.add(if index == 0 { gap } else { inner_gap }, part);
            }
            return;
        }
        if width(&self.line) + width(gap) + piece_width > self.room && !self.line.is_empty() {
            self.end_line();
        }
        if !self.line.is_empty() {
            self.line += gap;
        }
        self.line += piece;
    }

    fn end_line(&mut self) {
        self.full_lines.push(self.line.trim_end().to_owned());
        self.line.clear();
    }
}

/// The largest parts that `text` can break into, and what stands between them.
fn split(text: &str) -> (&'static str, Vec<&str>) {
    let ways = [
        (" ", phrases(text)),
        (" ", text.split(' ').collect()),
        ("", text.split_inclusive(JOINTS).collect()),
    ];
    let coarsest = ways.into_iter().find(|(_, parts)| parts.len() > 1);
    coarsest.unwrap_or_else(|| ("", text.split_inclusive(|_| true).collect()))
}

/// Words, except that a quantity or something in backticks is one phrase.
fn phrases(text: &str) -> Vec<&str> {
    let mut phrases = Vec::new();
    let (mut start, mut is_in_backticks) = (0, false);
    for (index, character) in text.char_indices() {
        is_in_backticks ^= character == '`';
        if character == ' ' && !is_in_backticks && !is_in_quantity(text, index) {
            phrases.push(&text[start..index]);
            start = index + 1;
        }
    }
    phrases.push(&text[start..]);
    phrases
}

fn is_in_quantity(text: &str, space_index: usize) -> bool {
    let mut words_after = text[space_index + 1..].split(|it: char| !it.is_alphabetic());
    text[..space_index].ends_with(|it: char| it.is_ascii_digit())
        && words_after.next().is_some_and(|word| UNITS.contains(&word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_quantity_and_a_command_stay_on_one_line() {
        assert_eq!(
            lines("it took 12 ms, or so", 11),
            ["it took", "12 ms, or", "so"]
        );
        assert_eq!(
            lines("see `analyze steps` now", 16),
            ["see", "`analyze steps`", "now"]
        );
    }

    #[test]
    fn a_long_word_breaks_at_its_joints_and_then_anywhere() {
        assert_eq!(
            lines("in model/block/dense", 10),
            ["in model/", "block/", "dense"]
        );
        assert_eq!(lines("畳み込み層", 5), ["畳み", "込み", "層"]);
    }

    #[test]
    fn a_wide_margin_gets_a_line_of_its_own() {
        assert_eq!(beside("1. ", "one two three", 10), "1. one two\n   three\n");
        assert_eq!(
            beside("allocator  ", "one two three", 16),
            "allocator\n    one two\n    three\n"
        );
    }

    proptest! {
        #[test]
        fn every_line_fits_and_only_spaces_are_lost(
            margin in "[a層 ]{0,30}",
            text in "[a1s層`/ ]{0,80}",
            max_width in 10_usize..50,
        ) {
            let wrapped = beside(&margin, &text, max_width);
            prop_assert!(wrapped.lines().all(|line| width(line) <= max_width), "{wrapped}");
            prop_assert_eq!(wrapped.replace([' ', '\n'], ""), (margin + &text).replace(' ', ""));
        }
    }
}
