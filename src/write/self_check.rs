//! A hash that a small file carries of itself, for the files that no commit lists.
//!
//! It is an entry of the footer's metadata, and is taken while its digits are still zeros.

use memchr::memmem;

use crate::hash;

pub(super) const KEY: &str = "steplake.checksum";
pub(super) const UNFILLED: &str = "steplake-xxh3:0000000000000000";
const DIGIT_COUNT: usize = 16;

fn digits_of(file: &[u8]) -> Option<std::ops::Range<usize>> {
    let prefix = &UNFILLED[..UNFILLED.len() - DIGIT_COUNT];
    let start = memmem::rfind(file, prefix.as_bytes())? + prefix.len();
    (start + DIGIT_COUNT <= file.len()).then_some(start..start + DIGIT_COUNT)
}

pub(super) fn fill_in(file: &mut [u8]) {
    if let Some(digits) = digits_of(file) {
        file[digits.clone()].fill(b'0');
        let hash = format!("{:016x}", hash::of_bytes(file));
        file[digits].copy_from_slice(hash.as_bytes());
    }
}

/// Whether a file is as it was written. `None` if it has no such hash, as in an older dataset.
pub(crate) fn is_intact(file: &[u8]) -> Option<bool> {
    // Either sign will do, since the damage can be to the other.
    if digits_of(file).is_none() {
        return memmem::rfind(file, KEY.as_bytes()).map(|_| false);
    }
    let mut expected = file.to_vec();
    fill_in(&mut expected);
    Some(expected == file)
}
