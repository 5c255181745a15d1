//! Cuts the stream of a trace into blocks, and parses them on every core.
//!
//! A block ends where an event seems to start, and is parsed on that guess. The blocks are then
//! taken in order. If one did not end between two events after all, what it left over is parsed
//! again with the next. So the result is that of one parser that reads the whole file.

use std::io::{self, Read};
use std::mem;

use super::document::{self, Place, Stop, Visitor};
use super::json::{Fault, MAX_DEPTH};
use crate::diagnostic::{Code, Problem};
use crate::display::units;
use crate::formats::Origin;
use crate::formats::format::ReadFailure;
use crate::parallel;
use crate::storage::stream::ContentStream;

const BLOCK_BYTES: usize = 1 << 20;

/// The most that one event, or one top-level key with its value, may take.
pub(in crate::formats::chrome) const MAX_EVENT_BYTES: usize = 16 << 20;

/// A stretch of the text that holds only whole events and keys.
#[derive(Debug, Clone, Copy)]
pub(in crate::formats::chrome) struct Segment {
    pub offset: u64,
    size_bytes: usize,
    /// How far the parser could see beyond it, which it needs again to decide the same way.
    lookahead_bytes: usize,
    place: Place,
    is_end_of_file: bool,
}

/// The text of a trace in UTF-8, without a byte order mark.
pub(in crate::formats::chrome) struct Text<'a>(Box<dyn Read + Send + 'a>);

impl<'a> Text<'a> {
    pub(in crate::formats::chrome) fn new(bytes: impl Read + Send + 'a) -> Text<'a> {
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        Text(Box::new(
            decoder.utf8_passthru(true).strip_bom(true).build(bytes),
        ))
    }

    /// Appends up to `size_bytes`, and says whether there were as many.
    pub(in crate::formats::chrome) fn append_to(
        &mut self,
        bytes: &mut Vec<u8>,
        size_bytes: usize,
    ) -> io::Result<bool> {
        bytes.reserve_exact(size_bytes);
        let mut limited = self.0.by_ref().take(size_bytes as u64);
        Ok(limited.read_to_end(bytes)? == size_bytes)
    }
}

/// How the text ends.
pub(in crate::formats::chrome) struct Ending {
    pub offset: u64,
    pub place: Place,
    pub fault: Option<Fault>,
    pub is_bare_list: bool,
    /// Why no more could be read, as when a compressed file is cut off.
    pub read_error: Option<io::Error>,
}

struct Block {
    bytes: Vec<u8>,
    /// Where it is taken to start.
    place: Place,
    is_last: bool,
}

impl Block {
    fn parse<V: Visitor + Default>(self) -> (Block, V, Stop) {
        let mut visitor = V::default();
        let stop = document::parse(&self.bytes, self.place, self.is_last, &mut visitor);
        (self, visitor, stop)
    }
}

/// Gives each segment to a visitor of its own, and those to `accept` in the order of the file.
pub(in crate::formats::chrome) fn parse_all<V: Visitor + Default + Send>(
    stream: &mut ContentStream,
    origin: &Origin<'_>,
    mut accept: impl FnMut(Segment, V) -> Result<(), Problem> + Send,
) -> Result<Ending, ReadFailure> {
    let mut read_error = None;
    let mut ending = Ending {
        offset: 0,
        place: Place::Start,
        fault: None,
        is_bare_list: false,
        read_error: None,
    };
    let mut left_over = Vec::new();
    let blocks = cut_into_blocks(Text::new(Guarded(stream)), &mut read_error);
    let take = |(mut block, mut visitor, mut stop): (Block, V, Stop)| -> Result<(), ReadFailure> {
        if ending.fault.is_some_and(|fault| fault != Fault::CutOff) {
            return Ok(());
        }
        if !left_over.is_empty() || block.place != ending.place {
            left_over.append(&mut block.bytes);
            (block.bytes, block.place) = (mem::take(&mut left_over), ending.place);
            (block, visitor, stop) = block.parse();
        }
        if block.place == Place::Start {
            ending.is_bare_list = block.bytes.trim_ascii_start().starts_with(b"[");
        }
        let segment = Segment {
            offset: ending.offset,
            size_bytes: stop.offset,
            lookahead_bytes: block.bytes.len() - stop.offset,
            place: block.place,
            is_end_of_file: block.is_last,
        };
        accept(segment, visitor)?;
        ending.offset += stop.offset as u64;
        (ending.place, ending.fault) = (stop.place, stop.fault);
        left_over = block.bytes.split_off(stop.offset);
        Ok(check_limits(&ending, left_over.len())?)
    };
    parallel::map_in_order(origin.threads, blocks, Block::parse, take)?;
    origin.control.check()?;
    Ok(Ending {
        read_error,
        ..ending
    })
}

fn check_limits(ending: &Ending, left_over_bytes: usize) -> Result<(), Problem> {
    let excess = match ending.fault {
        Some(Fault::TooDeep) => format!("nests lists and objects more than {MAX_DEPTH} deep"),
        Some(Fault::CutOff) if left_over_bytes > MAX_EVENT_BYTES => {
            format!("is larger than {}", units::bytes(MAX_EVENT_BYTES as f64))
        }
        _ => return Ok(()),
    };
    let what = match ending.place {
        Place::AmongEvents => "an event",
        _ => "a top-level value",
    };
    let message = format!("{what} {excess}, which is the limit. Remove it from the trace");
    Err(Problem::new(Code::Unreadable, message).at(ending.offset))
}

fn cut_into_blocks<'a>(
    mut text: Text<'a>,
    read_error: &'a mut Option<io::Error>,
) -> impl Iterator<Item = Block> + Send + 'a {
    let mut next = Some((Vec::new(), Place::Start));
    std::iter::from_fn(move || {
        let (mut bytes, place) = next.take()?;
        let has_more = text
            .append_to(&mut bytes, BLOCK_BYTES)
            .unwrap_or_else(|error| {
                *read_error = Some(error);
                false
            });
        if has_more {
            let cut = document::last_event_start(&bytes).unwrap_or(bytes.len());
            next = Some((bytes.split_off(cut), Place::AmongEvents));
        }
        Some(Block {
            bytes,
            place,
            is_last: !has_more,
        })
    })
}

