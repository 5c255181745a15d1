//! TFRecord framing: both checksums, and finding the next sound record after damage.

use std::io::{self, Read};

use bytes::{Buf, Bytes};

use crate::diagnostic::{Code, Problem};

pub(crate) const HEADER_BYTES: usize = 12;
const FOOTER_BYTES: usize = 4;

/// Protobuf cannot write a larger message.
const MAX_PAYLOAD_BYTES: u64 = i32::MAX as u64;

const READ_BYTES: usize = 256 << 10;
const MAX_CHECKS_PER_BYTE: u64 = 8;

pub(crate) fn masked_crc(bytes: &[u8]) -> u32 {
    crc32c::crc32c(bytes)
        .rotate_right(15)
        .wrapping_add(0xa282_ead8)
}

/// The payload length, if `bytes` starts with a sound header.
pub(crate) fn payload_length(bytes: &[u8]) -> Option<usize> {
    let (length_bytes, rest) = bytes.split_first_chunk::<8>()?;
    let (length, crc) = (
        u64::from_le_bytes(*length_bytes),
        u32::from_le_bytes(*rest.first_chunk()?),
    );
    // The cheap tests come first, since a search runs this at every byte. Zeros are the usual damage.
    (length <= MAX_PAYLOAD_BYTES && (length, crc) != (0, 0) && masked_crc(length_bytes) == crc)
        .then_some(length as usize)
}

/// Where the first sound header in `bytes` starts.
pub(crate) fn find_header(bytes: &[u8]) -> Option<usize> {
    const ZEROS: [u8; 64] = [0; 64];
    let mut start = 0;
    while let Some(rest) = bytes.get(start..).filter(|rest| rest.len() >= HEADER_BYTES) {
        if rest.starts_with(&ZEROS) {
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
pub(crate) trait RecordInput: Read + Send {
    /// How many bytes are left, if that is known.
    fn remaining_bytes(&self) -> Option<u64>;
    /// Says that all bytes so far made sense, so they are no decompression bomb.
    fn mark_sound(&mut self);
}

pub(crate) struct Record {
    pub offset: u64,
    pub payload: Bytes,
}

/// Yields each sound record, and a problem for each stretch that is not one.
pub(crate) struct Records<'a> {
    input: &'a mut dyn RecordInput,
    buffer: Bytes,
    /// Where `buffer` starts in the input.
    offset: u64,
    failure: Option<io::Error>,
    is_exhausted: bool,
    /// Bytes in the records that failed their checksum. These can overlap.
    failed_bytes: u64,
    /// Bytes in the sound records so far.
    pub sound_bytes: u64,
}

impl<'a> Records<'a> {
    pub(crate) fn new(input: &'a mut dyn RecordInput) -> Records<'a> {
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

    /// Tries to buffer `wanted` bytes. Memory grows only as bytes arrive, whatever a header claims.
    fn fill(&mut self, wanted: usize) -> bool {
        if self.buffer.len() < wanted && !self.is_exhausted {
            // A large record is read exactly, with the next header, so that none of it is copied twice.
            let missing = wanted - self.buffer.len();
            let to_read = if wanted > READ_BYTES / 4 {
                missing + HEADER_BYTES
            } else {
                READ_BYTES
            };
            let certain = self
                .input
                .remaining_bytes()
                .map_or(16 * READ_BYTES, |left| left as usize)
                .min(to_read);
            let mut grown = Vec::with_capacity(self.buffer.len() + certain);
            grown.extend_from_slice(&self.buffer);
            let read = (&mut self.input)
                .take(to_read as u64)
                .read_to_end(&mut grown);
            self.is_exhausted = !matches!(read, Ok(count) if count == to_read);
            self.failure = read.err();
            self.buffer = grown.into();
        }
        self.buffer.len() >= wanted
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
            self.advance(self.buffer.len() - (HEADER_BYTES - 1));
        }
        self.advance(self.buffer.len());
        false
    }

    /// The problem for input that ends, at `offset`, inside a record or because reading failed.
    fn ended_early(&mut self, offset: u64) -> Problem {
        self.advance(self.buffer.len());
        match self.failure.take() {
            Some(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                Problem::new(Code::ReadFailed, format!("reading stopped: {error}. The records before this are kept"))
            }
            _ => Problem::new(
                Code::TruncatedRecord,
                "the last record is cut off, as it is while a job still writes. Export again later to get it",
            ),
        }
        .at(offset)
    }

    fn bad_length(&self, offset: u64) -> Problem {
        let message = format!(
            "a record's length is damaged, so {} bytes are left out. The other records are kept",
            self.offset - offset
        );
        Problem::new(Code::BadLength, message).at(offset)
    }

    fn read_record(&mut self, length: usize) -> Result<Record, Problem> {
        let (offset, total) = (self.offset, HEADER_BYTES + length + FOOTER_BYTES);
        let may_fit = self
            .input
            .remaining_bytes()
            .is_none_or(|left| left + self.buffer.len() as u64 >= total as u64);
        if !(may_fit && self.fill(total)) {
            // Sound records after this one show that it is not the unfinished last.
            self.advance(HEADER_BYTES);
            return Err(if self.resynchronise() {
                self.bad_length(offset)
            } else {
                self.ended_early(offset)
            });
        }
        let payload = self.buffer.slice(HEADER_BYTES..HEADER_BYTES + length);
        if self.buffer[total - FOOTER_BYTES..total] == masked_crc(&payload).to_le_bytes() {
            self.advance(total);
            self.sound_bytes += total as u64;
            self.input.mark_sound();
            return Ok(Record { offset, payload });
        }
        // If no header follows, the record was torn and the next one may start inside it.
        let next_is_sound =
            self.fill(total + HEADER_BYTES) && payload_length(&self.buffer[total..]).is_some();
        let inside =
            || find_header(&self.buffer[HEADER_BYTES..self.buffer.len().min(total + HEADER_BYTES)]);
        // Headers nested in each other must not have the same bytes checked without end.
        self.failed_bytes += total as u64;
        let is_hopeless = self.failed_bytes / MAX_CHECKS_PER_BYTE > offset + total as u64;
        self.advance(if next_is_sound || is_hopeless {
            total
        } else {
            inside().map_or(total, |start| HEADER_BYTES + start)
        });
        let message =
            "a record does not match its checksum, and is left out. The other records are kept";
        Err(Problem::new(Code::BadChecksum, message).at(offset))
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        let offset = self.offset;
        if !self.fill(HEADER_BYTES) {
            return (!self.buffer.is_empty() || self.failure.is_some())
                .then(|| Err(self.ended_early(offset)));
        }
        Some(match payload_length(&self.buffer) {
            Some(length) => self.read_record(length),
            None => {
                self.resynchronise();
                Err(self.bad_length(offset))
            }
        })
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
