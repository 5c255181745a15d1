//! Where a column keeps its values while rows are added. Every value of an export passes through
//! a `push` here.
//!
//! Most columns of a chunk hold one value throughout: the run, a deprecated field, a stat that
//! this profile lacks. They stay a single value here, and finish as a buffer of length one.

use arrow::array::OffsetSizeTrait;
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::ArrowNativeType;

/// The sizes that a column grows through. Small files stay small, and a full chunk is rarely
/// copied.
const CAPACITIES_ROWS: [usize; 4] = [1 << 8, 1 << 12, 1 << 14, 1 << 16];
const CACHE_LINE_BYTES: usize = 64;

/// Values that take no room until they differ.
pub(super) struct Cells<T> {
    /// The value of the first row, and of every row that `stored` does not reach.
    usual: T,
    /// Empty while every row has the usual value. After that, `padding` entries and then the rows.
    stored: Vec<T>,
    /// The number of unused entries before the first row. Large buffers are all aligned alike, so
    /// unless each had its own padding, the columns of a row would compete for one cache set.
    padding: usize,
}

impl<T: Copy + Default + PartialEq> Cells<T> {
    /// `position` is the column's place in its table.
    pub(super) fn new(position: usize) -> Self {
        Cells {
            usual: T::default(),
            stored: Vec::new(),
            padding: position * CACHE_LINE_BYTES / size_of::<T>(),
        }
    }

    /// Sets the value of `row`. Rows come in order, and one that is skipped has the usual value.
    #[inline(always)]
    pub(super) fn push(&mut self, row: usize, value: T) {
        if let Some(cell) = self.stored.get_mut(self.padding + row) {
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
        let capacity_rows = CAPACITIES_ROWS
            .into_iter()
            .find(|capacity_rows| row < *capacity_rows)
            .unwrap_or(2 * row);
        let length = self.padding + capacity_rows;
        self.stored.reserve_exact(length - self.stored.len());
        self.stored.resize(length, self.usual);
        self.stored[self.padding + row] = value;
    }

    fn is_constant(&self) -> bool {
        self.stored.is_empty()
    }
}

impl<T: ArrowNativeType> Cells<T> {
    /// One value for each row.
    fn into_buffer(mut self, rows: usize) -> ScalarBuffer<T> {
        if self.is_constant() {
            return vec![self.usual; rows].into();
        }
        self.stored.resize(self.padding + rows, self.usual);
        if self.stored.len() < self.stored.capacity() / 2 {
            self.stored.shrink_to_fit();
        }
        ScalarBuffer::from(self.stored).slice(self.padding, rows)
    }

    /// One value for each row, or a single value if all are the same.
    pub(super) fn into_compact(self, rows: usize) -> ScalarBuffer<T> {
        let length = if self.is_constant() { 1 } else { rows };
        self.into_buffer(length)
    }
}

/// Values among NULLs. A NULL costs nothing to add, which matters as most typed stats are NULL.
pub(super) struct NullableCells<T> {
    values: Cells<T>,
    /// The rows before this one all have a value.
    unbroken_rows: usize,
    /// For the rows after those, 1 where there is a value.
    is_valid: Cells<u8>,
}

impl<T: ArrowNativeType> NullableCells<T> {
    pub(super) fn new(position: usize) -> Self {
        NullableCells {
            values: Cells::new(position),
            unbroken_rows: 0,
            is_valid: Cells::new(position),
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, row: usize, value: Option<T>) {
        let Some(value) = value else { return };
        self.values.push(row, value);
        if row == self.unbroken_rows {
            self.unbroken_rows += 1;
        } else {
            self.is_valid.push(row, 1);
        }
    }

    /// The values and their NULLs, of length one if all rows are the same.
    pub(super) fn into_parts(self, rows: usize) -> (ScalarBuffer<T>, Option<NullBuffer>) {
        if self.unbroken_rows == rows {
            return (self.values.into_compact(rows), None);
        }
        let is_all_null = self.unbroken_rows == 0 && self.is_valid.is_constant();
        let length = if is_all_null { 1 } else { rows };
        let mut is_valid = self.is_valid.into_buffer(length).to_vec();
        is_valid[..self.unbroken_rows].fill(1);
        (self.values.into_buffer(length), null_where_zero(&is_valid))
    }
}

/// Lists of `T`, stored end to end.
pub(super) struct ListCells<T> {
    /// Each list's length plus one, or 0 for NULL.
    sizes: Cells<u32>,
    items: Vec<T>,
}

/// What an Arrow array of lists is made from.
pub(super) struct ListParts<T, O: OffsetSizeTrait> {
    pub offsets: OffsetBuffer<O>,
    pub items: Vec<T>,
    pub nulls: Option<NullBuffer>,
}

impl<T: Copy> ListCells<T> {
    pub(super) fn new(position: usize) -> Self {
        ListCells {
            sizes: Cells::new(position),
            items: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, row: usize, list: Option<&[T]>) {
        let size = list.map_or(0, |list| list.len() as u32 + 1);
        self.sizes.push(row, size);
        if let Some(list) = list
            && !list.is_empty()
        {
            self.items.extend_from_slice(list);
        }
    }

    pub(super) fn into_parts<O: OffsetSizeTrait>(self, rows: usize) -> ListParts<T, O> {
        // Lists of the same length can differ, so one stands for all only if there are no items.
        let sizes = if self.items.is_empty() {
            self.sizes.into_compact(rows)
        } else {
            self.sizes.into_buffer(rows)
        };
        let lengths = sizes.iter().map(|size| size.saturating_sub(1) as usize);
        ListParts {
            offsets: OffsetBuffer::from_lengths(lengths),
            items: self.items,
            nulls: null_where_zero(&sizes),
        }
    }
}

/// `None` if no value is zero.
pub(super) fn null_where_zero<T: Default + PartialEq>(values: &[T]) -> Option<NullBuffer> {
    let nulls = NullBuffer::new(non_zero_bits(values));
    if nulls.null_count() == 0 {
        return None;
    }
    Some(nulls)
}

/// One bit for each value, set where the value is not zero.
pub(super) fn non_zero_bits<T: Default + PartialEq>(values: &[T]) -> BooleanBuffer {
    let (whole_words, rest) = values.as_chunks::<64>();
    let mut words = Vec::with_capacity(whole_words.len() + 1);
    words.extend(whole_words.iter().map(|values| non_zero_word(values)));
    words.push(non_zero_word(rest));
    BooleanBuffer::new(words.into(), 0, values.len())
}

/// The bits of up to 64 values. They are compared into bytes first, since the compiler can do that
/// with vector instructions.
#[inline(always)]
fn non_zero_word<T: Default + PartialEq>(values: &[T]) -> u64 {
    let flags: [u8; 64] = std::array::from_fn(|index| {
        let is_non_zero = values
            .get(index)
            .is_some_and(|value| *value != T::default());
        u8::from(is_non_zero)
    });
    let (groups, _) = flags.as_chunks::<8>();
    u64::from_ne_bytes(std::array::from_fn(|index| pack_flags(groups[index])))
}

/// Eight bytes that are each 0 or 1, as eight bits with the first lowest.
#[inline(always)]
fn pack_flags(flags: [u8; 8]) -> u8 {
    // Multiplying by this moves the low bit of byte `n` to bit `n` of the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    (u64::from_le_bytes(flags).wrapping_mul(GATHER) >> 56) as u8
}
