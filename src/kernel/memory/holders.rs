//! Allocation records with who made them, for the few profiles that a kernel looks at closely.

use foldhash::HashSet;

use crate::display::units;
use crate::error::Result;
use crate::kernel::by_profile::{self, ProfileRows};
use crate::kernel::context::{Context, ints};
use crate::tables::shared::Allocations;
use crate::tables::{Batch, Builder, Strings, Sym};

pub(crate) const HOLDER_COLUMNS: &[&str] = &[
    "profile_id",
    "host",
    "allocator_name",
    "time_ns",
    "alloc_bytes",
    "bytes_in_use",
    "addr",
    "node_name",
    "scope",
    "source_file",
    "source_line",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Holder {
    pub op: Sym,
    pub scope: Sym,
    pub source_file: Sym,
    pub source_line: Option<i64>,
}

impl Holder {
    /// JAX names no op.
    pub(super) fn is_named(&self) -> bool {
        self.op.or(self.scope).or(self.source_file) != Sym::NULL
    }

    /// Its modules, or else the scopes in the name of its op, or else that name.
    pub(super) fn scope<'a>(&self, names: &'a Strings) -> &'a str {
        let op = names.get(self.op);
        match self.scope {
            Sym::NULL => op.rsplit_once('/').map_or(op, |(scopes, _)| scopes),
            scope => names.get(scope),
        }
    }

    /// `name`, and the source line if there is one.
    pub(super) fn with_line(&self, name: &str, names: &Strings) -> String {
        if self.source_file == Sym::NULL {
            return name.to_owned();
        }
        let line = units::source_line(names.get(self.source_file), self.source_line);
        match name {
            "" => line,
            name => format!("{name} ({line})"),
        }
    }
}

/// An allocation, or a free with the holder of what it frees.
pub(super) struct Change {
    pub time_ns: i64,
    pub bytes: i64,
    pub bytes_in_use: Option<i64>,
    pub address: Option<i64>,
    pub holder: Holder,
}

/// Visits each of these profiles, with the changes of each allocator in order of time.
pub(super) fn each_profile(
    profile_ids: &HashSet<i64>,
    context: &Context,
    visit: impl Fn(&ProfileRows<Change>) -> Result<()> + Sync,
) -> Result<()> {
    if profile_ids.is_empty() {
        return Ok(());
    }
    let is_wanted = |id: Option<i64>| id.is_some_and(|id| profile_ids.contains(&id));
    let scan = context
        .scan
        .narrowed(&[Allocations::TABLE], &["profile_id"], |piece| {
            Ok(ints(piece, "profile_id")?
                .runs(0..piece.rows)
                .any(|(_, id)| is_wanted(id)))
        })?;
    let split = |batch: &Batch| {
        let (ids, times) = (ints(batch, "profile_id")?, ints(batch, "time_ns")?);
        let (sizes, gauges) = (ints(batch, "alloc_bytes")?, ints(batch, "bytes_in_use")?);
        let (addresses, lines) = (ints(batch, "addr")?, ints(batch, "source_line")?);
        let (mut ops, mut scopes) = (
            context.syms(batch, "node_name")?,
            context.syms(batch, "scope")?,
        );
        let mut files = context.syms(batch, "source_file")?;
        by_profile::split(batch, "allocator_name", context, |row| {
            Some(Change {
                time_ns: times.get(row).filter(|_| is_wanted(ids.get(row)))?,
                bytes: sizes.get(row)?,
                bytes_in_use: gauges.get(row),
                address: addresses.get(row),
                holder: Holder {
                    op: ops.get(row),
                    scope: scopes.get(row),
                    source_file: files.get(row),
                    source_line: lines.get(row),
                },
            })
        })
    };
    by_profile::each_profile(
        Allocations::TABLE,
        HOLDER_COLUMNS,
        &scan,
        split,
        |mut profile: ProfileRows<Change>| {
            for changes in profile.by_place.values_mut() {
                changes.sort_by_key(|change| change.time_ns);
            }
            visit(&profile)
        },
    )
}
