//! An `XLine`: a thread, a stream, or one kind of device event.
//!
//! Its fields are 1 `id`, 2 `name`, 3 `timestamp_ns`, 4 `events`, 9 `duration_ps`, 10 `display_id`
//! and 11 `display_name`.

use crate::wire::{self, Break, Fields, Value};

#[derive(Default)]
pub(crate) struct Line<'a> {
    /// The line's position among the lines of all planes.
    pub index: usize,
    /// Where the line's message starts in the file.
    pub offset: u32,
    pub id: i64,
    pub name: &'a [u8],
    pub display_id: i64,
    pub display_name: &'a [u8],
    /// The time from which the offsets of the line's events count.
    pub timestamp_ns: i64,
    pub duration_ps: i64,
    pub(super) event_count: usize,
    /// The first place where the line is cut off or damaged.
    pub(super) first_break: Option<Break<'a>>,
    message: &'a [u8],
}

impl<'a> Line<'a> {
    /// Reads the line's own fields and counts its events. `message` is a part of `file`.
    pub(super) fn index(index: usize, message: &'a [u8], file: &[u8]) -> Line<'a> {
        let mut line = Line {
            index,
            offset: wire::offset_in(file, message) as u32,
            message,
            ..Line::default()
        };
        let mut fields = Fields::new(message);
        loop {
            let at = fields.rest();
            let Some(field) = fields.next() else { break };
            match (field.number, field.value) {
                _ if !field.is_whole => {}
                (4, Value::Bytes(_)) => line.event_count += 1,
                (1, Value::Varint(value)) => line.id = value as i64,
                (2, Value::Bytes(text)) => line.name = text,
                (3, Value::Varint(value)) => line.timestamp_ns = value as i64,
                (9, Value::Varint(value)) => line.duration_ps = value as i64,
                (10, Value::Varint(value)) => line.display_id = value as i64,
                (11, Value::Bytes(text)) => line.display_name = text,
                (1..=4 | 9..=11, _) if line.first_break.is_none() => {
                    line.first_break = Some(Break::invalid(at));
                }
                _ => {}
            }
        }
        line.first_break = line.first_break.or(fields.broken);
        line
    }

    /// Appends the offset in the file of each whole event, counted to the key of its field.
    pub(super) fn add_event_offsets(&self, offsets: &mut Vec<u32>) {
        let mut fields = Fields::new(self.message);
        loop {
            let offset_in_line = self.message.len() - fields.rest().len();
            let Some(field) = fields.next() else { break };
            if field.is_whole && field.number == 4 && matches!(field.value, Value::Bytes(_)) {
                offsets.push(self.offset + offset_in_line as u32);
            }
        }
    }

    /// The line's name, or its display name if it has none.
    pub(crate) fn label(&self) -> &'a [u8] {
        if self.name.is_empty() {
            self.display_name
        } else {
            self.name
        }
    }
}
