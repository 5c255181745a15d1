//! Parquet files. The `parquet` crate writes the headers and the footer; the pages are encoded here.
//!
//! Its own writer would hash every string again and visit every row of a constant column, while a
//! [`Batch`] already has both in the form that Parquet stores.

mod bits;
mod column;
mod levels;
mod values;

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};

use parquet::arrow::ArrowSchemaConverter;
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::SchemaDescriptor;

use self::column::ColumnChunk;
use crate::Compression;
use crate::tables::{Batch, TABLES, Table};

fn schema_of(table: &Table) -> &'static SchemaDescriptor {
    static SCHEMAS: LazyLock<HashMap<&str, SchemaDescriptor>> = LazyLock::new(|| {
        let convert = |table: &Table| {
            ArrowSchemaConverter::new()
                .convert(&table.schema())
                .expect("column types suit Parquet")
        };
        TABLES
            .iter()
            .map(|table| (table.name, convert(table)))
            .collect()
    });
    &SCHEMAS[table.name]
}

pub(super) struct RowGroup(Vec<ColumnChunk>);

impl RowGroup {
    pub(super) fn encode(batch: &Batch, compression: Compression) -> Result<RowGroup> {
        let schema = schema_of(batch.table);
        let encode_leaf = |index: usize| {
            let position = schema.get_column_root_idx(index);
            let is_second_leaf = index > 0 && schema.get_column_root_idx(index - 1) == position;
            column::encode(
                batch.columns[position].as_ref(),
                is_second_leaf.into(),
                schema.column(index),
                batch.rows,
                compression,
            )
        };
        (0..schema.num_columns())
            .map(encode_leaf)
            .collect::<Result<_>>()
            .map(RowGroup)
    }
}

pub(crate) struct File<W: Write + Send>(SerializedFileWriter<W>);

/// Keeps a system error, such as a full disk, as it was.
fn to_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause
            .downcast()
            .map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}

impl<W: Write + Send> File<W> {
    pub(super) fn new(table: &Table, out: W) -> io::Result<File<W>> {
        let properties = Arc::new(
            WriterProperties::builder()
                .set_offset_index_disabled(true)
                .build(),
        );
        SerializedFileWriter::new(out, schema_of(table).root_schema_ptr(), properties)
            .map(File)
            .map_err(to_io)
    }

    pub(super) fn append(&mut self, row_group: RowGroup) -> io::Result<()> {
        let mut writer = self.0.next_row_group().map_err(to_io)?;
        row_group
            .0
            .into_iter()
            .try_for_each(|chunk| writer.append_column(&chunk.bytes, chunk.close))
            .map_err(to_io)?;
        writer.close().map(drop).map_err(to_io)
    }

    pub(super) fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(to_io)
    }
}
