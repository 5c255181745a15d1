//! The columns that are drawn, as one struct for a row of each table.
//!
//! A field has the name of its column, and is `None` where that is NULL. This is all that the
//! drawing sees of a profile, so a format that fills these tables needs no code here.

use crate::error::Result;
use crate::tables::shared::{Allocations, Steps};
use crate::tables::step_stats::NodeStats;
use crate::tables::xspace::Events;
use crate::tables::{Batch, Builder, Columns, Wanted};

pub(super) fn wanted() -> Wanted {
    let mut wanted = Wanted::default();
    STEPS.want(Steps::TABLE, &mut wanted);
    NODE_STATS.want(NodeStats::TABLE, &mut wanted);
    EVENTS.want(Events::TABLE, &mut wanted);
    ALLOCATIONS.want(Allocations::TABLE, &mut wanted);
    wanted
}

/// Whether a row of this `kind` repeats work that another row records. It is not drawn.
pub(super) fn is_duplicate(kind: Option<&str>) -> bool {
    kind == Some("duplicate")
}

/// Joins `events` to `lines`. A `line_index` counts through all the planes of its profile.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LineKey {
    pub profile_id: i64,
    pub line_index: Option<i64>,
}

/// The columns that place a slice in time. `steps`, `node_stats` and `events` all have them.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub profile_id: Option<i64>,
    pub step: Option<i64>,
    pub start_ns: Option<i64>,
    pub duration_ns: Option<i64>,
}

const STEPS: Columns<4, 2> = Columns {
    ints: ["profile_id", "step", "start_ns", "duration_ns"],
    texts: ["host", "name"],
};

/// A row of `steps`.
pub(super) struct StepToDraw<'a> {
    pub timing: Timing,
    pub host: Option<&'a str>,
    pub name: Option<&'a str>,
}

pub(super) fn read_steps(
    batch: &Batch,
    mut visit: impl FnMut(&StepToDraw<'_>) -> Result<()>,
) -> Result<()> {
    STEPS.read(batch, |ints, texts| {
        let [profile_id, step, start_ns, duration_ns] = ints;
        let [host, name] = texts;
        visit(&StepToDraw {
            timing: Timing {
                profile_id,
                step,
                start_ns,
                duration_ns,
            },
            host,
            name,
        })
    })
}

const NODE_STATS: Columns<7, 8> = Columns {
    ints: [
        "profile_id",
        "step",
        "start_ns",
        "duration_ns",
        "exec_id",
        "thread_id",
        "queued_ns",
    ],
    texts: [
        "host",
        "device",
        "device_name",
        "thread_name",
        "op_name",
        "op_type",
        "kind",
        "timeline_label",
    ],
};

/// A row of `node_stats`.
pub(super) struct ExecutionToDraw<'a> {
    pub timing: Timing,
    pub exec_id: Option<i64>,
    pub thread_id: Option<i64>,
    pub queued_ns: Option<i64>,
    pub host: Option<&'a str>,
    pub device: Option<&'a str>,
    pub device_name: Option<&'a str>,
    pub thread_name: Option<&'a str>,
    pub op_name: Option<&'a str>,
    pub op_type: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub timeline_label: Option<&'a str>,
}

pub(super) fn read_executions(
    batch: &Batch,
    mut visit: impl FnMut(&ExecutionToDraw<'_>) -> Result<()>,
) -> Result<()> {
    NODE_STATS.read(batch, |ints, texts| {
        let [
            profile_id,
            step,
            start_ns,
            duration_ns,
            exec_id,
            thread_id,
            queued_ns,
        ] = ints;
        let [
            host,
            device,
            device_name,
            thread_name,
            op_name,
            op_type,
            kind,
            timeline_label,
        ] = texts;
        visit(&ExecutionToDraw {
            timing: Timing {
                profile_id,
                step,
                start_ns,
                duration_ns,
            },
            exec_id,
            thread_id,
            queued_ns,
            host,
            device,
            device_name,
            thread_name,
            op_name,
            op_type,
            kind,
            timeline_label,
        })
    })
}

const EVENTS: Columns<9, 10> = Columns {
    ints: [
        "profile_id",
        "step",
        "start_ns",
        "duration_ns",
        "event_id",
        "line_index",
        "flops",
        "bytes_accessed",
        "correlation_id",
    ],
    texts: [
        "host",
        "plane",
        "line",
        "op_name",
        "op_type",
        "kind",
        "tf_op_name",
        "hlo_module",
        "kernel_name",
        "tensor_shapes",
    ],
};

/// A row of `events`.
pub(super) struct EventToDraw<'a> {
    pub timing: Timing,
    pub event_id: Option<i64>,
    pub line_index: Option<i64>,
    pub flops: Option<i64>,
    pub bytes_accessed: Option<i64>,
    pub correlation_id: Option<i64>,
    pub host: Option<&'a str>,
    pub plane: Option<&'a str>,
    pub line: Option<&'a str>,
    pub op_name: Option<&'a str>,
    pub op_type: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub tf_op_name: Option<&'a str>,
    pub hlo_module: Option<&'a str>,
    pub kernel_name: Option<&'a str>,
    pub tensor_shapes: Option<&'a str>,
}

pub(super) fn read_events(
    batch: &Batch,
    mut visit: impl FnMut(&EventToDraw<'_>) -> Result<()>,
) -> Result<()> {
    EVENTS.read(batch, |ints, texts| {
        let [
            profile_id,
            step,
            start_ns,
            duration_ns,
            event_id,
            line_index,
            flops,
            bytes_accessed,
            correlation_id,
        ] = ints;
        let [
            host,
            plane,
            line,
            op_name,
            op_type,
            kind,
            tf_op_name,
            hlo_module,
            kernel_name,
            tensor_shapes,
        ] = texts;
        visit(&EventToDraw {
            timing: Timing {
                profile_id,
                step,
                start_ns,
                duration_ns,
            },
            event_id,
            line_index,
            flops,
            bytes_accessed,
            correlation_id,
            host,
            plane,
            line,
            op_name,
            op_type,
            kind,
            tf_op_name,
            hlo_module,
            kernel_name,
            tensor_shapes,
        })
    })
}

const ALLOCATIONS: Columns<5, 3> = Columns {
    ints: [
        "profile_id",
        "step",
        "time_ns",
        "alloc_bytes",
        "bytes_in_use",
    ],
    texts: ["host", "allocator_name", "device"],
};

/// A row of `allocations`.
pub(super) struct AllocationToDraw<'a> {
    pub profile_id: Option<i64>,
    pub step: Option<i64>,
    pub time_ns: Option<i64>,
    pub alloc_bytes: Option<i64>,
    pub bytes_in_use: Option<i64>,
    pub host: Option<&'a str>,
    pub allocator_name: Option<&'a str>,
    pub device: Option<&'a str>,
}

pub(super) fn read_allocations(
    batch: &Batch,
    mut visit: impl FnMut(&AllocationToDraw<'_>) -> Result<()>,
) -> Result<()> {
    ALLOCATIONS.read(batch, |ints, texts| {
        let [profile_id, step, time_ns, alloc_bytes, bytes_in_use] = ints;
        let [host, allocator_name, device] = texts;
        visit(&AllocationToDraw {
            profile_id,
            step,
            time_ns,
            alloc_bytes,
            bytes_in_use,
            host,
            allocator_name,
            device,
        })
    })
}
