//! A dataset's small files, read once and joined into large batches.
//!
//! Opening a file costs far more than decoding a few rows, and DataFusion would open each again for
//! every mention of its table in a query.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;

use crate::dataset::{Stored, StoredFile};
use crate::error::{Error, Result};
use crate::parallel;
use crate::storage::store::Address;
use crate::tables::{Batch, Table, Wanted};

const SMALL_FILE_BYTES: u64 = 64 << 10;
const FILES_PER_BATCH: usize = 128;

/// A file of a dataset, with the source that it belongs to.
pub(super) struct DatasetFile<'a> {
    pub source: &'a Stored,
    pub file: &'a StoredFile,
}

impl DatasetFile<'_> {
    pub(super) fn address(&self) -> Address {
        self.source.dataset.address(&self.file.path)
    }

    /// Files in buckets are left to DataFusion whatever their size, as it fetches them side by side.
    pub(super) fn is_small(&self) -> bool {
        self.file.size_bytes <= SMALL_FILE_BYTES && matches!(self.address(), Address::Local(_))
    }
}

/// Hands over the wanted columns of `files`, which all belong to `table`, in order.
pub(super) fn read(
    table: &'static Table,
    files: &[DatasetFile<'_>],
    wanted: &Wanted,
    threads: usize,
    mut deliver: impl FnMut(Batch) -> Result<()> + Send,
) -> Result<()> {
    let mut fields = table.schema().fields().to_vec();
    fields.retain(|field| wanted.has_any(table, &[field.name()]));
    let schema = Arc::new(Schema::new(fields));
    parallel::map_in_order(
        threads,
        files.chunks(FILES_PER_BATCH),
        |group| read_as_one_batch(table, group, wanted, &schema),
        |batch| deliver(batch?),
    )
}

fn read_as_one_batch(
    table: &'static Table,
    files: &[DatasetFile<'_>],
    wanted: &Wanted,
    schema: &SchemaRef,
) -> Result<Batch> {
    let mut batches = Vec::new();
    for DatasetFile { source, file } in files {
        for batch in source.read(file, wanted)? {
            let fitted = fit_to_schema(batch?, table, schema);
            batches.extend(fitted.map_err(|error| source.damaged(file, &error))?);
        }
    }
    let joined = concat_batches(schema, &batches).map_err(Error::encoding)?;
    Batch::from_stored(table, &joined).map_err(Error::encoding)
}

/// A file that an older version wrote lacks the columns that were added since. They become NULL.
fn fit_to_schema(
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
