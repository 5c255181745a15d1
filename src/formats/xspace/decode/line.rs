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
    /// The offset in the file of each whole event, counted to the key of its field.
    pub(super) event_offsets: Vec<u32>,
    /// The first place where the line is cut off or damaged.
    pub(super) first_break: Option<Break<'a>>,
}

impl<'a> Line<'a> {
    /// Reads the line's own fields and finds its events. `message` is a part of `file`.
    pub(super) fn index(index: usize, message: &'a [u8], file: &[u8]) -> Line<'a> {
        let mut line = Line {
            index,
            offset: wire::offset_in(file, message) as u32,
            ..Line::default()
        };
        let mut fields = Fields::new(message);
        loop {
            let rest = line.add_short_events(fields.rest(), file);
            if rest.len() < fields.rest().len() {
                fields = Fields::new(rest);
            }
            let at = fields.rest();
            let Some(field) = fields.next() else { break };
            match (field.number, field.value) {
                _ if !field.is_whole => {}
                (4, Value::Bytes(_)) => line.event_offsets.push(wire::offset_in(file, at) as u32),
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
        line.event_offsets.shrink_to_fit();
        line
    }

    /// Takes the events at the start of `fields` whose length fits one byte, as nearly all do, and
    /// returns what follows them.
    #[inline]
    fn add_short_events(&mut self, mut fields: &'a [u8], file: &[u8]) -> &'a [u8] {
        const EVENT_KEY: u8 = wire::bytes(4) as u8;
        let mut offset = wire::offset_in(file, fields) as u32;
        while let [EVENT_KEY, length @ ..0x80, after @ ..] = fields
            && let Some(rest) = after.get(usize::from(*length)..)
        {
            self.event_offsets.push(offset);
            offset += 2 + u32::from(*length);
            fields = rest;
        }
        fields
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
