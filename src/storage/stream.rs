//! One pass over a file's content: decompressed, hashed on the way, and guarded against bombs.

use std::hash::Hasher as _;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::codec::Codec;
use super::location::Location;
use crate::control::Control;
use crate::hash::Hasher;

/// Output may be this large whatever its ratio. Past it, real profiles stay far below
/// [`MAX_RATIO`]. It is small because two bytes of a message can make a whole row.
const ALWAYS_ALLOWED_BYTES: u64 = 16 << 20;
/// The limit on expansion since the content last made sense.
const MAX_RATIO: u64 = 200;
/// The limit for a whole file of sound records, which take time but no memory.
const MAX_SOUND_RATIO: u64 = 1000;
/// In pieces of this size, bytes are still in the cache when they are hashed, and the guard
/// against bombs keeps up.
const PIECE_BYTES: usize = 256 << 10;

/// How far a stream has got, before and after decompression.
#[derive(Clone, Copy, Default)]
struct Position {
    stored_bytes: u64,
    content_bytes: u64,
}

impl Position {
    fn since(self, earlier: Position) -> Position {
        Position {
            stored_bytes: self.stored_bytes - earlier.stored_bytes,
            content_bytes: self.content_bytes - earlier.content_bytes,
        }
    }

    fn expands_beyond(self, ratio: u64) -> bool {
        self.content_bytes > ALWAYS_ALLOWED_BYTES && self.content_bytes / ratio > self.stored_bytes
    }
}

/// Counts the bytes that the decompressors take from the file.
struct CountingReader {
    input: Box<dyn Read + Send>,
    read_bytes: Arc<AtomicU64>,
}

impl Read for CountingReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(out)?;
        self.read_bytes.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}

/// The start of some content.
pub(crate) struct Prefix {
    pub bytes: Vec<u8>,
    /// What cut it short, if anything did.
    pub error: Option<io::Error>,
}

/// Once its call is cancelled, every read fails. So check the `Control` before taking a failure
/// for damage.
pub(crate) struct ContentStream {
    content: Box<dyn Read + Send>,
    is_compressed: bool,
    /// The size of the file when it was opened.
    pub size_bytes: u64,
    read_stored_bytes: Arc<AtomicU64>,
    read_content_bytes: u64,
    /// Where the content last made sense.
    last_sound: Position,
    hasher: Hasher,
    control: Control,
    counts_as_progress: bool,
}

impl ContentStream {
    /// `codecs` go from the outermost in.
    pub(super) fn open(
        location: &Location,
        codecs: &[Codec],
        control: &Control,
    ) -> io::Result<ContentStream> {
        let (input, size_bytes) = location.open()?;
        let read_stored_bytes = Arc::<AtomicU64>::default();
        let mut content: Box<dyn Read + Send> = Box::new(CountingReader {
            input,
            read_bytes: Arc::clone(&read_stored_bytes),
        });
        for codec in codecs {
            content = codec.decoder(content)?;
        }
        Ok(ContentStream {
            content,
            is_compressed: !codecs.is_empty(),
            size_bytes,
            read_stored_bytes,
            read_content_bytes: 0,
            last_sound: Position::default(),
            hasher: Hasher::new(),
            control: control.clone(),
            counts_as_progress: false,
        })
    }

    /// Makes this the pass over the file that the call's progress shows.
    pub(crate) fn count_as_progress(&mut self) {
        self.counts_as_progress = true;
        // A decompressor reads ahead as it is opened.
        self.control.advance(self.position().stored_bytes);
    }

    pub(crate) fn read_up_to(&mut self, limit_bytes: u64) -> Prefix {
        let mut bytes = Vec::with_capacity(self.size_bytes.min(limit_bytes) as usize);
        let error = self.take(limit_bytes).read_to_end(&mut bytes).err();
        Prefix { bytes, error }
    }

    /// The hash of all that has been read.
    pub(crate) fn content_hash(&self) -> u64 {
        self.hasher.finish()
    }

    /// How much content is left. It is not known for a compressed file.
    pub(crate) fn remaining_bytes(&self) -> Option<u64> {
        if self.is_compressed {
            return None;
        }
        Some(self.size_bytes.saturating_sub(self.read_content_bytes))
    }

    /// Says that all the content so far made sense, so it is no decompression bomb.
    pub(crate) fn mark_sound(&mut self) {
        self.last_sound = self.position();
    }

    fn position(&self) -> Position {
        Position {
            stored_bytes: self.read_stored_bytes.load(Relaxed),
            content_bytes: self.read_content_bytes,
        }
    }
}

impl Read for ContentStream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.control.check().map_err(io::Error::other)?;
        let before = self.position();
        if before.since(self.last_sound).expands_beyond(MAX_RATIO)
            || before.expands_beyond(MAX_SOUND_RATIO)
        {
            let cause = format!(
                "it expands more than {MAX_RATIO} times, like a decompression bomb; if it is \
                 real, decompress it first"
            );
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
        }

        let limit = out.len().min(PIECE_BYTES);
        let count = self.content.read(&mut out[..limit])?;
        self.hasher.write(&out[..count]);
        self.read_content_bytes += count as u64;
        if self.counts_as_progress {
            self.control
                .advance(self.position().since(before).stored_bytes);
        }
        Ok(count)
    }
}
