//! What a file is, from its first bytes; and if it is no profile, what it is instead.

use memchr::memmem;

use crate::InputType;
use crate::formats::detect::{self, Unrecognised};
use crate::formats::event_log::{self, records};
use crate::formats::text::{Document, encoding};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Records,
    Binary(InputType),
    Text(InputType),
    Json(InputType),
}

impl Format {
    pub(crate) fn input_type(self) -> InputType {
        match self {
            Format::Records => InputType::Events,
            Format::Binary(input_type) | Format::Text(input_type) | Format::Json(input_type) => {
                input_type
            }
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Format::Records => "tfrecord",
            Format::Binary(_) => "binary",
            Format::Text(_) => "text",
            Format::Json(_) => "json",
        }
    }
}

/// The start of a file's content.
pub(super) struct Head<'a> {
    pub bytes: &'a [u8],
    pub is_whole: bool,
    /// Whether the user, or the file's name, says that this is a profile.
    pub is_expected: bool,
}

/// Why a file is not read.
pub(super) struct Refusal {
    /// The cause, and the way out.
    pub message: String,
    /// Whether it is a message of some known type, only not clear which.
    pub is_ambiguous: bool,
}

impl From<&str> for Refusal {
    fn from(message: &str) -> Refusal {
        Refusal {
            message: message.to_owned(),
            is_ambiguous: false,
        }
    }
}

pub(super) fn sniff(head: &Head<'_>, given: Option<InputType>) -> Result<Format, Refusal> {
    let bytes = head.bytes;
    if bytes.is_empty() {
        return Err(
            "the file is empty. Its job may have been killed, or a capture over 2 GiB failed; capture fewer steps"
                .into(),
        );
    }
    if let Some(length) = records::payload_length(bytes) {
        return sniff_records(&bytes[records::HEADER_BYTES..], length, given);
    }
    let utf8 = encoding::to_utf8(bytes);
    let is_text = encoding::is_text(&utf8);
    if !is_text && is_mangled(bytes, &utf8) {
        return Err("this is a binary file that went through a text tool, which replaced bytes for good. Copy the \
                    original again in binary mode; in PowerShell, do not redirect it with `>`"
            .into());
    }
    let as_text = is_text.then(|| sniff_text(head, given));
    match (as_text, given) {
        (_, Some(InputType::Events)) => Ok(Format::Records),
        (Some(Ok(format)), _) => Ok(format),
        (_, Some(given)) => Ok(Format::Binary(given)),
        (Some(Err(ambiguous @ Unrecognised::Ambiguous(_))), None) => {
            Err(explain(&utf8, &ambiguous))
        }
        // An event file whose first header is damaged.
        (None, None)
            if let Some(start) =
                records::find_header(bytes).filter(|start| head.is_expected || *start < 256) =>
        {
            sniff_records(
                &bytes[start + records::HEADER_BYTES..],
                records::payload_length(&bytes[start..]).unwrap_or(0),
                None,
            )
        }
        _ => detect::binary_type(bytes, head.is_whole)
            .map(Format::Binary)
            .map_err(|why| explain(&utf8, &why)),
    }
}

fn sniff_records(
    after_header: &[u8],
    length: usize,
    given: Option<InputType>,
) -> Result<Format, Refusal> {
    let payload = &after_header[..length.min(after_header.len())];
    let checksum = after_header.get(length..length + 4);
    let is_damaged =
        checksum.is_some_and(|stored| stored != records::masked_crc(payload).to_le_bytes());
    if given.is_some()
        || payload.is_empty()
        || is_damaged
        || event_log::is_profile_record(payload, payload.len() == length)
    {
        return Ok(Format::Records);
    }
    Err("this is a TFRecord file, but of other data, such as training examples or a debugger dump. Pass the job's \
         log folder"
        .into())
}

fn sniff_text(head: &Head<'_>, given: Option<InputType>) -> Result<Format, Unrecognised> {
    let document = Document::new(head.bytes);
    let input_type = match (document.recognise(head.is_expected), given) {
        (Err(Unrecognised::NoType), Some(_)) if head.bytes.first() == Some(&b'\n') => {
            return Err(Unrecognised::NoType);
        }
        (_, Some(given)) => given,
        (recognised, None) => recognised?,
    };
    Ok(if document.is_json() {
        Format::Json(input_type)
    } else {
        Format::Text(input_type)
    })
}

/// Binary content that is now valid UTF-8 with replacement characters, or UTF-16.
fn is_mangled(bytes: &[u8], utf8: &[u8]) -> bool {
    let is_valid =
        std::str::from_utf8(bytes).map_or_else(|error| error.error_len().is_none(), |_| true);
    let starts_like_a_profile = matches!(utf8, [b'\n' | b'\r', ..] | [_, 0, 0, 0, 0, 0, 0, 0, ..]);
    (is_valid && memmem::find_iter(bytes, "\u{fffd}").nth(2).is_some())
        || (bytes.starts_with(&[0xff, 0xfe]) && starts_like_a_profile)
}

fn explain(utf8: &[u8], why: &Unrecognised) -> Refusal {
    let has = |text: &str| memmem::find(utf8, text.as_bytes()).is_some();
    let is_json = matches!(utf8.trim_ascii_start(), [b'{' | b'[' | b'"', ..]);
    match why {
        Unrecognised::Ambiguous(types) => {
            let names: Vec<_> = types.iter().map(|found| found.name()).collect();
            let message = format!(
                "the content does not show its type: it fits {}. Say which with --input-type",
                names.join(" and ")
            );
            return Refusal { message, is_ambiguous: true };
        }
        _ if utf8.starts_with(b"version https://git-lfs") => {
            "this is a Git LFS pointer, not the file itself. Run `git lfs pull`"
        }
        _ if is_json && (has("traceEvents") || has("\"ph\"")) => {
            "this is a Chrome trace, a drawing of a profile that lacks most of its data. Pass the RunMetadata or the \
             .xplane.pb that it was made from"
        }
        _ if matches!(utf8, [0x80, 2..=5, ..])
            || utf8.starts_with(b"ccopy_reg\n")
            || utf8.starts_with(b"ctensorflow") =>
        {
            "this is a Python pickle. Load it in Python, and save the message with SerializeToString()"
        }
        _ if utf8.starts_with(b"PK\x03\x04") || utf8.get(257..262) == Some(b"ustar") => {
            "this is an archive. Unpack it first"
        }
        _ if utf8.starts_with(b"BZh") || utf8.starts_with(b"\xfd7zXZ") => {
            "this is compressed with bzip2 or xz. Decompress it first; gzip, zlib and zstd are read as they are"
        }
        _ if utf8.starts_with(b"PAR1") || utf8.starts_with(b"ARROW1") => {
            "this is a Parquet or Arrow file. To query a dataset, pass the folder that holds _steplake.json"
        }
        _ if utf8.starts_with(b"\r\n") && !encoding::is_text(utf8) => {
            "this is a binary file whose line ends a text tool has changed. Copy the original again in binary mode"
        }
        _ if utf8.trim_ascii().is_empty() => "the file is empty but for white space. Save the profile again",
        _ => "the content is not a profile that steplake knows. If it is one, name its type with --input-type",
    }
    .into()
}
