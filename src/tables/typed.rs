//! One column of a [`Batch`], read in place. It hides whether the column is stored as a value for
//! each row, as one value for all, or not at all.

use arrow::array::{Array, AsArray, LargeStringArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{ArrowNativeType, UInt32Type};
use arrow::error::ArrowError;

use super::{Batch, Strings, Sym, coded_text_type};

/// Numbers or NULLs.
#[derive(Clone)]
enum Cells<T: ArrowNativeType> {
    Same(Option<T>),
    Each(ScalarBuffer<T>, Option<NullBuffer>),
}

impl<T: ArrowNativeType> Cells<T> {
    fn new(values: &ScalarBuffer<T>, nulls: Option<&NullBuffer>) -> Cells<T> {
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        if nulls.is_some_and(|nulls| nulls.null_count() == values.len()) {
            return Cells::Same(None);
        }
        match values[..] {
            [only] => Cells::Same(Some(only)),
            _ => Cells::Each(values.clone(), nulls.cloned()),
        }
    }

    #[inline(always)]
    fn get(&self, row: usize) -> Option<T> {
        match self {
            Cells::Same(value) => *value,
            Cells::Each(_, Some(nulls)) if nulls.is_null(row) => None,
            Cells::Each(values, _) => Some(values[row]),
        }
    }

    /// The first row before `end` with another value than `start` has, or else `end`.
    fn end_of_run(&self, start: usize, end: usize) -> usize {
        match self {
            Cells::Same(_) => end,
            Cells::Each(values, None) => start + count_like_first(&values[start..end]),
            Cells::Each(..) => {
                let first = self.get(start);
                let other = (start..end).find(|row| self.get(*row) != first);
                other.unwrap_or(end)
            }
        }
    }
}

/// How many values equal the first, before one does not.
fn count_like_first<T: PartialEq>(values: &[T]) -> usize {
    // With no early exit inside a block, the compiler compares it by vector instructions.
    const BLOCK_LENGTH: usize = 16;
    let is_like_first = |value: &T| *value == values[0];
    let (blocks, _) = values.as_chunks::<BLOCK_LENGTH>();
    let like_blocks = blocks
        .iter()
        .take_while(|block| block.iter().fold(true, |all, it| all & is_like_first(it)));
    let in_blocks = like_blocks.count() * BLOCK_LENGTH;
    let rest = values[in_blocks..].iter();
    in_blocks + rest.take_while(|value| is_like_first(value)).count()
}

/// A column of integers. Booleans read as 0 and 1.
#[derive(Clone)]
pub(crate) struct IntColumn(Cells<i64>);

impl IntColumn {
    pub(crate) const NULL: IntColumn = IntColumn(Cells::Same(None));

    pub(crate) fn of(batch: &Batch, name: &str) -> Result<IntColumn, ArrowError> {
        use arrow::datatypes::{DataType, Int64Type};

        let Some(array) = batch.column(name) else {
            return Ok(IntColumn::NULL);
        };
        let array = cast(&array, &DataType::Int64)?;
        let values = array.as_primitive::<Int64Type>().values();
        Ok(IntColumn(Cells::new(values, array.nulls())))
    }

    #[cfg(feature = "analysis")]
    pub(crate) fn from_values(values: Vec<i64>) -> IntColumn {
        IntColumn(Cells::new(&values.into(), None))
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize) -> Option<i64> {
        self.0.get(row)
    }

    /// Whether it is known to be NULL in every row.
    #[cfg(feature = "analysis")]
    pub(crate) fn is_null(&self) -> bool {
        matches!(self.0, Cells::Same(None))
    }

    /// Cuts `rows` wherever the value changes, and gives each part with its value.
    pub(crate) fn runs(
        &self,
        mut rows: std::ops::Range<usize>,
    ) -> impl Iterator<Item = (std::ops::Range<usize>, Option<i64>)> {
        std::iter::from_fn(move || {
            let start = (!rows.is_empty()).then_some(rows.start)?;
            rows.start = self.0.end_of_run(start, rows.end);
            Some((start..rows.start, self.get(start)))
        })
    }
}

/// A column of text, as a small number for each row. Equal keys have equal text, and 0 is NULL.
pub(crate) struct TextColumn {
    positions: Cells<u32>,
    dictionary: LargeStringArray,
}

impl TextColumn {
    pub(crate) fn of(batch: &Batch, name: &str) -> Result<TextColumn, ArrowError> {
        let Some(array) = batch.column(name) else {
            return Ok(TextColumn {
                positions: Cells::Same(None),
                dictionary: LargeStringArray::new_null(0),
            });
        };
        let array = cast(&array, &coded_text_type())?;
        let coded = array.as_dictionary::<UInt32Type>();
        Ok(TextColumn {
            positions: Cells::new(coded.keys().values(), coded.nulls()),
            dictionary: coded.values().as_string().clone(),
        })
    }

    #[inline(always)]
    pub(crate) fn key(&self, row: usize) -> usize {
        self.positions.get(row).map_or(0, |at| at as usize + 1)
    }

    /// Every key is below this. Not all of them need be in use.
    pub(crate) fn key_count(&self) -> usize {
        self.dictionary.len() + 1
    }

    pub(crate) fn text_of_key(&self, key: usize) -> Option<&str> {
        Some(self.dictionary.value(key.checked_sub(1)?))
    }

    /// The handle in `strings` of each key.
    pub(crate) fn intern_all(&self, strings: &mut Strings) -> Vec<Sym> {
        let texts = (0..self.key_count()).map(|key| self.text_of_key(key));
        texts.map(|text| strings.optional(text)).collect()
    }
}

impl TextColumn {
    #[inline]
    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        self.text_of_key(self.key(row))
    }

    /// Whether it is known to be the same in every row.
    #[cfg(feature = "analysis")]
    pub(crate) fn is_constant(&self) -> bool {
        matches!(self.positions, Cells::Same(_))
    }

    /// The first row before `end` with another text than `start` has, or else `end`.
    #[cfg(feature = "analysis")]
    pub(crate) fn end_of_run(&self, start: usize, end: usize) -> usize {
        self.positions.end_of_run(start, end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_at_the_first_other_value_wherever_that_is() {
        for length in 1..=50 {
            let mut values = vec![7_i64; 60];
            values[3 + length] = 8;
            let cells = Cells::new(&values.into(), None);
            assert_eq!(cells.end_of_run(3, 60), 3 + length);
            assert_eq!(cells.end_of_run(3, 20), 20.min(3 + length));
        }
    }
}
