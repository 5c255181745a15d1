//! A message as text or JSON spells it: names and values, with no schema applied yet.

use std::borrow::Cow;

use prost_reflect::{FieldDescriptor, MessageDescriptor};

/// The parsers recurse, so nesting is limited. Real messages nest about ten deep.
pub(super) const MAX_DEPTH: usize = 60;

/// The cause given for text that goes past [`MAX_DEPTH`].
pub(super) const TOO_DEEP: &str = "messages are nested too deeply";

/// The byte that ends a DOS text file. Both parsers take it for white space.
pub(super) const DOS_END_OF_FILE: u8 = 0x1a;

/// The value of a field.
#[derive(Debug)]
pub(super) enum Node<'a> {
    /// A number, `true` or an enum value.
    Word(Cow<'a, str>),
    /// A string, with its escapes resolved.
    Quoted(Cow<'a, [u8]>),
    Message(Tree<'a>),
}

#[derive(Debug)]
pub(super) struct TextField<'a> {
    pub name: Cow<'a, str>,
    pub value: Node<'a>,
}

impl TextField<'_> {
    pub(super) fn is_message(&self) -> bool {
        matches!(self.value, Node::Message(_))
    }

    /// The field of `message` that this one names. JSON may use the name in the schema or its
    /// camel-case form (Protocol Buffers, "ProtoJSON Format").
    pub(super) fn declared_in(&self, message: &MessageDescriptor) -> Option<FieldDescriptor> {
        message
            .get_field_by_name(&self.name)
            .or_else(|| message.get_field_by_json_name(&self.name))
    }
}

/// A message. A list appears as one field for each of its items.
#[derive(Debug, Default)]
pub(super) struct Tree<'a> {
    pub fields: Vec<TextField<'a>>,
    /// False if parsing stopped before this message's end.
    pub is_whole: bool,
}

impl<'a> Tree<'a> {
    pub(super) fn push(&mut self, name: Cow<'a, str>, value: Node<'a>) {
        self.fields.push(TextField { name, value });
    }
}

/// Why parsing stopped.
#[derive(Debug)]
pub(super) struct SyntaxError {
    pub offset: usize,
    pub cause: String,
    /// Whether the text ran out, so that it is cut off rather than wrong.
    pub is_at_end: bool,
}

/// All that a parser made of a text.
#[derive(Debug, Default)]
pub(super) struct Parsed<'a> {
    /// The fields up to the error, if there is one.
    pub tree: Tree<'a>,
    pub error: Option<SyntaxError>,
    /// Whether other text comes before the message.
    pub has_preamble: bool,
    /// Where other text was first passed over, once the message had begun.
    pub skipped_at: Option<usize>,
}
