//! Gathers what the threads of a profile's host did.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::role::{self, Role};
use crate::error::Result;
use crate::kernel::contents::is_host_plane;
use crate::kernel::context::{Context, Mapped, ints, texts};
use crate::kernel::steps::{Step, end_ns};
use crate::kernel::sweep::Interval;
use crate::query::Reservation;
use crate::tables::xspace::Events;
use crate::tables::{Batch, Builder, IntColumn, Kind, Sym, TextColumn};

/// What is read of `events`, besides the columns of all work.
pub(crate) const HOST_COLUMNS: &[&str] = &[
    "plane",
    "line",
    "plane_index",
    "line_index",
    "name",
    "category",
];

#[derive(Clone, Copy)]
pub(super) struct HostEvent {
    pub time: Interval,
    pub role: Role,
    /// Its name for people.
    pub name: Sym,
}

/// A `plane_index` and a `line_index`.
type ThreadId = (Option<i64>, Option<i64>);

pub(crate) struct HostEvents {
    /// The events of each thread are in order of time, the outer first.
    pub(super) threads: BTreeMap<ThreadId, Vec<HostEvent>>,
    /// The ops of kind `launch`, which a framework's own threads run too.
    pub(super) launches: Vec<Interval>,
    memory: Reservation,
}

impl HostEvents {
    /// A list is copied as it grows, and then turned into tracks.
    fn size_bytes(&self) -> usize {
        let events = self.threads.values().map(|events| size_of_val(&events[..]));
        3 * (events.sum::<usize>() + size_of_val(&self.launches[..]))
    }

    pub(crate) fn append(&mut self, later: HostEvents) -> Result<()> {
        self.memory.grow(later.size_bytes())?;
        self.launches.extend(later.launches);
        for (id, events) in later.threads {
            self.threads.entry(id).or_default().extend(events);
        }
        Ok(())
    }

    /// Orders the events, and takes out the annotations that only mark steps or epochs.
    pub(crate) fn settle(&mut self, steps: &[Step]) {
        let mut markers: Vec<_> = steps.iter().filter_map(Step::marker).collect();
        markers.sort_by_key(|marker| marker.start_ns);
        let marks_steps = |time: Interval| {
            let later = &markers[markers.partition_point(|it| it.start_ns < time.start_ns)..];
            later.first() == Some(&time) || later.get(1).is_some_and(|it| it.end_ns <= time.end_ns)
        };
        for events in self.threads.values_mut() {
            events.retain(|event| event.role != Role::Annotation || !marks_steps(event.time));
            events.sort_by_key(|event| (event.time.start_ns, std::cmp::Reverse(event.time.end_ns)));
        }
    }

    pub(super) fn events(&self) -> impl Iterator<Item = &HostEvent> {
        self.threads.values().flatten()
    }

    /// The thread that runs the job's loop: of those that dispatch work, the one with the most of
    /// the program's own events. PyTorch's backward thread dispatches more, but has none of those.
    pub(super) fn main_thread(&self) -> Option<ThreadId> {
        let weight = |events: &[HostEvent]| {
            let count = |test: fn(Role) -> bool| events.iter().filter(|it| test(it.role)).count();
            let dispatch_count = count(Role::is_dispatch);
            (dispatch_count > 0, count(Role::is_own), dispatch_count)
        };
        let threads = self.threads.iter();
        threads
            .max_by_key(|(_, events)| weight(events))
            .map(|(id, _)| *id)
    }
}

/// TensorFlow and XLA name every thread that they start so (TensorFlow, tsl/platform/threadpool.cc).
fn is_pool_thread(line: &str) -> bool {
    line.starts_with("tf_")
}

/// Reads the host events of one piece of a table that feeds `ops`.
pub(crate) struct HostReader<'a> {
    starts: IntColumn,
    durations: IntColumn,
    kinds: Mapped<Option<Kind>, KindOf>,
    /// Only `events` has threads.
    threads: Option<ThreadColumns>,
    context: &'a Context,
}

type KindOf = fn(Option<&str>) -> Option<Kind>;

