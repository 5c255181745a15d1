//! The kinds of column that `table!` can declare, and how each becomes an Arrow array.
//!
//! A kind says what a row holds for the column: `Int` takes an `i64`, and `OptInt` an
//! `Option<i64>`. Text is a handle into the chunk's strings, and becomes a dictionary array.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int64Array, LargeBinaryArray, ListArray,
    MapArray, StructArray, TimestampMicrosecondArray, UInt32Array,
};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::DataType;

use super::cells::{Cells, ListCells, NullableCells, non_zero_bits, null_where_zero};
use super::column_type::{ColumnType, list_element, map_entries, map_key_and_value};
use super::strings::Sym;

/// A column under construction.
pub(crate) trait ColumnBuilder {
    const TYPE: ColumnType;
    type Value<'a>: Default;

    /// `position` is the column's place in its table.
    fn new(position: usize) -> Self;
    /// Sets the value of `row`. Rows come in order, from 0.
    fn push(&mut self, row: usize, value: Self::Value<'_>);
    /// An array with one entry for each row, or a single entry that stands for all of them.
    /// `strings` is the text that the handles refer to.
    fn finish(self, rows: usize, strings: &ArrayRef) -> ArrayRef;
}

/// What a row holds for a column of the kind `C`.
pub(crate) type ValueOf<'a, C> = <C as ColumnBuilder>::Value<'a>;

/// An integer that is never NULL.
pub(crate) struct Int {
    cells: Cells<i64>,
}

impl ColumnBuilder for Int {
    const TYPE: ColumnType = ColumnType::Int;
    type Value<'a> = i64;

    fn new(position: usize) -> Self {
        let cells = Cells::new(position);
        Int { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: i64) {
        self.cells.push(row, value);
    }

    fn finish(self, rows: usize, _: &ArrayRef) -> ArrayRef {
        Arc::new(Int64Array::new(self.cells.into_compact(rows), None))
    }
}

/// A boolean that is never NULL.
pub(crate) struct Bool {
    cells: Cells<u8>,
}

impl ColumnBuilder for Bool {
    const TYPE: ColumnType = ColumnType::Bool;
    type Value<'a> = bool;

    fn new(position: usize) -> Self {
        let cells = Cells::new(position);
        Bool { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: bool) {
        self.cells.push(row, u8::from(value));
    }

    fn finish(self, rows: usize, _: &ArrayRef) -> ArrayRef {
        let flags = self.cells.into_compact(rows);
        Arc::new(BooleanArray::new(non_zero_bits(&flags), None))
    }
}

/// Text, or NULL for [`Sym::NULL`], whose key is 0.
pub(crate) struct Text {
    cells: Cells<u32>,
}

impl ColumnBuilder for Text {
    const TYPE: ColumnType = ColumnType::Text;
    type Value<'a> = Sym;

    fn new(position: usize) -> Self {
        let cells = Cells::new(position);
        Text { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Sym) {
        self.cells.push(row, value.key());
    }

    fn finish(self, rows: usize, strings: &ArrayRef) -> ArrayRef {
        let keys = self.cells.into_compact(rows);
        let nulls = null_where_zero(&keys);
        text_array(keys, nulls, strings)
    }
}

/// An integer or NULL.
pub(crate) struct OptInt {
    cells: NullableCells<i64>,
}

impl ColumnBuilder for OptInt {
    const TYPE: ColumnType = ColumnType::Int;
    type Value<'a> = Option<i64>;

    fn new(position: usize) -> Self {
        let cells = NullableCells::new(position);
        OptInt { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<i64>) {
        self.cells.push(row, value);
    }

    fn finish(self, rows: usize, _: &ArrayRef) -> ArrayRef {
        let (values, nulls) = self.cells.into_parts(rows);
        Arc::new(Int64Array::new(values, nulls))
    }
}

/// A boolean or NULL.
pub(crate) struct OptBool {
    cells: NullableCells<u8>,
}

impl ColumnBuilder for OptBool {
    const TYPE: ColumnType = ColumnType::Bool;
    type Value<'a> = Option<bool>;

    fn new(position: usize) -> Self {
        let cells = NullableCells::new(position);
        OptBool { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<bool>) {
        self.cells.push(row, value.map(u8::from));
    }

    fn finish(self, rows: usize, _: &ArrayRef) -> ArrayRef {
        let (flags, nulls) = self.cells.into_parts(rows);
        Arc::new(BooleanArray::new(non_zero_bits(&flags), nulls))
    }
}

/// A double or NULL. It is kept as bits, so that NaN equals itself and -0 differs from 0.
pub(crate) struct OptFloat {
    cells: NullableCells<u64>,
}

impl ColumnBuilder for OptFloat {
    const TYPE: ColumnType = ColumnType::Float;
    type Value<'a> = Option<f64>;

