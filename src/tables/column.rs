//! The column types that a table can declare, and how each becomes an Arrow array.
//!
//! Most columns of a chunk hold one value throughout: the run, a deprecated field, a stat that
//! this profile lacks. They stay a single value here, and finish as an array of length one.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int64Array, LargeBinaryArray, ListArray,
    MapArray, OffsetSizeTrait, StructArray, TimestampMicrosecondArray, UInt32Array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType, Field, FieldRef, Fields, TimeUnit};

use super::Sym;

/// The sizes that a column grows through: small files stay small, and a full chunk is rarely copied.
const ROOM_ROWS: [usize; 4] = [1 << 8, 1 << 12, 1 << 14, 1 << 16];
const CACHE_LINE_BYTES: usize = 64;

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
    vec![
        Field::new("key", text.clone(), false),
        Field::new("value", text.clone(), true),
    ]
    .into()
}

fn entries(text: &DataType) -> FieldRef {
    Arc::new(Field::new(
        "key_value",
        DataType::Struct(key_and_value(text)),
        false,
    ))
}

/// A column under construction.
pub(crate) trait Column {
    const TYPE: ColumnType;
    type Value<'a>: Default;

    /// `position` is the column's place in its table.
    fn new(position: usize) -> Self;
    fn push(&mut self, row: usize, value: Self::Value<'_>);
    /// An array with one entry for each row, or a single entry that stands for all of them.
    fn finish(self, rows: usize, strings: &ArrayRef) -> ArrayRef;
}

/// Values that take no room until they differ.
pub(crate) struct Cells<T> {
    /// The value of every row that `all` does not reach.
    usual: T,
    all: Vec<T>,
    /// Unused entries before the first row. Large buffers are all aligned alike, so without a
    /// different lead for each, the columns of one row would compete for one set of the cache.
    lead: usize,
}

impl<T: Copy + Default + PartialEq> Cells<T> {
    fn new(position: usize) -> Self {
        let lead = position * CACHE_LINE_BYTES / size_of::<T>();
        Cells {
            usual: T::default(),
            all: Vec::new(),
            lead,
        }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: T) {
        if let Some(cell) = self.all.get_mut(self.lead + row) {
            *cell = value;
        } else if value != self.usual {
            self.make_room_and_set(row, value);
        }
    }

    #[cold]
    #[inline(never)]
    fn make_room_and_set(&mut self, row: usize, value: T) {
        if row == 0 {
            self.usual = value;
            return;
        }
        let rows = ROOM_ROWS
            .into_iter()
            .find(|rows| row < *rows)
            .unwrap_or(2 * row);
        self.all.reserve_exact(self.lead + rows - self.all.len());
        self.all.resize(self.lead + rows, self.usual);
        self.all[self.lead + row] = value;
    }

    fn is_constant(&self) -> bool {
        self.all.is_empty()
    }

    fn into_buffer(mut self, rows: usize) -> ScalarBuffer<T>
    where
        T: ArrowNativeType,
    {
        if self.is_constant() {
            return vec![self.usual; rows].into();
        }
        self.all.resize(self.lead + rows, self.usual);
        if self.all.len() < self.all.capacity() / 2 {
            self.all.shrink_to_fit();
        }
        ScalarBuffer::from(self.all).slice(self.lead, rows)
    }

