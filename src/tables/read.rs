//! Rows as plain integers and text, for code that takes them one at a time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};

use super::{Batch, Table};
use crate::error::{Error, Result};

/// Some integer and text columns, by name. A row arrives as an array of the integers and an array
/// of the texts, each in the order of these names, with `None` for NULL.
pub(crate) struct Columns<const INTS: usize, const TEXTS: usize> {
    pub ints: [&'static str; INTS],
    pub texts: [&'static str; TEXTS],
}

impl<const INTS: usize, const TEXTS: usize> Columns<INTS, TEXTS> {
    /// Adds these columns of `table` to `wanted`.
    #[cfg(feature = "timeline")]
    pub(crate) fn want(&self, table: &'static Table, wanted: &mut super::Wanted) {
        wanted.add(table, self.positions(table));
    }

    /// Calls `visit` with each row of a table's batch.
    pub(crate) fn read(
        &self,
        batch: &Batch,
        mut visit: impl FnMut([Option<i64>; INTS], [Option<&str>; TEXTS]) -> Result<()>,
    ) -> Result<()> {
        let schema = batch
            .table
            .schema_with(&DataType::Utf8View)
            .project(&self.positions(batch.table))
            .map_err(Error::encoding)?;
        for piece in batch.to_record_batches(&Arc::new(schema)) {
            self.read_arrow(&piece.map_err(Error::encoding)?, &mut visit)?;
        }
        Ok(())
    }

    /// Calls `visit` with each row of any Arrow batch that has these columns.
    fn read_arrow(
        &self,
        batch: &RecordBatch,
        mut visit: impl FnMut([Option<i64>; INTS], [Option<&str>; TEXTS]) -> Result<()>,
    ) -> Result<()> {
        let ints = cast_columns(batch, &self.ints, &DataType::Int64)?;
        let texts = cast_columns(batch, &self.texts, &DataType::Utf8View)?;
        let ints: [_; INTS] = std::array::from_fn(|index| ints[index].as_primitive::<Int64Type>());
        let texts: [_; TEXTS] = std::array::from_fn(|index| texts[index].as_string_view());
        for row in 0..batch.num_rows() {
            visit(
                ints.map(|column| column.is_valid(row).then(|| column.value(row))),
                texts.map(|column| column.is_valid(row).then(|| column.value(row))),
            )?;
        }
        Ok(())
    }

    /// Where these columns are in `table`, in the table's order.
    fn positions(&self, table: &Table) -> Vec<usize> {
        table.positions_of(&[&self.ints[..], &self.texts[..]].concat())
    }
}

fn cast_columns(batch: &RecordBatch, names: &[&str], to: &DataType) -> Result<Vec<ArrayRef>> {
    let mut arrays = Vec::with_capacity(names.len());
    for name in names {
        let position = batch.schema_ref().index_of(name).map_err(Error::encoding)?;
        arrays.push(cast(batch.column(position), to).map_err(Error::encoding)?);
    }
    Ok(arrays)
}
