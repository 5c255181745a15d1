//! What a format says about its message, beyond the fields that `proto/` declares.

use prost_reflect::{FieldDescriptor, MessageDescriptor};

use crate::formats::InputType;
use crate::proto;

pub(crate) struct Schema {
    /// The message's full name in `proto/`.
    pub message_name: &'static str,
    /// The messages in it that only group others, so that part of one is still true. Part of any
    /// other would pass for a whole one with zeros in it.
    pub containers: &'static [&'static str],
    /// What a value says about whether the bytes are this message.
    pub judge: fn(&FieldDescriptor, Scalar<'_>) -> Evidence,
    /// Whether the message is only a few numbers, which nearly any cut-off bytes could pass for.
    pub must_be_whole: bool,
}

/// The value of a field that is not a message.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Scalar<'a> {
    /// Never empty.
    Text(&'a str),
    Varint(u64),
    Other,
}

/// What one value says about the type of the message that holds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Evidence {
    /// The field never holds such a value.
    Against,
    Neutral,
    /// The value is typical of the field.
    For,
}

impl Evidence {
    /// For a field that always passes some test, where passing it is rare elsewhere.
    pub(in crate::formats) fn decisive(passes: bool) -> Evidence {
        if passes {
            Evidence::For
        } else {
            Evidence::Against
        }
    }

    /// For a field that often passes some test, but need not.
    pub(in crate::formats) fn typical(passes: bool) -> Evidence {
        if passes {
            Evidence::For
        } else {
            Evidence::Neutral
        }
    }

    /// For a field that holds a name. A nested message passes for text, but for the control
    /// characters that are its keys and lengths. An escape can be part of a real name.
    pub(in crate::formats) fn of_name(text: &str, is_typical: bool) -> Evidence {
        if text.contains(|character: char| character.is_ascii_control() && character != '\u{1b}') {
            return Evidence::Against;
        }
        Evidence::typical(is_typical)
    }
}

impl Schema {
    pub(in crate::formats) fn descriptor(&self) -> MessageDescriptor {
        proto::descriptor(self.message_name)
    }
}

/// The registered formats that are one protobuf message.
pub(super) fn all() -> impl Iterator<Item = (InputType, &'static Schema)> {
    InputType::ALL
        .iter()
        .filter_map(|known| Some((*known, known.format().message_schema()?)))
}

/// Whether some format lists `message` in its [`Schema::containers`].
pub(super) fn is_container(message: &MessageDescriptor) -> bool {
    all().any(|(_, schema)| schema.containers.contains(&message.name()))
}

impl InputType {
    /// The full name of the format's message in `proto/`. Only a protobuf format may be asked.
    pub(in crate::formats) fn message_name(self) -> &'static str {
        let schema = self.format().message_schema();
        schema.expect("only messages are asked").message_name
    }

    /// The fields of the format's message. Only a protobuf format may be asked.
    pub(super) fn descriptor(self) -> MessageDescriptor {
        proto::descriptor(self.message_name())
    }
}
