//! The top level of a trace: an object with `traceEvents`, or a bare list of events.

use memchr::{memchr_iter, memmem, memrchr_iter};

use super::event::Event;
use super::json::{Fault, Scanner, Value};

const EVENTS_KEY: &[u8] = b"traceEvents";

/// Where in the document a parser stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::formats::chrome) enum Place {
    Start,
    AmongKeys,
    AmongEvents,
    /// After the closing brace.
    End,
}

/// Takes what a parser finds. Offsets count from the start of the parsed bytes.
pub(in crate::formats::chrome) trait Visitor {
    fn event(&mut self, event: &Event<'_>);

    fn key(&mut self, _key: Value<'_>, _value: Value<'_>) {}

    fn broken_event(&mut self, _offset: usize) {}

    fn broken_key(&mut self, _offset: usize, _key: Value<'_>) {}
}

/// Where and why a parser has stopped.
#[derive(Debug, Clone, Copy)]
pub(in crate::formats::chrome) struct Stop {
    /// All before this offset has been visited.
    pub offset: usize,
    pub place: Place,
    /// What is wrong with the event or key that starts at `offset`. `None` at the end of the bytes.
    pub fault: Option<Fault>,
}

/// Visits the whole events and keys of `bytes`, which start at `place`. If the file does not end
/// with them, what they cut off is left for a later call.
pub(in crate::formats::chrome) fn parse(
    bytes: &[u8],
    place: Place,
    is_end_of_file: bool,
    visitor: &mut impl Visitor,
) -> Stop {
    let mut parser = Parser {
        scanner: Scanner::new(bytes),
        event: Event::default(),
        place,
        is_end_of_file,
    };
    loop {
        let next = parser.scanner.next_item();
        let offset = parser.scanner.position;
        let outcome = match (next, parser.place) {
            (Err(_), _) => Err(None),
            (Ok(next), Place::AmongEvents) => parser.next_event(next, visitor).map_err(Some),
            (Ok(_), Place::AmongKeys) => parser.next_key(visitor).map_err(Some),
            (Ok(next), Place::Start) => parser.open(next).map_err(Some),
            (Ok(_), Place::End) => Err(Some(Fault::Malformed)),
        };
        if let Err(fault) = outcome {
            let place = parser.place;
            return Stop {
                offset,
                place,
                fault,
            };
        }
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    event: Event<'a>,
    place: Place,
    is_end_of_file: bool,
}

impl Parser<'_> {
    fn open(&mut self, bracket: u8) -> Result<(), Fault> {
        self.place = match bracket {
            b'{' => Place::AmongKeys,
            b'[' => Place::AmongEvents,
            _ => return Err(Fault::Malformed),
        };
        self.scanner.position += 1;
        Ok(())
    }

    #[inline]
    fn next_event(&mut self, first_byte: u8, visitor: &mut impl Visitor) -> Result<(), Fault> {
        let start = self.scanner.position;
        let outcome = match first_byte {
            b'{' => self.event.read(&mut self.scanner),
            b']' => {
                self.scanner.position += 1;
                self.place = Place::AmongKeys;
                return Ok(());
            }
            _ => Err(Fault::Malformed),
        };
        match outcome {
            Ok(()) => visitor.event(&self.event),
            Err(fault) => {
                self.resume(start, fault, next_event_start)?;
                visitor.broken_event(start);
            }
        }
        Ok(())
    }

    fn next_key(&mut self, visitor: &mut impl Visitor) -> Result<(), Fault> {
        let start = self.scanner.position;
        let Some(key) = self
            .scanner
            .next_key()
            .or_else(|fault| self.skip_stray_text(start, fault))?
        else {
            if self.scanner.bytes[start] == b'}' {
                self.place = Place::End;
            } else {
                visitor.broken_key(start, Value::Missing);
            }
            return Ok(());
        };
        if key.raw() == EVENTS_KEY && self.scanner.peek()? == b'[' {
            return self.open(b'[');
        }
        match self.scanner.value() {
            Ok(value) => visitor.key(key, value),
            Err(fault) => {
                self.resume(start, fault, next_key_start)?;
                visitor.broken_key(start, key);
            }
        }
        Ok(())
    }

    fn skip_stray_text<T>(&mut self, start: usize, fault: Fault) -> Result<Option<T>, Fault> {
        self.resume(start, fault, next_key_start).map(|()| None)
    }

    /// Goes on after the broken event or key at `start`, at the place that `find_next` gives.
    #[cold]
    fn resume(
        &mut self,
        start: usize,
        fault: Fault,
        find_next: fn(&[u8]) -> Option<usize>,
    ) -> Result<(), Fault> {
        if fault == Fault::TooDeep || (fault == Fault::CutOff && !self.is_end_of_file) {
            return Err(fault);
        }
        match find_next(&self.scanner.bytes[start + 1..]) {
            // A list of objects in a value that is cut off can look like the next event.
            Some(_) if fault == Fault::CutOff && !ends_like_a_document(self.scanner.bytes) => {
                Err(fault)
            }
            Some(distance) => {
                self.scanner.position = start + 1 + distance;
                Ok(())
            }
            None if self.is_end_of_file => Err(fault),
            None => Err(Fault::CutOff),
        }
    }
}

fn ends_like_a_document(bytes: &[u8]) -> bool {
    matches!(bytes.trim_ascii_end().last(), Some(b'}' | b']'))
}

/// Whether the brace at `offset` looks like the start of an event that follows another.
fn is_event_start(bytes: &[u8], offset: usize) -> bool {
    let before_comma = bytes[..offset].trim_ascii_end().strip_suffix(b",");
    before_comma.is_some_and(|before| before.trim_ascii_end().ends_with(b"}"))
        && bytes[offset + 1..].trim_ascii_start().starts_with(b"\"")
}

/// The next event, or else the bracket that closes the list.
fn next_event_start(bytes: &[u8]) -> Option<usize> {
    let closes_the_list = |offset: &usize| {
        let after = bytes[offset + 1..].trim_ascii_start();
        bytes[..*offset].trim_ascii_end().ends_with(b"}") && !after.is_empty()
    };
    let next = memchr_iter(b'{', bytes).find(|offset| is_event_start(bytes, *offset));
    next.or_else(|| memrchr_iter(b']', bytes).find(closes_the_list))
}

/// The last place where an event seems to start. It can be wrong, inside a string or a list.
pub(super) fn last_event_start(bytes: &[u8]) -> Option<usize> {
    memrchr_iter(b'{', bytes).find(|offset| is_event_start(bytes, *offset))
}

/// The next top-level key that matters. Others cannot be told from the keys of a broken value.
fn next_key_start(bytes: &[u8]) -> Option<usize> {
    const KEYS: [&[u8]; 6] = [
        b"traceEvents\":",
        b"baseTimeNanoseconds\":",
        b"distributedInfo\":",
        b"deviceProperties\":",
        b"host_name\":",
        b"traceName\":",
    ];
    let mut quotes = memmem::find_iter(bytes, b"\"");
    quotes.find(|quote| KEYS.iter().any(|key| bytes[quote + 1..].starts_with(key)))
}
