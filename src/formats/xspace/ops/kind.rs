//! The `kind` of an event: what sort of work it is, if any.

use crate::formats::names::copy::Memcpy;
use crate::formats::names::kind;
use crate::formats::timing::nesting::{Launch, PlacedEvent};
use crate::formats::xspace::decode::{Event, KnownStat};
use crate::tables::Kind;

/// What an op on a GPU does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum GpuWork {
    Kernel,
    Copy(Memcpy),
    Memset,
}

impl GpuWork {
    /// The tracer names a kernel's event after the kernel, and any other after its type, such as
    /// `MemcpyH2D` or `Memset` (XLA, xla/backends/profiler/gpu/cupti_collector.cc).
    pub(super) fn of(event_name: &str, event: &Event<'_>) -> GpuWork {
        if let Some(copy) = Memcpy::find(event_name) {
            GpuWork::Copy(copy)
        } else if event.known.has(KnownStat::MemcpyDetails) {
            GpuWork::Copy(Memcpy::UNDIRECTED)
        } else if event_name.starts_with("Memset") || event.known.has(KnownStat::MemsetDetails) {
            GpuWork::Memset
        } else {
            GpuWork::Kernel
        }
    }
}

/// The kind that an op's names imply. The HLO instruction counts before the framework op, since one
/// framework op can compile to instructions of several kinds.
pub(super) fn by_names(
    hlo_category: Option<&str>,
    hlo_op: Option<&str>,
    framework_type: Option<&str>,
) -> Kind {
    if hlo_category.is_some() || hlo_op.is_some() {
        kind::kind_of_hlo(hlo_category, hlo_op)
    } else {
        framework_type.map_or(Kind::Compute, kind::kind_of_type)
    }
}

/// The kind of work on a GPU, where what ran says more than the op that it ran for.
pub(super) fn on_gpu(work: GpuWork, event_name: &str, kind_by_names: Kind) -> Kind {
    match (work, kind_by_names) {
        (GpuWork::Copy(_), _) => Kind::Transfer,
        (GpuWork::Kernel, _) if kind::is_collective_kernel(event_name) => Kind::Collective,
        // A kernel computes, even if the op behind it receives a tensor or fetches input.
        (_, Kind::Transfer | Kind::Input) => Kind::Compute,
        (_, kind) => kind,
    }
}

/// The kind of an event once the second pass has found where it ran, and what it queued.
#[inline(always)]
pub(crate) fn in_place(kind: Kind, placed: &PlacedEvent) -> Kind {
    match kind {
        // Fetching input can involve a copy, but the time is still spent on input.
        Kind::Input => kind,
        Kind::Compute | Kind::Transfer if placed.is_in_pipeline => Kind::Input,
        Kind::Span => kind,
        _ if placed.launch != Launch::Nothing => Kind::Launch,
        _ => kind,
    }
}
