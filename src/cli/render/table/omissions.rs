//! What fitting has hidden, for the footer.

use indexmap::IndexSet;

use super::Column;
use crate::cli::render::fit::{Screen, wrap};

/// It adds up over all the tables of one result. The sets hold names of columns.
#[derive(Default)]
pub(crate) struct Omissions {
    keys: IndexSet<String>,
    empty: IndexSet<String>,
    /// Those that have a value in some table, and so are not to be called empty.
    filled: IndexSet<String>,
    without_room: IndexSet<String>,
    has_rounded: bool,
    pub has_shortened: bool,
}

impl Omissions {
    pub(super) fn add_key(&mut self, column: &Column) {
        self.keys.insert(column.name.clone());
    }

    pub(super) fn add_empty(&mut self, column: &Column) {
        self.empty.insert(column.name.clone());
    }

    pub(super) fn add_filled(&mut self, column: &Column) {
        self.filled.insert(column.name.clone());
        self.has_rounded |= column.unit.is_some() && column.values.iter().any(Option::is_some);
    }

    pub(super) fn add_without_room(&mut self, column: &Column) {
        self.without_room.insert(column.name.clone());
    }

    /// An empty line and then the footer, or nothing if nothing was hidden.
    pub(crate) fn footer(&self, screen: Screen) -> String {
        let mut lists = Vec::new();
        for (reason, names) in [
            ("no room", &self.without_room),
            ("empty", &(&self.empty - &self.filled)),
            (
                if self.keys.len() == 1 { "key" } else { "keys" },
                &self.keys,
            ),
        ] {
            if !names.is_empty() {
                let names: Vec<_> = names.iter().map(String::as_str).collect();
                lists.push(format!("{} ({reason})", names.join(", ")));
            }
        }
        let mut text = String::new();
        if !lists.is_empty() {
            text += &format!("Hidden: {}. ", lists.join("; "));
        }
        text += match (self.has_shortened, self.has_rounded) {
            (true, true) => "Names are shortened and figures rounded. ",
            (true, false) => "Names are shortened. ",
            (false, true) => "Figures are rounded. ",
            (false, false) => "",
        };
        if text.is_empty() {
            return text;
        }
        text += &format!("`{}` shows it all.", screen.wide_switch);
        format!("\n{}", wrap::beside("", &text, screen.width))
    }
}
