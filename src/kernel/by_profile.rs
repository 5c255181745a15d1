//! Gathers a table's rows into whole profiles, so that only a few are in memory at once.

use foldhash::HashMap;

use super::context::{Context, ints};
use crate::error::Result;
use crate::query::Reservation;
use crate::tables::{Batch, Sym, Table};

/// A growing list has room to spare, and sorting it takes room too.
const BYTES_HELD_PER_BYTE: usize = 3;

/// A host, and one of its devices or allocators.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub host: Sym,
    pub name: Sym,
}

/// Rows of one profile. No list is empty.
pub(super) struct ProfileRows<T> {
    pub profile_id: i64,
    pub by_place: HashMap<Place, Vec<T>>,
    memory: Reservation,
}

impl<T> ProfileRows<T> {
    fn row_count(&self) -> usize {
        self.by_place.values().map(Vec::len).sum()
    }

    fn reserve_for(&self, rows: usize) -> Result<()> {
        self.memory
            .grow(rows * size_of::<T>() * BYTES_HELD_PER_BYTE)
    }

    fn append(&mut self, later: ProfileRows<T>) -> Result<()> {
        self.reserve_for(later.row_count())?;
        for (place, rows) in later.by_place {
            self.by_place.entry(place).or_default().extend(rows);
        }
        Ok(())
    }
}

/// Sorts the rows of a batch into profiles and places. `place_column` names the place on its host,
/// and `read_row` gives `None` for a row to leave out.
pub(super) fn split<T>(
    batch: &Batch,
    place_column: &str,
    context: &Context,
    mut read_row: impl FnMut(usize) -> Option<T>,
) -> Result<Vec<ProfileRows<T>>> {
    let profile_ids = ints(batch, "profile_id")?;
    let mut hosts = context.syms(batch, "host")?;
    let mut names = context.syms(batch, place_column)?;

    let mut profiles = Vec::new();
    for (of_profile, profile_id) in profile_ids.runs(0..batch.rows) {
        let mut by_place = HashMap::<_, Vec<_>>::default();
        let mut row = of_profile.start;
        while row < of_profile.end {
            let end_of_host = hosts.column.end_of_run(row, of_profile.end);
            while row < end_of_host {
                let end = names.column.end_of_run(row, end_of_host);
                let place = Place {
                    host: hosts.get(row),
                    name: names.get(row),
                };
                let rows = by_place.entry(place).or_default();
                rows.reserve(end - row);
                for row in row..end {
                    if let Some(read) = read_row(row) {
                        rows.push(read);
                    }
                }
                row = end;
            }
        }
        by_place.retain(|_, rows| !rows.is_empty());
        if let Some(profile_id) = profile_id
            && !by_place.is_empty()
        {
            let profile = ProfileRows {
                profile_id,
                by_place,
                memory: context.scan.reserve("the rows of one profile"),
            };
            profile.reserve_for(profile.row_count())?;
            profiles.push(profile);
        }
    }
    Ok(profiles)
}

/// Calls `visit` once for each profile that `split_piece` finds in the pieces of `table`.
pub(super) fn each_profile<T: Send>(
    table: &'static Table,
    columns: &[&str],
    context: &Context,
    split_piece: impl Fn(&Batch) -> Result<Vec<ProfileRows<T>>> + Sync,
    visit: impl Fn(ProfileRows<T>) -> Result<()> + Sync,
) -> Result<()> {
    // Only the first and the last profile of a piece can have rows in another.
    let visit_inner_profiles = |piece: &Batch| {
        let mut profiles = split_piece(piece)?;
        if profiles.len() > 2 {
            let last = profiles.len() - 1;
            profiles.drain(1..last).try_for_each(&visit)?;
        }
        Ok(profiles)
    };
    let mut unfinished: Option<ProfileRows<T>> = None;
    let join_outer_profiles = |outer: Vec<ProfileRows<T>>| {
        for part in outer {
            match &mut unfinished {
                Some(profile) if profile.profile_id == part.profile_id => profile.append(part)?,
                _ => unfinished.replace(part).map_or(Ok(()), &visit)?,
            }
        }
        Ok(())
    };
    let scan = &context.scan;
    scan.each_piece(table, columns, visit_inner_profiles, join_outer_profiles)?;
    unfinished.map_or(Ok(()), &visit)
}
