//! Finished rows of one table, in the compact form that passes from readers to writers.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringViewArray, UInt32Array,
    new_null_array,
};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, SchemaRef, UInt32Type};
use arrow::error::ArrowError;

use super::table::Table;

/// The most rows in an Arrow batch that is handed to users.
const RECORD_BATCH_ROWS: usize = 8192;

/// The type of dictionary-coded text in a [`Batch`].
pub(crate) fn coded_text_type() -> DataType {
    DataType::Dictionary(DataType::UInt32.into(), DataType::LargeUtf8.into())
}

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
    /// Matches a stored batch's columns to the table's by name, and brings them to its types. Text
    /// that is already coded stays so.
    pub(crate) fn from_stored(
        table: &'static Table,
        stored: &RecordBatch,
    ) -> Result<Batch, ArrowError> {
        let mut columns = Vec::with_capacity(table.columns.len());
        for column in table.columns {
            let data_type = column.column_type.data_type(&DataType::Utf8);
            columns.push(match stored.column_by_name(column.name) {
                Some(array) if *array.data_type() == coded_text_type() => Some(Arc::clone(array)),
                Some(array) => Some(cast(array, &data_type)?),
                None => None,
            });
        }
        Ok(Batch {
            table,
            rows: stored.num_rows(),
            columns,
        })
    }

    /// Plain Arrow batches of the columns that `schema` names, in its types. A column that this
    /// batch lacks is NULL.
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
        let mut cutter = Cutter {
            schema: Arc::clone(schema),
            columns: schema
                .fields()
                .iter()
                .map(|field| CutColumn::Unprepared(self.column(field.name())))
                .collect(),
        };
        let rows = self.rows;
        (0..rows)
            .step_by(max_rows)
            .map(move |start| cutter.cut(start, max_rows.min(rows - start)))
    }

    /// `None` if it is NULL in every row, or was not wanted.
    pub(crate) fn column(&self, name: &str) -> Option<ArrayRef> {
        self.columns[self.table.position_of(name)?].clone()
    }
}

/// Expands a [`Batch`] one piece at a time, so that it is never in memory whole in plain form.
struct Cutter {
    schema: SchemaRef,
    /// One for each field of `schema`.
    columns: Vec<CutColumn>,
}

impl Cutter {
    /// No piece may be longer than the first.
    fn cut(&mut self, start: usize, length: usize) -> Result<RecordBatch, ArrowError> {
        let mut arrays = Vec::with_capacity(self.columns.len());
        for (column, field) in self.columns.iter_mut().zip(self.schema.fields()) {
            arrays.push(column.cut(start, length, field.data_type())?);
        }
        // A batch with no columns still has rows, as for `count(*)`.
        let options = RecordBatchOptions::new().with_row_count(Some(length));
        RecordBatch::try_new_with_options(Arc::clone(&self.schema), arrays, &options)
    }
}

enum CutColumn {
    /// As it is in the [`Batch`], before the first piece is cut.
    Unprepared(Option<ArrayRef>),
    /// One value, repeated to the length of the first piece. All pieces share it.
    Repeated(ArrayRef),
    /// A value for each row.
    Varying(ArrayRef),
}

impl CutColumn {
    fn cut(&mut self, start: usize, length: usize, to: &DataType) -> Result<ArrayRef, ArrowError> {
        match self {
            CutColumn::Unprepared(array) => {
                *self = CutColumn::prepare(array.as_ref(), length, to)?;
                self.cut(start, length, to)
            }
            CutColumn::Repeated(array) => Ok(array.slice(0, length)),
            CutColumn::Varying(array) => convert(&array.slice(start, length), to),
        }
    }

    /// Does the work that a column needs only once, however many pieces it is cut into.
    fn prepare(
        array: Option<&ArrayRef>,
        piece_rows: usize,
        to: &DataType,
    ) -> Result<CutColumn, ArrowError> {
        let Some(array) = array else {
            return Ok(CutColumn::Repeated(new_null_array(to, piece_rows)));
        };
        if array.len() == 1 {
            let zeros = UInt32Array::from(vec![0; piece_rows]);
            let repeated = take(&convert(array, to)?, &zeros, None)?;
            return Ok(CutColumn::Repeated(repeated));
        }
        if *to == DataType::Utf8View
            && let Some(coded) = array.as_dictionary_opt::<UInt32Type>()
        {
            // Each piece then picks from these views, and copies no text.
            let views = StringViewArray::from(coded.values().as_string::<i64>());
            let coded = coded.with_values(Arc::new(views));
            return Ok(CutColumn::Varying(Arc::new(coded)));
        }
        Ok(CutColumn::Varying(Arc::clone(array)))
    }
}

fn convert(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    // A dictionary holds the text of the whole chunk, all of which `cast` would convert. So the
    // entries in use are picked out first.
    if array.data_type() != to
        && let Some(coded) = array.as_dictionary_opt::<UInt32Type>()
    {
        return cast(&take(coded.values(), coded.keys(), None)?, to);
    }
    cast(array, to)
}
