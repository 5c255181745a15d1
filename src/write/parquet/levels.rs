//! Definition and repetition levels: how Parquet spells NULLs, lists and maps.

use arrow::array::Array;
use arrow::buffer::{NullBuffer, OffsetBuffer};

use super::bits;

/// The start of a data page.
pub(super) struct Levels {
    pub bytes: Vec<u8>,
    /// One for each value, NULL and empty list.
    pub count: usize,
}

/// Version 1 pages put a length before each kind of level.
fn put_section(out: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    put(out);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

/// `rows` copies of one definition level: NULLs, values, or empty lists.
pub(super) fn uniform(definition: u32, is_nested: bool, rows: usize) -> Levels {
    let mut bytes = Vec::new();
    if is_nested {
        put_section(&mut bytes, |out| bits::put_run(0, rows, 1, out));
    }
    put_section(&mut bytes, |out| bits::put_run(definition, rows, 1, out));
    Levels { bytes, count: rows }
}

/// For a column that is not nested.
pub(super) fn flat(array: &dyn Array, rows: usize) -> Levels {
    let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) else {
        return uniform(1, false, rows);
    };
    let mut bytes = Vec::new();
    put_section(&mut bytes, |out| {
        bits::put_bitmap(&nulls.inner().sliced()[..rows.div_ceil(8)], out)
    });
    Levels { bytes, count: rows }
}

/// For one leaf of a list or a map. `items` are all the lists' items, and a present one has level `deepest`.
pub(super) fn nested(
    offsets: &OffsetBuffer<i32>,
    nulls: Option<&NullBuffer>,
    items: &dyn Array,
    deepest: u8,
) -> Levels {
    let count = items.len() + offsets.lengths().filter(|length| *length == 0).count();
    let (mut repetitions, mut definitions, mut position) =
        (vec![1; count], vec![deepest; count], 0);
    for (row, length) in offsets.lengths().enumerate() {
        repetitions[position] = 0;
        if length == 0 {
            definitions[position] = u8::from(nulls.is_none_or(|nulls| nulls.is_valid(row)));
        }
        position += length.max(1);
    }
    if let Some(item_nulls) = items.nulls() {
        let of_items = definitions.iter_mut().filter(|level| **level == deepest);
        of_items
            .zip(item_nulls)
            .for_each(|(level, is_valid)| *level -= u8::from(!is_valid));
    }
    let mut bytes = Vec::new();
    put_section(&mut bytes, |out| bits::put_levels(&repetitions, 1, out));
    put_section(&mut bytes, |out| bits::put_levels(&definitions, 2, out));
    Levels { bytes, count }
}
