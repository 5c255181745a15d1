//! The exact median and p95 of each leader, from how often each of its times occurs.

use std::sync::Mutex;

use foldhash::HashMap;

use super::timed::{Key, TimedRows};
use crate::error::Result;
use crate::kernel::context::{Context, unlocked};
use crate::parallel::lock;
use crate::query::Reservation;

/// A table grows by doubling, and holds its old entries while it does.
const BYTES_PER_TIME: usize = 2 * size_of::<(i64, i64)>();

pub(super) struct Distributions {
    position_of_leader: HashMap<Key, usize>,
    /// For each leader, the count of each time.
    counts: Vec<Mutex<HashMap<i64, i64>>>,
    memory: Reservation,
}

impl Distributions {
    pub(super) fn new(leaders: impl Iterator<Item = Key>, context: &Context) -> Distributions {
        let position_of_leader: HashMap<_, _> = leaders.zip(0..).collect();
        Distributions {
            counts: position_of_leader
                .iter()
                .map(|_| Mutex::default())
                .collect(),
            position_of_leader,
            memory: context.scan.reserve("the percentiles of ops"),
        }
    }

    pub(super) fn add(&self, rows: &TimedRows) -> Result<()> {
        let groups = rows.groups.iter();
        let mut of_groups: Vec<Option<(usize, Vec<i64>)>> = groups
            .map(|group| Some((*self.position_of_leader.get(&(*group)?.key)?, Vec::new())))
            .collect();
        for (row, group) in rows.group_of_row.iter().enumerate() {
            // An aggregated event has no single times.
            if let Some((_, times_ns)) = &mut of_groups[*group as usize]
                && rows.occurrences.get(row).is_none()
            {
                times_ns.extend(rows.times_ns.get(row));
            }
        }
        for (leader, times_ns) in of_groups.into_iter().flatten() {
            let mut counts = lock(&self.counts[leader]);
            let room_before = counts.capacity();
            for time_ns in times_ns {
                *counts.entry(time_ns).or_default() += 1;
            }
            if counts.capacity() > room_before {
                self.memory
                    .grow((counts.capacity() - room_before) * BYTES_PER_TIME)?;
            }
        }
        Ok(())
    }

    /// In the order of the leaders.
    pub(super) fn into_sorted(self) -> impl Iterator<Item = SortedTimes> {
        self.counts.into_iter().map(|counts| {
            let mut counts: Vec<_> = unlocked(counts).into_iter().collect();
            counts.sort_unstable_by_key(|(time_ns, _)| *time_ns);
            SortedTimes(counts)
        })
    }
}

/// Each time with its count, the shortest first. Executions with no time come after them all.
pub(super) struct SortedTimes(Vec<(i64, i64)>);

impl SortedTimes {
    /// `nth` counts from 1.
    fn nth(&self, nth: i64) -> Option<i64> {
        let mut passed = 0;
        let found = self.0.iter().find(|(_, count)| {
            passed += count;
            passed >= nth
        });
        found.map(|(time_ns, _)| *time_ns)
    }

    pub(super) fn median_ns(&self, count: i64) -> Option<i64> {
        let lower_ns = self.nth((count + 1) / 2)?;
        let upper_ns = self.nth(count / 2 + 1).unwrap_or(lower_ns);
        Some(((lower_ns as f64 + upper_ns as f64) / 2.0).floor() as i64)
    }

    pub(super) fn p95_ns(&self, count: i64) -> Option<i64> {
        self.nth((95 * count + 99) / 100)
    }
}
