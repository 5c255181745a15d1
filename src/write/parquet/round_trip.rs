//! Tests that the `parquet` crate's reader gets back exactly what our encoder was given, and that
//! the statistics, by which engines skip row groups, are true.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, DictionaryArray, Float64Array, Int64Array,
    ListArray, MapArray, StringArray, StructArray, UInt32Array, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{cast, concat, max, max_string, min, min_string, take};
use arrow::datatypes::{DataType, Field, Int64Type};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{Compression as Codec, Encoding};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use proptest::prelude::*;
use proptest::sample::select;

use super::{ParquetFile, RowGroup};
use crate::hash;
use crate::tables::{Batch, TABLES, Table};
use crate::testing::seeded;
use crate::write::{Compression, PageOptions};

const COMPRESSIONS: [Compression; 4] = [
    Compression::Zstd,
    Compression::Snappy,
    Compression::Gzip,
    Compression::None,
];

/// A repeatable source of values, too many to draw one by one from a proptest strategy.
struct Dice {
    seed: u64,
    rolls: u64,
}

impl Dice {
    fn new(seed: u64) -> Dice {
        Dice { seed, rolls: 0 }
    }

    fn bits(&mut self) -> u64 {
        self.rolls += 1;
        hash::of_pair(self.seed, self.rolls)
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// `count` integers of one magnitude, and sometimes the extremes among them.
    fn integers(&mut self, count: usize) -> Int64Array {
        let shift = self.below(64);
        let mut values: Vec<_> = (0..count).map(|_| self.bits() as i64 >> shift).collect();
        if count > 0 && self.below(3) == 0 {
            values[self.below(count)] = i64::MIN;
            values[self.below(count)] = i64::MAX;
        }
        values.into()
    }

    fn float(&mut self) -> f64 {
        let any = f64::from_bits(self.bits());
        self.one_of(&[any, any, any, f64::NAN, -0.0, f64::NEG_INFINITY])
    }

    fn text(&mut self) -> String {
        let start = self.one_of(&["a", "z", "é", "☃", "\0"]);
        match self.below(40) {
            0 | 1 => String::new(),
            2 => start.repeat(self.one_of(&[128, 129, 5000])),
            _ => format!("{start}{}", self.below(100_000)),
        }
    }

    /// `count` values that are not NULL. Lists and maps can hold NULLs.
    fn values(&mut self, data_type: &DataType, count: usize) -> ArrayRef {
        let each = 0..count;
        match data_type {
            DataType::Int64 | DataType::Timestamp(..) => {
                cast(&self.integers(count), data_type).unwrap()
            }
            DataType::Float64 => {
                Arc::new(Float64Array::from_iter_values(each.map(|_| self.float())))
            }
            DataType::Boolean => {
                let values: Vec<_> = each.map(|_| self.below(2) == 0).collect();
                Arc::new(BooleanArray::from(values))
            }
            DataType::Utf8 => Arc::new(StringArray::from_iter_values(each.map(|_| self.text()))),
            DataType::Binary => Arc::new(BinaryArray::from_iter_values(each.map(|_| self.text()))),
            DataType::List(item) => {
                let offsets = self.offsets(count);
                let items = self.items(item, offsets[count] as usize);
                Arc::new(ListArray::new(Arc::clone(item), offsets, items, None))
            }
            DataType::Map(entry, _) => {
                let DataType::Struct(fields) = entry.data_type() else {
                    panic!("a map's entry is a struct");
                };
                let offsets = self.offsets(count);
                let entry_count = offsets[count] as usize;
                let halves = fields.iter().map(|half| self.items(half, entry_count));
                let entries = StructArray::new(fields.clone(), halves.collect(), None);
                let entry = Arc::clone(entry);
                Arc::new(MapArray::new(entry, offsets, entries, None, false))
            }
            other => panic!("this test cannot make values of type {other}"),
        }
    }

    fn offsets(&mut self, list_count: usize) -> OffsetBuffer<i32> {
        let longest = self.one_of(&[0, 1, 3, 20]);
        OffsetBuffer::from_lengths((0..list_count).map(|_| self.below(longest + 1)))
    }

    fn items(&mut self, field: &Field, count: usize) -> ArrayRef {
        let mut null_percent = 0;
        if field.is_nullable() {
            null_percent = self.one_of(&[0, 0, 30, 100]);
        }
        let pool = self.values(field.data_type(), count);
        let picks = self.picks(count, count, null_percent);
        pick(&pool, &picks)
    }

    /// `count` positions in a pool, some of them NULL.
    fn picks(&mut self, count: usize, pool_size: usize, null_percent: usize) -> UInt32Array {
        let mut picks = Vec::new();
        for _ in 0..count {
            if self.below(100) < null_percent {
                picks.push(None);
            } else {
                picks.push(Some(self.below(pool_size) as u32));
            }
        }
        picks.into()
    }
}

fn pick(pool: &ArrayRef, picks: &UInt32Array) -> ArrayRef {
    take(pool, picks, None).unwrap()
}

/// The type in which a format's reader delivers a column.
fn compact_type(data_type: &DataType) -> DataType {
    let compact_field = |field: &Field| {
        let data_type = compact_type(field.data_type());
        Arc::new(field.clone().with_data_type(data_type))
    };
    match data_type {
        DataType::Utf8 => DataType::Dictionary(DataType::UInt32.into(), DataType::LargeUtf8.into()),
        DataType::Binary => DataType::LargeBinary,
        DataType::List(item) => DataType::List(compact_field(item)),
        DataType::Map(entry, is_sorted) => DataType::Map(compact_field(entry), *is_sorted),
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| compact_field(field)).collect())
        }
        other => other.clone(),
    }
}

