//! Decoding with prost, and a second try on what can be saved when prost refuses a message.

use prost_reflect::{Kind, MessageDescriptor};

use super::schema::is_container;
use crate::proto;
use crate::wire::{Break, Field, Fields, Value, put_bytes};

/// prost's own limit is 100, and this stays inside it.
const MAX_DEPTH: usize = 64;

/// What had to be done to a message before it decoded.
#[derive(Debug, Default)]
pub(crate) struct Repairs<'a> {
    pub replaced_utf8: bool,
    /// The first place where something was left out.
    pub dropped: Option<Break<'a>>,
}

/// Decodes the message called `full_name`, leaving out the entries that are cut off or malformed.
pub(crate) fn decode<'a, M: prost::Message + Default>(
    full_name: &str,
    bytes: &'a [u8],
) -> (Option<M>, Repairs<'a>) {
    let mut repairs = Repairs::default();
    if let Ok(message) = M::decode(bytes) {
        return (Some(message), repairs);
    }
    let repaired = rewrite(bytes, &proto::descriptor(full_name), 0, &mut repairs);
    let message = repaired.and_then(|repaired| M::decode(&repaired[..]).ok());
    if message.is_none() {
        repairs.dropped.get_or_insert(Break::invalid(bytes));
    }
    (message, repairs)
}

fn rewrite<'a>(
    bytes: &'a [u8],
    message: &MessageDescriptor,
    depth: usize,
    log: &mut Repairs<'a>,
) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(bytes.len());
    let mut fields = Fields::new(bytes);
    loop {
        let at = fields.rest();
        let Some(field) = fields.next() else { break };
        let original = &at[..at.len() - fields.rest().len()];
        if rewrite_field(field, original, message, depth, log, &mut out).is_none() {
            log.dropped
                .get_or_insert(fields.broken.unwrap_or(Break::invalid(at)));
            is_container(message).then_some(())?;
        }
    }
    if let Some(broken) = fields.broken {
        log.dropped.get_or_insert(broken);
        is_container(message).then_some(())?;
    }
    Some(out)
}

fn rewrite_field<'a>(
    field: Field<'a>,
    original: &[u8],
    message: &MessageDescriptor,
    depth: usize,
    log: &mut Repairs<'a>,
    out: &mut Vec<u8>,
) -> Option<()> {
    let Some(declared) = message.get_field(field.number) else {
        return Some(());
    };
    match (declared.kind(), field.value) {
        (Kind::Message(inner), Value::Bytes(_)) if proto::is_unread(&inner) => {}
        (Kind::Message(inner), Value::Bytes(body))
            if depth < MAX_DEPTH && (field.is_whole || is_container(&inner)) =>
        {
            put_bytes(field.number, &rewrite(body, &inner, depth + 1, log)?, out);
        }
        (Kind::Message(_), _) => return None,
        _ if !field.is_whole => return None,
        (Kind::String, Value::Bytes(body)) => {
            let text = String::from_utf8_lossy(body);
            log.replaced_utf8 |= text.as_bytes() != body;
            put_bytes(field.number, text.as_bytes(), out);
        }
        (kind, value) if fits(&kind, declared.is_list(), value) => out.extend_from_slice(original),
        _ => return None,
    }
    Some(())
}

/// Whether `value` has a wire type that a field of this kind can have.
pub(crate) fn fits(kind: &Kind, is_list: bool, value: Value<'_>) -> bool {
    match (kind, value) {
        (Kind::Message(_) | Kind::String | Kind::Bytes, value) => matches!(value, Value::Bytes(_)),
        (_, Value::Bytes(_)) => is_list,
        (Kind::Double, value) => matches!(value, Value::Fixed64(_)),
        (Kind::Float, value) => matches!(value, Value::Fixed32(_)),
        (_, value) => matches!(value, Value::Varint(_)),
    }
}
