//! A page with its header. The `parquet` crate checks a page's checksum, but cannot write one.
//!
//! The header is `PageHeader` of parquet-format's parquet.thrift, in Thrift's compact protocol
//! (Apache Thrift, doc/specs/thrift-compact-protocol.md).

use parquet::basic::{Encoding, PageType};
use parquet::errors::Result;
use parquet::file::metadata::PageEncodingStats;
use prost::encoding::encode_varint;

use super::compress::compress;
use crate::write::Compression;

const I32: u8 = 5;
const STRUCT: u8 = 12;
const END_OF_STRUCT: u8 = 0;

pub(super) struct Page {
    pub page_type: PageType,
    pub encoding: Encoding,
    /// A dictionary's entries, or a data page's levels.
    pub value_count: usize,
    pub bytes: Vec<u8>,
}

/// A field is known by how far its number is past that of the field before it.
fn put_field_start(distance: u8, field_type: u8, out: &mut Vec<u8>) {
    out.push(distance << 4 | field_type);
}

/// Fields of type `i32` whose numbers follow each other.
fn put_numbers(numbers: &[i32], out: &mut Vec<u8>) {
    for number in numbers {
        put_field_start(1, I32, out);
        let zigzag = (number << 1 ^ number >> 31).cast_unsigned();
        encode_varint(zigzag.into(), out);
    }
}

impl Page {
    pub(super) fn statistics(&self) -> PageEncodingStats {
        PageEncodingStats {
            page_type: self.page_type,
            encoding: self.encoding,
            count: 1,
        }
    }

    /// Appends the page, and returns the size that it would have without compression.
    pub(super) fn put(self, compression: Compression, out: &mut Vec<u8>) -> Result<usize> {
        let (start, plain_bytes) = (out.len(), self.bytes.len());
        let stored = compress(self.bytes, compression)?;
        let checksum = crc32fast::hash(&stored).cast_signed();
        // Fields 1 to 4.
        let sizes = [plain_bytes, stored.len()].map(i32::try_from);
        put_numbers(
            &[self.page_type as i32, sizes[0]?, sizes[1]?, checksum],
            out,
        );

        let (count, encoding) = (i32::try_from(self.value_count)?, self.encoding as i32);
        if self.page_type == PageType::DICTIONARY_PAGE {
            // Field 7, `dictionary_page_header`.
            put_field_start(3, STRUCT, out);
            put_numbers(&[count, encoding], out);
        } else {
            // Field 5, `data_page_header`, which ends with the encodings of the two kinds of level.
            put_field_start(1, STRUCT, out);
            put_numbers(
                &[count, encoding, Encoding::RLE as i32, Encoding::RLE as i32],
                out,
            );
        }
        out.extend([END_OF_STRUCT; 2]);
        let header_bytes = out.len() - start;
        out.extend_from_slice(&stored);
        Ok(header_bytes + plain_bytes)
    }
}
