//! Picks the collectives out of the ops: `queries/_collective_ops.sql`.

use super::context::{Context, SharedTable, ints, op_kinds};
use super::{Kernel, Output};
use crate::error::Result;
use crate::tables::declare::table;
use crate::tables::{Batch, Kind};

table! {
    /// The rows of `queries/_collective_ops.sql`.
    collective_ops: CollectiveRow, CollectiveOps {
        profile_id: OptInt,
        step_index: OptInt,
        host: Text,
        device: Text,
        name: Text,
        op_type: Text,
        collective: Text,
        collective_bytes: OptInt,
        group_size: OptInt,
        process_group: Text,
        start_ns: Int,
        duration_ns: Int,
    }
}

pub(super) const COLUMNS_OF_OPS: &[&str] = &[
    "profile_id",
    "step_index",
    "host",
    "device",
    "kind",
    "name",
    "op_type",
    "collective",
    "collective_bytes",
    "group_size",
    "process_group",
    "start_ns",
    "duration_ns",
];

#[derive(Default)]
pub(super) struct ListCollectives(SharedTable<CollectiveOps>);

impl Kernel for ListCollectives {
    fn visit_ops(&self, ops: &Batch, context: &Context) -> Result<()> {
        let mut kinds = op_kinds(ops)?;
        let (profile_ids, step_indices) = (ints(ops, "profile_id")?, ints(ops, "step_index")?);
        let (starts, durations) = (ints(ops, "start_ns")?, ints(ops, "duration_ns")?);
        let (sizes, group_sizes) = (ints(ops, "collective_bytes")?, ints(ops, "group_size")?);
        let (mut hosts, mut devices) = (context.syms(ops, "host")?, context.syms(ops, "device")?);
        let (mut names, mut op_types) = (context.syms(ops, "name")?, context.syms(ops, "op_type")?);
        let mut collectives = context.syms(ops, "collective")?;
        let mut groups = context.syms(ops, "process_group")?;

        let read_row = |row| {
            Some(CollectiveRow {
                profile_id: profile_ids.get(row),
                step_index: step_indices.get(row),
                host: hosts.get(row),
                device: devices.get(row),
                name: names.get(row),
                op_type: op_types.get(row),
                collective: collectives.get(row),
                collective_bytes: sizes.get(row),
                group_size: group_sizes.get(row),
                process_group: groups.get(row),
                start_ns: starts.get(row)?,
                duration_ns: durations.get(row)?,
            })
        };
        let found = (0..ops.rows).filter(|row| kinds.get(*row) == Some(Kind::Collective));
        let rows: Vec<_> = found.filter_map(read_row).collect();
        let mut table = self.0.room_for(rows.len(), context)?;
        rows.into_iter().for_each(|row| table.push(row));
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Context) -> Result<Box<dyn Output>> {
        Ok(self.0.into_output())
    }
}
