//! Parquet files. The `parquet` crate writes the footer, and the pages are encoded here.
//!
//! The crate's own writer would hash every string again and visit every row of a constant column,
//! while a [`Batch`] already has both in the form that Parquet stores.
//!
//! ```text
//! file          "PAR1", a row group for each batch, the footer, "PAR1"
//! row group     a column chunk for each leaf of the schema. A map has two leaves
//! column chunk  a dictionary page if the values need one, then one data page   (column.rs)
//! page          a header with a checksum, then the content                     (page.rs)
//! data page     repetition levels if nested, then definition levels            (levels.rs)
//!               the values that are not NULL                                   (values.rs)
//! ```
//!
//! Source: Apache Parquet, parquet-format, README.md and Encodings.md.

mod column;
mod compress;
mod delta;
mod hybrid;
mod levels;
mod page;
#[cfg(test)]
mod round_trip;
mod values;

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};

use parquet::arrow::ArrowSchemaConverter;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use self::column::{ColumnChunk, Leaf};
use super::PageOptions;
use crate::tables::{Batch, TABLES, Table};

/// The table's Parquet schema. It is converted once, since every batch needs it.
fn schema_of(table: &Table) -> &'static SchemaDescriptor {
    static SCHEMAS: LazyLock<HashMap<&str, SchemaDescriptor>> = LazyLock::new(|| {
        let mut schemas = HashMap::new();
        for table in TABLES {
            let schema = ArrowSchemaConverter::new().convert(&table.schema());
            schemas.insert(table.name, schema.expect("column types suit Parquet"));
        }
        schemas
    });
    &SCHEMAS[table.name]
}

/// One batch, encoded and compressed.
pub(super) struct RowGroup {
    chunks: Vec<ColumnChunk>,
}

impl RowGroup {
    pub(super) fn encode(batch: &Batch, options: PageOptions) -> Result<RowGroup> {
        let schema = schema_of(batch.table);
        let mut chunks = Vec::with_capacity(schema.num_columns());
        for index in 0..schema.num_columns() {
            let position = schema.get_column_root_idx(index);
            let leaf = Leaf {
                column: batch.columns[position].as_ref(),
                is_map_value: index > 0 && schema.get_column_root_idx(index - 1) == position,
                descriptor: schema.column(index),
                rows: batch.rows,
            };
            let mut chunk = leaf.encode(options)?;
            // After a map, which has two leaves, fastparquet takes a column's count of NULLs from
            // its neighbour, and then fails (fastparquet, `_dtypes` in api.py).
            if options.is_compatible && index != position {
                chunk.clear_statistics()?;
            }
            chunks.push(chunk);
        }
        Ok(RowGroup { chunks })
    }
}

/// A Parquet file that is being written.
pub(crate) struct ParquetFile<W: Write + Send> {
    writer: SerializedFileWriter<W>,
}

impl<W: Write + Send> ParquetFile<W> {
    pub(super) fn new(table: &Table, out: W) -> io::Result<ParquetFile<W>> {
        // A chunk has one data page, so an index of its pages would say nothing.
        let properties = WriterProperties::builder()
            .set_offset_index_disabled(true)
            .build();
        let schema = schema_of(table).root_schema_ptr();
        let writer =
            SerializedFileWriter::new(out, schema, Arc::new(properties)).map_err(to_io_error)?;
        Ok(ParquetFile { writer })
    }

    pub(super) fn append(&mut self, row_group: RowGroup) -> io::Result<()> {
        let mut writer = self.writer.next_row_group().map_err(to_io_error)?;
        for chunk in row_group.chunks {
            writer
                .append_column(&chunk.pages, chunk.description)
                .map_err(to_io_error)?;
        }
        writer.close().map_err(to_io_error)?;
        Ok(())
    }

    pub(super) fn add_metadata(&mut self, key: &str, value: &str) {
        self.writer
            .append_key_value_metadata(KeyValue::new(key.to_owned(), value.to_owned()));
    }

    pub(super) fn finish(self) -> io::Result<W> {
        self.writer.into_inner().map_err(to_io_error)
    }
}

/// Unwraps a system error, such as a full disk, so that its kind is not lost.
fn to_io_error(error: ParquetError) -> io::Error {
    let ParquetError::External(cause) = error else {
        return io::Error::other(error);
    };
    match cause.downcast::<io::Error>() {
        Ok(system_error) => *system_error,
        Err(other) => io::Error::other(other),
    }
}