/// The ways in which a [`Batch`] can hold a column.
#[derive(Debug, Clone, Copy)]
enum Form {
    /// In the table's own type, as a stored dataset gives it.
    Plain,
    /// The same, but starting part way into its buffers.
    Sliced,
    /// With text as keys into a pool that also has unused entries.
    Compact,
    /// One value for every row.
    Constant,
    /// Left out.
    Absent,
}

/// One column of one row group.
struct Case {
    given: Option<ArrayRef>,
    expected: ArrayRef,
}

impl Case {
    fn plain(array: impl Array + 'static) -> Case {
        let expected: ArrayRef = Arc::new(array);
        let given = Some(Arc::clone(&expected));
        Case { given, expected }
    }

    fn new(form: Form, pool: &ArrayRef, picks: &UInt32Array) -> Case {
        let rows = picks.len();
        let data_type = pool.data_type();
        let mut expected = pick(pool, picks);
        let given = match form {
            Form::Plain => Some(Arc::clone(&expected)),
            Form::Sliced => {
                let lead = pick(pool, &UInt32Array::from(vec![Some(0), None, Some(0)]));
                let padded = concat(&[&lead, &expected, &lead]).unwrap();
                Some(padded.slice(lead.len(), rows))
            }
            Form::Compact if *data_type == DataType::Utf8 => {
                let pool = cast(pool, &DataType::LargeUtf8).unwrap();
                Some(Arc::new(DictionaryArray::new(picks.clone(), pool)) as ArrayRef)
            }
            Form::Compact => Some(cast(&expected, &compact_type(data_type)).unwrap()),
            Form::Constant => {
                let first = expected.slice(0, 1);
                expected = pick(&first, &UInt32Array::from(vec![0; rows]));
                Some(cast(&first, &compact_type(data_type)).unwrap())
            }
            Form::Absent => {
                expected = new_null_array(data_type, rows);
                None
            }
        };
        Case { given, expected }
    }
}

/// Every type that a table's column has.
fn column_types() -> Vec<DataType> {
    let mut types = Vec::new();
    for table in TABLES {
        for field in table.schema().fields() {
            if !types.contains(field.data_type()) {
                types.push(field.data_type().clone());
            }
        }
    }
    types
}

