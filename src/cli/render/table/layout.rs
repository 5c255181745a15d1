//! Shares a terminal's width among columns, and draws them.

use std::collections::HashSet;
use std::ops::Range;

use super::{Column, Omissions, Role};
use crate::cli::render::fit::{padded, shorten, widest, width, wrap};

const GAP: &str = "  ";
const NOTE_INDENT: &str = "    ";
const MAX_TITLE_LINES: usize = 2;
/// The engine names a result after its expression, which can be of any length.
const MAX_TITLE_WIDTH: usize = 40;

/// A narrower column would show too little of a name to be of use.
const MIN_TEXT_WIDTH: usize = 12;
/// Text that is not needed is left out rather than cut below this, which holds a date and a time.
const MIN_OPTIONAL_TEXT_WIDTH: usize = 20;

/// The shares of the width that a column of text keeps, unless it is whole in less.
#[derive(Clone, Copy)]
struct TextRoom {
    needed_percent: usize,
    optional_percent: usize,
}

const LEAST_ROOM: TextRoom = TextRoom {
    needed_percent: 0,
    optional_percent: 20,
};
/// Text is cut this far to let in a detail.
const ROOM_BESIDE_DETAILS: TextRoom = TextRoom {
    needed_percent: 30,
    ..LEAST_ROOM
};
/// An extra is shown only if all text, its own too, can be read well.
const ROOM_BESIDE_EXTRAS: TextRoom = TextRoom {
    needed_percent: 60,
    optional_percent: 40,
};

/// Whether the columns fit with nothing shortened. Notes are apart, since they are wrapped.
pub(super) fn fits_whole(columns: &[&Column], rows: &Range<usize>, max_width: usize) -> bool {
    let in_table = columns.iter().filter(|column| column.role != Role::Note);
    let widths = in_table.map(|column| {
        let cells = rows.clone().map(|row| column.cell(row));
        widest(cells).max(width(&column.title))
    });
    line_width(widths) <= max_width
}

fn line_width(column_widths: impl Iterator<Item = usize>) -> usize {
    let with_gaps: usize = column_widths.map(|width| width + GAP.len()).sum();
    with_gaps.saturating_sub(GAP.len())
}

/// What all the tables of one result have in common.
pub(super) struct Frame {
    pub width: usize,
    /// Whether a note starts with its column's title, as it must if there are several.
    pub names_notes: bool,
}

/// A column in one table.
struct Slot<'a> {
    column: &'a Column,
    title: String,
    cells: Vec<String>,
    /// Of its widest cell.
    whole_width: usize,
    /// The least in which its title can be drawn.
    title_width: usize,
    is_shown: bool,
    width: usize,
}

impl Frame {
    /// If even the needed columns do not fit side by side, the rows are drawn as records.
    pub(super) fn table(
        &self,
        columns: &[&Column],
        rows: &Range<usize>,
        omissions: &mut Omissions,
    ) -> String {
        let (notes, in_table): (Vec<&Column>, Vec<&Column>) =
            columns.iter().partition(|column| column.role == Role::Note);
        let mut slots = slots_of(&in_table, rows);
        self.choose(&mut slots);
        if !slots.iter().any(|slot| slot.is_shown)
            || self.width_with(&slots, LEAST_ROOM) > self.width
        {
            return self.records(columns, rows);
        }
        for slot in slots.iter().filter(|slot| !slot.is_shown) {
            omissions.add_without_room(slot.column);
        }
        slots.retain(|slot| slot.is_shown);
        self.share_width(&mut slots);
        for slot in slots
            .iter_mut()
            .filter(|slot| slot.whole_width > slot.width)
        {
            slot.cells = shorten::distinct(&slot.cells, slot.width);
            omissions.has_shortened = true;
        }

        let mut text = header(&slots);
        for (index, row) in rows.clone().enumerate() {
            text += &line(&slots, |slot| slot.cells[index].clone());
            for note in notes.iter().filter(|note| note.values[row].is_some()) {
                let prose = match self.names_notes {
                    true => format!("{}: {}", note.title, note.cell(row)),
                    false => note.cell(row),
                };
                text += &wrap::beside(NOTE_INDENT, &prose, self.width);
            }
        }
        text
    }

    /// A line for each value, and an empty line between rows. Nothing is shortened.
    pub(super) fn records(&self, columns: &[&Column], rows: &Range<usize>) -> String {
        let margin_width = widest(columns.iter().map(|column| &column.title));
        let record = |row| -> String {
            let line_of = |column: &&Column| {
                let margin = padded(&column.title, margin_width.min(self.width / 3)) + GAP;
                wrap::beside(&margin, &column.cell(row), self.width)
            };
            columns.iter().map(line_of).collect()
        };
        rows.clone().map(record).collect::<Vec<_>>().join("\n")
    }

