//! Gathers a table's rows into whole profiles, so that only a few are in memory at once.

use std::ops::Range;

use foldhash::HashMap;

use super::context::{Context, Mapped, ints};
use crate::error::Result;
use crate::query::{Reservation, Scan};
use crate::tables::{Batch, Sym, Table};

/// A list is copied as it grows, and again as it is sorted.
const BYTES_HELD_PER_BYTE: usize = 2;

/// A host, and one of its devices or allocators.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub host: Sym,
    pub name: Sym,
}

/// The place of each row of a batch.
pub(super) struct Places<F> {
    hosts: Mapped<Sym, F>,
    names: Mapped<Sym, F>,
}

impl Places<()> {
    /// `place_column` names the place on its host.
    pub(super) fn of<'a>(
        batch: &Batch,
        place_column: &str,
        context: &'a Context,
    ) -> Result<Places<impl Fn(Option<&str>) -> Sym + use<'a>>> {
        Ok(Places {
            hosts: context.syms(batch, "host")?,
            names: context.syms(batch, place_column)?,
        })
    }
}

impl<F: Fn(Option<&str>) -> Sym> Places<F> {
    /// Cuts `rows` wherever the place changes, and visits each part.
    #[inline]
    pub(super) fn each_run(
        &mut self,
        rows: Range<usize>,
        mut visit: impl FnMut(Range<usize>, Place),
    ) {
        let mut row = rows.start;
        while row < rows.end {
            let end_of_host = self.hosts.column.end_of_run(row, rows.end);
            while row < end_of_host {
                let end = self.names.column.end_of_run(row, end_of_host);
                let (host, name) = (self.hosts.get(row), self.names.get(row));
                visit(row..end, Place { host, name });
                row = end;
            }
        }
    }
}

/// Rows of one profile. No list is empty.
pub(super) struct ProfileRows<T> {
    pub profile_id: i64,
    pub by_place: HashMap<Place, Vec<T>>,
    /// What each row holds on the heap.
    boxed_bytes: usize,
    memory: Reservation,
}

impl<T> ProfileRows<T> {
    pub(super) fn empty(profile_id: i64, context: &Context) -> ProfileRows<T> {
        ProfileRows {
            profile_id,
            by_place: HashMap::default(),
            boxed_bytes: 0,
            memory: context.scan.reserve("the rows of one profile"),
        }
    }

    fn row_count(&self) -> usize {
        self.by_place.values().map(Vec::len).sum()
    }

    fn reserve_for(&self, rows: usize) -> Result<()> {
        self.memory
            .grow(rows * (size_of::<T>() * BYTES_HELD_PER_BYTE + self.boxed_bytes))
    }

    /// Counts against the memory limit what each row holds on the heap.
    pub(super) fn count_boxes(&mut self, boxed_bytes: usize) -> Result<()> {
        self.boxed_bytes = boxed_bytes;
        self.memory.grow(self.row_count() * boxed_bytes)
    }
}

/// What is gathered of one profile, piece by piece.
pub(super) trait OfProfile: Send {
    fn profile_id(&self) -> i64;
    fn append(&mut self, later: Self) -> Result<()>;
}

impl<T: Send> OfProfile for ProfileRows<T> {
    fn profile_id(&self) -> i64 {
        self.profile_id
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
    let mut places = Places::of(batch, place_column, context)?;
    let mut profiles = Vec::new();
    for (of_profile, profile_id) in ints(batch, "profile_id")?.runs(0..batch.rows) {
        let mut by_place = HashMap::<_, Vec<_>>::default();
        places.each_run(of_profile, |of_place, place| {
            let rows = by_place.entry(place).or_default();
            rows.reserve(of_place.len());
            for row in of_place {
                if let Some(read) = read_row(row) {
                    rows.push(read);
                }
            }
        });
        by_place.retain(|_, rows| !rows.is_empty());
        if let Some(profile_id) = profile_id
            && !by_place.is_empty()
        {
            let profile = ProfileRows {
                by_place,
                ..ProfileRows::empty(profile_id, context)
            };
            profile.reserve_for(profile.row_count())?;
            profiles.push(profile);
        }
    }
    Ok(profiles)
}

/// Calls `visit` once for each profile that `split_piece` finds in the pieces of `table`.
pub(super) fn each_profile<P: OfProfile>(
    table: &'static Table,
    columns: &[&str],
    scan: &Scan,
    split_piece: impl Fn(&Batch) -> Result<Vec<P>> + Sync,
    visit: impl Fn(P) -> Result<()> + Sync,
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
    let mut unfinished: Option<P> = None;
    let join_outer_profiles = |outer: Vec<P>| {
        for part in outer {
            match &mut unfinished {
                Some(profile) if profile.profile_id() == part.profile_id() => {
                    profile.append(part)?
                }
                _ => unfinished.replace(part).map_or(Ok(()), &visit)?,
            }
        }
        Ok(())
    };
    scan.each_piece(table, columns, visit_inner_profiles, join_outer_profiles)?;
    unfinished.map_or(Ok(()), &visit)
}
