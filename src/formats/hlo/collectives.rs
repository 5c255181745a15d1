//! Instructions that several devices run together.

use super::module::Instruction;
use super::shape;
use crate::proto::xla::{MeshAxesReplicaGroupListProto, ReplicaGroup};

const COLLECTIVES: &[&str] = &[
    "all-reduce",
    "all-gather",
    "reduce-scatter",
    "all-to-all",
    "collective-permute",
    "collective-broadcast",
];

/// The half that ends in `-done` moves nothing more, and so is none.
pub(super) fn is_collective(opcode: &str) -> bool {
    COLLECTIVES.contains(&opcode.strip_suffix("-start").unwrap_or(opcode))
}

/// XLA has had five ways of writing the groups. With none, all devices are one group.
pub(super) fn group_size(collective: &Instruction) -> Option<i64> {
    let details = collective.details.as_deref()?;
    let list = details.collective_device_list.as_ref();
    let of_first = |groups: &[ReplicaGroup]| Some(groups.first()?.replica_ids.len() as i64);
    let iota = details.iota_collective_device_list;
    let size = of_first(&details.replica_groups)
        .or_else(|| of_first(&list?.replica_groups))
        .or_else(|| {
            Some(
                iota.or_else(|| list?.iota_replica_group_list)?
                    .num_devices_per_group,
            )
        })
        .or_else(|| of_mesh_axes(details.mesh_axes_replica_group_list.as_ref()?));
    size.filter(|size| *size > 0)
}

fn of_mesh_axes(groups: &MeshAxesReplicaGroupListProto) -> Option<i64> {
    let mesh_axes = &groups.mesh.as_ref()?.axes;
    let mut sizes = Vec::new();
    for axis in &groups.axes {
        let whole = mesh_axes.get(usize::try_from(axis.mesh_axis_index).ok()?)?;
        sizes.push(axis.sub_axis_info.map_or(whole.size, |part| part.size));
    }
    shape::product(sizes)
}