/// Tells the stream's guard against decompression bombs that all is well while events keep coming.
/// A trace repeats itself enough to pass for a bomb, and the limit on an event stops a real one.
pub(in crate::formats::chrome) struct Guarded<'a>(pub &'a mut ContentStream);

impl Read for Guarded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size_bytes = self.0.read(buffer)?;
        if memchr::memchr(b':', &buffer[..size_bytes]).is_some() {
            self.0.mark_sound();
        }
        Ok(size_bytes)
    }
}

/// A segment with its text.
pub(in crate::formats::chrome) struct LoadedSegment {
    segment: Segment,
    bytes: Vec<u8>,
    /// How many timed events come before it.
    pub first_ordinal: u32,
}

impl LoadedSegment {
    /// Visits just what [`parse_all`] did.
    pub(in crate::formats::chrome) fn visit(&self, visitor: &mut impl Visitor) {
        document::parse(
            &self.bytes,
            self.segment.place,
            self.segment.is_end_of_file,
            visitor,
        );
    }
}

/// Reads the segments that [`parse_all`] found again, from the start of a new stream.
pub(in crate::formats::chrome) fn load_again<'a>(
    stream: &'a mut ContentStream,
    segments: impl Iterator<Item = (Segment, u32)> + Send + 'a,
) -> impl Iterator<Item = io::Result<LoadedSegment>> + Send + 'a {
    let mut text = Text::new(Guarded(stream));
    let mut lookahead = Vec::new();
    segments.map(move |(segment, first_ordinal)| {
        let mut bytes = mem::take(&mut lookahead);
        let missing_bytes = segment.size_bytes + segment.lookahead_bytes - bytes.len();
        if !text.append_to(&mut bytes, missing_bytes)? {
            return Err(io::Error::other("the file got shorter while it was read"));
        }
        lookahead = bytes[segment.size_bytes..].to_vec();
        Ok(LoadedSegment {
            segment,
            bytes,
            first_ordinal,
        })
    })
}
