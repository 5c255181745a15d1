//! A [`Tree`] into wire format, so that one set of readers serves all three encodings.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use prost::encoding::encode_varint;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::tree::{Node, Tree};
use crate::formats::protobuf::schema;
use crate::proto;
use crate::wire;

/// A field by its name in either spelling.
pub(super) fn find_field(message: &MessageDescriptor, name: &str) -> Option<FieldDescriptor> {
    message
        .get_field_by_name(name)
        .or_else(|| message.get_field_by_json_name(name))
}

#[derive(Default)]
pub(super) struct Transcoder {
    pub is_json: bool,
    /// Fields and enum values that were left out because `proto/` lacks them.
    pub unknown: BTreeSet<String>,
    /// Values that do not suit their field. The entry that held each is left out.
    pub bad_values: Vec<String>,
}

impl Transcoder {
    /// `None` if the message cannot be trusted, because part of it is missing or wrong.
    pub(super) fn message(
        &mut self,
        tree: &Tree<'_>,
        message: &MessageDescriptor,
    ) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        if proto::is_unread(message) {
            return Some(out);
        }
        let is_container = schema::is_container(message);
        (tree.is_whole || is_container).then_some(())?;
        let fields = match &tree.fields[..] {
            // A number at the cut may have lost digits.
            [whole @ .., (_, Node::Word(_))] if !tree.is_whole => whole,
            fields => fields,
        };
        // Keys can come in any order, and events without their line's start would be at the wrong time.
        let has_start = || {
            fields
                .iter()
                .any(|(name, _)| name == "timestamp_ns" || name == "timestampNs")
        };
        (tree.is_whole || message.name() != "XLine" || has_start()).then_some(())?;
        for (name, node) in fields {
            match find_field(message, name) {
                Some(field) => {
                    // A container can lose entries, but not a value such as the time that they count from.
                    let can_be_lost =
                        is_container && (field.is_list() || field.kind().as_message().is_some());
                    (self.field(node, &field, &mut out).is_some() || can_be_lost).then_some(())?;
                }
                None => self.note_unknown(message.name(), name),
            }
        }
        Some(out)
    }

    fn note_unknown(&mut self, parent: &str, name: &str) {
        const MAX_LISTED: usize = 10;
        if self.unknown.len() < MAX_LISTED {
            self.unknown.insert(format!("{parent}.{name:.60}"));
        }
    }

    fn field(&mut self, node: &Node<'_>, field: &FieldDescriptor, out: &mut Vec<u8>) -> Option<()> {
        let text = match (field.kind(), node) {
            (Kind::Message(entry), Node::Message(map)) if self.is_json && field.is_map() => {
                for (key, value) in &map.fields {
                    let mut pair = Vec::new();
                    self.field(
                        &Node::Quoted(key.as_bytes().into()),
                        &entry.map_entry_key_field(),
                        &mut pair,
                    )?;
                    self.field(value, &entry.map_entry_value_field(), &mut pair)?;
                    wire::put_bytes(field.number(), &pair, out);
                }
                return Some(());
            }
            (Kind::Message(inner), Node::Message(tree)) => {
                wire::put_bytes(field.number(), &self.message(tree, &inner)?, out);
                return Some(());
            }
            (Kind::Message(inner), _) if proto::is_unread(&inner) => return Some(()),
            (_, Node::Message(_)) => b"{...}",
            (_, Node::Word(word)) => word.as_bytes(),
            (_, Node::Quoted(bytes)) => bytes,
        };
        let written = if matches!(node, Node::Message(_)) {
            None
        } else {
            self.scalar(text, field, out)
        };
        if written.is_none() {
            let (parent, shown) = (
                field.parent_message(),
                String::from_utf8_lossy(&text[..text.len().min(40)]),
            );
            self.bad_values.push(format!(
                "`{shown}` is no value for {}.{}",
                parent.name(),
                field.name()
            ));
        }
        written
    }

    fn scalar(&mut self, text: &[u8], field: &FieldDescriptor, out: &mut Vec<u8>) -> Option<()> {
        let (number, word) = (field.number(), || std::str::from_utf8(text).ok());
        let is_json = self.is_json;
        let integer = || parse_integer(word()?, is_json);
        let varint = match field.kind() {
            Kind::Bytes if is_json => {
                let unpadded = word()?.trim_end_matches('=');
                let bytes = STANDARD_NO_PAD
                    .decode(unpadded)
                    .or_else(|_| URL_SAFE_NO_PAD.decode(unpadded))
                    .ok()?;
                wire::put_bytes(number, &bytes, out);
                return Some(());
            }
            Kind::String | Kind::Bytes => {
                wire::put_bytes(number, text, out);
                return Some(());
            }
            Kind::Double => {
                return parse_float(word()?)
                    .map(|it| prost::encoding::double::encode(number, &it, out));
            }
            Kind::Float => {
                return parse_float(word()?)
                    .map(|it| prost::encoding::float::encode(number, &(it as f32), out));
            }
            Kind::Bool => match word()? {
                "true" | "True" | "t" | "1" => 1,
                "false" | "False" | "f" | "0" => 0,
                _ => return None,
            },
            Kind::Enum(values) => match (values.get_value_by_name(word()?), integer()) {
                (Some(value), _) => value.number() as u64,
                (None, Some(code)) => i32::try_from(code).ok()? as u64,
                // Written as unset, so that later items of a list keep their places.
                (None, None) => word()
                    .map(|name| self.note_unknown(values.name(), name))
                    .map(|()| 0)?,
            },
            Kind::Int32 => i32::try_from(integer()?).ok()? as u64,
            Kind::Uint32 => u32::try_from(integer()?).ok()?.into(),
            Kind::Int64 => i64::try_from(integer()?).ok()? as u64,
            Kind::Uint64 => u64::try_from(integer()?).ok()?,
            _ => return None,
        };
        encode_varint(wire::varint(number), out);
        encode_varint(varint, out);
        Some(())
    }
}

fn parse_integer(text: &str, is_json: bool) -> Option<i128> {
    let (sign, digits) = text
        .strip_prefix('-')
        .map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix('0') {
        Some(rest) if rest.starts_with(['x', 'X']) => u64::from_str_radix(&rest[1..], 16).ok(),
        Some(rest) if !is_json && !rest.is_empty() => u64::from_str_radix(rest, 8).ok(),
        _ => digits.parse().ok(),
    };
    // JSON may spell an integer 1e3. From 2^53 on such a number has already lost digits.
    let exact_float = || {
        digits
            .parse::<f64>()
            .ok()
            .filter(|it| is_json && it.fract() == 0.0 && (0.0..9.007e15).contains(it))
    };
    Some(sign * i128::from(magnitude.or_else(|| exact_float().map(|it| it as u64))?))
}

fn parse_float(text: &str) -> Option<f64> {
    text.parse()
        .ok()
        .or_else(|| text.strip_suffix(['f', 'F'])?.parse().ok())
}
