//! A [`Tree`] into wire format, so that one set of readers serves binary, text and JSON.
//!
//! Damage is treated as it is in binary: a container loses the entry that is cut off or wrong, and
//! any other message is lost as a whole.
//!
//! The spellings of values are those of Protocol Buffers' "Text Format Language Specification" and
//! "ProtoJSON Format".

use std::borrow::Cow;
use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use prost_reflect::{EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};

use super::tree::{Node, TextField, Tree};
use crate::formats::protobuf::schema;
use crate::proto;
use crate::wire;

/// How many unknown names a diagnostic lists.
const MAX_UNKNOWN_NAMES: usize = 10;

/// How much of a bad value a diagnostic quotes.
const MAX_QUOTED_BYTES: usize = 40;

/// This is just under 2^53, from where a float no longer holds every integer.
const EXACT_FLOAT_LIMIT: f64 = 9.007e15;

pub(super) struct Transcoder {
    is_json: bool,
    /// Fields and enum values that were left out because `proto/` lacks them.
    pub unknown_names: BTreeSet<String>,
    /// A description of each value that does not suit its field. Its entry is left out.
    pub bad_values: Vec<String>,
}

impl Transcoder {
    pub(super) fn new(is_json: bool) -> Transcoder {
        Transcoder {
            is_json,
            unknown_names: BTreeSet::new(),
            bad_values: Vec::new(),
        }
    }

    /// `None` if the message cannot be trusted, because part of it is missing or wrong.
    pub(super) fn message(
        &mut self,
        tree: &Tree<'_>,
        descriptor: &MessageDescriptor,
    ) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        if proto::is_unread(descriptor) {
            return Some(out);
        }
        let is_container = schema::is_container(descriptor);
        let fields = if tree.is_whole {
            &tree.fields[..]
        } else {
            sound_fields_of_unfinished(tree, descriptor)?
        };
        for field in fields {
            let Some(declared) = field.declared_in(descriptor) else {
                self.note_unknown(descriptor.name(), &field.name);
                continue;
            };
            if self.put_field(&field.value, &declared, &mut out) {
                continue;
            }
            // A container can lose entries, but not a value such as the time that they count from.
            let is_entry = declared.is_list() || declared.kind().as_message().is_some();
            if !is_container || !is_entry {
                return None;
            }
        }
        Some(out)
    }

    fn note_unknown(&mut self, parent: &str, name: &str) {
        if self.unknown_names.len() < MAX_UNKNOWN_NAMES {
            self.unknown_names.insert(format!("{parent}.{name:.60}"));
        }
    }

    fn note_bad_value(&mut self, text: &[u8], field: &FieldDescriptor) {
        let quoted = String::from_utf8_lossy(&text[..text.len().min(MAX_QUOTED_BYTES)]);
        self.bad_values.push(format!(
            "`{quoted}` is no value for {}.{}",
            field.parent_message().name(),
            field.name()
        ));
    }

    /// Appends `value` as `field`. False if it is lost.
    fn put_field(&mut self, value: &Node<'_>, field: &FieldDescriptor, out: &mut Vec<u8>) -> bool {
        let text = match (field.kind(), value) {
            (Kind::Message(entry), Node::Message(map)) if self.is_json && field.is_map() => {
                return self.put_json_map(map, field.number(), &entry, out);
            }
            (Kind::Message(inner), Node::Message(tree)) => {
                let Some(body) = self.message(tree, &inner) else {
                    return false;
                };
                wire::put_bytes(field.number(), &body, out);
                return true;
            }
            (Kind::Message(inner), _) if proto::is_unread(&inner) => return true,
            (_, Node::Message(_)) => {
                self.note_bad_value(b"{...}", field);
                return false;
            }
            (_, Node::Word(word)) => word.as_bytes(),
            (_, Node::Quoted(bytes)) => bytes,
        };
        let Some(scalar) = self.parse_scalar(text, &field.kind()) else {
            self.note_bad_value(text, field);
            return false;
        };
        scalar.put(field.number(), out);
        true
    }

    /// JSON writes a map as an object. Wire format writes one message for each key and its value.
    fn put_json_map(
        &mut self,
        map: &Tree<'_>,
        number: u32,
        entry: &MessageDescriptor,
        out: &mut Vec<u8>,
    ) -> bool {
        for pair in &map.fields {
            let key = Node::Quoted(Cow::Borrowed(pair.name.as_bytes()));
            let mut body = Vec::new();
            if !self.put_field(&key, &entry.map_entry_key_field(), &mut body)
                || !self.put_field(&pair.value, &entry.map_entry_value_field(), &mut body)
            {
                return false;
            }
            wire::put_bytes(number, &body, out);
        }
        true
    }

    /// `None` if `text` is not a value of this kind.
    fn parse_scalar<'a>(&mut self, text: &'a [u8], kind: &Kind) -> Option<Scalar<'a>> {
        if *kind == Kind::String || (*kind == Kind::Bytes && !self.is_json) {
            return Some(Scalar::Bytes(Cow::Borrowed(text)));
        }
        let word = std::str::from_utf8(text).ok()?;
        let scalar = match kind {
            Kind::Bytes => Scalar::Bytes(Cow::Owned(parse_base64(word)?)),
            Kind::Double => Scalar::Double(parse_float(word)?),
            Kind::Float => Scalar::Float(parse_float(word)? as f32),
            Kind::Bool => Scalar::Varint(parse_bool(word)?.into()),
            Kind::Enum(values) => Scalar::Varint(self.parse_enum(word, values)? as u64),
            Kind::Int32 => Scalar::Varint(self.parse_in_range::<i32>(word)? as u64),
            Kind::Int64 => Scalar::Varint(self.parse_in_range::<i64>(word)? as u64),
            Kind::Uint32 => Scalar::Varint(self.parse_in_range::<u32>(word)?.into()),
            Kind::Uint64 => Scalar::Varint(self.parse_in_range::<u64>(word)?),
            _ => return None,
        };
        Some(scalar)
    }

    fn parse_in_range<T: TryFrom<i128>>(&self, word: &str) -> Option<T> {
        T::try_from(parse_integer(word, self.is_json)?).ok()
    }

    /// An enum value, given by its name or its number.
    fn parse_enum(&mut self, word: &str, values: &EnumDescriptor) -> Option<i32> {
        if let Some(value) = values.get_value_by_name(word) {
            return Some(value.number());
        }
        if let Some(number) = parse_integer(word, self.is_json) {
            return i32::try_from(number).ok();
        }
        // An unknown name is written as the default, so that later items of a list keep their
        // places.
        self.note_unknown(values.name(), word);
        Some(0)
    }
}

