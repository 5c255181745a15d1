//! One column chunk: its pages, compressed, and the description of them that goes in the footer.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::compress::{codec, compress, is_incompressible};
use super::levels::{self, Levels};
use super::values::{self, Counts, ValueLayout};
use crate::write::Compression;

/// A smaller chunk is stored as it is. Compressing it gains little, and every reader would have to
/// set up a decompressor for it.
const MIN_COMPRESSED_BYTES: usize = 384;

pub(super) struct ColumnChunk {
    pub pages: Bytes,
    pub description: ColumnCloseResult,
}

/// What Parquet stores as one column: a plain column, a list's items, or a map's keys or values.
pub(super) struct Leaf<'a> {
    /// The batch's whole column. `None` is NULL in every row, and an array of length one stands
    /// for the same value in every row.
    pub column: Option<&'a ArrayRef>,
    pub is_map_value: bool,
    pub descriptor: ColumnDescPtr,
    pub rows: usize,
}

/// A leaf as Parquet sees it: a flat array of items, and levels that place them in rows.
struct Flattened {
    levels: Levels,
    /// `None` if the levels say everything.
    items: Option<ArrayRef>,
}

/// A data page before compression.
struct DataPage {
    bytes: Vec<u8>,
    level_count: usize,
    layout: ValueLayout,
}

impl Leaf<'_> {
    pub(super) fn encode(self, compression: Compression) -> Result<ColumnChunk> {
        let page = self.data_page()?;
        let dictionary_bytes = match &page.layout.dictionary {
            Some(dictionary) => dictionary.bytes.len(),
            None => 0,
        };
        let plain_bytes = page.bytes.len() + dictionary_bytes;
        if u32::try_from(page.level_count).is_err() || i32::try_from(plain_bytes).is_err() {
            return Err(ParquetError::General(format!(
                "column {} is too large for one page",
                self.descriptor.name()
            )));
        }
        // Once they are delta-packed, timings are nearly random.
        let is_noise = page.layout.encoding == Encoding::DELTA_BINARY_PACKED
            && is_incompressible(&page.bytes, compression)?;
        if plain_bytes < MIN_COMPRESSED_BYTES || is_noise {
            return self.write_pages(page, Compression::None);
        }
        self.write_pages(page, compression)
    }

    fn is_nested(&self) -> bool {
        self.descriptor.max_rep_level() > 0
    }

    fn data_page(&self) -> Result<DataPage> {
        let Flattened { levels, items } = match self.column {
            Some(column) => self.flatten(column)?,
            None => self.without_items(levels::NULL),
        };
        let mut bytes = levels.bytes;
        let layout = match items {
            Some(items) if items.null_count() < items.len() => {
                let is_constant = !self.is_nested() && items.len() == 1;
                let repeats = if is_constant { self.rows } else { 1 };
                let present = (items.len() - items.null_count()) * repeats;
                let nulls = (levels.count - present) as u64;
                values::put(&items, Counts { repeats, nulls }, &mut bytes)?
            }
            _ => ValueLayout::PLAIN,
        };
        Ok(DataPage {
            bytes,
            level_count: levels.count,
            layout,
        })
    }

    fn without_items(&self, definition_level: u8) -> Flattened {
        Flattened {
            levels: levels::uniform(definition_level, self.is_nested(), self.rows),
            items: None,
        }
    }

    fn flatten(&self, column: &ArrayRef) -> Result<Flattened> {
        if column.null_count() == column.len() {
            return Ok(self.without_items(levels::NULL));
        }
        if let Some(lists) = column.as_list_opt::<i32>() {
            return self.flatten_nested(column, lists.offsets(), lists.values());
        }
        if let Some(maps) = column.as_map_opt() {
            let items = if self.is_map_value {
                maps.values()
            } else {
                maps.keys()
            };
            return self.flatten_nested(column, maps.offsets(), items);
        }
        Ok(Flattened {
            levels: levels::flat(column, self.rows),
            items: Some(Arc::clone(column)),
        })
    }

    /// Row `n` of `column` holds the `items` from `offsets[n]` up to `offsets[n + 1]`.
    fn flatten_nested(
        &self,
        column: &ArrayRef,
        offsets: &OffsetBuffer<i32>,
        items: &ArrayRef,
    ) -> Result<Flattened> {
        let start = offsets[0] as usize;
        let end = offsets[column.len()] as usize;
        if start == end && column.null_count() == 0 {
            return Ok(self.without_items(levels::PRESENT));
        }
        if column.len() == 1 && self.rows > 1 {
            // Parquet has no short form for a list that repeats.
            let first_in_every_row = UInt32Array::from(vec![0; self.rows]);
            return self.flatten(&take(column, &first_in_every_row, None)?);
        }
        let items = items.slice(start, end - start);
        let item_level = self.descriptor.max_def_level() as u8;
        Ok(Flattened {
            levels: levels::nested(offsets, column.nulls(), &items, item_level),
            items: Some(items),
        })
    }

    fn write_pages(self, page: DataPage, compression: Compression) -> Result<ColumnChunk> {
        let mut out = TrackedWrite::new(Vec::new());
        let mut writer = SerializedPageWriter::new(&mut out);
        let mut metadata = ColumnChunkMetaData::builder(self.descriptor);
        let mut encodings = vec![Encoding::RLE, page.layout.encoding];
        let mut uncompressed_bytes = 0;

        if let Some(dictionary) = page.layout.dictionary {
            let plain_bytes = dictionary.bytes.len();
            let compressed = Page::DictionaryPage {
                buf: compress(dictionary.bytes, compression)?,
                num_values: dictionary.entry_count as u32,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            };
            let written = writer.write_page(CompressedPage::new(compressed, plain_bytes))?;
            uncompressed_bytes += written.uncompressed_size;
            // Offsets count from the chunk's start. The file's writer adds the chunk's position.
            metadata = metadata.set_dictionary_page_offset(Some(0));
            encodings.push(Encoding::PLAIN);
        }

        let plain_bytes = page.bytes.len();
        let compressed = Page::DataPage {
            buf: compress(page.bytes, compression)?,
            num_values: page.level_count as u32,
            encoding: page.layout.encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let written = writer.write_page(CompressedPage::new(compressed, plain_bytes))?;
        uncompressed_bytes += written.uncompressed_size;
        let pages = Bytes::from(out.into_inner()?);

        if let Some(statistics) = page.layout.statistics {
            metadata = metadata.set_statistics(statistics);
        }
        let metadata = metadata
            .set_encodings(encodings)
            .set_compression(codec(compression))
            .set_num_values(page.level_count as i64)
            .set_data_page_offset(written.offset as i64)
            .set_total_compressed_size(pages.len() as i64)
            .set_total_uncompressed_size(uncompressed_bytes as i64)
            .build()?;
        let description = ColumnCloseResult {
            bytes_written: pages.len() as u64,
            rows_written: self.rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok(ColumnChunk { pages, description })
    }
}
