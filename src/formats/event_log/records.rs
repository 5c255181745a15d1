//! TFRecord framing: both checksums, and finding the next sound record after damage.
//!
//! A file is a run of records, with nothing before, between or after them. Numbers are
//! little-endian:
//!
//! ```text
//! u64           length
//! u32           masked CRC-32C of the eight bytes of the length
//! [u8; length]  payload
//! u32           masked CRC-32C of the payload
//! ```
//!
//! Source: XLA, xla/tsl/lib/io/record_writer.h.
//!
//! There is no marker between records, but a length has a checksum of its own. So after damage, the
//! next record is found by trying each byte as the start of a header.

use std::io::{self, Read};

use bytes::{Buf, Bytes};

use crate::diagnostic::{Code, Problem};

/// The length and its checksum.
pub(super) const HEADER_BYTES: usize = 12;

/// The payload's checksum.
const FOOTER_BYTES: usize = 4;

/// A serialised message is smaller than 2 GiB (Protocol Buffers, "Proto Limits").
const MAX_PAYLOAD_BYTES: u64 = i32::MAX as u64;

/// How much is read at once while the records are small.
const READ_BYTES: usize = 256 << 10;

/// A record larger than this is read into a buffer of its own.
const LARGE_RECORD_BYTES: usize = READ_BYTES / 4;

/// The most memory that is reserved on a header's word alone.
const MAX_UNCONFIRMED_BYTES: usize = 16 * READ_BYTES;

/// How often, on average, a byte may be checked as part of a record that turns out to be damaged.
const MAX_CHECKS_PER_BYTE: u64 = 8;

/// The checksum as it is stored. The mask is there because a plain CRC works poorly on bytes that
/// hold CRCs themselves (TensorBoard, tensorboard/data/server/masked_crc.rs).
pub(super) fn masked_crc(bytes: &[u8]) -> u32 {
    const MASK_DELTA: u32 = 0xa282_ead8;
    crc32c::crc32c(bytes)
        .rotate_right(15)
        .wrapping_add(MASK_DELTA)
}

/// The payload length, if `bytes` starts with a sound header.
pub(super) fn payload_length(bytes: &[u8]) -> Option<usize> {
    let (length_bytes, rest) = bytes.split_first_chunk::<8>()?;
    let length = u64::from_le_bytes(*length_bytes);
    let stored_crc = u32::from_le_bytes(*rest.first_chunk()?);
    // A search runs this at every byte, so the cheap tests come first. Zeros are the usual damage.
    let is_all_zeros = length == 0 && stored_crc == 0;
    if length > MAX_PAYLOAD_BYTES || is_all_zeros || masked_crc(length_bytes) != stored_crc {
        return None;
    }
    Some(length as usize)
}

/// Where the first sound header in `bytes` starts.
pub(super) fn find_header(bytes: &[u8]) -> Option<usize> {
    const ZEROS: [u8; 64] = [0; 64];
    let mut start = 0;
    while start + HEADER_BYTES <= bytes.len() {
        let rest = &bytes[start..];
        if rest.starts_with(&ZEROS) {
            // No header is all zeros, but one may begin with the last few of them.
            start += ZEROS.len() - HEADER_BYTES;
        } else if payload_length(rest).is_some() {
            return Some(start);
        } else {
            start += 1;
        }
    }
    None
}

/// The bytes that records are read from.
pub(super) trait RecordInput: Read + Send {
    /// How many bytes are left, if that is known.
    fn remaining_bytes(&self) -> Option<u64>;
    /// Says that all bytes so far made sense, so they are no decompression bomb.
    fn mark_sound(&mut self);
}

/// A record whose checksums both match.
pub(super) struct Record {
    /// Where its header starts in the input.
    pub offset: u64,
    pub payload: Bytes,
}

/// Yields each sound record, and a problem for each stretch that is not one.
pub(super) struct Records<'a> {
    input: &'a mut dyn RecordInput,
    /// The bytes that have been read from the input and not yet used.
    buffer: Bytes,
    /// Where `buffer` starts in the input.
    offset: u64,
    /// Why the input ended, if it failed. It is reported once the buffer is used up.
    failure: Option<io::Error>,
    is_exhausted: bool,
    /// Bytes in the records that failed their checksum. These can overlap.
    failed_bytes: u64,
    /// Bytes in the sound records so far.
    pub sound_bytes: u64,
}

