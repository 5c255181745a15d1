//! Parquet's hybrid of run lengths and bit packing, which holds levels and dictionary indices.
//!
//! The data is a sequence of runs. Each starts with a varint whose lowest bit gives its kind:
//!
//! ```text
//! repeated  varint(count << 1), then the value in whole bytes
//! packed    varint(groups << 1 | 1), then groups of 8 values, from the lowest bit up
//! ```
//!
//! Everything here is written as a single run, and finding repeats is left to the compressor.
//!
//! Source: Apache Parquet, parquet-format, Encodings.md (`RLE` and `RLE_DICTIONARY`).

use prost::encoding::encode_varint;

const GROUP_VALUES: usize = 8;

/// Appends `count` copies of `value`, for a width of 1 to 8 bits.
pub(super) fn put_run(value: u8, count: usize, out: &mut Vec<u8>) {
    encode_varint((count as u64) << 1, out);
    out.push(value);
}

fn start_packed_run(groups: usize, out: &mut Vec<u8>) {
    encode_varint(((groups as u64) << 1) | 1, out);
}

/// Appends one-bit values that are already packed, so each byte is one group.
pub(super) fn put_bitmap(bitmap: &[u8], out: &mut Vec<u8>) {
    start_packed_run(bitmap.len(), out);
    out.extend_from_slice(bitmap);
}

/// Appends levels that are 1 or 2 bits wide.
pub(super) fn put_levels(levels: &[u8], width_bits: usize, out: &mut Vec<u8>) {
    start_packed_run(levels.len().div_ceil(GROUP_VALUES), out);
    for group in levels.chunks(GROUP_VALUES) {
        let mut packed = 0_u16;
        for level in group.iter().rev() {
            packed = (packed << width_bits) | u16::from(*level);
        }
        // A group of eight takes as many bytes as one value takes bits.
        out.extend_from_slice(&packed.to_le_bytes()[..width_bits]);
    }
}

/// Appends `count` indices into a dictionary of one entry, after their width in bits.
pub(super) fn put_zero_indices(count: usize, out: &mut Vec<u8>) {
    let width_bits = 1;
    out.push(width_bits);
    put_run(0, count, out);
}

/// Appends dictionary indices, given as little-endian bytes, after their width in bits.
///
/// The width is whole bytes. Each step of a job repeats the last one's sequence of names, and the
/// compressor finds that only if the repeats start on a byte.
pub(super) fn put_indices<const WIDTH_BYTES: usize>(
    indices: impl ExactSizeIterator<Item = [u8; WIDTH_BYTES]>,
    out: &mut Vec<u8>,
) {
    out.push(8 * WIDTH_BYTES as u8);
    let groups = indices.len().div_ceil(GROUP_VALUES);
    start_packed_run(groups, out);
    let start = out.len();
    out.resize(start + groups * GROUP_VALUES * WIDTH_BYTES, 0);
    let (slots, _) = out[start..].as_chunks_mut::<WIDTH_BYTES>();
    for (slot, index) in slots.iter_mut().zip(indices) {
        *slot = index;
    }
}
