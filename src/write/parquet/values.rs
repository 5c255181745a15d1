//! The values of one column chunk, each type in the encoding that suits it.
//!
//! | Type | Encoding | Statistics |
//! |---|---|---|
//! | Integer or timestamp, with few distinct values | Dictionary | Bounds and NULL count |
//! | Other integer or timestamp | Delta packing, or plain for old readers | Bounds and NULL count |
//! | Text | Dictionary | NULL count, and bounds if they are short |
//! | Float, boolean | Plain | NULL count, and bounds unless a value is NaN |
//! | Binary | Plain | None |
//!
//! The plain encoding, which a dictionary's entries use too, stores a number as little-endian
//! bytes, a boolean as one bit, and a byte string after its length in four bytes.
//!
//! Source: Apache Parquet, parquet-format, Encodings.md.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, LargeStringArray};
use arrow::buffer::NullBuffer;
use arrow::compute::{cast, max, max_boolean, min, min_boolean};
use arrow::datatypes::{DataType, Int64Type, UInt32Type};
use parquet::basic::{Encoding, Type};
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::{delta, hybrid};
use crate::tables::coded_text_type;

/// Integers with more distinct values than this are delta-packed. An index fits in one byte.
const MAX_INTEGER_DICTIONARY: usize = 256;

/// Longer bounds are not worth their room in the footer.
const MAX_BOUND_BYTES: usize = 128;

/// What the levels know about a chunk's values.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    /// How often each value is written. It is above 1 only for an array of one value.
    pub repeats: usize,
    /// The levels that have no value.
    pub nulls: u64,
}

/// What a reader must be told about the values that were put in a page.
pub(super) struct ValueLayout {
    pub encoding: Encoding,
    pub dictionary: Option<DictionaryPage>,
    pub statistics: Option<Statistics>,
}

impl ValueLayout {
    fn plain(statistics: impl Into<Option<Statistics>>) -> ValueLayout {
        ValueLayout {
            encoding: Encoding::PLAIN,
            dictionary: None,
            statistics: statistics.into(),
        }
    }
}

/// The layout of a chunk that has only NULLs.
pub(super) fn none(physical_type: Type, null_count: u64) -> ValueLayout {
    let nulls = Some(null_count);
    ValueLayout::plain(match physical_type {
        Type::INT64 => Statistics::int64(None, None, None, nulls, false),
        Type::DOUBLE => Statistics::double(None, None, None, nulls, false),
        Type::BOOLEAN => Statistics::boolean(None, None, None, nulls, false),
        _ => Statistics::byte_array(None, None, None, nulls, false),
    })
}

pub(super) struct DictionaryPage {
    pub bytes: Vec<u8>,
    pub entry_count: usize,
}

/// Appends the values of `array` that are not NULL. There must be at least one.
pub(super) fn put(
    array: &ArrayRef,
    counts: Counts,
    is_compatible: bool,
    page: &mut Vec<u8>,
) -> Result<ValueLayout> {
    let mut layout = put_values(array, counts, is_compatible, page)?;
    if is_compatible && layout.dictionary.is_some() {
        layout.encoding = Encoding::PLAIN_DICTIONARY;
    }
    Ok(layout)
}

fn put_values(
    array: &ArrayRef,
    counts: Counts,
    is_compatible: bool,
    page: &mut Vec<u8>,
) -> Result<ValueLayout> {
    match array.data_type() {
        DataType::Int64 => {
            let values = present(array.as_primitive::<Int64Type>().values(), array.nulls());
            Ok(put_integers(&values, counts, is_compatible, page))
        }
        DataType::Timestamp(..) => {
            put_values(&cast(array, &DataType::Int64)?, counts, is_compatible, page)
        }
        DataType::Float64 => {
            put_floats(array.as_primitive(), counts.repeats, page);
            Ok(ValueLayout::plain(float_statistics(
                array.as_primitive(),
                counts.nulls,
            )))
        }
        DataType::Boolean => {
            put_booleans(array.as_boolean(), counts.repeats, page);
            let (min, max) = (
                min_boolean(array.as_boolean()),
                max_boolean(array.as_boolean()),
            );
            Ok(ValueLayout::plain(Statistics::boolean(
                min,
                max,
                None,
                Some(counts.nulls),
                false,
            )))
        }
        DataType::Binary | DataType::LargeBinary => {
            let array = cast(array, &DataType::LargeBinary)?;
            for value in array.as_binary::<i64>().iter().flatten() {
                for _ in 0..counts.repeats {
                    put_byte_string(value, page);
                }
            }
            Ok(ValueLayout::plain(None))
        }
        // Only text is left. A format's reader delivers it in this very type, so the cast is free.
        _ => {
            let coded = cast(array, &coded_text_type())?;
            let coded = coded.as_dictionary::<UInt32Type>();
            let keys = present(coded.keys().values(), coded.nulls());
            Ok(put_text(&keys, coded.values().as_string(), counts, page))
        }
    }
}

