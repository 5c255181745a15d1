//! The `kind` of an event: what sort of work it is, if any.

use super::launches::Launch;
use crate::formats::names::copy::Memcpy;
use crate::formats::names::op;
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

/// The kind that an op's names imply. `hlo` is its HLO category, or else its HLO name. That counts
/// before the framework op, since one framework op can compile to instructions of several kinds.
pub(super) fn by_names(hlo: Option<&str>, framework_type: Option<&str>) -> Kind {
    if let Some(hlo) = hlo {
        op::kind_of_hlo(hlo)
    } else if let Some(op_type) = framework_type {
        op::kind_of_type(op_type)
    } else {
        Kind::Compute
    }
}

/// The kind of work on a GPU, where what ran says more than the op that it ran for.
pub(super) fn on_gpu(work: GpuWork, event_name: &str, kind_by_names: Kind) -> Kind {
    match (work, kind_by_names) {
        (GpuWork::Copy(_), _) => Kind::Transfer,
        (GpuWork::Kernel, _) if op::is_collective_kernel(event_name) => Kind::Collective,
        // A kernel computes, even if the op behind it receives a tensor or fetches input.
        (_, Kind::Transfer | Kind::Input) => Kind::Compute,
        (_, kind) => kind,
    }
}

/// The kind of an event once the second pass has found whether it queued work for a device.
#[inline(always)]
pub(crate) fn with_launch(kind: Kind, launch: Launch) -> Kind {
    // Fetching input can involve a copy, but the time is still spent waiting for input.
    if launch == Launch::Nothing || kind == Kind::Input {
        kind
    } else {
        Kind::Launch
    }
}
