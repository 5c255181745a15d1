//! Decoding with prost, and a second try on what can be saved when prost refuses a message.
//!
//! prost gives all of a message or nothing, so one bad byte in a name would cost a whole graph. The
//! second try copies the message field by field. It replaces invalid UTF-8, leaves out the entries
//! that are cut off or malformed, and hands the copy to prost.

use prost_reflect::{Kind, MessageDescriptor};

use super::schema::is_container;
use crate::proto;
use crate::wire::{self, Break, Field, Fields, Value};

/// This stays inside prost's own limit of 100 (prost, `RECURSION_LIMIT` in src/lib.rs).
const MAX_DEPTH: usize = 64;

/// What had to be done to a message before it decoded.
#[derive(Debug, Default)]
pub(crate) struct Repairs<'a> {
    pub replaced_utf8: bool,
    /// The first place where something was left out.
    pub dropped: Option<Break<'a>>,
}

/// What could be saved of a message.
pub(crate) struct Decoded<'a, M> {
    /// `None` if no part of it can be trusted.
    pub message: Option<M>,
    pub repairs: Repairs<'a>,
}

/// Decodes the message called `full_name`, leaving out the entries that are cut off or malformed.
pub(crate) fn decode<'a, M: prost::Message + Default>(
    full_name: &str,
    bytes: &'a [u8],
) -> Decoded<'a, M> {
    let mut repairs = Repairs::default();
    let mut message = M::decode(bytes).ok();
    if message.is_none()
        && let Some(repaired) = repairs.copy_message(bytes, &proto::descriptor(full_name), 0)
    {
        message = M::decode(&repaired[..]).ok();
    }
    if message.is_none() {
        repairs.note_dropped(Break::invalid(bytes));
    }
    Decoded { message, repairs }
}

impl<'a> Repairs<'a> {
    fn note_dropped(&mut self, place: Break<'a>) {
        self.dropped.get_or_insert(place);
    }

    /// A sound copy of a message. `None` if it has lost a field and is not a container.
    fn copy_message(
        &mut self,
        bytes: &'a [u8],
        descriptor: &MessageDescriptor,
        depth: usize,
    ) -> Option<Vec<u8>> {
        let mut out = Vec::with_capacity(bytes.len());
        let mut fields = Fields::new(bytes);
        loop {
            let at = fields.rest();
            let Some(field) = fields.next() else { break };
            let encoded = &at[..at.len() - fields.rest().len()];
            if !self.copy_field(field, encoded, descriptor, depth, &mut out) {
                self.note_dropped(fields.broken.unwrap_or(Break::invalid(at)));
                if !is_container(descriptor) {
                    return None;
                }
            }
        }
        if let Some(broken) = fields.broken {
            self.note_dropped(broken);
            if !is_container(descriptor) {
                return None;
            }
        }
        Some(out)
    }

    /// Appends a sound copy of `field`, whose key and value are `encoded`. False if it is lost. A
    /// field that nothing reads is left out, and that is no loss.
    fn copy_field(
        &mut self,
        field: Field<'a>,
        encoded: &[u8],
        parent: &MessageDescriptor,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> bool {
        let Some(declared) = parent.get_field(field.number) else {
            return true;
        };
        let kind = declared.kind();
        if !fits(&kind, declared.is_list(), field.value) {
            return false;
        }
        match (kind, field.value) {
            (Kind::Message(inner), _) if proto::is_unread(&inner) => {}
            (Kind::Message(inner), Value::Bytes(body)) => {
                if depth >= MAX_DEPTH || (!field.is_whole && !is_container(&inner)) {
                    return false;
                }
                let Some(copy) = self.copy_message(body, &inner, depth + 1) else {
                    return false;
                };
                wire::put_bytes(field.number, &copy, out);
            }
            _ if !field.is_whole => return false,
            (Kind::String, Value::Bytes(body)) => {
                let text = String::from_utf8_lossy(body);
                self.replaced_utf8 |= text.as_bytes() != body;
                wire::put_bytes(field.number, text.as_bytes(), out);
            }
            _ => out.extend_from_slice(encoded),
        }
        true
    }
}

/// Whether `value` has a wire type that a field of this kind can have (Protocol Buffers,
/// "Encoding"). `proto/` declares no fixed-width integers, so every integer is a varint.
pub(crate) fn fits(kind: &Kind, is_list: bool, value: Value<'_>) -> bool {
    match (kind, value) {
        (Kind::Message(_) | Kind::String | Kind::Bytes, value) => matches!(value, Value::Bytes(_)),
        // Any list of numbers may be packed into one length-delimited field.
        (_, Value::Bytes(_)) => is_list,
        (Kind::Double, value) => matches!(value, Value::Fixed64(_)),
        (Kind::Float, value) => matches!(value, Value::Fixed32(_)),
        (_, value) => matches!(value, Value::Varint(_)),
    }
}
