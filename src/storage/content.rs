//! What an input file holds once it is decompressed. It can be streamed, or loaded whole.

use std::fs::File;
use std::hash::Hasher as _;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use bytes::Bytes;

use super::codec::Codec;
use super::location::Location;
use super::stream::ContentStream;
use crate::control::Control;
use crate::diagnostic::{Code, Problem};
use crate::hash::Hasher;
use crate::parallel::{self, lock};

/// Twice what protobuf can write, which leaves room for text.
const MAX_LOADED_BYTES: u64 = u32::MAX as u64;

/// The budget for kept content counts stored bytes, so what expands further is read again instead.
const MAX_KEPT_RATIO: u64 = 16;

/// A larger plain file is loaded in parts of this size.
const PART_BYTES: usize = 2 << 20;

pub(crate) struct Content {
    pub location: Location,
    /// The size of the file when it was found.
    pub size_bytes: u64,
    /// From the outermost in.
    pub codecs: Vec<Codec>,
    /// Whether there is room to keep what [`Content::whole_hash`] loads, to spare a second reading.
    pub may_keep: bool,
    /// How many threads [`Content::load`] may use.
    pub threads: usize,
    whole_hash: OnceLock<u64>,
    kept: Mutex<Option<Loaded>>,
}

/// All of a file's content.
pub(crate) struct Loaded {
    pub bytes: Bytes,
    pub content_hash: u64,
    /// Why the bytes end early, if they do.
    pub problem: Option<Problem>,
}

/// The problem for a file that the system would not open or read.
pub(crate) fn cannot_read(error: &io::Error) -> Problem {
    let advice = match error.kind() {
        io::ErrorKind::NotFound => ". Check the path",
        io::ErrorKind::PermissionDenied => ". Check who may read it",
        _ => "",
    };
    Problem::new(Code::Unreadable, format!("cannot be read: {error}{advice}"))
}

fn too_large() -> Problem {
    let message = "is larger than 4 GiB, which no single message can be. Capture fewer steps";
    Problem::new(Code::Unreadable, message)
}

/// Reads a plain file on several threads. Most of the time goes to the system's setting up of fresh
/// memory, which they then share.
fn load_in_parts(
    path: &Path,
    size_bytes: usize,
    threads: usize,
    control: &Control,
) -> io::Result<Loaded> {
    let mut bytes = vec![0; size_bytes];
    let mut hasher = Hasher::new();
    parallel::map_in_order(
        threads,
        bytes.chunks_mut(PART_BYTES).zip((0..).step_by(PART_BYTES)),
        |(part, offset)| {
            control.check().map_err(io::Error::other)?;
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(part).map(|()| part)
        },
        |part| part.map(|part| hasher.write(part)),
    )?;
    Ok(Loaded {
        bytes: bytes.into(),
        content_hash: hasher.finish(),
        problem: None,
    })
}

/// A copy loads the file anew.
impl Clone for Content {
    fn clone(&self) -> Content {
        Content {
            location: self.location.clone(),
            codecs: self.codecs.clone(),
            whole_hash: self.whole_hash.clone(),
            kept: Mutex::default(),
            ..*self
        }
    }
}

impl Content {
    pub(crate) fn new(location: Location, size_bytes: u64) -> Content {
        Content {
            location,
            size_bytes,
            codecs: Vec::new(),
            may_keep: false,
            threads: 1,
            whole_hash: OnceLock::new(),
            kept: Mutex::default(),
        }
    }

    pub(crate) fn stream(&self, control: &Control) -> io::Result<ContentStream> {
        ContentStream::open(&self.location, &self.codecs, control)
    }

    /// The hash of all the content, as it was when this was first called.
    pub(crate) fn whole_hash(&self, control: &Control) -> Result<u64, Problem> {
        if let Some(hash) = self.whole_hash.get() {
            return Ok(*hash);
        }
        let loaded = self.load(control)?;
        let hash = *self.whole_hash.get_or_init(|| loaded.content_hash);
        if self.may_keep && loaded.bytes.len() as u64 / MAX_KEPT_RATIO <= self.size_bytes {
            *lock(&self.kept) = Some(loaded);
        }
        Ok(hash)
    }

    /// All the content. It fails if that has changed since [`Content::whole_hash`] saw it.
    pub(crate) fn load(&self, control: &Control) -> Result<Loaded, Problem> {
        if let Some(kept) = lock(&self.kept).take() {
            return Ok(kept);
        }
        let stream = self.stream(control).map_err(|error| cannot_read(&error))?;
        if stream.size_bytes > MAX_LOADED_BYTES {
            return Err(too_large());
        }
        let loaded = match &self.location {
            Location::Local(path)
                if self.codecs.is_empty() && stream.size_bytes > PART_BYTES as u64 =>
            {
                let read = load_in_parts(path, stream.size_bytes as usize, self.threads, control);
                read.map_err(|error| cannot_read(&error))?
            }
            _ => self.load_stream(stream)?,
        };
        let earlier_hash = self.whole_hash.get();
        if earlier_hash.is_some_and(|earlier| *earlier != loaded.content_hash) {
            let message = "changed while it was being read. Try again once it is written";
            return Err(Problem::new(Code::Unreadable, message));
        }
        Ok(loaded)
    }

    fn load_stream(&self, mut stream: ContentStream) -> Result<Loaded, Problem> {
        let read = stream.read_up_to(MAX_LOADED_BYTES + 1);
        let read_bytes = read.bytes.len() as u64;
        let is_compressed = !self.codecs.is_empty();
        let problem = match read.error {
            None if read_bytes > MAX_LOADED_BYTES => return Err(too_large()),
            None => None,
            Some(error) if is_compressed && error.kind() == io::ErrorKind::UnexpectedEof => {
                let message =
                    "the compressed data is cut off; what was whole is kept. Get a fresh copy";
                Some(Problem::new(Code::TruncatedMessage, message).at(read_bytes))
            }
            // The bytes before a failed checksum could be wrong anywhere.
            Some(error) => return Err(cannot_read(&error)),
        };
        Ok(Loaded {
            bytes: read.bytes.into(),
            content_hash: stream.content_hash(),
            problem,
        })
    }

    /// Whether the content begins with `length_bytes` bytes that have this hash.
    pub(crate) fn starts_with(&self, length_bytes: u64, hash: u64, control: &Control) -> bool {
        let Ok(mut stream) = self.stream(control) else {
            return false;
        };
        let copied_bytes = io::copy(&mut (&mut stream).take(length_bytes), &mut io::sink());
        copied_bytes.ok() == Some(length_bytes) && stream.content_hash() == hash
    }

    /// Frees what was kept, when the file will not be read after all.
    pub(crate) fn release(&self) {
        *lock(&self.kept) = None;
    }
}
