//! An execution's own row in `node_stats`, and its row in `transfers` if it moves a tensor.

use super::classify::Transfer;
use super::timing::Timing;
use super::view::Execution;
use crate::formats::Keys;
use crate::tables::shared::TransferRow;
use crate::tables::step_stats::NodeStatsRow;
use crate::tables::{Rows, Sym};

/// The columns that all rows of one execution share.
#[derive(Clone, Copy)]
pub(super) struct ExecutionKeys {
    pub profile: Keys,
    pub exec_id: i64,
    pub host: Sym,
    pub device: Sym,
    pub node_name: Sym,
}

/// The columns of an execution that are not plain copies of its fields.
pub(super) struct DerivedColumns {
    pub device_name: Sym,
    pub op_name: Sym,
    pub op_type: Sym,
    pub kind: Sym,
    pub label: Sym,
    pub thread_name: Sym,
    pub timing: Timing,
}

#[inline(always)]
pub(super) fn push_node_stats(
    execution: &Execution<'_>,
    keys: &ExecutionKeys,
    derived: &DerivedColumns,
    rows: &mut Rows,
) {
    let header = &execution.header;
    let stats = header.memory_stats.as_ref();
    rows.tables.node_stats.push(NodeStatsRow {
        run: keys.profile.run,
        profile_id: keys.profile.profile_id,
        step: keys.profile.step,
        exec_id: keys.exec_id,
        host: keys.host,
        device: keys.device,
        device_name: derived.device_name,
        node_name: keys.node_name,
        op_name: derived.op_name,
        op_type: derived.op_type,
        kind: derived.kind,
        start_ns: derived.timing.start_ns,
        duration_ns: derived.timing.duration_ns,
        queued_ns: derived.timing.queued_ns,
        all_start_micros: header.micros.all_start,
        op_start_rel_micros: header.micros.op_start_rel,
        op_end_rel_micros: header.micros.op_end_rel,
        all_end_rel_micros: header.micros.all_end_rel,
        scheduled_micros: header.micros.scheduled,
        all_start_nanos: header.nanos.all_start,
        op_start_rel_nanos: header.nanos.op_start_rel,
        op_end_rel_nanos: header.nanos.op_end_rel,
        all_end_rel_nanos: header.nanos.all_end_rel,
        scheduled_nanos: header.nanos.scheduled,
        timeline_label: derived.label,
        thread_id: header.thread_id.into(),
        thread_name: derived.thread_name,
        temp_memory_size: stats.map(|stats| stats.temp_bytes),
        persistent_memory_size: stats.map(|stats| stats.persistent_bytes),
        persistent_tensor_alloc_ids: stats.map(|_| &execution.persistent_ids[..]),
        device_temp_memory_size: stats.map(|stats| stats.device_temp_bytes),
        device_persistent_memory_size: stats.map(|stats| stats.device_persistent_bytes),
        device_persistent_tensor_alloc_ids: stats.map(|_| &execution.device_persistent_ids[..]),
    });
}

pub(super) fn push_transfer(
    execution: &Execution<'_>,
    keys: &ExecutionKeys,
    derived: &DerivedColumns,
    transfer: Transfer,
    rows: &mut Rows,
) {
    // An RPC's label rounds a large size, but its first output has the exact one (TensorFlow,
    // tensorflow/core/distributed_runtime/worker_cache_logger.cc).
    let received_bytes = execution
        .outputs
        .first()
        .and_then(|output| output.buffer)
        .map(|buffer| buffer.requested_bytes)
        .filter(|size| *size >= 0);
    rows.tables.transfers.push(TransferRow {
        run: keys.profile.run,
        profile_id: keys.profile.profile_id,
        step: keys.profile.step,
        step_index: Some(0),
        exec_id: Some(keys.exec_id),
        event_id: None,
        host: keys.host,
        device: keys.device,
        name: derived.op_name,
        direction: transfer.direction,
        source_device: transfer.source_device,
        size_bytes: received_bytes.or(transfer.size_bytes),
        start_ns: derived.timing.start_ns,
        duration_ns: derived.timing.duration_ns,
    });
}
