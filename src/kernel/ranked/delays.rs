//! How long each op was queued: `delays` in `queries/_ranked_delays.sql`.

use foldhash::HashMap;

use super::Ranking;
use super::timed::{Group, TimedRows};
use crate::error::Result;
use crate::kernel::by_profile::{self, ProfileRows};
use crate::kernel::contents::is_host_plane;
use crate::kernel::context::{Context, Mapped, ints};
use crate::kernel::steps::end_ns;
use crate::tables::step_stats::NodeStats;
use crate::tables::xspace::Events;
use crate::tables::{Batch, Builder, IntColumn, Kind, Table, ops};

const OF_NODES: &[&str] = &["queued_ns"];
const OF_EVENTS: &[&str] = &["host", "plane", "correlation_id", "start_ns", "duration_ns"];
/// What is read besides [`Ranking::columns_of_ops`].
pub(crate) const DELAY_COLUMNS: [(&Table, &[&str]); 2] =
    [(NodeStats::TABLE, OF_NODES), (Events::TABLE, OF_EVENTS)];

/// An event with a correlation id.
struct Correlated {
    id: i64,
    role: Role,
}

enum Role {
    Call { end_ns: i64 },
    Work { start_ns: i64, group: Group },
}

pub(super) fn each_piece(
    ranking: &Ranking,
    context: &Context,
    visit: impl Fn(TimedRows) -> Result<()> + Sync,
) -> Result<()> {
    let columns = |table, own: &[&'static str]| {
        [&ops::columns_behind(&ranking.columns_of_ops(), table), own].concat()
    };
    context.scan.each_piece(
        NodeStats::TABLE,
        &columns(NodeStats::TABLE, OF_NODES),
        |batch| visit(of_nodes(batch, ranking, context)?),
        Ok,
    )?;
    by_profile::each_profile(
        Events::TABLE,
        &columns(Events::TABLE, OF_EVENTS),
        &context.scan,
        |batch| correlated_events(batch, ranking, context),
        |profile| visit(of_launches(&profile)),
    )
}

fn of_nodes(nodes: &Batch, ranking: &Ranking, context: &Context) -> Result<TimedRows> {
    let labelled = TimedRows::of_ops(&ops::with_view_columns(nodes), ranking, context)?;
    let queued = ints(nodes, "queued_ns")?;
    let mut is_used = vec![false; labelled.groups.len()];
    let (mut group_of_row, mut times_ns) = (Vec::new(), Vec::new());
    for (row, group) in labelled.group_of_row.into_iter().enumerate() {
        if let Some(queued_ns) = queued.get(row) {
            is_used[group as usize] = true;
            group_of_row.push(group);
            times_ns.push(queued_ns);
        }
    }
    let groups = labelled.groups.into_iter().zip(is_used);
    let groups = groups.map(|(group, is_used)| group.filter(|_| is_used));
    Ok(delays(groups.collect(), group_of_row, times_ns))
}

fn correlated_events(
    events: &Batch,
    ranking: &Ranking,
    context: &Context,
) -> Result<Vec<ProfileRows<Correlated>>> {
    let ids = ints(events, "correlation_id")?;
    if ids.is_null() {
        return Ok(Vec::new());
    }
    let labelled = TimedRows::of_ops(&ops::with_view_columns(events), ranking, context)?;
    let (starts, durations) = (ints(events, "start_ns")?, ints(events, "duration_ns")?);
    let mut on_host = Mapped::of(events, "plane", |plane| plane.map(is_host_plane))?;
    let mut is_copy = Mapped::of(events, "kind", |kind| {
        kind.is_none_or(|kind| kind == Kind::Duplicate.name())
    })?;

    by_profile::split(events, "plane", context, |row| {
        let id = ids.get(row).filter(|_| !is_copy.get(row))?;
        let role = if on_host.get(row)? {
            Role::Call {
                end_ns: end_ns(starts.get(row), durations.get(row))?,
            }
        } else {
            Role::Work {
                start_ns: starts.get(row)?,
                group: labelled.groups[labelled.group_of_row[row] as usize]?,
            }
        };
        Some(Correlated { id, role })
    })
}

/// From the end of the last call with an id to the start of each piece of work with it.
fn of_launches(profile: &ProfileRows<Correlated>) -> TimedRows {
    let events = profile.by_place.values().flatten();
    let mut launched_ns = HashMap::<i64, i64>::default();
    for event in events.clone() {
        if let Role::Call { end_ns } = event.role {
            let latest_ns = launched_ns.entry(event.id).or_insert(end_ns);
            *latest_ns = end_ns.max(*latest_ns);
        }
    }
    let mut number_of_group = HashMap::default();
    let (mut groups, mut group_of_row, mut times_ns) = (Vec::new(), Vec::new(), Vec::new());
    for event in events {
        if let Role::Work { start_ns, group } = event.role
            && let Some(launched_ns) = launched_ns.get(&event.id)
        {
            group_of_row.push(*number_of_group.entry(group).or_insert_with(|| {
                groups.push(Some(group));
                groups.len() as u32 - 1
            }));
            times_ns.push(start_ns.saturating_sub(*launched_ns).max(0));
        }
    }
    delays(groups, group_of_row, times_ns)
}

fn delays(groups: Vec<Option<Group>>, group_of_row: Vec<u32>, times_ns: Vec<i64>) -> TimedRows {
    TimedRows {
        groups,
        group_of_row,
        times_ns: IntColumn::from_values(times_ns),
        occurrences: IntColumn::NULL,
    }
}
