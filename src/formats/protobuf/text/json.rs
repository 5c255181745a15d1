//! Protobuf JSON into a [`Tree`], built in place so that a cut-off file keeps what was whole.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::is_root_field;
use super::tree::{MAX_DEPTH, Node, Parsed, SyntaxError, Tree};

/// Where the text begins if it is a JSON object, or else the first object that begins like a profile.
pub(super) fn find_start(text: &[u8]) -> Option<usize> {
    if text
        .trim_ascii_start()
        .strip_prefix(b"{")
        .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""))
    {
        return Some(text.len() - text.trim_ascii_start().len());
    }
    find_profile(text)
}

pub(super) fn find_profile(text: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'{', text).find(|start| {
        let Some(key) = text[start + 1..].trim_ascii_start().strip_prefix(b"\"") else {
            return false;
        };
        let key = key[..key.len().min(64)]
            .split(|byte| *byte == b'"')
            .next()
            .unwrap_or_default();
        std::str::from_utf8(key)
            .ok()
            .and_then(is_root_field)
            .is_some()
    })
}

/// The content of a JSON string, if `text` ends with one. `json.dump` of a message's JSON gives this.
pub(super) fn unquote(text: &[u8]) -> Option<Vec<u8>> {
    let text = text.trim_ascii();
    // Log lines may come first.
    let last_line = &text[memchr::memrchr(b'\n', text).map_or(0, |end| end + 1)..];
    let text = if last_line.starts_with(b"\"{") {
        last_line
    } else {
        text
    };
    if !text.starts_with(b"\"") {
        return None;
    }
    let text = String::from_utf8_lossy(text);
    // A cut-off string lacks its quote, and may end inside an escape.
    let closed = (0..12)
        .filter_map(|cut| text.get(..text.len().checked_sub(cut)?))
        .map(|part| format!("{part}\"").into());
    std::iter::once(Cow::from(&*text))
        .chain(closed)
        .find_map(|it| serde_json::from_str::<String>(&it).ok())
        .map(Into::into)
}

/// Parses the objects from `start` on as one message, passing over whatever else is around them.
pub(super) fn parse(text: &str, mut start: usize) -> Parsed<'_> {
    let mut parsed = Parsed {
        has_preamble: !text[..start].trim_ascii().is_empty(),
        ..Parsed::default()
    };
    loop {
        let rest =
            text[start..].trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '\u{1a}');
        start = text.len() - rest.len();
        if rest.is_empty() {
            return parsed;
        }
        let mut root = Tree::default();
        let seed = FieldSeed {
            name: "".into(),
            tree: &mut root,
            depth: 0,
        };
        let mut deserializer = serde_json::Deserializer::from_str(rest);
        let result = if rest.starts_with('{') {
            seed.deserialize(&mut deserializer)
        } else {
            Ok(())
        };
        let fields = if let Some((_, Node::Message(object))) = root.fields.pop() {
            object.fields
        } else {
            Vec::new()
        };
        let end = start + deserializer.into_iter::<()>().byte_offset();
        let is_cut = result.as_ref().is_err_and(serde_json::Error::is_eof);
        if !is_cut && fields.iter().all(|(name, _)| is_root_field(name).is_none()) {
            if parsed.tree.fields.is_empty() {
                parsed.has_preamble = true;
            } else {
                parsed.skipped_at.get_or_insert(start);
            }
            let from = end.max(start + 1).min(text.len());
            start = find_profile(&text.as_bytes()[from..]).map_or(text.len(), |found| from + found);
            continue;
        }
        parsed.tree.fields.extend(fields);
        if let Err(error) = result {
            let line_start: usize = rest
                .split_inclusive('\n')
                .take(error.line().saturating_sub(1))
                .map(str::len)
                .sum();
            let cause = error
                .to_string()
                .split(" at line ")
                .next()
                .unwrap_or_default()
                .to_owned();
            let offset = (start + line_start + error.column().saturating_sub(1)).min(text.len());
            parsed.error = Some(SyntaxError {
                offset,
                cause,
                is_at_end: error.is_eof(),
            });
            return parsed;
        }
        start = end;
    }
}

/// Adds the value that it is given to `tree`, under `name`.
struct FieldSeed<'a, 'de> {
    name: Cow<'de, str>,
    tree: &'a mut Tree<'de>,
    depth: usize,
}

impl<'de> FieldSeed<'_, 'de> {
    fn add<E>(self, node: Node<'de>) -> Result<(), E> {
        self.tree.fields.push((self.name, node));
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
            return Err(D::Error::custom("messages are nested too deeply"));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FieldSeed<'_, 'de> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value")
    }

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

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.add_word(format_args!("{value:e}"))
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<(), E> {
        self.add(Node::Quoted(value.as_bytes().into()))
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.add(Node::Quoted(value.as_bytes().to_vec().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let FieldSeed { name, tree, depth } = self;
        while items
            .next_element_seed(FieldSeed {
                name: name.clone(),
                tree,
                depth: depth + 1,
            })?
            .is_some()
        {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        #[derive(serde::Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        let mut inner = Tree::default();
        let mut fill = || {
            while let Some(Key(name)) = entries.next_key()? {
                entries.next_value_seed(FieldSeed {
                    name,
                    tree: &mut inner,
                    depth: self.depth + 1,
                })?;
            }
            Ok(())
        };
        let result = fill();
        inner.is_whole = result.is_ok();
        self.add(Node::Message(inner)).and(result)
    }
}
