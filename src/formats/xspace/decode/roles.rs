//! What a plane or a line holds, judged by its name and id.
//!
//! Unless a comment says otherwise, the names are XLA's, from
//! xla/tsl/profiler/utils/xplane_schema.cc.

use super::line::Line;
use crate::tables::device;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PlaneRole {
    Host,
    /// A GPU, or any other device that runs kernels on streams.
    Gpu,
    /// A TPU's main core or one of its SparseCores.
    Tpu,
    Other,
}

/// The role of the plane with this name, and the normalised name of its device.
pub(super) fn plane_role_and_device(plane_name: &str) -> (PlaneRole, Option<String>) {
    let Some(mut device) = device::normalise(plane_name) else {
        if is_host_tracer(plane_name) {
            return (PlaneRole::Host, Some("CPU:0".to_owned()));
        }
        return (PlaneRole::Other, None);
    };
    let role = if device.starts_with("TPU:") {
        PlaneRole::Tpu
    } else if device.starts_with("CPU:") {
        PlaneRole::Host
    } else if device.starts_with("CUSTOM:") || device.starts_with("TPU_") {
        PlaneRole::Other
    } else {
        PlaneRole::Gpu
    };
    // A SparseCore works beside its chip's main core. It counts as a device of its own, so that
    // the times of the two are not added up.
    if role == PlaneRole::Tpu
        && let Some(suffix_start) = plane_name.find(" SparseCore")
    {
        device.push_str(&plane_name[suffix_start..]);
    }
    (role, Some(device))
}

/// Whether a plane that names no device holds host threads, as `/host:python-tracer` does.
fn is_host_tracer(plane_name: &str) -> bool {
    let is_on_host = plane_name.starts_with("/host:") || plane_name == "Host Threads";
    is_on_host && plane_name != "/host:metadata"
}

/// What the events of a line are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum LineRole {
    /// A thread of the host, where ops are mixed with annotations and runtime calls.
    HostThread,
    /// A GPU stream, where every event is a kernel, a copy or a memset.
    GpuStream,
    /// Another line of a GPU, where only the events with launch details are work.
    GpuOther,
    /// The HLO instructions that a TPU ran.
    HloOps,
    /// The compiled programs that a device ran.
    Modules,
    /// The steps as a device saw them.
    Steps,
    Other,
}

/// What a line holds, and whether that is measured or derived.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct LineClass {
    pub role: LineRole,
    /// Whether XProf made the line out of other lines, so that its time must not count again.
    pub is_derived: bool,
}

/// The lines of a device that only restate its ops. The first two names are those in older files.
const DERIVED_LINE_NAMES: [&str; 5] = [
    "TensorFlow Ops",
    "TensorFlow Name Scope",
    "Framework Ops",
    "Framework Name Scope",
    "Source code",
];

/// Derived lines take their ids from a reserved range, compared as 32 bits (XLA,
/// `IsDerivedThreadId` in xla/tsl/profiler/utils/trace_utils.h). The range has grown from version
/// to version, always from the same start, so one wide enough for the latest serves for all.
const FIRST_DERIVED_LINE_ID: u32 = 0xdead_beef;
const DERIVED_LINE_ID_COUNT: u32 = 390;

impl Line<'_> {
    pub(crate) fn classify(&self, plane: PlaneRole) -> LineClass {
        let name = String::from_utf8_lossy(self.label());
        let role = self.role(plane, &name);
        // A TPU measures its ops, whatever id their line has.
        let is_derived = role != LineRole::HloOps && self.looks_derived(plane, &name);
        LineClass { role, is_derived }
    }

    fn role(&self, plane: PlaneRole, name: &str) -> LineRole {
        match (plane, name) {
            (PlaneRole::Host, _) if self.looks_derived(plane, name) => LineRole::Other,
            (PlaneRole::Host, _) => LineRole::HostThread,
            (_, "Steps") => LineRole::Steps,
            (_, "XLA Modules" | "Sparse Core Modules") => LineRole::Modules,
            (PlaneRole::Tpu, "XLA Ops" | "Sparse Core Ops") => LineRole::HloOps,
            _ if self.looks_derived(plane, name) => LineRole::Other,
            // A stream's line is named like `Stream #7(Compute)` (XLA, `GetDeviceXLineName` in
            // xla/backends/profiler/gpu/cupti_collector.cc).
            (PlaneRole::Gpu, _) if name.to_ascii_lowercase().starts_with("stream") => {
                LineRole::GpuStream
            }
            (PlaneRole::Gpu, _) => LineRole::GpuOther,
            _ => LineRole::Other,
        }
    }

    fn looks_derived(&self, plane: PlaneRole, name: &str) -> bool {
        let place_in_range = (self.id as u32).wrapping_sub(FIRST_DERIVED_LINE_ID);
        if place_in_range < DERIVED_LINE_ID_COUNT {
            return true;
        }
        match plane {
            // A thread can have any name.
            PlaneRole::Host => false,
            // A GPU measures only kernels, so its line of HLO ops is made out of them.
            PlaneRole::Gpu if name == "XLA Ops" => true,
            _ => DERIVED_LINE_NAMES.contains(&name),
        }
    }
}
