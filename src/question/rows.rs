//! A result, read by column name.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::concat_batches;
use arrow::datatypes::{Float64Type, Int64Type};

use crate::error::{Error, Result};
use crate::query::Answer;

/// All the rows of a result, in one batch.
#[derive(Debug, Clone)]
pub(crate) struct ResultSet(pub RecordBatch);

impl Answer {
    /// Waits for the whole result.
    pub(crate) fn into_result_set(self) -> Result<ResultSet> {
        let schema = self.schema();
        let batches = self.collect::<Result<Vec<_>>>()?;
        let whole = concat_batches(&schema, &batches).map_err(Error::encoding)?;
        Ok(ResultSet(whole))
    }
}

impl ResultSet {
    pub(crate) fn iter(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        (0..self.0.num_rows()).map(|index| Row {
            batch: &self.0,
            index,
        })
    }
}

/// Each getter gives `None` for NULL. Asking for a column that is not there is a bug, which debug
/// builds catch.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<'a> {
    batch: &'a RecordBatch,
    index: usize,
}

impl<'a> Row<'a> {
    fn cell<A: Array>(
        self,
        column: &str,
        typed: impl Fn(&'a ArrayRef) -> Option<&'a A>,
    ) -> Option<&'a A> {
        let array = self.batch.column_by_name(column).and_then(typed);
        debug_assert!(
            array.is_some(),
            "no column `{column}` of that type in {:?}",
            self.batch.schema()
        );
        array.filter(|array| array.is_valid(self.index))
    }

    #[cfg(feature = "report")]
    pub(crate) fn has_column(self, column: &str) -> bool {
        self.batch.column_by_name(column).is_some()
    }

    /// A cell of any type, as an array of one value.
    #[cfg(feature = "report")]
    pub(crate) fn any(self, column: &str) -> Option<ArrayRef> {
        self.cell(column, Some)
            .map(|array| array.slice(self.index, 1))
    }

    pub(crate) fn int(self, column: &str) -> Option<i64> {
        self.cell(column, |array| array.as_primitive_opt::<Int64Type>())
            .map(|array| array.value(self.index))
    }

    pub(crate) fn float(self, column: &str) -> Option<f64> {
        self.cell(column, |array| array.as_primitive_opt::<Float64Type>())
            .map(|array| array.value(self.index))
    }

    pub(crate) fn text(self, column: &str) -> Option<&'a str> {
        self.cell(column, |array| array.as_string_opt::<i32>())
            .map(|array| array.value(self.index))
    }

    /// NULL is not true.
    pub(crate) fn is(self, column: &str) -> bool {
        self.cell(column, |array| array.as_boolean_opt())
            .is_some_and(|array| array.value(self.index))
    }
}
