//! What the large tables hold: `queries/_bulk_facts.sql` and `queries/_used_devices.sql`.

use std::sync::Mutex;

use foldhash::HashSet;

use super::context::{Context, Mapped, SharedTable, ints, op_kinds, table_for, unlocked};
use super::{Groups, Kernel, Output};
use crate::error::Result;
use crate::parallel::lock;
use crate::tables::declare::table;
use crate::tables::shared::Allocations;
use crate::tables::step_stats::{NodeMemory, NodeStats};
use crate::tables::xspace::Events;
use crate::tables::{Batch, Builder, Kind, Sym, Table};

table! {
    /// The rows of `queries/_bulk_facts.sql`.
    bulk_facts: FactRow, BulkFacts {
        profile_id: OptInt,
        fact: Text,
        n: Int,
    }
}

table! {
    /// The rows of `queries/_used_devices.sql`.
    used_devices: UsedDeviceRow, UsedDevices {
        run: Text,
        host: Text,
        device: Text,
    }
}

pub(super) const FACT_COLUMNS_OF_OPS: &[&str] = &[
    "profile_id",
    "kind",
    "flops",
    "bytes_accessed",
    "source_file",
];
pub(super) const DEVICE_COLUMNS_OF_OPS: &[&str] = &["run", "host", "device", "kind"];

const ALLOCATIONS: (&Table, &[&str]) = (Allocations::TABLE, &["profile_id"]);
const GAUGES: (&Table, &[&str]) = (NodeMemory::TABLE, &["profile_id", "allocator_bytes_in_use"]);
const QUEUED_NODES: (&Table, &[&str]) = (NodeStats::TABLE, &["profile_id", "queued_ns"]);
const CALLS: (&Table, &[&str]) = (Events::TABLE, &["profile_id", "correlation_id", "plane"]);
/// What [`CountFacts`] reads besides the ops.
pub(super) const FACT_COLUMNS: [(&Table, &[&str]); 4] = [ALLOCATIONS, GAUGES, QUEUED_NODES, CALLS];

#[derive(Default)]
pub(super) struct CountFacts(SharedTable<BulkFacts>);

impl CountFacts {
    /// Counts a batch's rows by profile. `fact_of_row` gives a position in `facts`, or `None`.
    fn count<const N: usize>(
        &self,
        batch: &Batch,
        facts: [&str; N],
        context: &Context,
        mut fact_of_row: impl FnMut(usize) -> Option<usize>,
    ) -> Result<()> {
        let facts = facts.map(|fact| context.names().intern(fact));
        for (rows, profile_id) in ints(batch, "profile_id")?.runs(0..batch.rows) {
            let mut counts = [0; N];
            rows.filter_map(&mut fact_of_row)
                .for_each(|fact| counts[fact] += 1);
            for (fact, n) in facts.into_iter().zip(counts).filter(|(_, n)| *n > 0) {
                let row = FactRow {
                    profile_id,
                    fact,
                    n,
                };
                self.0.room_for(1, context)?.push(row);
            }
        }
        Ok(())
    }
}

impl Kernel for CountFacts {
    fn visit_ops(&self, ops: &Batch, context: &Context) -> Result<()> {
        let mut kinds = op_kinds(ops)?;
        let costs = [ints(ops, "flops")?, ints(ops, "bytes_accessed")?];
        let facts = [
            "launches",
            "input",
            "collectives",
            "copies",
            "flops",
            "compute",
        ];
        self.count(ops, facts, context, |row| {
            Some(match kinds.get(row)? {
                Kind::Launch => 0,
                Kind::Input => 1,
                Kind::Collective => 2,
                Kind::Transfer => 3,
                _ if costs.iter().any(|cost| cost.get(row) > Some(0)) => 4,
                _ => 5,
            })
        })?;
        let mut has_line = Mapped::of(ops, "source_file", |file| file.is_some())?;
        self.count(ops, ["lines"], context, |row| {
            (has_line.get(row) && kinds.get(row)? != Kind::Launch).then_some(0)
        })
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let each_piece = |(table, columns), count: &(dyn Fn(&Batch) -> Result<()> + Sync)| {
            context.scan.each_piece(table, columns, count, Ok)
        };
        each_piece(ALLOCATIONS, &|batch| {
            self.count(batch, ["allocations"], context, |_| Some(0))
        })?;
        each_piece(GAUGES, &|batch| {
            let gauges = ints(batch, "allocator_bytes_in_use")?;
            self.count(batch, ["gauges"], context, |row| {
                (gauges.get(row)? > 0).then_some(0)
            })
        })?;
        each_piece(QUEUED_NODES, &|batch| {
            let delays = ints(batch, "queued_ns")?;
            self.count(batch, ["queues"], context, |row| delays.get(row).map(|_| 0))
        })?;
        each_piece(CALLS, &|batch| {
            let ids = ints(batch, "correlation_id")?;
            let mut on_host = Mapped::of(batch, "plane", |plane| plane.is_some_and(is_host_plane))?;
            self.count(batch, ["calls"], context, |row| {
                (ids.get(row).is_some() && on_host.get(row)).then_some(0)
            })
        })?;
        Ok(self.0.into_output())
    }
}

pub(super) fn is_host_plane(name: &str) -> bool {
    name.starts_with("/host:")
}

#[derive(Default)]
pub(super) struct ListDevices(Mutex<HashSet<[Sym; 3]>>);

impl Kernel for ListDevices {
    fn visit_ops(&self, ops: &Batch, context: &Context) -> Result<()> {
        let mut kinds = op_kinds(ops)?;
        let (mut runs, mut hosts) = (context.syms(ops, "run")?, context.syms(ops, "host")?);
        let mut devices = context.syms(ops, "device")?;
        let groups = Groups::by(
            ops.rows,
            &devices.column,
            &[&kinds.column, &hosts.column, &runs.column],
        );
        for row in groups.examples().into_iter().flatten() {
            if kinds.get(row).is_some_and(|kind| kind != Kind::Launch) {
                let used = [runs.get(row), hosts.get(row), devices.get(row)];
                lock(&self.0).insert(used);
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let used = unlocked(self.0);
        let mut table = table_for::<UsedDevices>(used.len(), context)?;
        for [run, host, device] in used {
            table.push(UsedDeviceRow { run, host, device });
        }
        Ok(table)
    }
}
