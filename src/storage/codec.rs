//! The kinds of compression that are undone while a file is read.

use std::io::{self, BufReader, Read};

const BUFFER_BYTES: usize = 64 << 10;
const SUFFIXES: [&str; 5] = [".gz", ".zst", ".zstd", ".zz", ".zlib"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Zlib,
    Zstd,
}

impl Codec {
    /// The codec whose magic number `head` starts with. Zlib's is weak, so a match is only worth
    /// a try.
    pub(crate) fn suggested_by(head: &[u8]) -> Option<Codec> {
        match *head {
            // RFC 1952, section 2.3.1.
            [0x1f, 0x8b, 0x08, ..] => Some(Codec::Gzip),
            // RFC 8878, sections 3.1.1 and 3.1.2: a frame, or a skippable one.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Codec::Zstd),
            [method, flags, ..] if is_zlib_header(method, flags) => Some(Codec::Zlib),
            _ => None,
        }
    }

    /// The word in `sources.compression`.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Codec::Gzip => "gzip",
            Codec::Zlib => "zlib",
            Codec::Zstd => "zstd",
        }
    }

    pub(super) fn decoder(self, input: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Ok(match self {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Codec::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
        })
    }
}

/// RFC 1950, section 2.2: the method is deflate with a window of at most 32 KiB, and the two bytes
/// together are a multiple of 31.
fn is_zlib_header(method: u8, flags: u8) -> bool {
    method & 0x8f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
}

/// The name that a compressed file had before it was compressed.
pub(crate) fn without_suffix(file_name: &str) -> &str {
    SUFFIXES
        .iter()
        .find_map(|suffix| file_name.strip_suffix(suffix))
        .unwrap_or(file_name)
}