    /// Shows the needed columns, and then each of the others that there is room for.
    fn choose(&self, slots: &mut [Slot<'_>]) {
        let mut optional = Vec::new();
        for (position, slot) in slots.iter().enumerate().filter(|(_, slot)| !slot.is_shown) {
            optional.push(match slot.column.role {
                _ if tells_rows_apart(slot, slots) => (0, position, ROOM_BESIDE_DETAILS),
                Role::Detail(rank) => (1 + rank, position, ROOM_BESIDE_DETAILS),
                _ => (usize::MAX, position, ROOM_BESIDE_EXTRAS),
            });
        }
        optional.sort_by_key(|(rank, ..)| *rank);
        for (_, position, text_room) in optional {
            slots[position].is_shown = true;
            slots[position].is_shown = self.width_with(slots, text_room) <= self.width;
        }
    }

    /// Of a line of the shown columns, with their text cut to `text_room`.
    fn width_with(&self, slots: &[Slot<'_>], text_room: TextRoom) -> usize {
        let shown = slots.iter().filter(|slot| slot.is_shown);
        line_width(shown.map(|slot| self.slot_width(slot, text_room)))
    }

    fn slot_width(&self, slot: &Slot<'_>, text_room: TextRoom) -> usize {
        let (percent, min_width) = match slot.column.is_needed() {
            true => (text_room.needed_percent, MIN_TEXT_WIDTH),
            false => (text_room.optional_percent, MIN_OPTIONAL_TEXT_WIDTH),
        };
        let room = match slot.column.is_numeric {
            true => slot.whole_width,
            false => (self.width * percent / 100).max(min_width),
        };
        slot.whole_width.min(room).max(slot.title_width)
    }

    /// What is to spare goes to the needed text, then to other text, and last to the titles.
    fn share_width(&self, slots: &mut [Slot<'_>]) {
        let mut spare = self.width - self.width_with(slots, LEAST_ROOM);
        for slot in slots.iter_mut() {
            slot.width = self.slot_width(slot, LEAST_ROOM);
        }
        while spare > 0 {
            let cut = slots
                .iter_mut()
                .filter(|slot| slot.width < slot.whole_width);
            let Some(neediest) = cut.min_by_key(|it| (!it.column.is_needed(), it.width)) else {
                break;
            };
            neediest.width += 1;
            spare -= 1;
        }
        let lack_of = |slot: &Slot<'_>| width(&slot.title).saturating_sub(slot.width);
        if slots.iter().map(lack_of).sum::<usize>() <= spare {
            for slot in slots {
                slot.width += lack_of(slot);
            }
        }
    }
}

fn slots_of<'a>(columns: &[&'a Column], rows: &Range<usize>) -> Vec<Slot<'a>> {
    let titles: Vec<_> = columns.iter().map(|column| &column.title).collect();
    let slot_of = |(column, title): (&&'a Column, String)| {
        let cells: Vec<_> = rows.clone().map(|row| column.cell(row)).collect();
        Slot {
            column,
            whole_width: widest(&cells),
            title_width: least_title_width(&title),
            title,
            cells,
            is_shown: column.is_needed(),
            width: 0,
        }
    };
    let titles = shorten::distinct(&titles, MAX_TITLE_WIDTH);
    columns.iter().zip(titles).map(slot_of).collect()
}

fn least_title_width(title: &str) -> usize {
    let longest_word = widest(title.split_inclusive([' ', '_']).map(str::trim_end));
    let fits = |room: &usize| wrap::lines(title, *room).len() <= MAX_TITLE_LINES;
    (longest_word..width(title))
        .find(fits)
        .unwrap_or(width(title))
}

/// Whether `slot` has text that differs between rows which the needed text would leave alike, as
/// the module does for two ops of one name.
fn tells_rows_apart(slot: &Slot<'_>, all: &[Slot<'_>]) -> bool {
    let is_label = |other: &&Slot<'_>| {
        let column = other.column;
        column.role == Role::Context || (column.is_needed() && !column.is_numeric)
    };
    let labels_of = |row: usize| -> Vec<&str> {
        let labels = all.iter().filter(is_label);
        labels.map(|label| label.cells[row].as_str()).collect()
    };
    let rows = || 0..slot.cells.len();
    let without: HashSet<_> = rows().map(labels_of).collect();
    let with: HashSet<_> = rows()
        .map(|row| (labels_of(row), &slot.cells[row]))
        .collect();
    !slot.column.is_numeric && all.iter().any(|it| is_label(&it)) && with.len() > without.len()
}

/// The titles, each ending on the last of their lines, and a rule.
fn header(slots: &[Slot<'_>]) -> String {
    let lines_of = |slot: &Slot<'_>| wrap::lines(&slot.title, slot.width);
    let height = slots.iter().map(|slot| lines_of(slot).len()).max();
    let mut text = String::new();
    for lines_below in (0..height.unwrap_or(0)).rev() {
        text += &line(slots, |slot| {
            lines_of(slot)
                .into_iter()
                .nth_back(lines_below)
                .unwrap_or_default()
        });
    }
    text + &line(slots, |slot| "-".repeat(slot.width))
}

fn line(slots: &[Slot<'_>], cell_of: impl Fn(&Slot<'_>) -> String) -> String {
    let aligned = |slot: &Slot<'_>| {
        let cell = cell_of(slot);
        match slot.column.is_numeric {
            true => " ".repeat(slot.width.saturating_sub(width(&cell))) + &cell,
            false => padded(&cell, slot.width),
        }
    };
    let cells: Vec<_> = slots.iter().map(aligned).collect();
    format!("{}\n", cells.join(GAP).trim_end())
}
