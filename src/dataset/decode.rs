//! Decodes a stored file that may be damaged. Those of an older version have no checksums.

use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow::array::RecordBatch;
use arrow::error::ArrowError;
use arrow::ipc::reader::FileReader;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};

use super::Dataset;
use crate::write::FileFormat;

const BATCH_ROWS: usize = 1 << 16;

type DecodedBatches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>>>;

impl Dataset {
    /// The columns of a file whose names pass the test. An Arrow file gives all of its columns.
    pub(super) fn decode(
        &self,
        file: Bytes,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<DecodedBatches, ArrowError> {
        let mut batches = guarded(|| match self.format {
            FileFormat::Arrow => {
                Ok(Box::new(FileReader::try_new(Cursor::new(file), None)?) as DecodedBatches)
            }
            FileFormat::Parquet => decode_parquet(file, is_wanted),
        })?;
        Ok(Box::new(std::iter::from_fn(move || {
            guarded(|| batches.next().transpose()).transpose()
        })))
    }
}

/// The decoders of the `parquet` and `arrow` crates panic on some damage.
fn guarded<T>(decode: impl FnOnce() -> Result<T, ArrowError>) -> Result<T, ArrowError> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(ArrowError::ParseError("it cannot be decoded".to_owned())))
}

fn decode_parquet(
    file: Bytes,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<DecodedBatches, ArrowError> {
    let size_bytes = file.len() as u64;
    let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
    check_footer(builder.metadata(), size_bytes)?;
    let fields = builder.schema().fields();
    let positions = (0..fields.len()).filter(|position| is_wanted(fields[*position].name()));
    let projection = ProjectionMask::roots(builder.parquet_schema(), positions);
    let reader = builder
        .with_projection(projection)
        .with_batch_size(BATCH_ROWS)
        .build()?;
    Ok(Box::new(reader))
}

/// Fails unless every column lies within the file.
fn check_footer(footer: &ParquetMetaData, file_bytes: u64) -> Result<(), ParquetError> {
    let end_of = |chunk: &ColumnChunkMetaData| {
        let start = chunk
            .dictionary_page_offset()
            .unwrap_or(chunk.data_page_offset());
        u64::try_from(start)
            .ok()?
            .checked_add(u64::try_from(chunk.compressed_size()).ok()?)
    };
    let mut chunks = footer.row_groups().iter().flat_map(|group| group.columns());
    match chunks.all(|chunk| end_of(chunk).is_some_and(|end| end <= file_bytes)) {
        true => Ok(()),
        false => Err(ParquetError::General(
            "its footer places a column outside the file".to_owned(),
        )),
    }
}