    fn new(position: usize) -> Self {
        let cells = NullableCells::new(position);
        OptFloat { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<f64>) {
        self.cells.push(row, value.map(f64::to_bits));
    }

    fn finish(self, rows: usize, _: &ArrayRef) -> ArrayRef {
        let (bits, nulls) = self.cells.into_parts(rows);
        Arc::new(Float64Array::new(bits.into_inner().into(), nulls))
    }
}

/// Unix time in microseconds, or NULL.
pub(crate) struct Timestamp {
    cells: NullableCells<i64>,
}

impl ColumnBuilder for Timestamp {
    const TYPE: ColumnType = ColumnType::Timestamp;
    type Value<'a> = Option<i64>;

    fn new(position: usize) -> Self {
        let cells = NullableCells::new(position);
        Timestamp { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<i64>) {
        self.cells.push(row, value);
    }

    fn finish(self, rows: usize, _: &ArrayRef) -> ArrayRef {
        let (micros, nulls) = self.cells.into_parts(rows);
        Arc::new(TimestampMicrosecondArray::new(micros, nulls).with_timezone("UTC"))
    }
}

/// Bytes or NULL.
pub(crate) struct Binary {
    cells: ListCells<u8>,
}

impl ColumnBuilder for Binary {
    const TYPE: ColumnType = ColumnType::Binary;
    type Value<'a> = Option<&'a [u8]>;

    fn new(position: usize) -> Self {
        let cells = ListCells::new(position);
        Binary { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<&[u8]>) {
        self.cells.push(row, value);
    }

    fn finish(self, rows: usize, _: &ArrayRef) -> ArrayRef {
        let lists = self.cells.into_parts(rows);
        Arc::new(LargeBinaryArray::new(
            lists.offsets,
            lists.items.into(),
            lists.nulls,
        ))
    }
}

/// A list of integers, or NULL.
pub(crate) struct IntList {
    cells: ListCells<i64>,
}

impl ColumnBuilder for IntList {
    const TYPE: ColumnType = ColumnType::IntList;
    type Value<'a> = Option<&'a [i64]>;

    fn new(position: usize) -> Self {
        let cells = ListCells::new(position);
        IntList { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<&[i64]>) {
        self.cells.push(row, value);
    }

    fn finish(self, rows: usize, _: &ArrayRef) -> ArrayRef {
        let lists = self.cells.into_parts(rows);
        let items = Arc::new(Int64Array::from(lists.items));
        let element = list_element(&DataType::Int64);
        Arc::new(ListArray::new(element, lists.offsets, items, lists.nulls))
    }
}

/// A list of texts, or NULL.
pub(crate) struct TextList {
    cells: ListCells<Sym>,
}

impl ColumnBuilder for TextList {
    const TYPE: ColumnType = ColumnType::TextList;
    type Value<'a> = Option<&'a [Sym]>;

    fn new(position: usize) -> Self {
        let cells = ListCells::new(position);
        TextList { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<&[Sym]>) {
        self.cells.push(row, value);
    }

    fn finish(self, rows: usize, strings: &ArrayRef) -> ArrayRef {
        let lists = self.cells.into_parts(rows);
        let items = text_items(lists.items, strings);
        let element = list_element(items.data_type());
        Arc::new(ListArray::new(element, lists.offsets, items, lists.nulls))
    }
}

/// Pairs of a key and a value, or NULL.
pub(crate) struct TextMap {
    cells: ListCells<(Sym, Sym)>,
}

impl ColumnBuilder for TextMap {
    const TYPE: ColumnType = ColumnType::TextMap;
    type Value<'a> = Option<&'a [(Sym, Sym)]>;

    fn new(position: usize) -> Self {
        let cells = ListCells::new(position);
        TextMap { cells }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<&[(Sym, Sym)]>) {
        self.cells.push(row, value);
    }

    fn finish(self, rows: usize, strings: &ArrayRef) -> ArrayRef {
        let lists = self.cells.into_parts(rows);
        let (keys, values): (Vec<_>, Vec<_>) = lists.items.into_iter().unzip();
        let keys = text_items(keys, strings);
        let values = text_items(values, strings);
        let text = keys.data_type().clone();
        let pairs = StructArray::new(map_key_and_value(&text), vec![keys, values], None);
        Arc::new(MapArray::new(
            map_entries(&text),
            lists.offsets,
            pairs,
            lists.nulls,
            false,
        ))
    }
}

fn text_array(keys: ScalarBuffer<u32>, nulls: Option<NullBuffer>, strings: &ArrayRef) -> ArrayRef {
    let keys = UInt32Array::new(keys, nulls);
    Arc::new(DictionaryArray::new(keys, Arc::clone(strings)))
}

/// The texts inside lists or maps, which are never NULL.
fn text_items(items: Vec<Sym>, strings: &ArrayRef) -> ArrayRef {
    text_array(items.into_iter().map(Sym::key).collect(), None, strings)
}
