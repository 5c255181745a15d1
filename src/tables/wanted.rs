//! The tables and columns that someone will read. Readers do not build the rest.

use std::collections::BTreeMap;

use super::shared::{Diagnostics, Sources};
use super::table::Table;
use super::{Builder, TABLES};

/// Some of a table's columns: one bit for each, with the first column lowest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ColumnMask {
    bits: u64,
}

impl ColumnMask {
    pub(crate) const ALL: ColumnMask = ColumnMask { bits: u64::MAX };

    /// The columns of these names. In a constant, a wrong name stops the build.
    pub(crate) const fn of(table: &Table, mut names: &[&str]) -> ColumnMask {
        let mut bits = 0;
        while let [name, later @ ..] = names {
            let mut position = 0;
            // Names are in lower case, and this is the one comparison that a constant can use.
            while !table.columns[position].name.eq_ignore_ascii_case(name) {
                position += 1;
            }
            bits |= 1 << position;
            names = later;
        }
        ColumnMask { bits }
    }

    /// Whether the first column is in the mask. The second column then becomes the first, so
    /// repeated calls answer for each column in turn.
    #[inline(always)]
    pub(crate) fn take_first(&mut self) -> bool {
        let is_set = self.bits & 1 == 1;
        self.bits >>= 1;
        is_set
    }
}

/// A choice of tables, and of columns in each. The default is nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Wanted {
    by_table: BTreeMap<&'static str, ColumnMask>,
}

impl Wanted {
    pub(crate) fn everything() -> Wanted {
        let by_table = TABLES
            .iter()
            .map(|table| (table.name, ColumnMask::ALL))
            .collect();
        Wanted { by_table }
    }

    /// Adds a table, with the columns at these positions. With none, its rows are still counted.
    pub(crate) fn add(&mut self, table: &'static Table, columns: impl IntoIterator<Item = usize>) {
        let mask = self.by_table.entry(table.name).or_default();
        for position in columns {
            mask.bits |= 1 << position;
        }
    }

    /// [`Wanted::add`] by name.
    #[cfg(feature = "analysis")]
    pub(crate) fn add_named(&mut self, table: &'static Table, names: &[&str]) {
        self.add(table, table.positions_of(names));
    }

    #[cfg(feature = "query")]
    pub(crate) fn union(&self, other: &Wanted) -> Wanted {
        let mut union = self.clone();
        for (table, mask) in &other.by_table {
            union.by_table.entry(table).or_default().bits |= mask.bits;
        }
        union
    }

    pub(crate) fn has_table(&self, table: &Table) -> bool {
        self.columns(table).is_some()
    }

    /// Whether no column of `table` is wanted but those in `mask`.
    pub(crate) fn is_within(&self, table: &Table, mask: ColumnMask) -> bool {
        self.columns(table)
            .is_none_or(|wanted| wanted.bits & !mask.bits == 0)
    }

    /// Whether any of the named columns of `table` is wanted.
    pub(crate) fn has_any(&self, table: &Table, names: &[&str]) -> bool {
        let Some(mut mask) = self.columns(table) else {
            return false;
        };
        for column in table.columns {
            if mask.take_first() && names.contains(&column.name) {
                return true;
            }
        }
        false
    }

    /// Whether even the problems must be found that no other wanted row would meet.
    pub(crate) fn has_every_problem(&self) -> bool {
        self.has_any(Diagnostics::TABLE, &["message"]) || self.has_any(Sources::TABLE, &["status"])
    }

    /// Adds what SQL scans of a table. It sees every row of `diagnostics` whichever columns it
    /// reads, where a kernel only looks there for the problems of the trace.
    #[cfg(feature = "query")]
    pub(crate) fn add_scan(&mut self, table: &'static Table, columns: Vec<usize>) {
        self.add(table, columns);
        if table == Diagnostics::TABLE {
            self.add(table, table.position_of("message"));
        }
    }

    /// The positions of the wanted columns of `table`.
    #[cfg(feature = "query")]
    pub(crate) fn positions(&self, table: &Table) -> Vec<usize> {
        let mut mask = self.columns(table).unwrap_or_default();
        (0..table.columns.len())
            .filter(|_| mask.take_first())
            .collect()
    }

    /// `None` if the table is not wanted at all.
    pub(super) fn columns(&self, table: &Table) -> Option<ColumnMask> {
        self.by_table.get(table.name).copied()
    }
}
