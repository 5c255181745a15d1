//! Whether a record's payload belongs to a profile.
//!
//! TFRecord is a general container. Training examples and the debugger's events come in it too, and
//! they use the same field numbers for other things. The layout of an Event is in [`super::event`].

use super::event::VERSION_PREFIX;
use crate::formats::InputType;
use crate::formats::protobuf::detect;
use crate::wire::{self, Field, Fields, Value};

// The fields of an Event.
const WALL_TIME: u32 = 1;
const STEP: u32 = 2;
const FILE_VERSION: u32 = 3;
const GRAPH_DEF: u32 = 4;
const SUMMARY: u32 = 5;
const TAGGED_RUN_METADATA: u32 = 8;
const META_GRAPH_DEF: u32 = 9;

/// The field of a TaggedRunMetadata that holds the RunMetadata.
const RUN_METADATA: u32 = 2;

/// Whether a TFRecord file that starts with this payload holds profiles. Unless `is_whole`, these
/// are only the payload's first bytes.
pub(super) fn is_profile_record(payload: &[u8], is_whole: bool) -> bool {
    is_event(payload, is_whole) || bare_message_type(payload, is_whole).is_some()
}

/// The type of a payload that is a profile itself, with no Event around it.
pub(super) fn bare_message_type(payload: &[u8], is_whole: bool) -> Option<InputType> {
    if payload.is_empty() {
        return None;
    }
    match detect::binary_type(payload, is_whole) {
        Ok(found @ (InputType::RunMetadata | InputType::StepStats | InputType::GraphDef)) => {
            Some(found)
        }
        _ => None,
    }
}

fn is_event(payload: &[u8], is_whole: bool) -> bool {
    let starts_with_time = payload.starts_with(&[wire::fixed64(WALL_TIME) as u8]);
    let mut fields = Fields::new(payload);
    let Some(content) = fields.find(|field| !is_time_or_step(field)) else {
        let is_damaged = is_whole && fields.broken.is_some();
        return starts_with_time && !is_damaged;
    };
    let Value::Bytes(body) = content.value else {
        return false;
    };
    match content.number {
        // The version may be cut off.
        FILE_VERSION => body.starts_with(VERSION_PREFIX) || VERSION_PREFIX.starts_with(body),
        GRAPH_DEF => holds(content, InputType::GraphDef),
        SUMMARY => starts_with_time,
        TAGGED_RUN_METADATA => Fields::new(body)
            .any(|field| field.number == RUN_METADATA && holds(field, InputType::RunMetadata)),
        META_GRAPH_DEF => holds(content, InputType::MetaGraphDef),
        _ => false,
    }
}

fn is_time_or_step(field: &Field<'_>) -> bool {
    matches!(field.number, WALL_TIME | STEP) && !matches!(field.value, Value::Bytes(_))
}

/// Whether `field` holds a serialised message of that type. No bytes are a message of every type.
fn holds(field: Field<'_>, wanted: InputType) -> bool {
    let Value::Bytes(body) = field.value else {
        return false;
    };
    body.is_empty() || detect::binary_type(body, field.is_whole) == Ok(wanted)
}