/// The values that are not NULL.
fn present<'a, T: Copy>(values: &'a [T], nulls: Option<&NullBuffer>) -> Cow<'a, [T]> {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else {
        return Cow::Borrowed(values);
    };
    let mut present = Vec::with_capacity(values.len() - nulls.null_count());
    for index in nulls.valid_indices() {
        present.push(values[index]);
    }
    Cow::Owned(present)
}

fn put_byte_string(value: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(value.len() as u32).to_le_bytes());
    out.extend_from_slice(value);
}

fn put_floats(array: &Float64Array, repeats: usize, page: &mut Vec<u8>) {
    let values = present(array.values(), array.nulls());
    page.reserve(values.len() * repeats * size_of::<f64>());
    for value in values.iter() {
        for _ in 0..repeats {
            page.extend_from_slice(&value.to_le_bytes());
        }
    }
}

fn float_statistics(array: &Float64Array, null_count: u64) -> Statistics {
    // Engines disagree on where NaN sorts, and would skip rows by bounds that leave it out.
    let nan_count = array.iter().flatten().filter(|it| it.is_nan()).count();
    // parquet.thrift asks that a bound of zero take in both zeros.
    let least = min(array).map(|it| if it == 0.0 { -0.0 } else { it });
    let most = max(array).map(|it| if it == 0.0 { 0.0 } else { it });
    let [least, most] = [least, most].map(|bound| bound.filter(|_| nan_count == 0));
    let statistics = ValueStatistics::new(least, most, None, Some(null_count), false);
    Statistics::Double(statistics.with_nan_count(Some(nan_count as u64)))
}

fn put_booleans(array: &BooleanArray, repeats: usize, page: &mut Vec<u8>) {
    if repeats > 1 {
        let eight_copies = if array.value(0) { 0xff } else { 0 };
        page.resize(page.len() + repeats.div_ceil(8), eight_copies);
    } else if array.null_count() == 0 {
        page.extend_from_slice(&array.values().sliced()[..array.len().div_ceil(8)]);
    } else {
        let present: Vec<bool> = array.iter().flatten().collect();
        put_booleans(&BooleanArray::from(present), 1, page);
    }
}

/// Appends the texts that `keys` pick from `pool`.
fn put_text(
    keys: &[u32],
    pool: &LargeStringArray,
    counts: Counts,
    page: &mut Vec<u8>,
) -> ValueLayout {
    // The pool serves many columns, so the entries that this one uses are numbered anew.
    const UNUSED: u32 = u32::MAX;
    let mut entries = Vec::new();
    let mut index_of_key = vec![UNUSED; pool.len()];
    for key in keys {
        let index = &mut index_of_key[*key as usize];
        if *index == UNUSED {
            *index = entries.len() as u32;
            entries.push(pool.value(*key as usize));
        }
    }

    let indices = keys.iter().map(|key| index_of_key[*key as usize]);
    if entries.len() == 1 {
        hybrid::put_zero_indices(keys.len() * counts.repeats, page);
    } else if entries.len() <= 1 << u8::BITS {
        hybrid::put_indices(indices.map(|index| [index as u8]), page);
    } else if entries.len() <= 1 << u16::BITS {
        hybrid::put_indices(indices.map(|index| (index as u16).to_le_bytes()), page);
    } else {
        hybrid::put_indices(indices.map(u32::to_le_bytes), page);
    }

    let mut bytes = Vec::new();
    for text in &entries {
        put_byte_string(text.as_bytes(), &mut bytes);
    }
    ValueLayout {
        encoding: Encoding::RLE_DICTIONARY,
        dictionary: Some(DictionaryPage {
            bytes,
            entry_count: entries.len(),
        }),
        statistics: Some(text_statistics(&entries, counts.nulls)),
    }
}

