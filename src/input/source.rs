//! A file that has been recognised and given its identity.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::Progress;
use super::discover::Found;
use super::sniff::{self, Format, Head, Refusal};
use super::stream::{Codec, Stream};
use crate::diagnostic::{Code, Problem};
use crate::formats::event_log::records::{self, HEADER_BYTES, Records};
use crate::parallel::lock;
use crate::{InputType, hash};

/// The cheap look that every file gets.
const HEAD_BYTES: u64 = 64 << 10;
/// A second look, at a file that ought to be a profile: a long log or much damage may come first.
const LONG_HEAD_BYTES: u64 = 16 << 20;
const MAX_CODECS: usize = 3;
/// The budget for kept content counts stored bytes, so what expands further is read again instead.
const MAX_KEPT_RATIO: u64 = 16;

/// Twice what protobuf can write, which leaves room for text.
const MAX_MESSAGE_BYTES: u64 = u32::MAX as u64;

pub(crate) struct Source {
    pub file: Found,
    pub run: String,
    pub id: i64,
    pub codecs: Vec<Codec>,
    pub format: Result<Format, Problem>,
    /// What identifies it within its run; `None` until it has any content that could.
    identity: Option<u64>,
    /// The content read for its hash, kept to spare a second reading.
    kept: Mutex<Option<Loaded>>,
}

/// All of a file that holds one message.
pub(crate) struct Loaded {
    pub bytes: Bytes,
    pub content_hash: u64,
    /// Why the bytes end early, if they do.
    pub problem: Option<Problem>,
}

pub(crate) fn cannot_open(error: &io::Error) -> Problem {
    let advice = match error.kind() {
        io::ErrorKind::NotFound => ". Check the path",
        io::ErrorKind::PermissionDenied => ". Check who may read it",
        _ => "",
    };
    Problem::new(Code::Unreadable, format!("cannot be read: {error}{advice}"))
}

/// Names decide only whether a file that is not understood is worth a report.
fn has_profile_name(file_name: &str) -> bool {
    let stem = without_codec_suffix(file_name);
    let stem = stem.strip_suffix("txt").unwrap_or(stem);
    is_event_file_name(stem)
        || [".xplane.pb", "run_metadata.pb", "step_stats.pb"]
            .iter()
            .any(|end| stem.ends_with(end))
}

fn is_event_file_name(file_name: &str) -> bool {
    file_name.contains("tfevents")
}

fn without_codec_suffix(file_name: &str) -> &str {
    [".gz", ".zst", ".zstd", ".zz", ".zlib"]
        .iter()
        .find_map(|suffix| file_name.strip_suffix(suffix))
        .unwrap_or(file_name)
}

impl Source {
    /// Recognises a file. `None` for an unrelated one in a folder. The run is set afterwards.
    pub(super) fn inspect(
        file: Found,
        given: Option<InputType>,
        keep_content: bool,
    ) -> Option<Source> {
        let is_expected = file.is_named || has_profile_name(&file.location.file_name());
        let mut source = Source {
            file,
            run: String::new(),
            id: 0,
            codecs: Vec::new(),
            format: Ok(Format::Records),
            identity: None,
            kept: Mutex::default(),
        };
        let mut recognised = source.recognise(HEAD_BYTES, is_expected, None);
        if is_expected
            && matches!(recognised, Ok(Err(_)))
            && (source.file.size_bytes > HEAD_BYTES || !source.codecs.is_empty())
        {
            recognised = source.recognise(LONG_HEAD_BYTES, is_expected, None);
        }
        // In a folder, a given type settles doubts. It does not turn checkpoints into profiles.
        let is_ambiguous = matches!(&recognised, Ok(Err(refusal)) if refusal.is_ambiguous);
        if given.is_some() && (source.file.is_named || is_ambiguous) {
            recognised = source.recognise(HEAD_BYTES, true, given);
        }
        source.format = match recognised {
            Ok(Ok(format)) => source.identify(format, keep_content).map(|()| format),
            Ok(Err(refusal)) if is_expected => Err(Problem::new(Code::Unreadable, refusal.message)),
            Ok(Err(_)) => return None,
            // A running job removes its temporary files and old checkpoints.
            Err(error) if error.kind() == io::ErrorKind::NotFound && !is_expected => return None,
            Err(error) => Err(cannot_open(&error)),
        };
        Some(source)
    }

