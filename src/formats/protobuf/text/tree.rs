//! A message as text or JSON spells it: names and values, with no schema applied yet.

use std::borrow::Cow;

/// Real messages nest about ten deep.
pub(super) const MAX_DEPTH: usize = 60;

#[derive(Debug)]
pub(super) enum Node<'a> {
    /// A number, `true` or an enum value.
    Word(Cow<'a, str>),
    Quoted(Cow<'a, [u8]>),
    Message(Tree<'a>),
}

/// A list appears as one field for each of its items.
#[derive(Debug, Default)]
pub(super) struct Tree<'a> {
    pub fields: Vec<(Cow<'a, str>, Node<'a>)>,
    /// False if parsing stopped before this message's end.
    pub is_whole: bool,
}

/// Why parsing stopped.
#[derive(Debug)]
pub(super) struct SyntaxError {
    pub offset: usize,
    pub cause: String,
    pub is_at_end: bool,
}

#[derive(Debug, Default)]
pub(super) struct Parsed<'a> {
    pub tree: Tree<'a>,
    pub error: Option<SyntaxError>,
    /// Whether other text comes before the message.
    pub has_preamble: bool,
    /// Where other text was first passed over, once the message had begun.
    pub skipped_at: Option<usize>,
}
