//! Tells ops from the other events.

use crate::formats::names::op;
use crate::formats::xspace::decode::{Event, KnownStat, LineRole, NameClass, StatSet, Timeline};

/// The GPU tracer gives one of these to each kernel, copy and memset (XLA,
/// xla/backends/profiler/gpu/cupti_collector.cc).
const GPU_WORK_DETAILS: StatSet = StatSet::of(&[
    KnownStat::KernelDetails,
    KnownStat::MemcpyDetails,
    KnownStat::MemsetDetails,
]);

/// Whether the event is work, and so a row of `ops`.
#[inline(always)]
pub(crate) fn is_op(timeline: &Timeline<'_>, event: &Event<'_>) -> bool {
    let name_class = timeline.name_class(event);
    if name_class.is_allocator_event() || name_class == NameClass::EndMarker {
        return false;
    }
    match timeline.role {
        LineRole::GpuStream | LineRole::HloOps => true,
        LineRole::GpuOther => event.known.has_any(GPU_WORK_DETAILS),
        // XProf too knows a host's ops by their name or by their `tf_op` (XProf,
        // xprof/convert/xplane_to_op_metrics_db.cc).
        LineRole::HostThread => name_class == NameClass::FrameworkOp || has_op_in_stats(event),
        LineRole::Modules | LineRole::Steps | LineRole::Other => false,
    }
}

#[inline(always)]
fn has_op_in_stats(event: &Event<'_>) -> bool {
    // The ops that XLA runs on a CPU have an `hlo_op` and no `tf_op`.
    if event.known.raw_text(KnownStat::HloOp).is_some() {
        return true;
    }
    match event.known.text(KnownStat::TfOp) {
        Some(tf_op) => op::parse(&tf_op).is_some(),
        None => false,
    }
}
