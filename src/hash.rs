//! The hash behind every stored id. It is part of the dataset format, so it never changes.

pub(crate) use twox_hash::XxHash3_64 as Hasher;

pub(crate) fn of_bytes(bytes: &[u8]) -> u64 {
    Hasher::oneshot(bytes)
}

/// A hash of two numbers, in that order.
pub(crate) fn of_pair(first: u64, second: u64) -> u64 {
    let joined = u128::from(second) << 64 | u128::from(first);
    of_bytes(&joined.to_le_bytes())
}

/// An id for `child` within `parent`. Ids are never negative, so they paste into SQL anywhere.
pub(crate) fn id(parent: u64, child: u64) -> i64 {
    (of_pair(parent, child) >> 1) as i64
}
