//! Rows as plain integers and text, for code that takes them one at a time.

use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};

use super::{Batch, Table, Wanted};
use crate::{Error, Result};

/// Some integer and text columns, by name. A row arrives as two arrays in the same order.
pub(crate) struct Columns<const INTS: usize, const TEXTS: usize> {
    pub ints: [&'static str; INTS],
    pub texts: [&'static str; TEXTS],
}

impl<const INTS: usize, const TEXTS: usize> Columns<INTS, TEXTS> {
    fn positions(&self, table: &Table) -> Vec<usize> {
        let is_listed = |name: &str| self.ints.contains(&name) || self.texts.contains(&name);
        (0..table.columns.len())
            .filter(|position| is_listed(table.columns[*position].name))
            .collect()
    }

    pub(crate) fn want(&self, table: &'static Table, wanted: &mut Wanted) {
        wanted.add(table, self.positions(table));
    }

    pub(crate) fn read(
        &self,
        batch: &Batch,
        mut visit: impl FnMut([Option<i64>; INTS], [Option<&str>; TEXTS]) -> Result<()>,
    ) -> Result<()> {
        let schema = batch
            .table
            .schema_with(&DataType::Utf8View)
            .project(&self.positions(batch.table));
        let mut batches = batch.to_record_batches(&Arc::new(schema.map_err(Error::encoding)?));
        batches.try_for_each(|batch| self.read_arrow(&batch.map_err(Error::encoding)?, &mut visit))
    }

    pub(crate) fn read_arrow(
        &self,
        batch: &RecordBatch,
        mut visit: impl FnMut([Option<i64>; INTS], [Option<&str>; TEXTS]) -> Result<()>,
    ) -> Result<()> {
        let typed = |names: &[&str], data_type: DataType| {
            let column =
                |name: &&str| cast(batch.column(batch.schema_ref().index_of(name)?), &data_type);
            names
                .iter()
                .map(column)
                .collect::<Result<Vec<_>, _>>()
                .map_err(Error::encoding)
        };
        let (ints, texts) = (
            typed(&self.ints, DataType::Int64)?,
            typed(&self.texts, DataType::Utf8View)?,
        );
        let ints: [_; INTS] =
            std::array::from_fn(|column| ints[column].as_primitive::<Int64Type>());
        let texts: [_; TEXTS] = std::array::from_fn(|column| texts[column].as_string_view());
        (0..batch.num_rows()).try_for_each(|row| {
            visit(
                ints.map(|column| column.is_valid(row).then(|| column.value(row))),
                texts.map(|column| column.is_valid(row).then(|| column.value(row))),
            )
        })
    }
}
