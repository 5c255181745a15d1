//! The times of one op, packed.

use prost::encoding::{decode_varint, encode_varint};

/// An op's times, in only the samples that have one. A job can have many ops and many steps, and
/// each entry takes about three bytes.
#[derive(Debug, Clone, Default)]
pub(super) struct SparseTimes {
    /// For each entry, two varints: how far its sample is from the one before, and its time.
    packed: Vec<u8>,
    last_sample: usize,
}

impl SparseTimes {
    pub(super) fn of(times_ns: &[i64]) -> SparseTimes {
        let mut sparse = SparseTimes::default();
        for (sample, time_ns) in times_ns.iter().enumerate().filter(|(_, ns)| **ns != 0) {
            sparse.push(sample, *time_ns);
        }
        sparse.shrunk()
    }

    pub(super) fn shrunk(mut self) -> SparseTimes {
        self.packed.shrink_to_fit();
        self
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.packed.capacity()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.packed.is_empty()
    }

    /// Samples can come in any order, and more than once. A step back wraps around.
    pub(super) fn push(&mut self, sample: usize, time_ns: i64) {
        encode_varint(
            sample.wrapping_sub(self.last_sample) as u64,
            &mut self.packed,
        );
        encode_varint(time_ns as u64, &mut self.packed);
        self.last_sample = sample;
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (usize, i64)> {
        let (mut rest, mut sample) = (&self.packed[..], 0_usize);
        std::iter::from_fn(move || {
            let distance = (!rest.is_empty()).then(|| decode_varint(&mut rest))?.ok()?;
            sample = sample.wrapping_add(distance as usize);
            Some((sample, decode_varint(&mut rest).ok()? as i64))
        })
    }

    /// Adds its times to those of all the samples.
    pub(super) fn add_to(&self, times_ns: &mut [i64]) {
        for (sample, time_ns) in self.entries() {
            times_ns[sample] = times_ns[sample].saturating_add(time_ns);
        }
    }
}
