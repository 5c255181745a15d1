//! The column types that a table can declare, and how each becomes an Arrow array.
//!
//! Most columns of a chunk hold one value throughout: the run, a deprecated field, a stat that
//! this profile lacks. They stay a single value here, and finish as an array of length one.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int64Array, LargeBinaryArray, ListArray, MapArray,
    StructArray, TimestampMicrosecondArray, UInt32Array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, TimeUnit};

use super::Sym;

/// The types that DuckDB, Spark and DataFusion all read alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnType {
    Int,
    Float,
    Bool,
    Text,
    Binary,
    Timestamp,
    IntList,
    TextList,
    TextMap,
}

impl ColumnType {
    /// The Arrow type, with `text` for every string in it.
    pub(crate) fn data_type(self, text: &DataType) -> DataType {
        match self {
            ColumnType::Int => DataType::Int64,
            ColumnType::Float => DataType::Float64,
            ColumnType::Bool => DataType::Boolean,
            ColumnType::Text => text.clone(),
            ColumnType::Binary => DataType::Binary,
            ColumnType::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            ColumnType::IntList => DataType::List(element(&DataType::Int64)),
            ColumnType::TextList => DataType::List(element(&DataType::Utf8)),
            ColumnType::TextMap => DataType::Map(entries(&DataType::Utf8), false),
        }
    }

    pub(crate) fn sql_name(self) -> &'static str {
        match self {
            ColumnType::Int => "BIGINT",
            ColumnType::Float => "DOUBLE",
            ColumnType::Bool => "BOOLEAN",
            ColumnType::Text => "STRING",
            ColumnType::Binary => "BINARY",
            ColumnType::Timestamp => "TIMESTAMP",
            ColumnType::IntList => "ARRAY<BIGINT>",
            ColumnType::TextList => "ARRAY<STRING>",
            ColumnType::TextMap => "MAP<STRING, STRING>",
        }
    }
}

// The inner names are the ones that the Parquet format prescribes.
fn element(data_type: &DataType) -> FieldRef {
    Arc::new(Field::new("element", data_type.clone(), true))
}

fn key_and_value(text: &DataType) -> Fields {
    vec![Field::new("key", text.clone(), false), Field::new("value", text.clone(), true)].into()
}

fn entries(text: &DataType) -> FieldRef {
    Arc::new(Field::new("key_value", DataType::Struct(key_and_value(text)), false))
}

/// A column under construction.
pub(crate) trait Column {
    const TYPE: ColumnType;
    type Value<'a>: Default;

    /// A column that no one wants ignores its values.
    fn new(is_wanted: bool) -> Self;
    fn push(&mut self, row: usize, value: Self::Value<'_>);
    /// An array with one entry for each row, or a single entry that stands for all of them.
    fn finish(self, rows: usize, strings: &ArrayRef) -> ArrayRef;
}

/// Values that take no room until they differ.
pub(crate) struct Cells<T> {
    first: T,
    /// Empty while every value equals `first`.
    all: Vec<T>,
    is_wanted: bool,
}

impl<T: Copy + Default + PartialEq> Cells<T> {
    fn new(is_wanted: bool) -> Self {
        Cells { first: T::default(), all: Vec::new(), is_wanted }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: T) {
        if !self.all.is_empty() {
            self.all.push(value);
        } else if self.is_wanted && value != self.first {
            self.diverge(row, value);
        }
    }

    #[cold]
    #[inline(never)]
    fn diverge(&mut self, row: usize, value: T) {
        if row == 0 {
            self.first = value;
        } else {
            self.all.resize(row, self.first);
            self.all.push(value);
        }
    }

    fn is_constant(&self) -> bool {
        self.all.is_empty()
    }

    fn into_vec(self, length_if_constant: usize) -> Vec<T> {
        if self.is_constant() { vec![self.first; length_if_constant] } else { self.all }
    }
}

fn nulls_where<T>(values: &[T], is_valid: impl Fn(&T) -> bool) -> Option<NullBuffer> {
    let nulls = NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| is_valid(&values[row])));
    (nulls.null_count() > 0).then_some(nulls)
}

fn text_array(syms: Vec<Sym>, strings: &ArrayRef, may_be_null: bool) -> ArrayRef {
    let nulls = nulls_where(&syms, |sym| !may_be_null || *sym != Sym::NULL);
    let keys: Vec<u32> = syms.into_iter().map(Sym::key).collect();
    Arc::new(DictionaryArray::new(UInt32Array::new(keys.into(), nulls), Arc::clone(strings)))
}

pub(crate) struct Nullable<T> {
    values: Cells<T>,
    is_valid: Cells<bool>,
}

impl<T: Copy + Default + PartialEq> Nullable<T> {
    fn new(is_wanted: bool) -> Self {
        Nullable { values: Cells::new(is_wanted), is_valid: Cells::new(is_wanted) }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<T>) {
        self.values.push(row, value.unwrap_or_default());
        self.is_valid.push(row, value.is_some());
    }

