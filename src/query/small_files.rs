//! A dataset's small files, read once and joined into large batches.
//!
//! Opening a file costs far more than decoding a few rows, and DataFusion would open each again for
//! every mention of its table in a query.

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::dataset::Address;
use crate::tables::{Batch, Table, Wanted};
use crate::{Error, Result, parallel};

const SMALL_FILE_BYTES: u64 = 64 << 10;
const FILES_PER_BATCH: usize = 128;

/// Files in buckets are left to DataFusion, which fetches them side by side.
pub(super) fn local_path(address: &Address, size_bytes: u64) -> Option<&PathBuf> {
    if let Address::Local(path) = address { Some(path).filter(|_| size_bytes <= SMALL_FILE_BYTES) } else { None }
}

pub(super) fn read(
    table: &'static Table,
    paths: &[&PathBuf],
    wanted: &Wanted,
    threads: usize,
    mut deliver: impl FnMut(Batch) -> Result<()> + Send,
) -> Result<()> {
    let all = table.schema();
    let fields = all.fields().iter().filter(|field| wanted.has_any(table, &[field.name()]));
    let schema = Arc::new(Schema::new(fields.cloned().collect::<Vec<_>>()));
    let read_group = |paths: &[&PathBuf]| {
        let mut batches = Vec::new();
        for path in paths {
            let bytes = std::fs::read(path).map_err(Error::io("read", path.display()))?;
            let damaged = |error| {
                Error::dataset(path.display(), format!("damaged ({error}). Delete it, and export its source again"))
            };
            decode(bytes.into(), table, &schema, &mut batches).map_err(damaged)?;
        }
        concat_batches(&schema, &batches).and_then(|joined| Batch::from_stored(table, &joined)).map_err(Error::encoding)
    };
    parallel::map_in_order(threads, paths.chunks(FILES_PER_BATCH), read_group, |batch| deliver(batch?))
}

fn decode(
    file: Bytes,
    table: &'static Table,
    schema: &SchemaRef,
    out: &mut Vec<RecordBatch>,
) -> Result<(), ArrowError> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(file)?;
    let positions = schema.fields().iter().filter_map(|field| reader.schema().index_of(field.name()).ok());
    let projection = ProjectionMask::roots(reader.parquet_schema(), positions);
    for batch in reader.with_projection(projection).build()? {
        let batch = batch?;
        if batch.schema_ref().fields() == schema.fields() {
            out.push(batch);
        } else {
            // An older file lacks later columns.
            Batch::from_stored(table, &batch)?
                .to_record_batches(schema)
                .try_for_each(|batch| batch.map(|it| out.push(it)))?;
        }
    }
    Ok(())
}
