//! Definition and repetition levels: how Parquet spells NULLs, lists and maps.
//!
//! A page has a definition level for each value, each NULL and each empty list. It says how much
//! of the way down to a value is there:
//!
//! | Level | Plain column | List's item, or map's value | Map's key |
//! |---|---|---|---|
//! | 0 | NULL | The list is NULL | The map is NULL |
//! | 1 | A value | The list is empty | The map is empty |
//! | 2 | | The item is NULL | A key |
//! | 3 | | An item | |
//!
//! A nested column also has a repetition level for each: 0 starts a row, and 1 continues its list.
//!
//! Source: Apache Parquet, parquet-format, README.md ("Nested Encoding" and "Data Pages").

use arrow::array::Array;
use arrow::buffer::{NullBuffer, OffsetBuffer};

use super::hybrid;

/// The definition level of a row that is NULL.
pub(super) const NULL: u8 = 0;
/// The definition level of a plain value, or of an empty list.
pub(super) const PRESENT: u8 = 1;

/// The repetition levels.
const STARTS_ROW: u8 = 0;
const CONTINUES_ROW: u8 = 1;

/// The start of a data page.
pub(super) struct Levels {
    pub bytes: Vec<u8>,
    /// One for each value, NULL and empty list.
    pub count: usize,
}

/// Appends one kind of level. In a page of version 1, its length in bytes comes first.
fn put_section(out: &mut Vec<u8>, put_levels: impl FnOnce(&mut Vec<u8>)) {
    const LENGTH_BYTES: usize = size_of::<u32>();
    let start = out.len();
    out.extend_from_slice(&[0; LENGTH_BYTES]);
    put_levels(out);
    let length = (out.len() - start - LENGTH_BYTES) as u32;
    out[start..start + LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
}

/// For a column whose rows all have one definition level, [`NULL`] or [`PRESENT`].
pub(super) fn uniform(definition_level: u8, is_nested: bool, rows: usize) -> Levels {
    let mut bytes = Vec::new();
    if is_nested {
        put_section(&mut bytes, |out| hybrid::put_run(STARTS_ROW, rows, out));
    }
    put_section(&mut bytes, |out| {
        hybrid::put_run(definition_level, rows, out)
    });
    Levels { bytes, count: rows }
}

/// For a column that is not nested. Its levels are Arrow's validity bitmap, bit for bit.
pub(super) fn flat(array: &dyn Array, rows: usize) -> Levels {
    let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) else {
        return uniform(PRESENT, false, rows);
    };
    let bitmap = nulls.inner().sliced();
    let mut bytes = Vec::new();
    put_section(&mut bytes, |out| {
        hybrid::put_bitmap(&bitmap[..rows.div_ceil(8)], out)
    });
    Levels { bytes, count: rows }
}

/// For one leaf of a list or a map. `items` are those of all the lists, end to end, and
/// `item_level` is the definition level of one that is not NULL.
pub(super) fn nested(
    offsets: &OffsetBuffer<i32>,
    list_nulls: Option<&NullBuffer>,
    items: &dyn Array,
    item_level: u8,
) -> Levels {
    let rows_without_items = offsets.lengths().filter(|length| *length == 0).count();
    let count = items.len() + rows_without_items;

    // Most levels belong to items, so the loops below only correct the others.
    let mut repetitions = vec![CONTINUES_ROW; count];
    let mut definitions = vec![item_level; count];
    let mut position = 0;
    for (row, length) in offsets.lengths().enumerate() {
        repetitions[position] = STARTS_ROW;
        if length == 0 {
            let is_null = list_nulls.is_some_and(|nulls| nulls.is_null(row));
            definitions[position] = if is_null { NULL } else { PRESENT };
        }
        position += length.max(1);
    }
    if let Some(item_nulls) = items.nulls() {
        let levels_of_items = definitions.iter_mut().filter(|level| **level == item_level);
        for (level, is_valid) in levels_of_items.zip(item_nulls) {
            if !is_valid {
                *level = item_level - 1;
            }
        }
    }

    let mut bytes = Vec::new();
    put_section(&mut bytes, |out| hybrid::put_levels(&repetitions, 1, out));
    put_section(&mut bytes, |out| hybrid::put_levels(&definitions, 2, out));
    Levels { bytes, count }
}
