//! A dataset's small files, read once and joined into large batches.
//!
//! Opening a file costs far more than decoding a few rows, and DataFusion would open each again for
//! every mention of its table in a query.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;

use crate::dataset::Stored;
use crate::dataset::StoredFile;
use crate::storage::store::Address;
use crate::tables::{Batch, Table, Wanted};
use crate::{Error, Result, parallel};

const SMALL_FILE_BYTES: u64 = 64 << 10;
const FILES_PER_BATCH: usize = 128;

/// Files in buckets are left to DataFusion, which fetches them side by side.
pub(super) fn is_small((stored, file): &(&Stored, &StoredFile)) -> bool {
    file.size_bytes <= SMALL_FILE_BYTES
        && matches!(stored.dataset.address(&file.path), Address::Local(_))
}

pub(super) fn read(
    table: &'static Table,
    files: &[(&Stored, &StoredFile)],
    wanted: &Wanted,
    threads: usize,
    mut deliver: impl FnMut(Batch) -> Result<()> + Send,
) -> Result<()> {
    let all = table.schema();
    let fields = all
        .fields()
        .iter()
        .filter(|field| wanted.has_any(table, &[field.name()]));
    let schema = Arc::new(Schema::new(fields.cloned().collect::<Vec<_>>()));
    let read_group = |files: &[(&Stored, &StoredFile)]| {
        let mut batches = Vec::new();
        for (stored, file) in files {
            for batch in stored.read(file, wanted)? {
                batches.extend(
                    fitted(batch?, table, &schema).map_err(|error| stored.damaged(file, &error))?,
                );
            }
        }
        concat_batches(&schema, &batches)
            .and_then(|joined| Batch::from_stored(table, &joined))
            .map_err(Error::encoding)
    };
    parallel::map_in_order(
        threads,
        files.chunks(FILES_PER_BATCH),
        read_group,
        |batch| deliver(batch?),
    )
}

/// An older file lacks later columns.
fn fitted(
    batch: RecordBatch,
    table: &'static Table,
    schema: &SchemaRef,
) -> Result<Vec<RecordBatch>, ArrowError> {
    if batch.schema_ref().fields() == schema.fields() {
        return Ok(vec![batch]);
    }
    Batch::from_stored(table, &batch)?
        .to_record_batches(schema)
        .collect()
}