impl<'a> Records<'a> {
    pub(super) fn new(input: &'a mut dyn RecordInput) -> Records<'a> {
        Records {
            input,
            buffer: Bytes::new(),
            offset: 0,
            failure: None,
            is_exhausted: false,
            failed_bytes: 0,
            sound_bytes: 0,
        }
    }

    /// Tries to have `wanted_bytes` in the buffer, and says whether they are there.
    fn fill(&mut self, wanted_bytes: usize) -> bool {
        if self.buffer.len() < wanted_bytes && !self.is_exhausted {
            // Whatever is read past a record gets copied to the next buffer. So a large record is
            // read exactly, with only the next header after it.
            let read_bytes = if wanted_bytes > LARGE_RECORD_BYTES {
                wanted_bytes - self.buffer.len() + HEADER_BYTES
            } else {
                READ_BYTES
            };
            self.read_more(read_bytes);
        }
        self.buffer.len() >= wanted_bytes
    }

    /// Appends up to `read_bytes` to the buffer. Memory grows only as bytes arrive, whatever a
    /// header claims.
    fn read_more(&mut self, read_bytes: usize) {
        let available_bytes = match self.input.remaining_bytes() {
            Some(remaining) => remaining as usize,
            None => MAX_UNCONFIRMED_BYTES,
        };
        let mut grown = Vec::with_capacity(self.buffer.len() + available_bytes.min(read_bytes));
        grown.extend_from_slice(&self.buffer);
        let result = (&mut self.input)
            .take(read_bytes as u64)
            .read_to_end(&mut grown);
        self.is_exhausted = !matches!(result, Ok(count) if count == read_bytes);
        self.failure = result.err();
        self.buffer = grown.into();
    }

    fn advance(&mut self, count: usize) {
        self.buffer.advance(count);
        self.offset += count as u64;
    }

    /// Moves to the next sound header. False if the input ends first.
    fn resynchronise(&mut self) -> bool {
        while self.fill(HEADER_BYTES) {
            if let Some(start) = find_header(&self.buffer) {
                self.advance(start);
                return true;
            }
            // The last few bytes may be the start of a header whose end is not yet read.
            self.advance(self.buffer.len() - (HEADER_BYTES - 1));
        }
        self.advance(self.buffer.len());
        false
    }

    /// The problem for input that ends inside the record at `offset`, or because reading failed.
    fn ended_early(&mut self, offset: u64) -> Problem {
        self.advance(self.buffer.len());
        let problem = match self.failure.take() {
            Some(error) if error.kind() != io::ErrorKind::UnexpectedEof => Problem::new(
                Code::ReadFailed,
                format!("reading stopped: {error}. The records before this are kept"),
            ),
            _ => Problem::new(
                Code::TruncatedRecord,
                "the last record is cut off, as it is while a job still writes. Export again later \
                 to get it",
            ),
        };
        problem.at(offset)
    }

    /// The problem for the bytes from `offset` up to the current position.
    fn bad_length(&self, offset: u64) -> Problem {
        let message = format!(
            "a record's length is damaged, so {} bytes are left out. The other records are kept",
            self.offset - offset
        );
        Problem::new(Code::BadLength, message).at(offset)
    }

    /// Reads the record whose sound header the buffer starts with.
    fn read_record(&mut self, payload_bytes: usize) -> Result<Record, Problem> {
        let offset = self.offset;
        let footer_start = HEADER_BYTES + payload_bytes;
        let record_bytes = footer_start + FOOTER_BYTES;
        let may_fit = self
            .input
            .remaining_bytes()
            .is_none_or(|remaining| remaining + self.buffer.len() as u64 >= record_bytes as u64);
        if !may_fit || !self.fill(record_bytes) {
            return Err(self.skip_unfinished_record());
        }
        let payload = self.buffer.slice(HEADER_BYTES..footer_start);
        if self.buffer[footer_start..record_bytes] != masked_crc(&payload).to_le_bytes() {
            return Err(self.skip_damaged_record(record_bytes));
        }
        self.advance(record_bytes);
        self.sound_bytes += record_bytes as u64;
        self.input.mark_sound();
        Ok(Record { offset, payload })
    }

    /// Passes over a record that runs past the end of the input. It is the last one, still being
    /// written, unless a sound header follows its own.
    fn skip_unfinished_record(&mut self) -> Problem {
        let offset = self.offset;
        self.advance(HEADER_BYTES);
        if self.resynchronise() {
            self.bad_length(offset)
        } else {
            self.ended_early(offset)
        }
    }

    /// Passes over a record whose payload does not match its checksum.
    ///
    /// If no header follows it, its writer may have stopped part of the way through. The next
    /// record then starts inside the length that this one claims.
    fn skip_damaged_record(&mut self, record_bytes: usize) -> Problem {
        let offset = self.offset;
        let with_next_header = record_bytes + HEADER_BYTES;
        let is_followed_by_header =
            self.fill(with_next_header) && payload_length(&self.buffer[record_bytes..]).is_some();

        // Headers that are nested in each other would have the same bytes checked once for each,
        // in quadratic time. So the search inside records has a budget.
        self.failed_bytes += record_bytes as u64;
        let is_over_budget = self.failed_bytes / MAX_CHECKS_PER_BYTE > offset + record_bytes as u64;

        let mut skipped_bytes = record_bytes;
        if !is_followed_by_header && !is_over_budget {
            let inside = &self.buffer[HEADER_BYTES..self.buffer.len().min(with_next_header)];
            if let Some(start) = find_header(inside) {
                skipped_bytes = HEADER_BYTES + start;
            }
        }
        self.advance(skipped_bytes);
        let message =
            "a record does not match its checksum, and is left out. The other records are kept";
        Problem::new(Code::BadChecksum, message).at(offset)
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.offset;
        if !self.fill(HEADER_BYTES) {
            let is_clean_end = self.buffer.is_empty() && self.failure.is_none();
            if is_clean_end {
                return None;
            }
            return Some(Err(self.ended_early(offset)));
        }
        let Some(payload_bytes) = payload_length(&self.buffer) else {
            self.resynchronise();
            return Some(Err(self.bad_length(offset)));
        };
        Some(self.read_record(payload_bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checksums_match_a_record_that_tensorflow_wrote() {
        let record = b"\x03\0\0\0\0\0\0\0\xb0\x99\x49\x0eabc\x6e\x57\xf1\x21";
        assert_eq!(payload_length(record), Some(3));
        assert_eq!(masked_crc(b"abc").to_le_bytes(), record[15..]);
        for zeros in 0..200 {
            assert_eq!(
                find_header(&[&vec![0; zeros][..], record].concat()),
                Some(zeros)
            );
        }
    }
}
