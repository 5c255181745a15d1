//! What asked for the buffers behind the highest peaks: `queries/_allocation_sites.sql`.

use foldhash::HashMap;

use super::peaks::FindHighestPeaks;
use super::records::ProfileMemory;
use crate::error::Result;
use crate::kernel::context::{Context, ints, table_for};
use crate::kernel::{Kernel, Output};
use crate::tables::declare::table;
use crate::tables::xspace::Events;
use crate::tables::{Batch, Builder};

table! {
    /// The rows of `queries/_allocation_sites.sql`.
    allocation_sites: SiteRow, AllocationSites {
        profile_id: Int,
        event_id: Int,
        allocated_in: Text,
    }
}

/// The columns of `events` that it reads.
pub(crate) const SITE_COLUMNS: &[&str] = &["profile_id", "event_id", "parent_event_id", "name"];

/// Something for some events, by `profile_id` and then by `event_id`.
type ByEvent<T> = HashMap<i64, HashMap<i64, T>>;

/// An entry in each of three maps, with their spare room.
const BYTES_PER_EVENT: usize = 128;

pub(crate) struct FindSites(pub FindHighestPeaks);

impl Kernel for FindSites {
    fn visit_memory(&self, memory: &ProfileMemory, context: &Context) -> Result<()> {
        self.0.visit_memory(memory, context)
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let mut allocations = ByEvent::<()>::default();
        let memory = context.scan.reserve("the allocations up to a peak");
        for (profile_id, event_ids) in self.0.into_events_up_to_peaks() {
            memory.grow(event_ids.len() * BYTES_PER_EVENT)?;
            let of_profile = allocations.entry(profile_id).or_default();
            of_profile.extend(event_ids.into_iter().map(|event_id| (event_id, ())));
        }
        allocations.retain(|_, events| !events.is_empty());

        let parents = look_up(&allocations, "parent_event_id", context, |batch| {
            let parent_ids = ints(batch, "parent_event_id")?;
            Ok(move |row| parent_ids.get(row))
        })?;
        let mut wanted_parents = ByEvent::<()>::default();
        for (profile_id, of_events) in &parents {
            wanted_parents.insert(
                *profile_id,
                of_events.values().map(|id| (*id, ())).collect(),
            );
        }
        let names = look_up(&wanted_parents, "name", context, |batch| {
            let mut names = context.syms(batch, "name")?;
            Ok(move |row| Some(names.get(row)))
        })?;

        let mut table =
            table_for::<AllocationSites>(parents.values().map(HashMap::len).sum(), context)?;
        for (profile_id, names) in names {
            for (&event_id, parent_id) in &parents[&profile_id] {
                if let Some(&allocated_in) = names.get(parent_id) {
                    table.push(SiteRow {
                        profile_id,
                        event_id,
                        allocated_in,
                    });
                }
            }
        }
        Ok(table)
    }
}

/// One column's value for each of the `wanted` events that has one. `reader_for` reads it from the
/// rows of a batch.
fn look_up<T: Send, Reader: FnMut(usize) -> Option<T>>(
    wanted: &ByEvent<()>,
    column: &str,
    context: &Context,
    reader_for: impl Fn(&Batch) -> Result<Reader> + Sync,
) -> Result<ByEvent<T>> {
    let mut found = ByEvent::default();
    if wanted.is_empty() {
        return Ok(found);
    }
    let in_piece = |batch: &Batch| {
        let (event_ids, mut read) = (ints(batch, "event_id")?, reader_for(batch)?);
        let mut values = Vec::new();
        for (rows, profile_id) in ints(batch, "profile_id")?.runs(0..batch.rows) {
            let Some((profile_id, events)) = profile_id.and_then(|id| wanted.get_key_value(&id))
            else {
                continue;
            };
            values.extend(rows.filter_map(|row| {
                let event_id = event_ids.get(row).filter(|id| events.contains_key(id))?;
                Some((*profile_id, event_id, read(row)?))
            }));
        }
        Ok(values)
    };
    context.scan.each_piece(
        Events::TABLE,
        &["profile_id", "event_id", column],
        in_piece,
        |values| {
            for (profile_id, event_id, value) in values {
                found.entry(profile_id).or_default().insert(event_id, value);
            }
            Ok(())
        },
    )?;
    Ok(found)
}
