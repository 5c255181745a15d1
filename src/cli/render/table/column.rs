//! One column of a table for people.

use std::ops::Range;

use super::unit::Unit;
use crate::display::escape;

/// What a column is to its reader, which decides what happens to it on a terminal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Says whose row it is, as `device` does. It is in the heading or the table, but never hidden.
    Context,
    /// Context that tells no rows apart. It is in the heading, or else an [`Role::Extra`].
    Aside,
    /// What the table is about. It stays in the table, even with one value.
    Main,
    /// Named in the user's own SQL. It is never hidden, and moves to the heading only for room.
    Asked,
    /// Worth shortening a long name for. Those with lower numbers get room first.
    Detail(usize),
    /// Shown if there is room to spare.
    Extra,
    /// Prose, which is wrapped under its row.
    Note,
    /// For joining to other tables, and so left out.
    Key,
}

pub(crate) struct Column {
    /// What other formats call it, for the footer.
    pub name: String,
    pub title: String,
    pub role: Role,
    /// Numbers are aligned to the right, and never shortened.
    pub is_numeric: bool,
    /// Exact, and not escaped. `None` is NULL.
    pub(super) values: Vec<Option<String>>,
    pub(super) unit: Option<Unit>,
    pub(super) null_text: &'static str,
}

impl Column {
    pub(crate) fn new(name: &str, role: Role, values: Vec<Option<String>>) -> Column {
        let name = escape::terminal(name).into_owned();
        Column {
            title: name.clone(),
            name,
            role,
            is_numeric: false,
            values,
            unit: None,
            null_text: "-",
        }
    }

    pub(super) fn row_count(&self) -> usize {
        self.values.len()
    }

    /// The value as it is shown: escaped, and in its unit.
    pub(super) fn cell(&self, row: usize) -> String {
        let Some(value) = &self.values[row] else {
            return self.null_text.to_owned();
        };
        let quantity = self.unit.and_then(|unit| unit.show(value));
        quantity.unwrap_or_else(|| escape::terminal(value).into_owned())
    }

    /// Exact values are compared, so that two which only round alike are not called one.
    pub(super) fn is_constant_in(&self, rows: &Range<usize>) -> bool {
        let values = &self.values[rows.clone()];
        !values.is_empty() && values.iter().all(|value| *value == values[0])
    }

    /// That a column is empty is an answer, to someone who asked for it.
    pub(super) fn says_nothing_of(&self, rows: &Range<usize>) -> bool {
        self.role != Role::Asked && self.values[rows.clone()].iter().all(Option::is_none)
    }

    pub(super) fn is_needed(&self) -> bool {
        matches!(self.role, Role::Context | Role::Main | Role::Asked)
    }
}
