//! Numbers the distinct combinations of some columns within one batch, without looking at text.

use foldhash::HashMap;

use crate::tables::{IntColumn, TextColumn};

/// A group for each row. Not every number below the count need be in use.
pub(crate) struct Groups {
    pub of_row: Vec<u32>,
    count: usize,
}

impl Groups {
    /// It is quickest if the first column tells most rows apart.
    pub(crate) fn by(rows: usize, first: &TextColumn, others: &[&TextColumn]) -> Groups {
        let mut groups = Groups {
            of_row: (0..rows).map(|row| first.key(row) as u32).collect(),
            count: first.key_count(),
        };
        for column in others.iter().filter(|column| !column.is_constant()) {
            groups.split_by(|row| column.key(row));
        }
        groups
    }

    /// Parts the rows of each group that differ in one more key.
    pub(crate) fn split_by(&mut self, key_of_row: impl Fn(usize) -> usize) {
        let mut new_groups = HashMap::<(u32, usize), u32>::default();
        // A group's rows mostly agree, so its latest key spares the hashing.
        let mut latest = vec![(usize::MAX, 0); self.count];
        for (row, group) in self.of_row.iter_mut().enumerate() {
            let key = key_of_row(row);
            let (latest_key, new_group) = &mut latest[*group as usize];
            if *latest_key != key {
                let next = new_groups.len() as u32;
                *new_group = *new_groups.entry((*group, key)).or_insert(next);
                *latest_key = key;
            }
            *group = *new_group;
        }
        self.count = new_groups.len();
    }

    /// [`Groups::split_by`] a column of numbers that are above 0, or NULL.
    pub(crate) fn split_by_number(&mut self, column: &IntColumn) {
        if !column.is_null() {
            self.split_by(|row| column.get(row).map_or(0, |number| number.max(0) as usize));
        }
    }

    /// One row of each group, by its number. `None` for a number that is not in use.
    pub(crate) fn examples(&self) -> Vec<Option<usize>> {
        let mut rows = vec![None; self.count];
        for (row, group) in self.of_row.iter().enumerate() {
            rows[*group as usize] = Some(row);
        }
        rows
    }
}
