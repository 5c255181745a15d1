//! Parquet's two integer encodings: the run-length and bit-packing hybrid, and delta packing.

fn put_varint(value: u64, out: &mut Vec<u8>) {
    prost::encoding::encode_varint(value, out);
}

fn put_zigzag(value: i64, out: &mut Vec<u8>) {
    put_varint((value << 1 ^ value >> 63) as u64, out);
}

/// Appends `count` copies of `value`, as one run of the hybrid encoding.
pub(super) fn put_run(value: u32, count: usize, width_bytes: usize, out: &mut Vec<u8>) {
    put_varint((count as u64) << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width_bytes]);
}

/// Appends one-bit values that are already packed, as one run of the hybrid encoding.
pub(super) fn put_bitmap(bits: &[u8], out: &mut Vec<u8>) {
    put_varint((bits.len() as u64) << 1 | 1, out);
    out.extend_from_slice(bits);
}

/// Appends levels of `width` bits, 1 or 2, as one packed run.
pub(super) fn put_levels(levels: &[u8], width: usize, out: &mut Vec<u8>) {
    put_varint((levels.len().div_ceil(8) as u64) << 1 | 1, out);
    for group in levels.chunks(8) {
        let packed = group
            .iter()
            .rev()
            .fold(0_u16, |packed, level| packed << width | u16::from(*level));
        out.extend_from_slice(&packed.to_le_bytes()[..width]);
    }
}

/// Appends dictionary indices, with their width first.
///
/// The width is whole bytes. Each step of a job repeats the last one's sequence of names, and the
/// compressor only finds that if the repeats are aligned.
pub(super) fn put_indices<const WIDTH_BYTES: usize>(
    indices: impl ExactSizeIterator<Item = [u8; WIDTH_BYTES]>,
    out: &mut Vec<u8>,
) {
    out.push(8 * WIDTH_BYTES as u8);
    let groups = indices.len().div_ceil(8);
    put_varint((groups as u64) << 1 | 1, out);
    let start = out.len();
    out.resize(start + groups * 8 * WIDTH_BYTES, 0);
    out[start..]
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(indices)
        .for_each(|(slot, index)| *slot = index);
}

const BLOCK_VALUES: usize = 128;
const MINIBLOCK_VALUES: usize = 32;
const MINIBLOCKS: usize = BLOCK_VALUES / MINIBLOCK_VALUES;

/// Appends `values` as DELTA_BINARY_PACKED, and returns the least and the greatest.
pub(super) fn put_deltas(values: &[i64], out: &mut Vec<u8>) -> [i64; 2] {
    out.reserve(4 * values.len());
    for header_field in [BLOCK_VALUES, MINIBLOCKS, values.len()] {
        put_varint(header_field as u64, out);
    }
    let [mut min, mut max] = [values.first().copied().unwrap_or(0); 2];
    put_zigzag(min, out);
    let (previous, current) = (
        values.chunks(BLOCK_VALUES),
        values.get(1..).unwrap_or_default().chunks(BLOCK_VALUES),
    );
    for (previous, current) in previous.zip(current) {
        let mut deltas = [0_i64; BLOCK_VALUES];
        let mut least = i64::MAX;
        for ((delta, previous), current) in deltas.iter_mut().zip(previous).zip(current) {
            *delta = current.wrapping_sub(*previous);
            (least, min, max) = (least.min(*delta), min.min(*current), max.max(*current));
        }
        deltas[current.len()..].fill(least);
        deltas
            .iter_mut()
            .for_each(|delta| *delta = delta.wrapping_sub(least));
        let miniblocks = deltas.as_chunks::<MINIBLOCK_VALUES>().0;
        let widths: [u8; MINIBLOCKS] = std::array::from_fn(|index| {
            (64 - miniblocks[index]
                .iter()
                .fold(0, |all, it| all | it)
                .leading_zeros()) as u8
        });
        put_zigzag(least, out);
        out.extend_from_slice(&widths);
        miniblocks
            .iter()
            .zip(widths)
            .for_each(|(miniblock, width)| pack(miniblock, width, out));
    }
    [min, max]
}

fn pack(values: &[i64; MINIBLOCK_VALUES], width: u8, out: &mut Vec<u8>) {
    // With the width a constant, every shift is one too.
    macro_rules! by_width {
        ($($width:literal)+) => {
            match width {
                $($width => pack_at::<$width>(values, out),)+
                _ => {}
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
        33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64);
}

fn pack_at<const WIDTH: usize>(values: &[i64; MINIBLOCK_VALUES], out: &mut Vec<u8>) {
    let mut words = [[0_u8; 8]; MINIBLOCK_VALUES];
    let mut word = 0;
    macro_rules! unrolled {
        ($($index:literal)+) => {$(
            let (value, shift) = (values[$index] as u64, usize::wrapping_mul($index, WIDTH) % 64);
            word |= value << shift;
            words[usize::wrapping_mul($index, WIDTH) / 64] = word.to_le_bytes();
            if shift + WIDTH >= 64 {
                word = value.unbounded_shr(64 - shift as u32);
            }
        )+};
    }
    unrolled!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    if WIDTH % 2 == 1 {
        words[WIDTH / 2] = word.to_le_bytes();
    }
    out.extend_from_slice(&words.as_flattened()[..WIDTH * MINIBLOCK_VALUES / 8]);
}