/// A table that has a column of this type, and that column's position.
fn column_of_type(data_type: &DataType) -> (&'static Table, usize) {
    for table in TABLES {
        let schema = table.schema();
        let mut fields = schema.fields().iter();
        if let Some(position) = fields.position(|field| field.data_type() == data_type) {
            return (table, position);
        }
    }
    panic!("no table has a column of type {data_type}");
}

/// Writes a file with one row group for each case, and checks its values and statistics.
/// Returns the description of the column's last chunk.
fn check_round_trip(cases: &[Case], compression: Compression) -> ColumnChunkMetaData {
    check_pages(
        cases,
        PageOptions {
            compression,
            is_compatible: false,
        },
    )
}

fn check_pages(cases: &[Case], options: PageOptions) -> ColumnChunkMetaData {
    let (table, position) = column_of_type(cases[0].expected.data_type());
    let mut file = ParquetFile::new(table, Vec::new()).unwrap();
    for case in cases {
        let mut columns = vec![None; table.schema().fields().len()];
        columns[position] = case.given.clone();
        let rows = case.expected.len();
        let batch = Batch {
            table,
            rows,
            columns,
        };
        let row_group = RowGroup::encode(&batch, options).unwrap();
        file.append(row_group).unwrap();
    }
    let bytes = Bytes::from(file.finish().unwrap());

    let mut last_chunk = None;
    for (index, case) in cases.iter().enumerate() {
        let reader = ParquetRecordBatchReaderBuilder::try_new(bytes.clone()).unwrap();
        let schema = reader.parquet_schema();
        let row_group = reader.metadata().row_group(index);
        let leaves = (0..schema.num_columns())
            .filter(|leaf| schema.get_column_root_idx(*leaf) == position)
            .map(|leaf| row_group.column(leaf));
        for (chunk, items) in leaves.zip(items_by_leaf(&case.expected)) {
            if !options.is_compatible || chunk.statistics().is_some() {
                check_statistics(chunk, &items);
            }
            last_chunk = Some(chunk.clone());
        }

        let projection = ProjectionMask::roots(schema, [position]);
        let reader = reader
            .with_projection(projection)
            .with_row_groups(vec![index])
            .with_batch_size(case.expected.len() + 1);
        let batch = reader.build().unwrap().next().unwrap().unwrap();
        // Arrays compare floats by their bits, so NaN equals itself and -0 differs from 0.
        assert_eq!(batch.column(0), &case.expected);
    }
    last_chunk.unwrap()
}

fn items_by_leaf(column: &ArrayRef) -> Vec<ArrayRef> {
    match column.data_type() {
        DataType::List(_) => vec![Arc::clone(column.as_list::<i32>().values())],
        DataType::Map(..) => column.as_map().entries().columns().to_vec(),
        _ => vec![Arc::clone(column)],
    }
}

