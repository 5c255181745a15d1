//! One column chunk: its pages, compressed, with the metadata that the footer needs.

use std::cell::RefCell;
use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use bytes::Bytes;
use parquet::basic::{Compression as Codec, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::levels::{self, Levels};
use super::values::{self, Values};
use crate::Compression;

const ZSTD_LEVEL: i32 = 1;

/// A chunk with less than this is stored as it is: compressing it gains nothing and costs set-up.
const MIN_COMPRESSED_BYTES: usize = 128;

pub(super) struct ColumnChunk {
    pub bytes: Bytes,
    pub close: ColumnCloseResult,
}

/// Encodes leaf number `leaf` of `column`, which is `None` if it is all NULL. A map has two leaves.
pub(super) fn encode(
    column: Option<&ArrayRef>,
    leaf: usize,
    descriptor: ColumnDescPtr,
    rows: usize,
    compression: Compression,
) -> Result<ColumnChunk> {
    let (
        Levels {
            bytes: mut page,
            count,
        },
        items,
    ) = take_apart(column, leaf, &descriptor, rows);
    let values = match items.filter(|items| items.null_count() < items.len()) {
        Some(items) => {
            let repeats = if descriptor.max_rep_level() == 0 && items.len() == 1 {
                rows
            } else {
                1
            };
            let null_count = count - (items.len() - items.null_count()) * repeats;
            values::put(&items, repeats, null_count as u64, &mut page)?
        }
        None => Values::PLAIN,
    };
    let plain_bytes = page.len()
        + values
            .dictionary
            .as_ref()
            .map_or(0, |(dictionary, _)| dictionary.len());
    let (Ok(num_values), Ok(_)) = (u32::try_from(count), i32::try_from(plain_bytes)) else {
        return Err(ParquetError::General(format!(
            "column {} is too large for one page",
            descriptor.name()
        )));
    };
    let is_noise = values.encoding == Encoding::DELTA_BINARY_PACKED && resists(&page, compression)?;
    let compression = if plain_bytes < MIN_COMPRESSED_BYTES || is_noise {
        Compression::None
    } else {
        compression
    };

    let mut out = TrackedWrite::new(Vec::new());
    let mut writer = SerializedPageWriter::new(&mut out);
    let mut metadata = ColumnChunkMetaData::builder(descriptor);
    let (mut encodings, mut uncompressed_size) = (vec![Encoding::RLE, values.encoding], 0);
    if let Some((dictionary, entries)) = values.dictionary {
        let (size, buf) = (dictionary.len(), compress(dictionary, compression)?);
        let page = Page::DictionaryPage {
            buf,
            num_values: entries as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        };
        uncompressed_size += writer
            .write_page(CompressedPage::new(page, size))?
            .uncompressed_size;
        metadata = metadata.set_dictionary_page_offset(Some(0));
        encodings.push(Encoding::PLAIN);
    }
    let (size, buf, levels) = (page.len(), compress(page, compression)?, Encoding::RLE);
    let page = Page::DataPage {
        buf,
        num_values,
        encoding: values.encoding,
        def_level_encoding: levels,
        rep_level_encoding: levels,
        statistics: None,
    };
    let written = writer.write_page(CompressedPage::new(page, size))?;
    let bytes = Bytes::from(out.into_inner()?);

    if let Some(statistics) = values.statistics {
        metadata = metadata.set_statistics(statistics);
    }
    let metadata = metadata
        .set_encodings(encodings)
        .set_compression(codec(compression))
        .set_num_values(count as i64)
        .set_data_page_offset(written.offset as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size((uncompressed_size + written.uncompressed_size) as i64)
        .build()?;
    let (bytes_written, rows_written) = (bytes.len() as u64, rows as u64);
    let close = ColumnCloseResult {
        bytes_written,
        rows_written,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok(ColumnChunk { bytes, close })
}

/// The leaf's levels, and the array of its values.
fn take_apart(
    column: Option<&ArrayRef>,
    leaf: usize,
    descriptor: &ColumnDescPtr,
    rows: usize,
) -> (Levels, Option<ArrayRef>) {
    let is_nested = descriptor.max_rep_level() > 0;
    let Some(array) = column.filter(|array| array.null_count() < array.len()) else {
        return (levels::uniform(0, is_nested, rows), None);
    };
    let (offsets, items) = match (array.as_list_opt::<i32>(), array.as_map_opt()) {
        (Some(list), _) => (list.offsets(), list.values()),
        (_, Some(map)) => (map.offsets(), map.entries().column(leaf)),
        _ => return (levels::flat(array, rows), Some(Arc::clone(array))),
    };
    let (first, last) = (offsets[0] as usize, offsets[array.len()] as usize);
    if first == last && array.null_count() == 0 {
        return (levels::uniform(1, true, rows), None);
    }
    let items = items.slice(first, last - first);
    (
        levels::nested(
            offsets,
            array.nulls(),
            &items,
            descriptor.max_def_level() as u8,
        ),
        Some(items),
    )
}

/// Whether a sample says that compressing the page is not worth the time. Packed timings are nearly random.
fn resists(page: &[u8], compression: Compression) -> Result<bool> {
    const SAMPLE_BYTES: usize = 16 << 10;
    let Some((_, sample)) = page
        .split_last_chunk::<SAMPLE_BYTES>()
        .filter(|(rest, _)| rest.len() > SAMPLE_BYTES)
    else {
        return Ok(false);
    };
    Ok(compress(sample.to_vec(), compression)?.len() > SAMPLE_BYTES * 95 / 100)
}

fn codec(compression: Compression) -> Codec {
    match compression {
        Compression::Zstd => Codec::ZSTD(Default::default()),
        Compression::Snappy => Codec::SNAPPY,
        Compression::Gzip => Codec::GZIP(Default::default()),
        Compression::None => Codec::UNCOMPRESSED,
    }
}

fn compress(page: Vec<u8>, compression: Compression) -> Result<Bytes> {
    thread_local! {
        static ZSTD: RefCell<Option<zstd::bulk::Compressor<'static>>> = const { RefCell::new(None) };
    }
    let compressed = match compression {
        Compression::Zstd => ZSTD.with_borrow_mut(|context| match context {
            Some(context) => context.compress(&page),
            None => context
                .insert(zstd::bulk::Compressor::new(ZSTD_LEVEL)?)
                .compress(&page),
        })?,
        Compression::Snappy => snap::raw::Encoder::new().compress_vec(&page)?,
        Compression::Gzip => {
            let mut encoder =
                flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(&page)?;
            encoder.finish()?
        }
        Compression::None => page,
    };
    Ok(compressed.into())
}
