//! Which message a text holds, judged by the names of its fields.
//!
//! A folder of profiles also holds logs, notes, source code and YAML. Any of them can have a line
//! such as `version: 1` or `node {`. So the less a text looks like a profile otherwise, the more of
//! a message it must show.

use prost_reflect::{Kind, MessageDescriptor};

use super::tree::{Node, Parsed, Tree};
use crate::formats::InputType;
use crate::formats::protobuf::detect::Unrecognised;
use crate::formats::protobuf::schema;
use crate::proto;

/// This many fields tell the types apart, whatever the file's size.
const MAX_FIELDS: usize = 400;

/// Source code and prose do hold `library {` or `node <`, but not this many values under them.
const CONVINCING_VALUES: usize = 4;

/// The type whose fields `parsed` fits best. `is_expected` says that the user, or the file's name,
/// calls the text a profile.
pub(super) fn best_type(
    parsed: &Parsed<'_>,
    is_json: bool,
    is_expected: bool,
) -> Result<InputType, Unrecognised> {
    let mut best_score = 0;
    let mut best_types = Vec::new();
    for (input_type, schema) in schema::all() {
        let mut fit = NameFit {
            is_json,
            ..NameFit::default()
        };
        // A lone `version: 1` or `errors: …` could be from any YAML or JSON file, so only nested
        // values count. But a config may have nothing else.
        let are_values_telling = input_type == InputType::ConfigProto;
        fit.add(&parsed.tree, &schema.descriptor(), are_values_telling);
        if fit.known_fields <= fit.unknown_fields || !fit.is_enough(input_type, parsed, is_expected)
        {
            continue;
        }
        let score = fit.known_fields - fit.unknown_fields;
        if score > best_score {
            best_score = score;
            best_types.clear();
        }
        if score == best_score {
            best_types.push(input_type);
        }
    }
    match best_types[..] {
        [] => Err(Unrecognised::NoType),
        [only] => Ok(only),
        _ => Err(Unrecognised::Ambiguous(best_types)),
    }
}

/// Training logs and notes quote configs and graphs, and that does not make them profiles.
fn is_often_quoted(input_type: InputType) -> bool {
    matches!(
        input_type,
        InputType::ConfigProto
            | InputType::GraphDef
            | InputType::MetaGraphDef
            | InputType::SavedModel
    )
}

/// How well the names in a tree fit one type.
#[derive(Default)]
struct NameFit {
    is_json: bool,
    known_fields: usize,
    /// The fields that the type lacks, or that hold a message in place of a value or the reverse.
    unknown_fields: usize,
    /// The known fields that hold a message.
    messages: usize,
    /// The known fields that hold a value where another kind of file is unlikely to have one.
    telling_values: usize,
}

impl NameFit {
    fn add(&mut self, tree: &Tree<'_>, message: &MessageDescriptor, are_values_telling: bool) {
        for field in &tree.fields {
            if self.known_fields + self.unknown_fields >= MAX_FIELDS {
                return;
            }
            let Some(declared) = field.declared_in(message) else {
                self.unknown_fields += 1;
                continue;
            };
            match (declared.kind(), &field.value) {
                (Kind::Message(inner), Node::Message(inner_tree)) => {
                    self.known_fields += 1;
                    self.messages += 1;
                    if self.is_json && declared.is_map() {
                        // The names in a JSON map are its keys, so all of it counts as one value.
                        if !inner_tree.fields.is_empty() {
                            self.telling_values += 1;
                        }
                    } else if !proto::is_unread(&inner) {
                        self.add(inner_tree, &inner, true);
                    }
                }
                (Kind::Message(_), _) | (_, Node::Message(_)) => self.unknown_fields += 1,
                _ => {
                    self.known_fields += 1;
                    if are_values_telling {
                        self.telling_values += 1;
                    }
                }
            }
        }
    }

    /// Whether the text shows enough of the type to be taken for it.
    fn is_enough(&self, input_type: InputType, parsed: &Parsed<'_>, is_expected: bool) -> bool {
        let has_other_text = parsed.has_preamble || parsed.skipped_at.is_some();
        let has_bad_syntax = parsed.error.as_ref().is_some_and(|error| !error.is_at_end);
        let is_only_a_message = !has_other_text && !has_bad_syntax;
        if is_expected && is_only_a_message {
            self.telling_values + self.messages > 0
        } else if is_expected || is_only_a_message {
            self.telling_values > 0
        } else if has_other_text && is_often_quoted(input_type) {
            false
        } else {
            self.telling_values >= CONVINCING_VALUES
        }
    }
}
