//! Finished rows of one table, in the compact form that passes from readers to writers.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringViewArray, UInt32Array,
    new_null_array,
};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, SchemaRef, UInt32Type};
use arrow::error::ArrowError;

use super::Table;

/// Rows per Arrow batch handed to users.
const RECORD_BATCH_ROWS: usize = 8192;

/// Arrow arrays in the order of `table.columns`.
///
/// Text may be dictionary-coded, an array of length one stands for the same value in every row,
/// and `None` is a column that was not wanted or not stored.
#[derive(Clone)]
pub(crate) struct Batch {
    pub table: &'static Table,
    pub rows: usize,
    pub columns: Vec<Option<ArrayRef>>,
}

impl Batch {
    /// Matches a stored batch's columns to the table's by name, and brings them to its types.
    pub(crate) fn from_stored(
        table: &'static Table,
        stored: &RecordBatch,
    ) -> Result<Batch, ArrowError> {
        let column = |spec: &super::ColumnSpec| {
            stored
                .column_by_name(spec.name)
                .map(|array| cast(array, &spec.column_type.data_type(&DataType::Utf8)))
                .transpose()
        };
        Ok(Batch {
            table,
            rows: stored.num_rows(),
            columns: table.columns.iter().map(column).collect::<Result<_, _>>()?,
        })
    }

    /// Plain Arrow batches of the columns that `schema` names, in its types.
    pub(crate) fn to_record_batches(
        &self,
        schema: &SchemaRef,
    ) -> impl Iterator<Item = Result<RecordBatch, ArrowError>> + use<> {
        self.cut_into(RECORD_BATCH_ROWS, schema)
    }

    /// [`Batch::to_record_batches`], with at most `max_rows` in each.
    pub(crate) fn cut_into(
        &self,
        max_rows: usize,
        schema: &SchemaRef,
    ) -> impl Iterator<Item = Result<RecordBatch, ArrowError>> + use<> {
        let column = |name: &str| {
            self.columns[self
                .table
                .columns
                .iter()
                .position(|spec| spec.name == name)?]
            .clone()
        };
        let mut columns: Vec<_> = schema
            .fields()
            .iter()
            .map(|field| column(field.name()))
            .collect();
        let (rows, schema) = (self.rows, Arc::clone(schema));
        let mut is_repeated: Vec<_> = columns
            .iter()
            .map(|array| array.as_ref().is_none_or(|a| a.len() == 1))
            .collect();
        (0..rows).step_by(max_rows).map(move |start| {
            let length = max_rows.min(rows - start);
            let mut arrays = Vec::with_capacity(columns.len());
            for ((column, is_repeated), field) in columns
                .iter_mut()
                .zip(&mut is_repeated)
                .zip(schema.fields())
            {
                if start == 0 {
                    *column = Some(prepare(
                        column.as_ref(),
                        field.data_type(),
                        is_repeated.then_some(length),
                    )?);
                }
                let Some(array) = column else { continue };
                arrays.push(plain(
                    &array.slice(if *is_repeated { 0 } else { start }, length),
                    field.data_type(),
                )?);
            }
            let options = RecordBatchOptions::new().with_row_count(Some(length));
            RecordBatch::try_new_with_options(Arc::clone(&schema), arrays, &options)
        })
    }
}

/// The work that a column needs only once, however many batches it is cut into.
fn prepare(
    column: Option<&ArrayRef>,
    to: &DataType,
    repeats: Option<usize>,
) -> Result<ArrayRef, ArrowError> {
    let Some(array) = column else {
        return Ok(new_null_array(to, repeats.unwrap_or(1)));
    };
    match (repeats, array.as_dictionary_opt::<UInt32Type>()) {
        (Some(length), _) => {
            let single = cast(&cast_text_first(array, to)?, to)?;
            take(&single, &UInt32Array::from(vec![0; length]), None)
        }
        (None, Some(coded)) if *to == DataType::Utf8View => {
            let views = StringViewArray::from(coded.values().as_string::<i64>());
            Ok(Arc::new(coded.with_values(Arc::new(views))))
        }
        (None, _) => Ok(Arc::clone(array)),
    }
}

/// Picks the used entries out of a dictionary, which `cast` would first convert whole.
fn cast_text_first(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    match array.as_dictionary_opt::<UInt32Type>() {
        Some(coded) if array.data_type() != to => take(coded.values(), coded.keys(), None),
        _ => Ok(Arc::clone(array)),
    }
}

fn plain(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    cast(&cast_text_first(array, to)?, to)
}
