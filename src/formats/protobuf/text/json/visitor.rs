//! One JSON object into a [`Tree`].
//!
//! serde returns a value only once all of it has parsed. Here each value is added to its tree as
//! soon as it is read, so that a cut-off file keeps what was whole.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::formats::protobuf::text::tree::{MAX_DEPTH, Node, TOO_DEEP, TextField, Tree};

/// As much of an object as could be read.
#[derive(Default)]
pub(super) struct Object<'a> {
    pub fields: Vec<TextField<'a>>,
    /// How far into the text reading got.
    pub length_bytes: usize,
    pub error: Option<serde_json::Error>,
}

/// Reads the object that `text` starts with. If it starts with anything else, nothing is read.
pub(super) fn read_object(text: &str) -> Object<'_> {
    if !text.starts_with('{') {
        return Object::default();
    }
    // The object arrives as the one field of this tree.
    let mut holder = Tree::default();
    let seed = FieldSeed {
        name: Cow::Borrowed(""),
        tree: &mut holder,
        depth: 0,
    };
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let error = seed.deserialize(&mut deserializer).err();
    let fields = match holder.fields.pop().map(|field| field.value) {
        Some(Node::Message(object)) => object.fields,
        _ => Vec::new(),
    };
    Object {
        fields,
        // A deserializer tells its position only once it is turned into a stream.
        length_bytes: deserializer.into_iter::<()>().byte_offset(),
        error,
    }
}

/// Adds the value that it is given to `tree`, under `name`.
struct FieldSeed<'a, 'de> {
    name: Cow<'de, str>,
    tree: &'a mut Tree<'de>,
    depth: usize,
}

impl<'de> FieldSeed<'_, 'de> {
    fn add<E>(self, value: Node<'de>) -> Result<(), E> {
        self.tree.push(self.name, value);
        Ok(())
    }

    fn add_word<E>(self, word: impl ToString) -> Result<(), E> {
        self.add(Node::Word(word.to_string().into()))
    }
}

impl<'de> DeserializeSeed<'de> for FieldSeed<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.depth > MAX_DEPTH {
            return Err(D::Error::custom(TOO_DEEP));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FieldSeed<'_, 'de> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value")
    }

    /// A `null` leaves the field unset.
    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.add_word(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.add_word(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.add_word(value)
    }

    /// The exponent marks the word as a float, so that a large one, which may have been rounded, is
    /// not later taken for an exact integer.
    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.add_word(format_args!("{value:e}"))
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<(), E> {
        self.add(Node::Quoted(Cow::Borrowed(value.as_bytes())))
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.add(Node::Quoted(Cow::Owned(value.as_bytes().to_vec())))
    }

    /// Each item becomes a field of its own, under the list's name.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        loop {
            let item = FieldSeed {
                name: self.name.clone(),
                tree: self.tree,
                depth: self.depth + 1,
            };
            if items.next_element_seed(item)?.is_none() {
                return Ok(());
            }
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<(), A::Error> {
        let mut inner = Tree::default();
        let result = read_entries(entries, &mut inner, self.depth + 1);
        // An unfinished object is added too, since its whole entries may be of use.
        self.tree.push(self.name, Node::Message(inner));
        result
    }
}

/// A key that borrows from the text unless it has escapes. serde always copies a bare `Cow`.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

fn read_entries<'de, A: MapAccess<'de>>(
    mut entries: A,
    tree: &mut Tree<'de>,
    depth: usize,
) -> Result<(), A::Error> {
    while let Some(Key(name)) = entries.next_key()? {
        entries.next_value_seed(FieldSeed { name, tree, depth })?;
    }
    tree.is_whole = true;
    Ok(())
}
