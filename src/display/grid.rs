//! Rows of text in aligned columns, for a terminal or for Markdown.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// A narrower column would show too little of a name to be of use.
const MIN_SHORTENED_WIDTH: usize = 24;

/// A whole table, whose first row is its header. The other arguments are those of [`Grid::new`].
pub(crate) fn lay_out(
    rows: &[Vec<String>],
    is_numeric: Vec<bool>,
    is_markdown: bool,
    max_width: Option<usize>,
) -> String {
    Grid::new(rows, is_numeric, is_markdown, max_width).start(rows)
}

/// Cells must already be escaped.
pub(crate) struct Grid {
    widths: Vec<usize>,
    is_numeric: Vec<bool>,
    is_markdown: bool,
    shortens: bool,
}

impl Grid {
    /// Sizes the columns to `sample`, which includes the header. With `max_width`, long text is shortened to fit.
    pub(crate) fn new(
        sample: &[Vec<String>],
        is_numeric: Vec<bool>,
        is_markdown: bool,
        max_width: Option<usize>,
    ) -> Grid {
        let width_of = |column: usize| {
            sample
                .iter()
                .map(|row| row[column].width())
                .max()
                .unwrap_or(0)
                .max(3)
        };
        let mut widths: Vec<_> = (0..is_numeric.len()).map(width_of).collect();
        while max_width.is_some_and(|max_width| {
            widths.iter().map(|width| width + 2).sum::<usize>() > max_width + 2
        }) {
            let texts = widths
                .iter_mut()
                .zip(&is_numeric)
                .filter(|(width, is_numeric)| !**is_numeric && **width > MIN_SHORTENED_WIDTH);
            let Some((widest, _)) = texts.max() else {
                break;
            };
            *widest = (*widest - 1).min(max_width.unwrap_or(0).max(MIN_SHORTENED_WIDTH));
        }
        Grid {
            widths,
            is_numeric,
            is_markdown,
            shortens: max_width.is_some(),
        }
    }

    /// The header, a rule, and the rows that follow the header in `rows`.
    pub(crate) fn start(&self, rows: &[Vec<String>]) -> String {
        let dashes = |(width, is_numeric): (&usize, &bool)| {
            "-".repeat(width - 1)
                + if self.is_markdown && *is_numeric {
                    ":"
                } else {
                    "-"
                }
        };
        let rule = self
            .widths
            .iter()
            .zip(&self.is_numeric)
            .map(dashes)
            .collect();
        rows.iter()
            .take(1)
            .chain([&rule])
            .chain(rows.iter().skip(1))
            .map(|row| self.line(row))
            .collect()
    }

    pub(crate) fn line(&self, cells: &[String]) -> String {
        let pad = |((cell, width), is_numeric): ((&String, &usize), &bool)| {
            let cell = if self.shortens && !is_numeric {
                shorten(cell, *width)
            } else {
                cell.clone()
            };
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            if *is_numeric {
                padding + &cell
            } else {
                cell + &padding
            }
        };
        let cells: Vec<_> = cells
            .iter()
            .zip(&self.widths)
            .zip(&self.is_numeric)
            .map(pad)
            .collect();
        if self.is_markdown {
            format!("| {} |\n", cells.join(" | "))
        } else {
            format!("{}\n", cells.join("  ").trim_end())
        }
    }
}

/// Cuts from the middle, since an op's name says most at its two ends.
pub(crate) fn shorten(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let take = |characters: &mut dyn Iterator<Item = char>, mut room: usize| -> Vec<char> {
        characters
            .take_while(|it| {
                room.checked_sub(it.width().unwrap_or(0))
                    .map(|left| room = left)
                    .is_some()
            })
            .collect()
    };
    let (head, tail) = (
        take(&mut text.chars(), width / 2),
        take(&mut text.chars().rev(), width.saturating_sub(1) / 2),
    );
    head.into_iter()
        .chain(['…'])
        .chain(tail.into_iter().rev())
        .collect()
}