fn check_statistics(chunk: &ColumnChunkMetaData, items: &ArrayRef) {
    let present = items.len() - items.null_count();
    let null_count = Some(chunk.num_values() as u64 - present as u64);
    let Some(statistics) = chunk.statistics() else {
        return assert_eq!(
            items.data_type(),
            &DataType::Binary,
            "statistics are missing"
        );
    };
    assert_eq!(statistics.null_count_opt(), null_count);
    match statistics {
        _ if present == 0 => assert_eq!(statistics.min_bytes_opt(), None),
        Statistics::Int64(statistics) => {
            let items = cast(items, &DataType::Int64).unwrap();
            let items = items.as_primitive::<Int64Type>();
            assert_eq!(statistics.min_opt().copied(), min(items));
            assert_eq!(statistics.max_opt().copied(), max(items));
        }
        Statistics::ByteArray(statistics) => {
            let least = min_string(items.as_string::<i32>()).unwrap().as_bytes();
            let greatest = max_string(items.as_string::<i32>()).unwrap().as_bytes();
            let is_short = least.len() <= 128 && greatest.len() <= 128;
            assert_eq!(statistics.min_bytes_opt(), is_short.then_some(least));
            assert_eq!(statistics.max_bytes_opt(), is_short.then_some(greatest));
        }
        Statistics::Double(statistics) => {
            let values = || {
                items
                    .as_primitive::<arrow::datatypes::Float64Type>()
                    .iter()
                    .flatten()
            };
            let has_bounds = |_: &f64| !values().any(f64::is_nan);
            assert_eq!(
                statistics.min_opt().copied(),
                values().reduce(f64::min).filter(has_bounds)
            );
            assert_eq!(
                statistics.max_opt().copied(),
                values().reduce(f64::max).filter(has_bounds)
            );
        }
        Statistics::Boolean(statistics) => {
            let values = || items.as_boolean().iter().flatten();
            assert_eq!(statistics.min_opt().copied(), values().min());
            assert_eq!(statistics.max_opt().copied(), values().max());
        }
        other => panic!("unexpected statistics: {other}"),
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_column_is_read_back_with_true_statistics(
        rows in prop_oneof![1..20_usize, 120..140_usize, 250..1000_usize],
        pool_size in select(&[1_usize, 2, 7, 256, 600][..]),
        null_percent in select(&[0_usize, 0, 0, 2, 50, 98, 100][..]),
        compression in select(&COMPRESSIONS[..]),
        is_compatible in any::<bool>(),
        seed in any::<u64>(),
    ) {
        let mut dice = Dice::new(seed);
        for data_type in column_types() {
            let pool = dice.values(&data_type, pool_size);
            let mut cases = Vec::new();
            for form in [Form::Plain, Form::Sliced, Form::Compact, Form::Constant, Form::Absent] {
                let picks = dice.picks(rows, pool_size, null_percent);
                cases.push(Case::new(form, &pool, &picks));
            }
            check_pages(&cases, PageOptions { compression, is_compatible });
        }
    }
}

#[test]
fn deltas_of_every_width_are_read_back() {
    let mut dice = Dice::new(1);
    for width_bits in 0..=64 {
        // Over these widths, the last block has many different lengths, and once is full.
        let rows = 3 * 128 + 1 + 2 * width_bits as usize;
        let mut values = vec![0_i64];
        for row in 1..rows {
            let delta = 1 + dice.bits().unbounded_shr(64 - width_bits) as i128;
            values.push(values[row - 1].wrapping_add(delta as i64));
        }
        let chunk = check_round_trip(&[Case::plain(Int64Array::from(values))], Compression::None);
        let mut encodings = chunk.encodings();
        assert!(encodings.any(|encoding| encoding == Encoding::DELTA_BINARY_PACKED));
    }
}

#[test]
fn dictionaries_are_read_back_on_both_sides_of_each_index_width() {
    for entry_count in [1, 2, 256, 257, 65_536, 65_537] {
        let numbers = (0..entry_count + 3).map(|row| row % entry_count);
        let texts = StringArray::from_iter_values(numbers.clone().map(|n| n.to_string()));
        check_round_trip(&[Case::plain(texts)], Compression::None);

        let integers = Int64Array::from_iter_values(numbers);
        let chunk = check_round_trip(&[Case::plain(integers)], Compression::None);
        assert_eq!(chunk.dictionary_page_offset().is_some(), entry_count <= 256);
    }
}

#[test]
fn a_long_value_is_compressed_and_noise_is_not() {
    let mut dice = Dice::new(1);
    let noise = Int64Array::from_iter_values((0..10_000).map(|_| dice.bits() as i64));
    let long = StringArray::from(vec!["ab".repeat(1 << 19), String::new()]);
    for compression in COMPRESSIONS {
        let chunk = check_round_trip(&[Case::plain(noise.clone())], compression);
        assert_eq!(chunk.compression(), Codec::UNCOMPRESSED);

        let chunk = check_round_trip(&[Case::plain(long.clone())], compression);
        let has_shrunk = chunk.compressed_size() < chunk.uncompressed_size();
        assert_eq!(has_shrunk, compression != Compression::None);
    }
}
