//! The values of one column chunk, each type in the encoding that suits it.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, LargeStringArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Int64Type, UInt32Type};
use parquet::basic::Encoding;
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::statistics::{Statistics, ValueStatistics};

use super::bits;

/// Integers with more distinct values than this are delta-packed.
const MAX_INTEGER_DICTIONARY: usize = 256;

/// Longer bounds are not worth their room in the footer.
const MAX_BOUND_BYTES: usize = 128;

pub(super) struct Values {
    /// The dictionary page's content, and its number of entries.
    pub dictionary: Option<(Vec<u8>, usize)>,
    pub encoding: Encoding,
    pub statistics: Option<Statistics>,
}

impl Values {
    pub(super) const PLAIN: Values = Values {
        dictionary: None,
        encoding: Encoding::PLAIN,
        statistics: None,
    };
}

/// The values that are not NULL.
fn present<'a, T: Copy>(values: &'a [T], nulls: Option<&NullBuffer>) -> std::borrow::Cow<'a, [T]> {
    match nulls.filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => {
            let mut present = Vec::with_capacity(values.len() - nulls.null_count());
            nulls
                .valid_indices()
                .for_each(|index| present.push(values[index]));
            present.into()
        }
        None => values.into(),
    }
}

/// Appends the values of `array` that are not NULL, each `repeats` times. Only an array of one value repeats.
pub(super) fn put(
    array: &ArrayRef,
    repeats: usize,
    null_count: u64,
    page: &mut Vec<u8>,
) -> Result<Values> {
    Ok(match array.data_type() {
        DataType::Int64 => put_integers(
            &present(array.as_primitive::<Int64Type>().values(), array.nulls()),
            repeats,
            null_count,
            page,
        ),
        DataType::Timestamp(..) => put(&cast(array, &DataType::Int64)?, repeats, null_count, page)?,
        // No bounds: engines disagree on how NaN fits them.
        DataType::Float64 => {
            let values = present(array.as_primitive::<Float64Type>().values(), array.nulls());
            page.extend(
                values
                    .iter()
                    .flat_map(|value| std::iter::repeat_n(value.to_le_bytes(), repeats))
                    .flatten(),
            );
            Values::PLAIN
        }
        DataType::Boolean => put_booleans(array.as_boolean(), repeats, page),
        DataType::Binary | DataType::LargeBinary => {
            let array = cast(array, &DataType::LargeBinary)?;
            let values = array.as_binary::<i64>().iter().flatten();
            values
                .flat_map(|value| std::iter::repeat_n(value, repeats))
                .for_each(|value| put_byte_array(value, page));
            Values::PLAIN
        }
        _ => {
            let coded = cast(
                array,
                &DataType::Dictionary(DataType::UInt32.into(), DataType::LargeUtf8.into()),
            )?;
            let coded = coded.as_dictionary::<UInt32Type>();
            put_text(
                &present(coded.keys().values(), coded.nulls()),
                coded.values().as_string(),
                repeats,
                null_count,
                page,
            )
        }
    })
}

fn put_byte_array(value: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(value.len() as u32).to_le_bytes());
    out.extend_from_slice(value);
}

fn put_booleans(array: &BooleanArray, repeats: usize, page: &mut Vec<u8>) -> Values {
    if repeats > 1 {
        page.resize(
            page.len() + repeats.div_ceil(8),
            if array.value(0) { 0xff } else { 0 },
        );
    } else if array.null_count() == 0 {
        page.extend_from_slice(&array.values().sliced()[..array.len().div_ceil(8)]);
    } else {
        return put_booleans(
            &BooleanArray::from(array.iter().flatten().collect::<Vec<_>>()),
            1,
            page,
        );
    }
    Values::PLAIN
}

fn put_one_entry(count: usize, page: &mut Vec<u8>) {
    page.push(1);
    bits::put_run(0, count, 1, page);
}