/// The fields that can be trusted in a message that parsing stopped in. `None` if there are none.
fn sound_fields_of_unfinished<'a, 'text>(
    tree: &'a Tree<'text>,
    descriptor: &MessageDescriptor,
) -> Option<&'a [TextField<'text>]> {
    if !schema::is_container(descriptor) {
        return None;
    }
    let fields = match &tree.fields[..] {
        // A number at the cut may have lost digits.
        [earlier @ .., last] if matches!(last.value, Node::Word(_)) => earlier,
        fields => fields,
    };
    // Fields can come in any order, and events without their line's start would be at the wrong
    // time.
    if descriptor.name() == "XLine" && !fields.iter().any(is_line_start) {
        return None;
    }
    Some(fields)
}

fn is_line_start(field: &TextField<'_>) -> bool {
    field.name == "timestamp_ns" || field.name == "timestampNs"
}

/// A value that is not a message, as wire format holds it.
enum Scalar<'a> {
    Varint(u64),
    Double(f64),
    Float(f32),
    Bytes(Cow<'a, [u8]>),
}

impl Scalar<'_> {
    fn put(&self, number: u32, out: &mut Vec<u8>) {
        match self {
            Scalar::Varint(value) => wire::put_varint(number, *value, out),
            Scalar::Double(value) => prost::encoding::double::encode(number, value, out),
            Scalar::Float(value) => prost::encoding::float::encode(number, value, out),
            Scalar::Bytes(body) => wire::put_bytes(number, body, out),
        }
    }
}

/// JSON holds bytes in either alphabet of base64, with or without padding.
fn parse_base64(word: &str) -> Option<Vec<u8>> {
    let unpadded = word.trim_end_matches('=');
    STANDARD_NO_PAD
        .decode(unpadded)
        .or_else(|_| URL_SAFE_NO_PAD.decode(unpadded))
        .ok()
}

fn parse_bool(word: &str) -> Option<bool> {
    match word {
        "true" | "True" | "t" | "1" => Some(true),
        "false" | "False" | "f" | "0" => Some(false),
        _ => None,
    }
}

/// The text format may end a float with `f`.
fn parse_float(word: &str) -> Option<f64> {
    if let Ok(value) = word.parse() {
        return Some(value);
    }
    word.strip_suffix(['f', 'F'])?.parse().ok()
}

/// An integer of either sign, in a type that holds both `int64` and `uint64`.
fn parse_integer(word: &str, is_json: bool) -> Option<i128> {
    match word.strip_prefix('-') {
        Some(digits) => Some(-i128::from(parse_magnitude(digits, is_json)?)),
        None => Some(i128::from(parse_magnitude(word, is_json)?)),
    }
}

fn parse_magnitude(digits: &str, is_json: bool) -> Option<u64> {
    if let Some(after_zero) = digits.strip_prefix('0') {
        if let Some(hexadecimal) = after_zero.strip_prefix(['x', 'X']) {
            return u64::from_str_radix(hexadecimal, 16).ok();
        }
        // In the text format, a leading zero means octal.
        if !is_json && !after_zero.is_empty() {
            return u64::from_str_radix(after_zero, 8).ok();
        }
    }
    if let Ok(magnitude) = digits.parse() {
        return Some(magnitude);
    }
    // JSON may spell an integer as `1e3` or `1.0`.
    let float: f64 = digits.parse().ok()?;
    if is_json && float.fract() == 0.0 && (0.0..EXACT_FLOAT_LIMIT).contains(&float) {
        return Some(float as u64);
    }
    None
}
