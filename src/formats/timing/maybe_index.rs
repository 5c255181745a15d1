//! An optional index in four bytes.

/// A position in some list, or none.
///
/// It takes half the room of an `Option<u32>`, which matters in the records that are kept for
/// every event. A file is under 4 GiB, so nothing in it is numerous enough to need more bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MaybeIndex(u32);

impl MaybeIndex {
    /// No position. It sorts after all others.
    pub(crate) const NONE: MaybeIndex = MaybeIndex(u32::MAX);

    #[inline(always)]
    pub(crate) fn new(index: usize) -> MaybeIndex {
        MaybeIndex(index as u32)
    }

    #[inline(always)]
    pub(crate) fn get(self) -> Option<usize> {
        if self.is_none() {
            None
        } else {
            Some(self.0 as usize)
        }
    }

    #[inline(always)]
    pub(crate) fn is_none(self) -> bool {
        self.0 == u32::MAX
    }

    /// The same item's position once `count` others have been put before its list.
    #[inline(always)]
    pub(crate) fn shifted_by(self, count: usize) -> MaybeIndex {
        match self.get() {
            Some(index) => MaybeIndex::new(index + count),
            None => MaybeIndex::NONE,
        }
    }
}

impl From<Option<usize>> for MaybeIndex {
    #[inline(always)]
    fn from(index: Option<usize>) -> MaybeIndex {
        index.map_or(MaybeIndex::NONE, MaybeIndex::new)
    }
}
