//! Turns batches into the bytes of Parquet or Arrow files.
//!
//! The work has two steps. [`encode`] does the costly part, and can run on any thread.
//! [`TableFile::append`] then adds the results to a file, in their order.

mod parquet;
pub(crate) mod self_check;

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

/// How the pages of a Parquet file are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct PageOptions {
    pub compression: Compression,
    /// Whether to keep to the encodings of Parquet 1.0.
    pub is_compatible: bool,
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
pub(crate) fn encode(batch: &Batch, format: FileFormat, pages: PageOptions) -> Result<Encoded> {
    let content = match format {
        FileFormat::Parquet => {
            let row_group = RowGroup::encode(batch, pages).map_err(Error::encoding)?;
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

/// A whole file of at most one batch, which carries a hash of itself. `metadata` is keys and
/// values for its footer.
pub(crate) fn small_file(
    table: &'static Table,
    format: FileFormat,
    rows: Option<Encoded>,
    metadata: &[(&str, &str)],
) -> io::Result<Vec<u8>> {
    let mut file = TableFile::new(table, format, Vec::new())?;
    if let Some(rows) = rows {
        file.append(rows)?;
    }
    let unfilled_hash = (self_check::KEY, self_check::UNFILLED);
    for (key, value) in metadata.iter().copied().chain([unfilled_hash]) {
        match &mut file {
            TableFile::Parquet(file) => file.add_metadata(key, value),
            TableFile::Arrow(file) => file.write_metadata(key, value),
        }
    }
    let mut bytes = file.finish()?;
    self_check::fill_in(&mut bytes);
    Ok(bytes)
}

/// The footer of a Parquet file, from the file's end. `None` if that does not hold all of it.
pub(crate) fn parquet_footer(end_of_file: &[u8]) -> Option<&[u8]> {
    let (before_magic, _) = end_of_file.split_last_chunk::<4>()?;
    let (before_length, length) = before_magic.split_last_chunk()?;
    let start = before_length
        .len()
        .checked_sub(u32::from_le_bytes(*length) as usize)?;
    Some(&end_of_file[start..])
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
