//! A dataset's small files, read once and joined into large batches.
//!
//! Opening a file costs far more than decoding a few rows, and DataFusion would open each again for
//! every mention of its table in a query.

use std::sync::Arc;

use arrow::array::{ArrayRef, DictionaryArray, UInt32Array};
use arrow::compute::concat_batches;
use arrow::datatypes::Schema;
use arrow::error::ArrowError;

use super::parquet_file::{ParquetFile, ReadFailure};
use crate::dataset::{Stored, StoredFile};
use crate::error::{Error, Result};
use crate::parallel;
use crate::storage::store::Address;
use crate::tables::{Batch, ColumnType, Strings, Sym, Table, TextColumn};

const SMALL_FILE_BYTES: u64 = 64 << 10;
/// Size alone does not make a file small, since rows that repeat take almost no room.
const SMALL_FILE_ROWS: i64 = 2048;
const FILES_PER_BATCH: usize = 64;

/// A file of a dataset, with the source that it belongs to.
pub(super) struct DatasetFile<'a> {
    pub source: &'a Stored,
    pub file: &'a StoredFile,
}

impl DatasetFile<'_> {
    fn to_parquet_file(&self) -> ParquetFile {
        let address = self.source.dataset.address(&self.file.path);
        ParquetFile::new(address, self.file.size_bytes)
    }

    fn explain(&self, failure: ReadFailure) -> Error {
        match failure {
            ReadFailure::Io(cause) => {
                Error::io("read", self.source.dataset.describe(&self.file.path))(cause)
            }
            ReadFailure::Damaged(cause) => self.source.damaged(self.file, &cause),
        }
    }
}

/// Hands over the rows of the small ones among `files`, in order, and returns the other files.
/// `columns` are positions in `table`.
pub(super) fn read(
    table: &'static Table,
    files: &[DatasetFile<'_>],
    columns: &[usize],
    threads: usize,
    mut deliver: impl FnMut(Batch) -> Result<()> + Send,
) -> Result<Vec<ParquetFile>> {
    let mut large_files = Vec::new();
    parallel::map_in_order(
        threads,
        files.chunks(FILES_PER_BATCH),
        |group| read_group(table, group, columns),
        |result| {
            let (batch, others) = result?;
            large_files.extend(others);
            if batch.rows > 0 {
                deliver(batch)
            } else {
                Ok(())
            }
        },
    )?;
    Ok(large_files)
}

/// The rows of the small files as one batch, and the other files.
fn read_group(
    table: &'static Table,
    files: &[DatasetFile<'_>],
    columns: &[usize],
) -> Result<(Batch, Vec<ParquetFile>)> {
    let mut batches = Vec::new();
    let mut large_files = Vec::new();
    for stored in files {
        let file = stored.to_parquet_file();
        // In a bucket, that would add a request for each file before any other could start.
        if let (Some(hash), Address::Local(_)) = (stored.file.footer_hash, &file.address) {
            file.check_footer(hash)
                .map_err(|failure| stored.explain(failure))?;
        }
        match read_if_small(&file, table, columns).map_err(|failure| stored.explain(failure))? {
            Some(read) => batches.extend(read),
            None => large_files.push(file),
        }
    }
    let joined = join(table, &batches, columns).map_err(Error::encoding)?;
    Ok((joined, large_files))
}

/// A file in a bucket is never small, since such files are better fetched side by side.
fn read_if_small(
    file: &ParquetFile,
    table: &'static Table,
    columns: &[usize],
) -> Result<Option<Vec<Batch>>, ReadFailure> {
    if file.size_bytes > SMALL_FILE_BYTES || !matches!(file.address, Address::Local(_)) {
        return Ok(None);
    }
    let open = file.open(table)?;
    if open.row_count() > SMALL_FILE_ROWS {
        return Ok(None);
    }
    let row_groups = 0..open.row_group_count();
    row_groups
        .map(|index| open.read(index, columns).map(Some))
        .collect()
}

/// One batch whose text columns share a dictionary, so that a long name is held once.
fn join(table: &'static Table, batches: &[Batch], columns: &[usize]) -> Result<Batch, ArrowError> {
    let (texts, others): (Vec<usize>, Vec<usize>) = columns
        .iter()
        .partition(|position| table.columns[**position].column_type == ColumnType::Text);

    let schema: Arc<Schema> = Arc::new(table.schema().project(&others)?);
    let plain = batches
        .iter()
        .flat_map(|batch| batch.to_record_batches(&schema));
    let plain = concat_batches(&schema, &plain.collect::<Result<Vec<_>, _>>()?)?;
    let mut joined = Batch::from_stored(table, &plain)?;
    joined.rows = batches.iter().map(|batch| batch.rows).sum();

    let mut strings = Strings::default();
    let mut keys_by_position = Vec::new();
    for position in texts {
        let mut keys = Vec::with_capacity(joined.rows);
        for batch in batches {
            let column = TextColumn::of(batch, table.columns[position].name)?;
            let syms = column.intern_all(&mut strings);
            let of_rows = (0..batch.rows).map(|row| syms[column.key(row)]);
            keys.extend(of_rows.map(|sym| (sym != Sym::NULL).then(|| sym.key())));
        }
        keys_by_position.push((position, UInt32Array::from(keys)));
    }
    let dictionary = strings.into_array();
    for (position, keys) in keys_by_position {
        let coded = DictionaryArray::try_new(keys, Arc::clone(&dictionary))?;
        joined.columns[position] = Some(Arc::new(coded) as ArrayRef);
    }
    Ok(joined)
}