fn text_statistics(entries: &[&str], null_count: u64) -> Statistics {
    if let Some(min) = entries.iter().min()
        && let Some(max) = entries.iter().max()
        && min.len().max(max.len()) <= MAX_BOUND_BYTES
    {
        let min = Some(ByteArray::from(*min));
        let max = Some(ByteArray::from(*max));
        return Statistics::byte_array(min, max, None, Some(null_count), false);
    }
    Statistics::byte_array(None, None, None, Some(null_count), false)
}

fn put_integers(
    values: &[i64],
    counts: Counts,
    is_compatible: bool,
    page: &mut Vec<u8>,
) -> ValueLayout {
    let Some(IntegerDictionary { entries, indices }) = IntegerDictionary::of(values) else {
        if is_compatible {
            page.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            let widen =
                |(least, most): (i64, i64), value: &i64| (least.min(*value), most.max(*value));
            let (least, most) = values.iter().fold((i64::MAX, i64::MIN), widen);
            return ValueLayout::plain(integer_statistics(least..=most, counts.nulls));
        }
        let bounds = delta::put_deltas(values, page);
        return ValueLayout {
            encoding: Encoding::DELTA_BINARY_PACKED,
            dictionary: None,
            statistics: Some(integer_statistics(bounds, counts.nulls)),
        };
    };
    if entries.len() == 1 {
        hybrid::put_zero_indices(values.len() * counts.repeats, page);
    } else {
        hybrid::put_indices(indices.into_iter().map(|index| [index]), page);
    }

    let mut bytes = Vec::with_capacity(entries.len() * size_of::<i64>());
    let mut min = i64::MAX;
    let mut max = i64::MIN;
    for entry in &entries {
        bytes.extend_from_slice(&entry.to_le_bytes());
        min = min.min(*entry);
        max = max.max(*entry);
    }
    ValueLayout {
        encoding: Encoding::RLE_DICTIONARY,
        dictionary: Some(DictionaryPage {
            bytes,
            entry_count: entries.len(),
        }),
        statistics: Some(integer_statistics(min..=max, counts.nulls)),
    }
}

fn integer_statistics(bounds: RangeInclusive<i64>, null_count: u64) -> Statistics {
    let (min, max) = bounds.into_inner();
    Statistics::int64(Some(min), Some(max), None, Some(null_count), false)
}

struct IntegerDictionary {
    /// The distinct values, in order of first use.
    entries: Vec<i64>,
    /// Each value's position in `entries`.
    indices: Vec<u8>,
}

impl IntegerDictionary {
    /// Gives up as soon as it has seen too many distinct values.
    fn of(values: &[i64]) -> Option<IntegerDictionary> {
        const SLOT_BITS: u32 = 12;
        // 2^64 divided by the golden ratio. Multiplying by it mixes a value into the top bits.
        const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

        let mut entries = [*values.first()?; MAX_INTEGER_DICTIONARY];
        let mut entry_count = 1;
        let mut indices = vec![0_u8; values.len()];
        // A hash table of positions in `entries`. A free slot holds 0, so it finds the first entry
        // without that being inserted, and a hit needs no separate test for a free slot.
        let mut slots = [0_u8; 1 << SLOT_BITS];
        for (value, index) in values.iter().zip(&mut indices) {
            let mut slot = ((*value as u64).wrapping_mul(MULTIPLIER) >> (64 - SLOT_BITS)) as usize;
            while entries[usize::from(slots[slot])] != *value {
                if slots[slot] != 0 {
                    slot = (slot + 1) % slots.len();
                } else if entry_count < MAX_INTEGER_DICTIONARY {
                    entries[entry_count] = *value;
                    slots[slot] = entry_count as u8;
                    entry_count += 1;
                } else {
                    return None;
                }
            }
            *index = slots[slot];
        }
        Some(IntegerDictionary {
            entries: entries[..entry_count].to_vec(),
            indices,
        })
    }
}
