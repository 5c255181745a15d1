//! Turns batches into the bytes of Parquet or Arrow files.
//!
//! The work has two steps. [`encode`] does the costly part, and can run on any thread.
//! [`TableFile::append`] then adds the results to a file, in their order.

mod parquet;

use std::io::{self, Write};

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use arrow::ipc::writer::FileWriter;

use self::parquet::{ParquetFile, RowGroup};
use crate::error::{Error, Result};
use crate::tables::{Batch, Table};

/// The kind of files that a dataset is made of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileFormat {
    /// Parquet.
    #[default]
    Parquet,
    /// Arrow IPC files.
    Arrow,
}

impl FileFormat {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            FileFormat::Parquet => "parquet",
            FileFormat::Arrow => "arrow",
        }
    }
}

// A variant's number goes into the names of a dataset's files, so new variants go at the end.
/// How Parquet pages are compressed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// Small and fast.
    #[default]
    Zstd,
    /// Larger, and read by the oldest engines.
    Snappy,
    /// Slower than zstd, and no smaller.
    Gzip,
    /// No compression.
    None,
}

/// A batch that only needs appending to a file.
pub(crate) struct Encoded {
    pub table: &'static Table,
    pub rows: usize,
    content: EncodedRows,
}

enum EncodedRows {
    Parquet(RowGroup),
    Arrow(Vec<RecordBatch>),
}

/// Prepares a batch for a file of `format`. Arrow files are never compressed.
pub(crate) fn encode(
    batch: &Batch,
    format: FileFormat,
    compression: Compression,
) -> Result<Encoded> {
    let content = match format {
        FileFormat::Parquet => {
            let row_group = RowGroup::encode(batch, compression).map_err(Error::encoding)?;
            EncodedRows::Parquet(row_group)
        }
        FileFormat::Arrow => {
            let batches: Result<_, _> = batch.to_record_batches(&batch.table.schema()).collect();
            EncodedRows::Arrow(batches.map_err(Error::encoding)?)
        }
    };
    Ok(Encoded {
        table: batch.table,
        rows: batch.rows,
        content,
    })
}

/// One file of one table, while it is being written.
pub(crate) enum TableFile<W: Write + Send> {
    Parquet(Box<ParquetFile<W>>),
    Arrow(Box<FileWriter<io::BufWriter<W>>>),
}

impl<W: Write + Send> TableFile<W> {
    pub(crate) fn new(
        table: &'static Table,
        format: FileFormat,
        out: W,
    ) -> io::Result<TableFile<W>> {
        match format {
            FileFormat::Parquet => {
                let file = ParquetFile::new(table, out)?;
                Ok(TableFile::Parquet(Box::new(file)))
            }
            FileFormat::Arrow => {
                let file = FileWriter::try_new_buffered(out, &table.schema());
                Ok(TableFile::Arrow(Box::new(file.map_err(to_io_error)?)))
            }
        }
    }

    pub(crate) fn append(&mut self, encoded: Encoded) -> io::Result<()> {
        match (self, encoded.content) {
            (TableFile::Parquet(file), EncodedRows::Parquet(row_group)) => file.append(row_group),
            (TableFile::Arrow(file), EncodedRows::Arrow(batches)) => {
                for batch in &batches {
                    file.write(batch).map_err(to_io_error)?;
                }
                Ok(())
            }
            _ => Err(io::Error::other(
                "rows were encoded for another file format",
            )),
        }
    }

    /// Writes the footer, and returns the output with everything flushed.
    pub(crate) fn finish(self) -> io::Result<W> {
        match self {
            TableFile::Parquet(file) => file.finish(),
            TableFile::Arrow(file) => {
                let buffered = file.into_inner().map_err(to_io_error)?;
                buffered.into_inner().map_err(|error| error.into_error())
            }
        }
    }
}

/// Unwraps a system error, such as a full disk, so that its kind is not lost.
fn to_io_error(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, system_error) => system_error,
        other => io::Error::other(other),
    }
}
