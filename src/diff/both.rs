//! Something that the base and the candidate each have one of.

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Both<T> {
    pub base: T,
    pub candidate: T,
}

impl<T> Both<T> {
    pub(super) fn new(base: T, candidate: T) -> Both<T> {
        Both { base, candidate }
    }

    pub(super) fn as_ref(&self) -> Both<&T> {
        Both::new(&self.base, &self.candidate)
    }

    /// Converts the base, and then the candidate.
    pub(super) fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Both<U> {
        Both::new(convert(self.base), convert(self.candidate))
    }

    /// Combines each side's value with the same side's value in `other`.
    pub(super) fn zip_with<U, V>(self, other: Both<U>, combine: impl Fn(T, U) -> V) -> Both<V> {
        Both::new(
            combine(self.base, other.base),
            combine(self.candidate, other.candidate),
        )
    }

    /// The base, and then the candidate.
    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.base, &self.candidate].into_iter()
    }

    pub(super) fn all(&self, test: impl Fn(&T) -> bool) -> bool {
        self.iter().all(test)
    }

    pub(super) fn any(&self, test: impl Fn(&T) -> bool) -> bool {
        self.iter().any(test)
    }
}
