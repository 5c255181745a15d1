//! A file's content: decompressed, hashed on the way, and guarded against bombs.

use std::hash::Hasher as _;
use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Progress;
use super::location::Location;
use crate::formats::event_log::records::RecordInput;
use crate::hash::Hasher;

/// Output may be this large whatever its ratio. Past it, real profiles stay far below [`MAX_RATIO`].
/// It is small because two bytes of a message can make a whole row.
const ALWAYS_ALLOWED_BYTES: u64 = 16 << 20;
const MAX_RATIO: u64 = 200;
/// For a whole file of sound records, which take time but no memory.
const MAX_SOUND_RATIO: u64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Zlib,
    Zstd,
}

impl Codec {
    /// By magic number. Zlib's is weak, so a match is only worth a try.
    pub(super) fn suggested_by(head: &[u8]) -> Option<Codec> {
        match *head {
            [0x1f, 0x8b, 0x08, ..] => Some(Codec::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Codec::Zstd),
            [method, flags, ..]
                if method & 0x8f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0 =>
            {
                Some(Codec::Zlib)
            }
            _ => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Codec::Gzip => "gzip",
            Codec::Zlib => "zlib",
            Codec::Zstd => "zstd",
        }
    }

    fn decoder(self, input: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
        let input = BufReader::with_capacity(64 << 10, input);
        Ok(match self {
            Codec::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Codec::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Codec::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
        })
    }
}

struct Counted {
    input: Box<dyn Read + Send>,
    count: Arc<AtomicU64>,
    progress: Option<Arc<Progress>>,
}

impl Read for Counted {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(out)?;
        self.count.fetch_add(count as u64, Relaxed);
        if let Some(progress) = &self.progress {
            progress.advance(count as u64);
        }
        Ok(count)
    }
}

pub(crate) struct Stream {
    content: Box<dyn Read + Send>,
    is_compressed: bool,
    pub stored_bytes: u64,
    consumed: Arc<AtomicU64>,
    produced: u64,
    /// `consumed` and `produced` when the content last made sense.
    last_sound: (u64, u64),
    hasher: Hasher,
}

impl Stream {
    /// `codecs` go from the outermost in.
    pub(super) fn open(
        location: &Location,
        codecs: &[Codec],
        progress: Option<Arc<Progress>>,
    ) -> io::Result<Stream> {
        let ((input, stored_bytes), consumed) = (location.open()?, Arc::<AtomicU64>::default());
        let counted: Box<dyn Read + Send> = Box::new(Counted {
            input,
            count: Arc::clone(&consumed),
            progress,
        });
        let content = codecs
            .iter()
            .try_fold(counted, |input, codec| codec.decoder(input))?;
        let is_compressed = !codecs.is_empty();
        Ok(Stream {
            content,
            is_compressed,
            stored_bytes,
            consumed,
            produced: 0,
            last_sound: (0, 0),
            hasher: Hasher::new(),
        })
    }

    /// Up to `limit` bytes, with the error that cut them short, if any.
    pub(super) fn read_up_to(&mut self, limit: u64) -> (Vec<u8>, Option<io::Error>) {
        let mut bytes = Vec::with_capacity(self.stored_bytes.min(limit) as usize);
        let error = self.take(limit).read_to_end(&mut bytes).err();
        (bytes, error)
    }

    /// The hash of all that has been read.
    pub(crate) fn content_hash(&self) -> u64 {
        self.hasher.finish()
    }
}

impl Read for Stream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (consumed, produced) = (
            self.consumed.load(Relaxed) - self.last_sound.0,
            self.produced - self.last_sound.1,
        );
        let exceeds = |ratio, consumed, produced| {
            produced > ALWAYS_ALLOWED_BYTES && produced / ratio > consumed
        };
        if exceeds(MAX_RATIO, consumed, produced)
            || exceeds(MAX_SOUND_RATIO, self.consumed.load(Relaxed), self.produced)
        {
            let cause = format!(
                "it expands more than {MAX_RATIO} times, like a decompression bomb; if it is real, decompress it first"
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }
        // In small pieces the bytes are still in the cache when they are hashed, and the guard above keeps up.
        let limit = out.len().min(256 << 10);
        let count = self.content.read(&mut out[..limit])?;
        self.hasher.write(&out[..count]);
        self.produced += count as u64;
        Ok(count)
    }
}

impl RecordInput for Stream {
    fn remaining_bytes(&self) -> Option<u64> {
        (!self.is_compressed).then(|| self.stored_bytes.saturating_sub(self.produced))
    }

    fn mark_sound(&mut self) {
        self.last_sound = (self.consumed.load(Relaxed), self.produced);
    }
}