struct ThreadColumns {
    plane_indices: IntColumn,
    line_indices: IntColumn,
    planes: TextColumn,
    lines: TextColumn,
    roles: Roles,
}

impl<'a> HostReader<'a> {
    /// `ops` is the piece with the columns of the view.
    pub(crate) fn of(piece: &Batch, ops: &Batch, context: &'a Context) -> Result<HostReader<'a>> {
        let threads = || -> Result<ThreadColumns> {
            Ok(ThreadColumns {
                plane_indices: ints(piece, "plane_index")?,
                line_indices: ints(piece, "line_index")?,
                planes: texts(piece, "plane")?,
                lines: texts(piece, "line")?,
                roles: Roles::of(piece)?,
            })
        };
        let kind_of: KindOf = |kind| Kind::named(kind?);
        Ok(HostReader {
            starts: ints(ops, "start_ns")?,
            durations: ints(ops, "duration_ns")?,
            kinds: Mapped::of(ops, "kind", kind_of)?,
            threads: (piece.table.name == Events::TABLE.name)
                .then(threads)
                .transpose()?,
            context,
        })
    }

    /// The rows are of one profile.
    pub(crate) fn read(&mut self, rows: Range<usize>) -> Result<HostEvents> {
        let HostReader {
            starts,
            durations,
            kinds,
            context,
            ..
        } = self;
        let time_of = |row| {
            Some(Interval {
                start_ns: starts.get(row)?,
                end_ns: end_ns(starts.get(row), durations.get(row).filter(|it| *it > 0))?,
            })
        };
        let launches = rows
            .clone()
            .filter(|row| kinds.get(*row) == Some(Kind::Launch));
        let mut host = HostEvents {
            threads: BTreeMap::new(),
            launches: launches.filter_map(time_of).collect(),
            memory: context.scan.reserve("the host events of one profile"),
        };
        if let Some(columns) = &mut self.threads {
            for (rows, plane_index) in columns.plane_indices.runs(rows) {
                if !columns.planes.get(rows.start).is_some_and(is_host_plane) {
                    continue;
                }
                for (rows, line_index) in columns.line_indices.runs(rows) {
                    let is_pool = columns.lines.get(rows.start).is_some_and(is_pool_thread);
                    let read_row = |row| {
                        let kind = kinds.get(row).filter(|kind| *kind != Kind::Duplicate)?;
                        let (role, name) = columns.roles.get(row, kind.is_op(), context)?;
                        let time = time_of(row).filter(|_| !is_pool || role == Role::Sync)?;
                        Some(HostEvent { time, role, name })
                    };
                    let thread = host.threads.entry((plane_index, line_index)).or_default();
                    thread.extend(rows.filter_map(read_row));
                }
            }
            host.threads.retain(|_, events| !events.is_empty());
        }
        host.memory.grow(host.size_bytes())?;
        Ok(host)
    }
}

/// The role of each row, which is worked out once for each name.
struct Roles {
    names: TextColumn,
    categories: TextColumn,
    /// By the key of the name.
    latest: Vec<Option<(Variant, (Role, Sym))>>,
    known: HashMap<(usize, Variant), (Role, Sym)>,
}

/// The key of a category, and whether the event is an op.
type Variant = (usize, bool);

impl Roles {
    fn of(events: &Batch) -> Result<Roles> {
        let names = texts(events, "name")?;
        Ok(Roles {
            latest: vec![None; names.key_count()],
            names,
            categories: texts(events, "category")?,
            known: HashMap::default(),
        })
    }

    #[inline]
    fn get(&mut self, row: usize, is_op: bool, context: &Context) -> Option<(Role, Sym)> {
        let (name_key, variant) = (self.names.key(row), (self.categories.key(row), is_op));
        if let Some((_, found)) = self.latest[name_key].filter(|(seen, _)| *seen == variant) {
            return Some(found);
        }
        let name = self.names.get(row)?;
        let found = *self.known.entry((name_key, variant)).or_insert_with(|| {
            let (role, title) = role::of(name, self.categories.get(row), is_op);
            (role, context.names().intern(&*title))
        });
        self.latest[name_key] = Some((variant, found));
        Some(found)
    }
}
