//! A Parquet file on a disk or in a bucket, read one row group at a time into compact batches.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow::compute::concat_batches;
use arrow::datatypes::{DataType, Schema};
use arrow::error::ArrowError;
use bytes::Bytes;
use parquet::DecodeResult;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::push_decoder::ParquetPushDecoderBuilder;
use parquet::arrow::{ProjectionMask, parquet_to_arrow_schema};
use parquet::errors::ParquetError;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataPushDecoder};
use parquet::file::statistics::Statistics;

use crate::storage::store::Address;
use crate::tables::{Batch, ColumnSpec, ColumnType, Table, coded_text_type};
use crate::{hash, write};

/// This much of a file's end is read at once, so that its footer usually takes one request.
pub(super) const FOOTER_HINT_BYTES: usize = 64 << 10;

/// A file that holds rows of one table.
#[derive(Clone)]
pub(super) struct ParquetFile {
    pub address: Address,
    pub size_bytes: u64,
    /// Whether to read each row group. `None` reads them all.
    pub chosen_row_groups: Option<Vec<bool>>,
}

/// Why a file gave no rows.
#[derive(Debug, thiserror::Error)]
pub(super) enum ReadFailure {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Damaged(#[from] ArrowError),
}

impl From<ParquetError> for ReadFailure {
    fn from(error: ParquetError) -> ReadFailure {
        ReadFailure::Damaged(error.into())
    }
}

/// A file whose footer has been read.
pub(super) struct OpenFile<'a> {
    pub file: &'a ParquetFile,
    table: &'static Table,
    metadata: ArrowReaderMetadata,
    /// The end of the file, which is all of a small one.
    tail: Bytes,
}

impl ParquetFile {
    pub(super) fn new(address: Address, size_bytes: u64) -> ParquetFile {
        ParquetFile {
            address,
            size_bytes,
            chosen_row_groups: None,
        }
    }