    fn recognise(
        &mut self,
        head_bytes: u64,
        is_expected: bool,
        given: Option<InputType>,
    ) -> io::Result<Result<Format, Refusal>> {
        self.codecs.clear();
        let (mut head, mut error) = self.open(None)?.read_up_to(head_bytes);
        if let Some(error) = error.take() {
            return Err(error);
        }
        while let Some(codec) =
            Codec::suggested_by(&head).filter(|_| self.codecs.len() < MAX_CODECS)
        {
            self.codecs.push(codec);
            let (inner, inner_error) = self.open(None)?.read_up_to(head_bytes);
            // `78 01` also starts a ConfigProto, and one TFRecord length in 500 passes for zlib.
            let is_plain = records::payload_length(&head).is_some();
            if is_plain
                || (codec == Codec::Zlib && inner_error.is_some() && inner.len() < HEADER_BYTES)
            {
                self.codecs.pop();
                break;
            }
            (head, error) = (inner, inner_error);
        }
        let is_just_begun = head.len() < HEADER_BYTES && !(self.file.is_named && head.is_empty());
        if (is_just_begun || records::payload_length(&head).is_some())
            && is_event_file_name(&self.file.location.file_name())
        {
            return Ok(Ok(Format::Records));
        }
        let is_whole = (head.len() as u64) < head_bytes && error.is_none();
        let sniffed = sniff::sniff(
            &Head {
                bytes: &head,
                is_whole,
                is_expected,
            },
            given,
        );
        Ok(sniffed.map_err(|refusal| {
            error.map_or(refusal, |error| {
                format!("cannot be decompressed: {error}. Get a fresh copy")[..].into()
            })
        }))
    }

    fn identify(&mut self, format: Format, keep_content: bool) -> Result<(), Problem> {
        if format == Format::Records {
            let mut stream = self.open(None).map_err(|error| cannot_open(&error))?;
            let first_record = Records::new(&mut stream).find_map(Result::ok);
            let name =
                hash::of_bytes(without_codec_suffix(&self.file.location.file_name()).as_bytes());
            self.identity =
                first_record.map(|record| hash::of_pair(name, hash::of_bytes(&record.payload)));
        } else {
            let loaded = self.load()?;
            self.identity = Some(loaded.content_hash);
            let is_modest = loaded.bytes.len() as u64 / MAX_KEPT_RATIO <= self.file.size_bytes;
            self.kept = Mutex::new((keep_content && is_modest).then_some(loaded));
        }
        Ok(())
    }

    pub(super) fn set_run(&mut self, run: String) {
        self.run = run;
        self.id = self.identity.map_or(self.placeholder_id(), |identity| {
            hash::id(hash::of_bytes(self.run.as_bytes()), identity)
        });
    }

    /// The id of a file of this name while it cannot be read. Its rows go once it can.
    pub(crate) fn placeholder_id(&self) -> i64 {
        let place = format!(
            "{}/{}",
            self.file.capture.as_deref().unwrap_or_default(),
            self.file.location.file_name()
        );
        hash::id(
            hash::of_bytes(place.as_bytes()),
            hash::of_bytes(self.run.as_bytes()),
        )
    }

    pub(crate) fn open(&self, progress: Option<Arc<Progress>>) -> io::Result<Stream> {
        Stream::open(&self.file.location, &self.codecs, progress)
    }

    /// The whole content of a file that holds one message.
    pub(crate) fn load(&self) -> Result<Loaded, Problem> {
        if let Some(kept) = lock(&self.kept).take() {
            return Ok(kept);
        }
        let too_large = || {
            Problem::new(
                Code::Unreadable,
                "is larger than 4 GiB, which no single message can be. Capture fewer steps",
            )
        };
        let mut stream = self.open(None).map_err(|error| cannot_open(&error))?;
        if stream.stored_bytes > MAX_MESSAGE_BYTES {
            return Err(too_large());
        }
        let (bytes, error) = stream.read_up_to(MAX_MESSAGE_BYTES + 1);
        let problem = match error {
            None if bytes.len() as u64 > MAX_MESSAGE_BYTES => return Err(too_large()),
            None => None,
            Some(error)
                if error.kind() == io::ErrorKind::UnexpectedEof && !self.codecs.is_empty() =>
            {
                let message =
                    "the compressed data is cut off; what was whole is kept. Get a fresh copy";
                Some(Problem::new(Code::TruncatedMessage, message).at(bytes.len() as u64))
            }
            // The bytes before a failed checksum could be wrong anywhere.
            Some(error) => return Err(cannot_open(&error)),
        };
        if self
            .identity
            .is_some_and(|identity| identity != stream.content_hash())
        {
            return Err(Problem::new(
                Code::Unreadable,
                "changed while it was being read. Try again once it is written",
            ));
        }
        Ok(Loaded {
            bytes: bytes.into(),
            content_hash: stream.content_hash(),
            problem,
        })
    }

    /// The hash of the content as it is now. An event file has to be read to its end for this.
    pub(crate) fn content_hash(&self) -> Option<u64> {
        if self.format != Ok(Format::Records) {
            return self.identity;
        }
        let mut stream = self.open(None).ok()?;
        Records::new(&mut stream).for_each(drop);
        Some(stream.content_hash())
    }

    /// Whether both its content and its name are those of an event file.
    pub(crate) fn is_event_file(&self) -> bool {
        self.format == Ok(Format::Records) && is_event_file_name(&self.file.location.file_name())
    }

    /// Whether the content begins with `length` bytes that have this hash.
    pub(crate) fn starts_with(&self, length: u64, content_hash: u64) -> bool {
        self.open(None).is_ok_and(|mut stream| {
            let copied = io::copy(&mut (&mut stream).take(length), &mut io::sink());
            copied.is_ok_and(|count| count == length) && stream.content_hash() == content_hash
        })
    }

    /// Frees the content that was kept, when the source will not be read after all.
    pub(crate) fn release(&self) {
        lock(&self.kept).take();
    }
}
