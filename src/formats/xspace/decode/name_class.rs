//! What an event's name alone says about the event.
//!
//! Events share their names through the plane's metadata, so this is decided once for each name.

use crate::formats::names::op;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum NameClass {
    #[default]
    Other,
    /// A TensorFlow or JAX op, or a stage of tf.data.
    FrameworkOp,
    /// An allocator handed out a buffer.
    Allocation,
    /// An allocator took a buffer back.
    Free,
    /// `end: NAME`, the instant at which the op `NAME` finished on a CPU (XLA,
    /// xla/backends/cpu/runtime/thunk_executor.cc).
    EndMarker,
}

impl NameClass {
    pub(super) fn of(name: &str) -> NameClass {
        match name {
            // These two are listed in XLA, xla/tsl/profiler/utils/xplane_schema.cc.
            "MemoryAllocation" => NameClass::Allocation,
            "MemoryDeallocation" => NameClass::Free,
            _ if name.starts_with("end: ") => NameClass::EndMarker,
            // `NAME:` is an op in a `tf_op` stat, but as an event's name it is usually free text.
            _ if name.ends_with(':') => NameClass::Other,
            _ if op::parse(name).is_some() => NameClass::FrameworkOp,
            _ => NameClass::Other,
        }
    }

    #[inline(always)]
    pub(crate) fn is_allocator_event(self) -> bool {
        matches!(self, NameClass::Allocation | NameClass::Free)
    }
}