    fn into_parts(self, rows: usize) -> (Vec<T>, Option<NullBuffer>) {
        let length = if self.values.is_constant() && self.is_valid.is_constant() { 1 } else { rows };
        let nulls = match self.is_valid.is_constant() && self.is_valid.first {
            true => None,
            false => nulls_where(&self.is_valid.into_vec(length), |valid| *valid),
        };
        (self.values.into_vec(length), nulls)
    }
}

/// Lists of `T`, stored end to end.
pub(crate) struct Lists<T> {
    lengths: Nullable<usize>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    fn new(is_wanted: bool) -> Self {
        Lists { lengths: Nullable::new(is_wanted), items: Vec::new() }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, list: Option<&[T]>) {
        self.lengths.push(row, list.map(<[T]>::len));
        if let Some(list) = list.filter(|list| !list.is_empty() && self.lengths.values.is_wanted) {
            self.items.extend_from_slice(list);
        }
    }

    fn into_parts<O: arrow::array::OffsetSizeTrait>(
        self,
        rows: usize,
    ) -> (OffsetBuffer<O>, Vec<T>, Option<NullBuffer>) {
        let (mut lengths, nulls) = self.lengths.into_parts(rows);
        if !self.items.is_empty() {
            // Equal lengths do not make equal lists.
            lengths.resize(rows, lengths[0]);
        }
        (OffsetBuffer::from_lengths(lengths), self.items, nulls)
    }
}

macro_rules! column {
    ($name:ident($storage:ty): $type:ident, |$value:ident: $value_type:ty| $stored:expr,
     |$this:ident, $rows:pat_param, $strings:pat_param| $finish:expr) => {
        pub(crate) struct $name($storage);

        impl Column for $name {
            const TYPE: ColumnType = ColumnType::$type;
            type Value<'a> = $value_type;

            fn new(is_wanted: bool) -> Self {
                $name(<$storage>::new(is_wanted))
            }

            #[inline(always)]
            fn push(&mut self, row: usize, $value: Self::Value<'_>) {
                self.0.push(row, $stored);
            }

            fn finish(self, $rows: usize, $strings: &ArrayRef) -> ArrayRef {
                let $this = self.0;
                $finish
            }
        }
    };
}

column!(Int(Cells<i64>): Int, |value: i64| value, |cells, _, _| Arc::new(Int64Array::from(cells.into_vec(1))));
column!(Bool(Cells<bool>): Bool, |value: bool| value, |cells, _, _| Arc::new(BooleanArray::from(cells.into_vec(1))));
column!(Text(Cells<Sym>): Text, |value: Sym| value, |cells, _, strings| text_array(cells.into_vec(1), strings, true));

column!(OptInt(Nullable<i64>): Int, |value: Option<i64>| value, |cells, rows, _| {
    let (values, nulls) = cells.into_parts(rows);
    Arc::new(Int64Array::new(values.into(), nulls))
});

column!(OptBool(Nullable<bool>): Bool, |value: Option<bool>| value, |cells, rows, _| {
    let (values, nulls) = cells.into_parts(rows);
    Arc::new(BooleanArray::new(values.into(), nulls))
});

// Compared as bits, so that NaN equals itself and -0 differs from 0.
column!(OptFloat(Nullable<u64>): Float, |value: Option<f64>| value.map(f64::to_bits), |cells, rows, _| {
    let (bits, nulls) = cells.into_parts(rows);
    Arc::new(Float64Array::new(bits.into_iter().map(f64::from_bits).collect::<Vec<_>>().into(), nulls))
});

column!(Timestamp(Nullable<i64>): Timestamp, |micros: Option<i64>| micros, |cells, rows, _| {
    let (micros, nulls) = cells.into_parts(rows);
    Arc::new(TimestampMicrosecondArray::new(micros.into(), nulls).with_timezone("UTC"))
});

column!(Binary(Lists<u8>): Binary, |value: Option<&'a [u8]>| value, |lists, rows, _| {
    let (offsets, bytes, nulls) = lists.into_parts(rows);
    Arc::new(LargeBinaryArray::new(offsets, bytes.into(), nulls))
});

column!(IntList(Lists<i64>): IntList, |value: Option<&'a [i64]>| value, |lists, rows, _| {
    let (offsets, items, nulls) = lists.into_parts(rows);
    Arc::new(ListArray::new(element(&DataType::Int64), offsets, Arc::new(Int64Array::from(items)), nulls))
});

column!(TextList(Lists<Sym>): TextList, |value: Option<&'a [Sym]>| value, |lists, rows, strings| {
    let (offsets, items, nulls) = lists.into_parts(rows);
    let items = text_array(items, strings, false);
    Arc::new(ListArray::new(element(items.data_type()), offsets, items, nulls))
});

column!(TextMap(Lists<(Sym, Sym)>): TextMap, |value: Option<&'a [(Sym, Sym)]>| value, |lists, rows, strings| {
    let (offsets, pairs, nulls) = lists.into_parts(rows);
    let (keys, values) = pairs.into_iter().unzip();
    let (keys, values) = (text_array(keys, strings, false), text_array(values, strings, false));
    let text = keys.data_type().clone();
    let pairs = StructArray::new(key_and_value(&text), vec![keys, values], None);
    Arc::new(MapArray::new(entries(&text), offsets, pairs, nulls, false))
});