    pub(super) fn open(&self, table: &'static Table) -> Result<OpenFile<'_>, ReadFailure> {
        let tail_range = self.size_bytes.saturating_sub(FOOTER_HINT_BYTES as u64)..self.size_bytes;
        let tail = self.fetch(std::slice::from_ref(&tail_range))?.remove(0);
        let mut decoder = ParquetMetaDataPushDecoder::try_new(self.size_bytes)?
            .with_page_index_policy(PageIndexPolicy::Skip);
        decoder.push_range(tail_range, tail.clone())?;
        let footer = loop {
            match decoder.try_decode()? {
                DecodeResult::NeedsData(ranges) => {
                    let parts = self.fetch(&ranges)?;
                    decoder.push_ranges(ranges, parts)?;
                }
                DecodeResult::Data(footer) => break footer,
                DecodeResult::Finished => return Err(damaged("it has no footer")),
            }
        };
        Ok(OpenFile {
            file: self,
            table,
            metadata: with_coded_text(footer)?,
            tail,
        })
    }

    /// Fails unless its footer has this hash.
    pub(super) fn check_footer(&self, expected_hash: u64) -> Result<(), ReadFailure> {
        let mut length_bytes = FOOTER_HINT_BYTES as u64;
        loop {
            let range = self.size_bytes.saturating_sub(length_bytes)..self.size_bytes;
            let end = self.fetch(std::slice::from_ref(&range))?.remove(0);
            match write::parquet_footer(&end).map(hash::of_bytes) {
                Some(hash) if hash == expected_hash => return Ok(()),
                None if range.start > 0 => length_bytes *= 8,
                _ => {
                    return Err(damaged(
                        "its footer does not have the hash that its commit records",
                    ));
                }
            }
        }
    }

    fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>, ReadFailure> {
        let is_inside =
            |range: &Range<u64>| range.start <= range.end && range.end <= self.size_bytes;
        if !ranges.iter().all(is_inside) {
            return Err(damaged("its footer points past its end"));
        }
        match &self.address {
            Address::Local(path) => {
                let mut file = File::open(path)?;
                let mut parts = Vec::new();
                for range in ranges {
                    let mut bytes = vec![0; (range.end - range.start) as usize];
                    file.seek(SeekFrom::Start(range.start))?;
                    file.read_exact(&mut bytes)?;
                    parts.push(bytes.into());
                }
                Ok(parts)
            }
            Address::Bucket(object) => Ok(object.request(|store, key| {
                let ranges = ranges.to_vec();
                async move { store.get_ranges(&key, &ranges).await }
            })?),
        }
    }
}

fn damaged(problem: &str) -> ReadFailure {
    ReadFailure::Damaged(ArrowError::ParquetError(problem.to_owned()))
}

/// Asks for text as the file holds it: each distinct text once, and a number for each row.
fn with_coded_text(footer: ParquetMetaData) -> Result<ArrowReaderMetadata, ParquetError> {
    let plain = parquet_to_arrow_schema(footer.file_metadata().schema_descr(), None)?;
    let mut fields = Vec::new();
    for field in plain.fields() {
        fields.push(match field.data_type() {
            DataType::Utf8 => field.as_ref().clone().with_data_type(coded_text_type()),
            _ => field.as_ref().clone(),
        });
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(Arc::new(footer), options)
}

impl OpenFile<'_> {
    pub(super) fn row_count(&self) -> i64 {
        self.metadata.metadata().file_metadata().num_rows()
    }

    pub(super) fn row_group_count(&self) -> usize {
        self.metadata.metadata().num_row_groups()
    }

    /// The columns of the table at these positions, as far as the file has them.
    pub(super) fn read(&self, row_group: usize, columns: &[usize]) -> Result<Batch, ReadFailure> {
        let description = self.metadata.metadata().row_group(row_group);
        let rows = usize::try_from(description.num_rows())
            .map_err(|_| damaged("a row group has a negative length"))?;
        let schema = self.metadata.parquet_schema();

        let mut constants = Vec::new();
        let mut varying_leaves = Vec::new();
        for leaf in 0..schema.num_columns() {
            let name = schema.get_column_root(leaf).name();
            let mut wanted = columns.iter().copied();
            let Some(position) = wanted.find(|at| self.table.columns[*at].name == name) else {
                continue;
            };
            let statistics = description.column(leaf).statistics();
            let is_flat = schema.column(leaf).max_rep_level() == 0;
            if is_flat && statistics.and_then(Statistics::null_count_opt) == Some(rows as u64) {
                continue;
            }
            match statistics.and_then(|known| only_value(known, &self.table.columns[position])) {
                Some(value) => constants.push((position, value)),
                None => varying_leaves.push(leaf),
            }
        }

        let mut batch = Batch {
            table: self.table,
            rows,
            columns: vec![None; self.table.columns.len()],
        };
        if rows > 0 && !varying_leaves.is_empty() {
            let decoded = self.decode(row_group, rows, varying_leaves)?;
            batch = Batch::from_stored(self.table, &decoded)?;
        }
        for column in &mut batch.columns {
            column.take_if(|array| array.null_count() == array.len());
        }
        for (position, value) in constants {
            batch.columns[position] = Some(value);
        }
        Ok(batch)
    }

    fn decode(
        &self,
        row_group: usize,
        rows: usize,
        leaves: Vec<usize>,
    ) -> Result<RecordBatch, ReadFailure> {
        let projection = ProjectionMask::leaves(self.metadata.parquet_schema(), leaves);
        let mut decoder = ParquetPushDecoderBuilder::new_with_metadata(self.metadata.clone())
            .with_row_groups(vec![row_group])
            .with_projection(projection)
            .with_batch_size(rows.min(MAX_DECODED_ROWS))
            .build()?;
        let tail_start = self.file.size_bytes - self.tail.len() as u64;
        decoder.push_range(tail_start..self.file.size_bytes, self.tail.clone())?;

        let mut decoded = Vec::new();
        loop {
            match decoder.try_decode()? {
                DecodeResult::NeedsData(ranges) => {
                    let parts = self.file.fetch(&ranges)?;
                    decoder.push_ranges(ranges, parts)?;
                }
                DecodeResult::Data(batch) => decoded.push(batch),
                DecodeResult::Finished => break,
            }
        }
        if decoded.iter().map(RecordBatch::num_rows).sum::<usize>() != rows {
            return Err(damaged("a row group is not as long as the footer says"));
        }
        Ok(concat_batches(&decoded[0].schema(), &decoded)?)
    }
}

/// The decoder sets aside room for this many rows at once. A damaged footer can claim any number.
const MAX_DECODED_ROWS: usize = 1 << 20;

/// The value of a column chunk whose statistics show that it has only one. Most chunks do, and
/// then need no decoding.
fn only_value(statistics: &Statistics, column: &ColumnSpec) -> Option<ArrayRef> {
    let are_exact = statistics.min_is_exact() && statistics.max_is_exact();
    if !are_exact
        || statistics.null_count_opt() != Some(0)
        || statistics.min_bytes_opt() != statistics.max_bytes_opt()
    {
        return None;
    }
    match (statistics, column.column_type) {
        (Statistics::Int64(bounds), ColumnType::Int) => {
            Some(Arc::new(Int64Array::from(vec![*bounds.min_opt()?])))
        }
        (Statistics::ByteArray(bounds), ColumnType::Text) => {
            let text = bounds.min_opt()?.as_utf8().ok()?;
            Some(Arc::new(StringArray::from(vec![text])))
        }
        _ => None,
    }
}