    /// One value if all are the same.
    fn into_compact(self, rows: usize) -> ScalarBuffer<T>
    where
        T: ArrowNativeType,
    {
        let length = if self.is_constant() { 1 } else { rows };
        self.into_buffer(length)
    }
}

fn non_zero<T: Default + PartialEq>(values: &[T]) -> BooleanBuffer {
    let word = |values: &[T]| {
        let flags: [u8; 64] = std::array::from_fn(|index| {
            values
                .get(index)
                .is_some_and(|it| *it != T::default())
                .into()
        });
        // The multiplication gathers the low bit of each of eight bytes into the top one.
        let byte = |flags: &[u8; 8]| {
            (u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
        };
        u64::from_ne_bytes(std::array::from_fn(|index| {
            byte(&flags.as_chunks().0[index])
        }))
    };
    let (whole, rest) = values.as_chunks::<64>();
    let words: Vec<_> = whole
        .iter()
        .map(|values| word(values))
        .chain([word(rest)])
        .collect();
    BooleanBuffer::new(words.into(), 0, values.len())
}

fn null_where_zero<T: Default + PartialEq>(values: &[T]) -> Option<NullBuffer> {
    Some(NullBuffer::new(non_zero(values))).filter(|nulls| nulls.null_count() > 0)
}

fn text_array(keys: ScalarBuffer<u32>, nulls: Option<NullBuffer>, strings: &ArrayRef) -> ArrayRef {
    Arc::new(DictionaryArray::new(
        UInt32Array::new(keys, nulls),
        Arc::clone(strings),
    ))
}

fn text_items(items: impl IntoIterator<Item = Sym>, strings: &ArrayRef) -> ArrayRef {
    text_array(items.into_iter().map(Sym::key).collect(), None, strings)
}

/// Values among NULLs. A NULL costs nothing, which is what most typed stats are.
pub(crate) struct Nullable<T> {
    values: Cells<T>,
    /// The rows before this one all have a value.
    unbroken_rows: usize,
    /// Of the rows after those: 1 where there is a value.
    is_valid: Cells<u8>,
}

impl<T: ArrowNativeType> Nullable<T> {
    fn new(position: usize) -> Self {
        Nullable {
            values: Cells::new(position),
            unbroken_rows: 0,
            is_valid: Cells::new(position),
        }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, value: Option<T>) {
        let Some(value) = value else { return };
        self.values.push(row, value);
        if row == self.unbroken_rows {
            self.unbroken_rows += 1;
        } else {
            self.is_valid.push(row, 1);
        }
    }

    fn into_parts(self, rows: usize) -> (ScalarBuffer<T>, Option<NullBuffer>) {
        if self.unbroken_rows == rows {
            return (self.values.into_compact(rows), None);
        }
        let rows = if self.unbroken_rows == 0 && self.is_valid.is_constant() {
            1
        } else {
            rows
        };
        let mut is_valid = self.is_valid.into_buffer(rows).to_vec();
        is_valid[..self.unbroken_rows].fill(1);
        (self.values.into_buffer(rows), null_where_zero(&is_valid))
    }
}

/// Lists of `T`, stored end to end.
pub(crate) struct Lists<T> {
    /// Each list's length plus one, or 0 for NULL.
    sizes: Cells<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    fn new(position: usize) -> Self {
        Lists {
            sizes: Cells::new(position),
            items: Vec::new(),
        }
    }

    #[inline(always)]
    fn push(&mut self, row: usize, list: Option<&[T]>) {
        self.sizes
            .push(row, list.map_or(0, |list| list.len() as u32 + 1));
        if let Some(list) = list.filter(|list| !list.is_empty()) {
            self.items.extend_from_slice(list);
        }
    }

    fn into_parts<O: OffsetSizeTrait>(
        self,
        rows: usize,
    ) -> (OffsetBuffer<O>, Vec<T>, Option<NullBuffer>) {
        // Equal lengths do not make equal lists.
        let sizes = if self.items.is_empty() {
            self.sizes.into_compact(rows)
        } else {
            self.sizes.into_buffer(rows)
        };
        let lengths = sizes.iter().map(|size| size.saturating_sub(1) as usize);
        (
            OffsetBuffer::from_lengths(lengths),
            self.items,
            null_where_zero(&sizes),
        )
    }
}

macro_rules! column {
    ($name:ident($storage:ty): $type:ident, |$value:ident: $value_type:ty| $stored:expr,
     |$this:ident, $rows:pat_param, $strings:pat_param| $finish:expr) => {
        pub(crate) struct $name($storage);

        impl Column for $name {
            const TYPE: ColumnType = ColumnType::$type;
            type Value<'a> = $value_type;

            fn new(position: usize) -> Self {
                $name(<$storage>::new(position))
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

column!(Int(Cells<i64>): Int, |value: i64| value, |cells, rows, _| Arc::new(Int64Array::new(cells.into_compact(rows), None)));

column!(Bool(Cells<u8>): Bool, |value: bool| value.into(), |cells, rows, _| {
    Arc::new(BooleanArray::new(non_zero(&cells.into_compact(rows)), None))
});

column!(Text(Cells<u32>): Text, |value: Sym| value.key(), |cells, rows, strings| {
    let keys = cells.into_compact(rows);
    text_array(keys.clone(), null_where_zero(&keys), strings)
});

column!(OptInt(Nullable<i64>): Int, |value: Option<i64>| value, |cells, rows, _| {
    let (values, nulls) = cells.into_parts(rows);
    Arc::new(Int64Array::new(values, nulls))
});

column!(OptBool(Nullable<u8>): Bool, |value: Option<bool>| value.map(u8::from), |cells, rows, _| {
    let (values, nulls) = cells.into_parts(rows);
    Arc::new(BooleanArray::new(non_zero(&values), nulls))
});

// Compared as bits, so that NaN equals itself and -0 differs from 0.
column!(OptFloat(Nullable<u64>): Float, |value: Option<f64>| value.map(f64::to_bits), |cells, rows, _| {
    let (bits, nulls) = cells.into_parts(rows);
    Arc::new(Float64Array::new(bits.into_inner().into(), nulls))
});

column!(Timestamp(Nullable<i64>): Timestamp, |micros: Option<i64>| micros, |cells, rows, _| {
    let (micros, nulls) = cells.into_parts(rows);
    Arc::new(TimestampMicrosecondArray::new(micros, nulls).with_timezone("UTC"))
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
    let items = text_items(items, strings);
    Arc::new(ListArray::new(element(items.data_type()), offsets, items, nulls))
});

column!(TextMap(Lists<(Sym, Sym)>): TextMap, |value: Option<&'a [(Sym, Sym)]>| value, |lists, rows, strings| {
    let (offsets, pairs, nulls) = lists.into_parts(rows);
    let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let (keys, values) = (text_items(keys, strings), text_items(values, strings));
    let text = keys.data_type().clone();
    let pairs = StructArray::new(key_and_value(&text), vec![keys, values], None);
    Arc::new(MapArray::new(entries(&text), offsets, pairs, nulls, false))
});
