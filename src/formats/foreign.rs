//! Files that are often passed by mistake: what each one is instead of a profile, and what to do.

use memchr::memmem;

use super::format::Head;

/// Why no format could read this file, whichever one it was in.
pub(super) fn beyond_repair(head: &Head<'_>) -> Option<&'static str> {
    if head.bytes.is_empty() {
        return Some(
            "the file is empty. Its job may have been killed, or a capture over 2 GiB failed; \
             capture fewer steps",
        );
    }
    // A reader of records would find those of the files inside, and take them for one run.
    if is_archive(head.bytes) {
        return Some("this is an archive. Unpack it first");
    }
    if !head.is_text() && (has_replaced_bytes(head.bytes) || is_binary_as_utf16(head)) {
        return Some(
            "this is a binary file that went through a text tool, which replaced bytes for good. \
             Copy the original again in binary mode; in PowerShell, do not redirect it with `>`",
        );
    }
    None
}

/// What a file that no format has claimed is, if that can be told.
pub(super) fn describe(head: &Head<'_>) -> Option<&'static str> {
    let bytes = head.bytes;
    let text = head.text();
    let description = if text.starts_with("version https://git-lfs") {
        "this is a Git LFS pointer, not the file itself. Run `git lfs pull`"
    } else if text.trim_ascii_start().starts_with("HloModule ") {
        "this is HLO as text, which lacks the buffers. Dump again with \
         XLA_FLAGS='--xla_dump_to=FOLDER --xla_dump_hlo_as_proto', and pass that folder"
    } else if is_pickle(bytes) {
        "this is a Python pickle. Load it in Python, and save the message with SerializeToString()"
    } else if bytes.starts_with(b"BZh") || bytes.starts_with(b"\xfd7zXZ") {
        "this is compressed with bzip2 or xz. Decompress it first, and unpack it if it is an archive; gzip, zlib and zstd are read \
         as they are"
    } else if bytes.starts_with(b"PAR1") || bytes.starts_with(b"ARROW1") {
        "this is a Parquet or Arrow file. To query a dataset, pass the folder that holds \
         _steplake.json"
    } else if text.starts_with("\r\n") && !head.is_text() {
        // Most binary profiles start with the key of field 1, which is a line feed.
        "this is a binary file whose line ends a text tool has changed. Copy the original again \
         in binary mode"
    } else if text.trim_ascii().is_empty() {
        "the file is empty but for white space. Save the profile again"
    } else {
        return None;
    };
    Some(description)
}

/// Whether `--xla_dump_to` names the text of a module so (XLA, xla/service/dump.cc).
pub(crate) fn is_named_like_hlo_text(file_name: &str) -> bool {
    file_name.contains("module_") && file_name.ends_with("_optimizations.txt")
}

/// Binary content that has become valid UTF-8, with U+FFFD for each byte that was not.
fn has_replaced_bytes(bytes: &[u8]) -> bool {
    let is_utf8 = match std::str::from_utf8(bytes) {
        Ok(_) => true,
        // The head may end in the middle of a character.
        Err(error) => error.error_len().is_none(),
    };
    is_utf8 && memmem::find_iter(bytes, "\u{fffd}").take(3).count() == 3
}

/// What Windows PowerShell's `>` makes of a binary profile: UTF-16 with a byte-order mark.
fn is_binary_as_utf16(head: &Head<'_>) -> bool {
    let text = head.text().as_bytes();
    let starts_like_a_message = matches!(text, [b'\n' | b'\r', ..]);
    let starts_like_a_short_record = matches!(text, [_, 0, 0, 0, 0, 0, 0, 0, ..]);
    head.bytes.starts_with(&[0xff, 0xfe]) && (starts_like_a_message || starts_like_a_short_record)
}

/// Protocols 2 to 5 start with the opcode PROTO and their number. Earlier ones start with GLOBAL,
/// a `c`, and the name of a module. Source: CPython, Lib/pickle.py.
fn is_pickle(bytes: &[u8]) -> bool {
    matches!(bytes, [0x80, 2..=5, ..])
        || bytes.starts_with(b"ccopy_reg\n")
        || bytes.starts_with(b"ctensorflow")
}

/// A zip file's first local header, or the magic field of a POSIX tar header.
fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || matches!(bytes.get(257..263), Some(b"ustar\0" | b"ustar "))
}
