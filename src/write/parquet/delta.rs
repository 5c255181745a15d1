//! Parquet's delta packing, which stores integers as the differences between neighbours.
//!
//! ```text
//! header  values in a block, miniblocks in a block, count of values   (varints)
//!         the first value                                             (zigzag varint)
//! block   its least delta                                             (zigzag varint)
//!         the width in bits of each miniblock                         (one byte each)
//!         the miniblocks: each delta less the least, bit-packed
//! ```
//!
//! Source: Apache Parquet, parquet-format, Encodings.md (`DELTA_BINARY_PACKED`).

use std::ops::RangeInclusive;

use prost::encoding::encode_varint;

const BLOCK_VALUES: usize = 128;
const MINIBLOCK_VALUES: usize = 32;
const MINIBLOCKS: usize = BLOCK_VALUES / MINIBLOCK_VALUES;

type Miniblock = [i64; MINIBLOCK_VALUES];

fn put_zigzag(value: i64, out: &mut Vec<u8>) {
    let zigzag = (value << 1) ^ (value >> 63);
    encode_varint(zigzag as u64, out);
}

/// Appends `values`. It returns the least and the greatest, which spares the statistics a pass.
pub(super) fn put_deltas(values: &[i64], out: &mut Vec<u8>) -> RangeInclusive<i64> {
    out.reserve(4 * values.len());
    let first = values.first().copied().unwrap_or(0);
    encode_varint(BLOCK_VALUES as u64, out);
    encode_varint(MINIBLOCKS as u64, out);
    encode_varint(values.len() as u64, out);
    put_zigzag(first, out);

    let mut min = first;
    let mut max = first;
    let after_first = values.get(1..).unwrap_or_default();
    let blocks = after_first.chunks(BLOCK_VALUES);
    for (block, predecessors) in blocks.zip(values.chunks(BLOCK_VALUES)) {
        let mut deltas = [0_i64; BLOCK_VALUES];
        let mut least_delta = i64::MAX;
        for ((delta, predecessor), value) in deltas.iter_mut().zip(predecessors).zip(block) {
            // A reader's addition wraps too, so an overflow cancels out.
            *delta = value.wrapping_sub(*predecessor);
            least_delta = least_delta.min(*delta);
            min = min.min(*value);
            max = max.max(*value);
        }
        // The last block is padded with the delta that takes no bits.
        deltas[block.len()..].fill(least_delta);
        put_block(&mut deltas, least_delta, out);
    }
    min..=max
}

#[inline]
fn put_block(deltas: &mut [i64; BLOCK_VALUES], least_delta: i64, out: &mut Vec<u8>) {
    for delta in deltas.iter_mut() {
        *delta = delta.wrapping_sub(least_delta);
    }
    let (miniblocks, _) = deltas.as_chunks::<MINIBLOCK_VALUES>();
    let widths: [u8; MINIBLOCKS] = std::array::from_fn(|index| width_bits(&miniblocks[index]));
    put_zigzag(least_delta, out);
    out.extend_from_slice(&widths);
    for (miniblock, width) in miniblocks.iter().zip(widths) {
        pack(miniblock, width, out);
    }
}

/// The number of bits that the widest value needs.
#[inline]
fn width_bits(values: &Miniblock) -> u8 {
    let used_bits = values.iter().fold(0, |used, value| used | value);
    (i64::BITS - used_bits.leading_zeros()) as u8
}

/// Calls a copy of the packing code that is compiled for this width, in which every shift is a
/// constant. A width of 0 takes no bytes.
fn pack(values: &Miniblock, width_bits: u8, out: &mut Vec<u8>) {
    macro_rules! by_width {
        ($($width:literal)+) => {
            match width_bits {
                $($width => pack_at::<$width>(values, out),)+
                _ => {}
            }
        };
    }
    by_width!(
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
        33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62
        63 64
    );
}

/// Appends the values end to end, `WIDTH` bits each, by filling one 64-bit word after another.
fn pack_at<const WIDTH: usize>(values: &Miniblock, out: &mut Vec<u8>) {
    let mut words = [[0_u8; 8]; MINIBLOCK_VALUES];
    let mut word = 0;
    // A loop over the values, written out so that each position is a constant.
    macro_rules! for_each_index {
        ($($index:literal)+) => {$(
            let value = values[$index] as u64;
            let position_bits = usize::wrapping_mul($index, WIDTH);
            let shift = position_bits % 64;
            word |= value << shift;
            words[position_bits / 64] = word.to_le_bytes();
            if shift + WIDTH >= 64 {
                // The word is full, and the bits that did not fit start the next one.
                word = value.unbounded_shr(64 - shift as u32);
            }
        )+};
    }
    for_each_index!(
        0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
    );
    // At an odd width the values end halfway through a word, which may hold only carried bits.
    if WIDTH % 2 == 1 {
        words[WIDTH / 2] = word.to_le_bytes();
    }
    out.extend_from_slice(&words.as_flattened()[..WIDTH * MINIBLOCK_VALUES / 8]);
}
