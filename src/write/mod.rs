//! Batches into files. Encoding runs on any thread; appending keeps the order.

mod parquet;

use std::io::{self, Write};

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use arrow::ipc::writer::FileWriter;

use crate::tables::{Batch, Table};
use crate::{Error, Result};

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
    content: Content,
}

enum Content {
    Parquet(parquet::RowGroup),
    Arrow(Vec<RecordBatch>),
}

pub(crate) fn encode(
    batch: &Batch,
    format: FileFormat,
    compression: Compression,
) -> Result<Encoded> {
    let content = match format {
        FileFormat::Parquet => Content::Parquet(
            parquet::RowGroup::encode(batch, compression).map_err(Error::encoding)?,
        ),
        FileFormat::Arrow => {
            let batches: Result<_, _> = batch.to_record_batches(&batch.table.schema()).collect();
            Content::Arrow(batches.map_err(Error::encoding)?)
        }
    };
    Ok(Encoded {
        table: batch.table,
        rows: batch.rows,
        content,
    })
}

/// One file of one table.
pub(crate) enum TableFile<W: Write + Send> {
    Parquet(Box<parquet::File<W>>),
    Arrow(Box<FileWriter<io::BufWriter<W>>>),
}

fn from_arrow(error: ArrowError) -> io::Error {
    if let ArrowError::IoError(_, cause) = error {
        cause
    } else {
        io::Error::other(error)
    }
}

impl<W: Write + Send> TableFile<W> {
    pub(crate) fn new(
        table: &'static Table,
        format: FileFormat,
        out: W,
    ) -> io::Result<TableFile<W>> {
        Ok(match format {
            FileFormat::Parquet => TableFile::Parquet(Box::new(parquet::File::new(table, out)?)),
            FileFormat::Arrow => TableFile::Arrow(Box::new(
                FileWriter::try_new_buffered(out, &table.schema()).map_err(from_arrow)?,
            )),
        })
    }

    pub(crate) fn append(&mut self, encoded: Encoded) -> io::Result<()> {
        match (self, encoded.content) {
            (TableFile::Parquet(file), Content::Parquet(row_group)) => file.append(row_group),
            (TableFile::Arrow(file), Content::Arrow(batches)) => batches
                .iter()
                .try_for_each(|it| file.write(it))
                .map_err(from_arrow),
            _ => Err(io::Error::other(
                "rows were encoded for another file format",
            )),
        }
    }

    /// Writes the footer, and returns the output with everything flushed.
    pub(crate) fn finish(self) -> io::Result<W> {
        match self {
            TableFile::Parquet(file) => file.finish(),
            TableFile::Arrow(file) => file
                .into_inner()
                .map_err(from_arrow)?
                .into_inner()
                .map_err(|error| error.into_error()),
        }
    }
}
