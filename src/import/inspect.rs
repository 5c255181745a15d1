//! A look at the start of a file: which compression to undo, and which format is inside.

use std::io;

use super::source::Candidate;
use crate::control::Control;
use crate::formats::InputType;
use crate::formats::format::{Head, HeadCache};
use crate::formats::recognise::{self, Recognised, Refusal};
use crate::storage::codec::Codec;
use crate::storage::content::Content;
use crate::storage::stream::Prefix;

/// The cheap look that every file gets.
const HEAD_BYTES: u64 = 64 << 10;
/// A second look, at a file that ought to be a profile: a long log or much damage may come first.
const LONG_HEAD_BYTES: u64 = 16 << 20;
const MAX_CODECS: usize = 3;
/// Bytes that only look like zlib fail before they give this much.
const MIN_ZLIB_OUTPUT_BYTES: usize = 12;

pub(super) enum Inspection {
    Recognised(Recognised),
    Refused(Refusal),
    /// The file could not be opened or read.
    Failed(io::Error),
}

/// Recognises a file, and sets the codecs of its content.
pub(super) fn inspect(
    file: &mut Candidate,
    is_expected: bool,
    named_type: Option<InputType>,
    control: &Control,
) -> Inspection {
    let mut inspection = look(file, HEAD_BYTES, is_expected, None, control);
    let may_be_longer = file.content.size_bytes > HEAD_BYTES || !file.content.codecs.is_empty();
    if is_expected && may_be_longer && matches!(inspection, Inspection::Refused(_)) {
        inspection = look(file, LONG_HEAD_BYTES, is_expected, None, control);
    }
    // In a folder, a named type settles doubts. It does not turn checkpoints into profiles.
    let is_ambiguous = matches!(&inspection, Inspection::Refused(refusal) if refusal.is_ambiguous);
    if named_type.is_some() && (file.is_named || is_ambiguous) {
        inspection = look(file, HEAD_BYTES, true, named_type, control);
    }
    inspection
}

fn look(
    file: &mut Candidate,
    head_bytes: u64,
    is_expected: bool,
    named_type: Option<InputType>,
    control: &Control,
) -> Inspection {
    let start = match decompressed_start(&mut file.content, head_bytes, control) {
        Ok(start) => start,
        Err(error) => return Inspection::Failed(error),
    };
    let file_name = file.content.location.file_name();
    let head = Head {
        bytes: &start.bytes,
        is_whole: (start.bytes.len() as u64) < head_bytes && start.error.is_none(),
        file_name: &file_name,
        is_named: file.is_named,
        is_expected,
        cache: HeadCache::default(),
    };
    match (recognise::recognise(&head, named_type), &start.error) {
        (Ok(recognised), _) => Inspection::Recognised(recognised),
        (Err(refusal), None) => Inspection::Refused(refusal),
        (Err(_), Some(error)) => {
            let message = format!("cannot be decompressed: {error}. Get a fresh copy");
            Inspection::Refused(Refusal::new(message))
        }
    }
}

/// Adds codecs to `content` for as long as it looks compressed, and gives the start of what is
/// inside. An error in the result's `error` is one of decompression.
fn decompressed_start(
    content: &mut Content,
    head_bytes: u64,
    control: &Control,
) -> io::Result<Prefix> {
    content.codecs.clear();
    let mut start = content.stream(control)?.read_up_to(head_bytes);
    if let Some(error) = start.error {
        return Err(error);
    }
    // One TFRecord length in 500 passes for zlib, so a format's own signature comes first.
    while content.codecs.len() < MAX_CODECS
        && !recognise::has_signature(&start.bytes)
        && let Some(codec) = Codec::suggested_by(&start.bytes)
    {
        content.codecs.push(codec);
        let inner = content.stream(control)?.read_up_to(head_bytes);
        // Zlib's `78 01` also starts a ConfigProto.
        let failed_at_once = inner.error.is_some() && inner.bytes.len() < MIN_ZLIB_OUTPUT_BYTES;
        if codec == Codec::Zlib && failed_at_once {
            content.codecs.pop();
            break;
        }
        start = inner;
    }
    Ok(start)
}