fn put_text(
    keys: &[u32],
    pool: &LargeStringArray,
    repeats: usize,
    null_count: u64,
    page: &mut Vec<u8>,
) -> Values {
    const UNUSED: u32 = u32::MAX;
    // The pool serves every column of the chunk, so this column's entries are numbered anew.
    let (mut used, mut index_of_key) = (Vec::new(), vec![UNUSED; pool.len()]);
    for key in keys {
        let slot = &mut index_of_key[*key as usize];
        if *slot == UNUSED {
            *slot = used.len() as u32;
            used.push(pool.value(*key as usize));
        }
    }
    let indices = keys.iter().map(|key| index_of_key[*key as usize]);
    match used.len() {
        1 => put_one_entry(keys.len() * repeats, page),
        ..=0x100 => bits::put_indices(indices.map(|index| [index as u8]), page),
        0x101..=0x1_0000 => {
            bits::put_indices(indices.map(|index| (index as u16).to_le_bytes()), page)
        }
        _ => bits::put_indices(indices.map(u32::to_le_bytes), page),
    }

    let mut dictionary = Vec::new();
    used.iter()
        .for_each(|text| put_byte_array(text.as_bytes(), &mut dictionary));
    let bounds = used
        .iter()
        .min()
        .zip(used.iter().max())
        .filter(|(min, max)| min.len().max(max.len()) <= MAX_BOUND_BYTES);
    let (min, max) = bounds
        .map(|(min, max)| (ByteArray::from(*min), ByteArray::from(*max)))
        .unzip();
    let statistics = Statistics::ByteArray(ValueStatistics::new(
        min,
        max,
        None,
        Some(null_count),
        false,
    ));
    Values {
        dictionary: Some((dictionary, used.len())),
        encoding: Encoding::RLE_DICTIONARY,
        statistics: Some(statistics),
    }
}

fn put_integers(values: &[i64], repeats: usize, null_count: u64, page: &mut Vec<u8>) -> Values {
    let statistics = |values: &[i64]| {
        let (min, max) = values
            .iter()
            .fold((i64::MAX, i64::MIN), |(min, max), value| {
                (min.min(*value), max.max(*value))
            });
        Some(Statistics::Int64(ValueStatistics::new(
            Some(min),
            Some(max),
            None,
            Some(null_count),
            false,
        )))
    };
    let Some((entries, indices)) = small_dictionary(values) else {
        let bounds = bits::put_deltas(values, page);
        return Values {
            dictionary: None,
            encoding: Encoding::DELTA_BINARY_PACKED,
            statistics: statistics(&bounds),
        };
    };
    match entries.len() {
        1 => put_one_entry(values.len() * repeats, page),
        _ => bits::put_indices(indices.into_iter().map(|index| [index]), page),
    }
    let dictionary = entries
        .iter()
        .flat_map(|entry| entry.to_le_bytes())
        .collect();
    Values {
        dictionary: Some((dictionary, entries.len())),
        encoding: Encoding::RLE_DICTIONARY,
        statistics: statistics(&entries),
    }
}

/// The distinct values and each value's index among them. Gives up early if there are many.
fn small_dictionary(values: &[i64]) -> Option<(Vec<i64>, Vec<u8>)> {
    const SLOT_BITS: u32 = 12;
    let (mut entries, mut indices) = (
        [*values.first()?; MAX_INTEGER_DICTIONARY],
        vec![0_u8; values.len()],
    );
    // An unused slot points at the first entry, so a hit takes one comparison.
    let (mut slots, mut count) = ([0_u8; 1 << SLOT_BITS], 1);
    for (value, index) in values.iter().zip(&mut indices) {
        let mut slot =
            ((*value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize;
        while entries[usize::from(slots[slot])] != *value {
            if slots[slot] != 0 {
                slot = (slot + 1) % slots.len();
            } else {
                *entries.get_mut(count)? = *value;
                slots[slot] = count as u8;
                count += 1;
            }
        }
        *index = slots[slot];
    }
    Some((entries[..count].to_vec(), indices))
}
