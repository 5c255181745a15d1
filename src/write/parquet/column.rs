//! One column chunk: its pages, compressed, and the description of them that goes in the footer.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use bytes::Bytes;
use parquet::basic::{Encoding, PageType};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::compress::{codec, is_incompressible};
use super::levels::{self, Levels};
use super::page::Page;
use super::values::{self, Counts, ValueLayout};
use crate::write::{Compression, PageOptions};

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

impl ColumnChunk {
    pub(super) fn clear_statistics(&mut self) -> Result<()> {
        let metadata = &mut self.description.metadata;
        *metadata = metadata.clone().into_builder().clear_statistics().build()?;
        Ok(())
    }
}

impl Leaf<'_> {
    pub(super) fn encode(self, options: PageOptions) -> Result<ColumnChunk> {
        let PageOptions {
            compression,
            is_compatible,
        } = options;
        let page = self.data_page(is_compatible)?;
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

    fn data_page(&self, is_compatible: bool) -> Result<DataPage> {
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
                values::put(&items, Counts { repeats, nulls }, is_compatible, &mut bytes)?
            }
            _ => values::none(self.descriptor.physical_type(), levels.count as u64),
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
        let encoding = page.layout.encoding;
        let mut metadata = ColumnChunkMetaData::builder(self.descriptor);
        let (mut encodings, mut page_statistics) = (vec![Encoding::RLE, encoding], Vec::new());
        let (mut out, mut uncompressed_bytes) = (Vec::new(), 0);

        if let Some(dictionary) = page.layout.dictionary {
            // Parquet 1.0 has one name for a dictionary's entries and for the indices into it.
            let is_of_version_1 = encoding == Encoding::PLAIN_DICTIONARY;
            encodings.extend((!is_of_version_1).then_some(Encoding::PLAIN));
            let entries = Page {
                page_type: PageType::DICTIONARY_PAGE,
                encoding: if is_of_version_1 {
                    encoding
                } else {
                    Encoding::PLAIN
                },
                value_count: dictionary.entry_count,
                bytes: dictionary.bytes,
            };
            page_statistics.push(entries.statistics());
            uncompressed_bytes += entries.put(compression, &mut out)?;
            // Offsets count from the chunk's start. The file's writer adds the chunk's position.
            metadata = metadata.set_dictionary_page_offset(Some(0));
        }

        let data_offset = out.len();
        let data = Page {
            page_type: PageType::DATA_PAGE,
            encoding,
            value_count: page.level_count,
            bytes: page.bytes,
        };
        page_statistics.push(data.statistics());
        uncompressed_bytes += data.put(compression, &mut out)?;
        let pages = Bytes::from(out);

        if let Some(statistics) = page.layout.statistics {
            metadata = metadata.set_statistics(statistics);
        }
        let metadata = metadata
            .set_encodings(encodings)
            .set_compression(codec(compression))
            .set_num_values(page.level_count as i64)
            .set_data_page_offset(data_offset as i64)
            .set_page_encoding_stats(page_statistics)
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
