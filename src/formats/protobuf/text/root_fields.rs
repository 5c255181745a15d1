//! The names of the top-level fields of every profile. They show where a message starts in a text
//! before its type is known.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::formats::protobuf::schema;

/// No top-level field has a longer name, so a search need look no further for a name's end.
pub(super) const MAX_NAME_BYTES: usize = 64;

/// What a top-level field holds.
#[derive(Clone, Copy)]
pub(super) enum RootField {
    Message,
    Scalar,
}

/// Each field is here under its name in the schema and under its name in JSON.
static BY_NAME: LazyLock<HashMap<Vec<u8>, RootField>> = LazyLock::new(|| {
    let mut by_name = HashMap::default();
    for (_, schema) in schema::all() {
        for field in schema.descriptor().fields() {
            let holds = if field.kind().as_message().is_some() {
                RootField::Message
            } else {
                RootField::Scalar
            };
            by_name.insert(field.name().into(), holds);
            by_name.insert(field.json_name().into(), holds);
        }
    }
    by_name
});

/// `None` if no profile has a top-level field of that name.
pub(super) fn find(name: &[u8]) -> Option<RootField> {
    BY_NAME.get(name).copied()
}
