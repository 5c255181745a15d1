//! Interned text. Names repeat every step, so rows hold a small handle and each text is checked once.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::array::{ArrayRef, LargeStringArray};
use arrow::buffer::OffsetBuffer;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// A handle to text in a [`Strings`] pool. The default is SQL's NULL.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sym(u32);

impl Sym {
    pub(crate) const NULL: Sym = Sym(0);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn or(self, fallback: Sym) -> Sym {
        if self == Sym::NULL { fallback } else { self }
    }

    pub(super) fn key(self) -> u32 {
        self.0
    }
}

/// The text of one chunk of rows, shared by all of its columns.
pub(crate) struct Strings {
    text: String,
    /// Entry `n` is `text[ends[n]..ends[n + 1]]`. Entry 0 stands for NULL.
    ends: Vec<i64>,
    index: HashTable<(u32, Sym)>,
    hasher: RandomState,
    /// Set once any bytes were not UTF-8.
    pub replaced_utf8: bool,
}

impl Default for Strings {
    fn default() -> Strings {
        let (text, index, hasher) = Default::default();
        Strings {
            text,
            ends: vec![0, 0],
            index,
            hasher,
            replaced_utf8: false,
        }
    }
}

/// Spreads a stored 32-bit hash over the 64 bits that the table wants.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Strings {
    /// The handle of `text`. Bytes that are not UTF-8 become replacement characters.
    #[inline]
    pub(crate) fn intern(&mut self, text: impl AsRef<[u8]>) -> Sym {
        let bytes = text.as_ref();
        let hash = self.hasher.hash_one(bytes) as u32;
        match self.index.find(widen(hash), |&(found, sym)| {
            found == hash && self.is(sym, bytes)
        }) {
            Some(&(_, sym)) => sym,
            None => self.insert(hash, bytes),
        }
    }

    /// Like [`Strings::intern`], with NULL for empty text.
    pub(crate) fn non_empty(&mut self, text: impl AsRef<[u8]>) -> Sym {
        if text.as_ref().is_empty() {
            Sym::NULL
        } else {
            self.intern(text)
        }
    }

    pub(crate) fn optional(&mut self, text: Option<impl AsRef<[u8]>>) -> Sym {
        text.map_or(Sym::NULL, |text| self.intern(text))
    }

    /// Whether `sym` is the handle of `bytes`: cheaper than interning when there is a good guess.
    #[inline]
    pub(crate) fn is(&self, sym: Sym, bytes: &[u8]) -> bool {
        sym != Sym::NULL && self.text.as_bytes()[self.range(sym)] == *bytes
    }

    /// The text of `sym`, which is empty for NULL.
    pub(crate) fn get(&self, sym: Sym) -> &str {
        &self.text[self.range(sym)]
    }

    #[inline]
    fn range(&self, sym: Sym) -> std::ops::Range<usize> {
        self.ends[sym.index()] as usize..self.ends[sym.index() + 1] as usize
    }

    #[inline(never)]
    fn insert(&mut self, hash: u32, bytes: &[u8]) -> Sym {
        let Ok(text) = std::str::from_utf8(bytes) else {
            self.replaced_utf8 = true;
            return self.intern(String::from_utf8_lossy(bytes).as_bytes());
        };
        let sym = Sym(self.ends.len() as u32 - 1);
        self.text.push_str(text);
        self.ends.push(self.text.len() as i64);
        self.index
            .insert_unique(widen(hash), (hash, sym), |&(hash, _)| widen(hash));
        sym
    }

    pub(super) fn into_array(mut self) -> ArrayRef {
        self.text.shrink_to_fit();
        Arc::new(LargeStringArray::new(
            OffsetBuffer::new(self.ends.into()),
            self.text.into_bytes().into(),
            None,
        ))
    }
}
