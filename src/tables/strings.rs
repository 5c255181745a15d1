//! Interned text. Names repeat every step, so rows hold a small handle, and each text is stored
//! and checked for UTF-8 only once in a chunk.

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

    /// Handles count up from 1, so this suits a vector that holds something for each text.
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn or(self, fallback: Sym) -> Sym {
        if self == Sym::NULL { fallback } else { self }
    }

    /// The key of this text in a dictionary array over [`Strings::into_array`].
    pub(crate) fn key(self) -> u32 {
        self.0
    }
}

/// The text of one chunk of rows, shared by all of its columns.
pub(crate) struct Strings {
    /// Every entry, end to end.
    text: String,
    /// Entry `n` is `text[ends[n]..ends[n + 1]]`. Entry 0 stands for NULL.
    ends: Vec<i64>,
    index: HashTable<IndexEntry>,
    hasher: RandomState,
    /// Set once any bytes were not UTF-8.
    pub replaced_utf8: bool,
}

struct IndexEntry {
    /// Keeping the hash spares hashing the text again when the table grows, and spares comparing
    /// most texts that differ.
    hash: u32,
    sym: Sym,
}

impl Default for Strings {
    fn default() -> Strings {
        Strings {
            text: String::new(),
            ends: vec![0, 0],
            index: HashTable::new(),
            hasher: RandomState::default(),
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
        let hash = self.hash_of(bytes);
        match self.find_hashed(hash, bytes) {
            Some(sym) => sym,
            None => self.insert(hash, bytes),
        }
    }

    /// The handle of `text`, if it has one.
    pub(crate) fn find(&self, text: &str) -> Option<Sym> {
        self.find_hashed(self.hash_of(text.as_bytes()), text.as_bytes())
    }

    #[inline(always)]
    fn hash_of(&self, bytes: &[u8]) -> u32 {
        self.hasher.hash_one(bytes) as u32
    }

    #[inline(always)]
    fn find_hashed(&self, hash: u32, bytes: &[u8]) -> Option<Sym> {
        let is_same = |entry: &IndexEntry| entry.hash == hash && self.is(entry.sym, bytes);
        Some(self.index.find(widen(hash), is_same)?.sym)
    }

    /// Like [`Strings::intern`], with NULL for empty text.
    pub(crate) fn non_empty(&mut self, text: impl AsRef<[u8]>) -> Sym {
        if text.as_ref().is_empty() {
            Sym::NULL
        } else {
            self.intern(text)
        }
    }

    /// Like [`Strings::intern`], with NULL for `None`.
    pub(crate) fn optional(&mut self, text: Option<impl AsRef<[u8]>>) -> Sym {
        text.map_or(Sym::NULL, |text| self.intern(text))
    }

    /// Whether `sym` is the handle of `bytes`. With a good guess, this is cheaper than interning.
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
            .insert_unique(widen(hash), IndexEntry { hash, sym }, |entry| {
                widen(entry.hash)
            });
        sym
    }

    /// The dictionary that every text column of the chunk shares.
    pub(crate) fn into_array(mut self) -> ArrayRef {
        self.text.shrink_to_fit();
        let offsets = OffsetBuffer::new(self.ends.into());
        let bytes = self.text.into_bytes();
        Arc::new(LargeStringArray::new(offsets, bytes.into(), None))
    }
}
