//! Tables for people: fitted to a terminal, with units, and without what says nothing.
//!
//! | Module | Job |
//! |---|---|
//! | `of_rows`, `plans`, `unit` | Give each column of a result its [`Role`], its title and its unit |
//! | this one | Leaves columns out, moves them to headings, and splits the rows into sections |
//! | `layout` | Shares the width among the columns that are left |
//! | `omissions` | Says in a footer what was hidden |

mod column;
mod layout;
mod of_rows;
mod omissions;
mod plans;
#[cfg(test)]
mod tests;
mod unit;

use std::ops::Range;

pub(crate) use self::column::{Column, Role};
pub(crate) use self::of_rows::{Origin, draw_rows};
pub(crate) use self::omissions::Omissions;
use super::fit::wrap;

/// What stands between two entries of a heading.
const HEADING_GAP: &str = "   ";

/// The whole of `columns` as one table.
pub(crate) fn draw(columns: &[Column], width: usize, omissions: &mut Omissions) -> String {
    draw_sections(columns, &[], width, omissions)
}

/// A table for each of `sections`, which are ranges of rows. With none, all the rows are one.
fn draw_sections(
    columns: &[Column],
    sections: &[Range<usize>],
    width: usize,
    omissions: &mut Omissions,
) -> String {
    let all_rows = 0..columns.first().map_or(0, Column::row_count);
    let mut shown = Vec::new();
    for column in columns {
        if column.role == Role::Key {
            omissions.add_key(column);
        } else if column.says_nothing_of(&all_rows) {
            omissions.add_empty(column);
        } else {
            omissions.add_filled(column);
            shown.push(column);
        }
    }
    let frame = layout::Frame {
        width,
        names_notes: columns.iter().filter(|it| it.role == Role::Note).count() > 1,
    };

    let mut text = take_heading(&mut shown, &all_rows, width);
    if all_rows.len() == 1 && !layout::fits_whole(&shown, &all_rows, width) {
        // One row has room for everything if it runs down the screen.
        return spaced(text) + &frame.records(&shown, &all_rows);
    }
    if sections.len() < 2 {
        return spaced(text) + &frame.table(&shown, &all_rows, omissions);
    }
    for rows in sections {
        let mut shown = shown.clone();
        shown.retain(|column| !column.says_nothing_of(rows));
        text = spaced(text) + &take_heading(&mut shown, rows, width);
        text += &frame.table(&shown, rows, omissions);
    }
    text
}

/// `text`, and an empty line after it unless there is none.
fn spaced(text: String) -> String {
    if text.is_empty() { text } else { text + "\n" }
}

/// Takes from `columns` those that have one value in `rows`, and gives the lines that state them.
fn take_heading(columns: &mut Vec<&Column>, rows: &Range<usize>, width: usize) -> String {
    let is_crowded = !layout::fits_whole(columns, rows, width);
    let moves = |column: &&Column| {
        let may_move = match column.role {
            Role::Context | Role::Aside => true,
            Role::Main | Role::Key => false,
            Role::Asked => is_crowded && rows.len() > 1,
            Role::Detail(_) | Role::Extra | Role::Note => rows.len() > 1,
        };
        may_move && column.is_constant_in(rows)
    };
    let (moved, left): (Vec<_>, Vec<_>) = columns.iter().copied().partition(moves);
    // A heading alone would not show how many rows there are.
    if moved.is_empty() || left.is_empty() {
        return String::new();
    }
    *columns = left;
    let entry_of = |column: &Column| format!("{}: {}", column.title, column.cell(rows.start));
    let (notes, others): (Vec<_>, Vec<_>) = moved.into_iter().partition(|it| it.role == Role::Note);
    let mut heading = String::new();
    if !others.is_empty() {
        let entries: Vec<_> = others.into_iter().map(entry_of).collect();
        heading += &wrap::pieces_beside("", &entries, HEADING_GAP, width);
    }
    for note in notes {
        heading += &wrap::beside("", &entry_of(note), width);
    }
    heading
}
