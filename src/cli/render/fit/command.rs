//! A command for pasting into a shell: quoted, and continued with backslashes where it is long.

use std::ffi::OsStr;

use super::width;
use crate::display::shell::{Unit, quote, units_of};

/// What ends a line that another continues.
const CONTINUATION: &str = " \\";
/// How much further the continuing lines are indented.
const HANG: &str = "  ";

/// The command in lines that start with `indent`. Each of `words` is one argument.
pub(crate) fn pasteable(words: &[impl AsRef<OsStr>], indent: &str, max_width: usize) -> String {
    let room = max_width.saturating_sub(CONTINUATION.len());
    let words: Vec<_> = words.iter().map(|word| units_of(word.as_ref())).collect();
    let quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
    let whole = format!("{indent}{}", quoted.join(" "));
    if width(&whole) <= max_width {
        return whole + "\n";
    }

    let mut text = String::new();
    let mut line = indent.to_owned();
    for (index, word) in words.iter().enumerate() {
        let mut needed = width(&quoted[index]);
        // A flag goes to the next line with its value.
        if quoted[index].starts_with("--") && !quoted[index].contains('=') {
            needed += quoted.get(index + 1).map_or(0, |value| 1 + width(value));
        }
        if index > 0 && width(&line) + 1 + needed > room {
            text += &format!("{line}{CONTINUATION}\n");
            line = format!("{indent}{HANG}");
        } else if index > 0 {
            line.push(' ');
        }
        let mut rest = &word[..];
        loop {
            let (part, after) =
                rest.split_at(fitting_length(rest, room.saturating_sub(width(&line))));
            line += &quote(part);
            if after.is_empty() {
                break;
            }
            // Any space here, even an indent, would make two words of one.
            text += &format!("{}\\\n", std::mem::take(&mut line));
            rest = after;
        }
    }
    text + &line + "\n"
}

/// How many of the first `units` go on a line with `room` left: all, or else up to the end of a
/// folder's name, or else as many as fit. It is at least one, so that any word comes to an end.
fn fitting_length(units: &[Unit], room: usize) -> usize {
    let fits = |length: &usize| width(&quote(&units[..*length])) <= room;
    let Some(most) = (1..=units.len()).take_while(fits).last() else {
        return units.len().min(1);
    };
    let ends_folder = |length: &usize| matches!(units[length - 1], Unit::Character('/'));
    match most < units.len() {
        true => (most / 2 + 1..=most).rfind(ends_folder).unwrap_or(most),
        false => most,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::render::fit::UNLIMITED;

    #[test]
    fn only_what_a_shell_would_change_is_quoted() {
        let words = ["go", "logs/a-1", "rank 3", "it's", "$(x)", "", "a\u{1b}[2J"];
        assert_eq!(
            pasteable(&words, "", UNLIMITED),
            "go logs/a-1 'rank 3' 'it'\\''s' '$(x)' '' a$'\\x1b''[2J'\n"
        );
    }

    #[test]
    fn a_long_command_is_continued_and_a_long_path_has_no_space_put_in() {
        let words = [
            "steplake",
            "analyze",
            "--run",
            "train",
            "/data/experiments/january/logs",
        ];
        let expected = [
            r"  steplake analyze \",
            r"    --run train \",
            r"    /data/experiments/\",
            "january/logs",
        ];
        assert_eq!(
            Vec::from_iter(pasteable(&words, "  ", 26).lines()),
            expected
        );
    }
}
