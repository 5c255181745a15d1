//! Compares the sides' configurations.

use std::collections::BTreeSet;

use super::both::Both;
use super::notes::Note;
use super::side::{Side, ValuesByName};

/// A setting whose values differ between the sides.
///
/// A side whose runs disagree has all their values, joined by commas. A side that leaves the
/// setting out has `(default)`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SettingChange {
    /// The setting, such as `intra_op_parallelism_threads`.
    pub name: String,
    /// Its value in the base.
    pub base: String,
    /// Its value in the candidate.
    pub candidate: String,
}

pub(super) fn compare(sides: Both<&Side>, notes: &mut Vec<Note>) -> Vec<SettingChange> {
    // A side without a configuration is not known to have run with the defaults.
    let only_side = match (sides.base.has_settings(), sides.candidate.has_settings()) {
        (true, true) => return differences(sides),
        (false, false) => return Vec::new(),
        (true, false) => "base",
        (false, true) => "candidate",
    };
    notes.push(Note::new(format!(
        "Only the {only_side} holds a configuration, so none is compared."
    )));
    Vec::new()
}

fn differences(sides: Both<&Side>) -> Vec<SettingChange> {
    let sides = sides.map(Side::settings);
    let names: BTreeSet<_> = sides.iter().flat_map(|side| side.keys()).collect();
    let mut changes = Vec::new();
    for name in names {
        let values = sides.as_ref().map(|side| value_of(side, name));
        if values.base != values.candidate {
            changes.push(SettingChange {
                name: name.clone(),
                base: values.base,
                candidate: values.candidate,
            });
        }
    }
    changes
}

fn value_of(side: &ValuesByName, name: &str) -> String {
    let Some(values) = side.get(name) else {
        return "(default)".to_owned();
    };
    let values: Vec<_> = values.iter().map(String::as_str).collect();
    values.join(", ")
}
