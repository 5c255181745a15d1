//! Tells ops from the other events.
//!
//! On a device, the line decides. On a host, the name usually does, as in XProf (XProf,
//! xprof/convert/xplane_to_op_metrics_db.cc). But some names are ops only in the right place, so
//! the first pass decides, with what encloses the event in hand.

use crate::formats::names::{kind, op};
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::xspace::decode::{
    Event, KnownStat, LineRole, NameClass, Plane, Space, StatSet, Timeline,
};

/// The GPU tracer gives one of these to each kernel, copy and memset (XLA,
/// xla/backends/profiler/gpu/cupti_collector.cc).
const GPU_WORK_DETAILS: StatSet = StatSet::of(&[
    KnownStat::KernelDetails,
    KnownStat::MemcpyDetails,
    KnownStat::MemsetDetails,
]);

/// What the whole file says about which events are ops.
pub(crate) struct OpContext {
    /// Whether the ops inside XLA's programs have events. Old versions record none on a CPU.
    traces_xla_ops: bool,
    /// One for each plane.
    frameworks: Vec<Frameworks>,
}

/// What the names of a plane show to be at work in it.
struct Frameworks {
    has_python: bool,
    has_jax: bool,
    has_tensorflow: bool,
}

impl Frameworks {
    fn of(plane: &Plane<'_>) -> Frameworks {
        let classes = || plane.event_metadata.entries.iter().map(|it| it.name_class);
        Frameworks {
            has_python: classes().any(is_call_from_python),
            has_jax: classes().any(|class| class == NameClass::JaxCall),
            has_tensorflow: classes().any(NameClass::is_runtime),
        }
    }
}

fn is_call_from_python(class: NameClass) -> bool {
    matches!(class, NameClass::PythonCall | NameClass::JaxCall)
}

impl OpContext {
    pub(crate) fn new(space: &Space<'_>, timelines: &[Timeline<'_>]) -> OpContext {
        let names_hlo_ops = |plane: &Plane<'_>| {
            let mut stats = plane.stat_metadata.entries.iter();
            stats.any(|stat| stat.known_as == Some(KnownStat::HloOp))
        };
        OpContext {
            traces_xla_ops: space.planes.iter().any(names_hlo_ops)
                || timelines.iter().any(|it| it.role == LineRole::HloOps),
            frameworks: space.planes.iter().map(Frameworks::of).collect(),
        }
    }

    /// `offsets` are those of the timeline's events.
    pub(crate) fn recogniser(&self, timeline: &Timeline<'_>, offsets: &[u32]) -> Recogniser {
        let frameworks = &self.frameworks[timeline.plane_index];
        let is_only_jax = frameworks.has_jax && !frameworks.has_tensorflow;
        Recogniser {
            traces_xla_ops: self.traces_xla_ops,
            runs_user_code: is_only_jax
                || (frameworks.has_python && runs_python(timeline, offsets)),
        }
    }
}

fn runs_python(timeline: &Timeline<'_>, offsets: &[u32]) -> bool {
    // The names of TensorFlow's own threads start so, and they hold most of the events.
    if timeline.label().starts_with(b"tf_") {
        return false;
    }
    let names = &timeline.plane.event_metadata;
    let mut event = Event::default();
    offsets.iter().any(|offset| {
        timeline.decode_times(*offset, &mut event).is_ok()
            && names
                .get(event.metadata_id)
                .is_some_and(|metadata| is_call_from_python(metadata.name_class))
    })
}

/// What an event hands down to those inside it.
#[derive(Clone, Copy)]
pub(crate) struct OpScope {
    is_op: bool,
    is_in_runtime: bool,
    /// The position on the timeline of the eager op that is it or encloses it.
    eager_op: MaybeIndex,
}

impl OpScope {
    /// What an outermost event is handed.
    pub(crate) const NOTHING: OpScope = OpScope {
        is_op: false,
        is_in_runtime: false,
        eager_op: MaybeIndex::NONE,
    };

    #[inline(always)]
    pub(crate) fn is_in_runtime(self) -> bool {
        self.is_in_runtime
    }

    /// Makes this the scope of the event at `position`, which lies directly in it.
    ///
    /// An eager op stands in for a kernel that has no event. So if this event shows that the kernel
    /// has one, or runs elsewhere, the result is the position of the eager op, which is no op.
    #[inline(always)]
    pub(crate) fn enter(
        &mut self,
        class: NameClass,
        is_op: bool,
        position: usize,
    ) -> Option<usize> {
        let outer_eager_op = self.eager_op;
        self.is_op = is_op;
        self.is_in_runtime |= is_op || class.is_runtime();
        let replaces_eager_op = class == NameClass::FunctionRun || (is_op && !class.is_stage());
        if class == NameClass::EagerOp {
            self.eager_op = MaybeIndex::new(position);
        } else if replaces_eager_op || class.is_stage() {
            self.eager_op = MaybeIndex::NONE;
        }
        outer_eager_op.get().filter(|_| replaces_eager_op)
    }
}

/// Recognises the ops of one timeline.
#[derive(Clone, Copy)]
pub(crate) struct Recogniser {
    traces_xla_ops: bool,
    /// Whether the program's own annotations can be on this thread.
    runs_user_code: bool,
}

impl Recogniser {
    /// Whether the event is work, and so a row of `ops`. `outer` is the enclosing event's scope.
    #[inline(always)]
    pub(crate) fn is_op(self, timeline: &Timeline<'_>, event: &Event<'_>, outer: OpScope) -> bool {
        match timeline.role {
            LineRole::HostThread => self.is_host_op(timeline.name_class(event), event, outer),
            _ => is_device_op(timeline, event),
        }
    }

    #[inline(always)]
    fn is_host_op(self, class: NameClass, event: &Event<'_>, outer: OpScope) -> bool {
        match class {
            // A program can call its annotation `Data:Load`, but only the runtime runs ops.
            NameClass::TensorFlowOp | NameClass::PythonOp => {
                outer.is_in_runtime || !self.runs_user_code
            }
            NameClass::Stage | NameClass::GeneratorStage | NameClass::EagerOp => true,
            NameClass::XlaCall => !self.traces_xla_ops,
            NameClass::FunctionCall | NameClass::EndMarker => false,
            NameClass::Allocation | NameClass::Free => false,
            // Some versions also record the op by name, directly around this event.
            NameClass::AsyncStart => {
                let op_type = event.known.text(KnownStat::KernelType);
                !outer.is_op && op_type.is_some_and(|op_type| !is_call(&op_type))
            }
            _ => has_op_in_stats(event),
        }
    }
}

/// Whether the event is an op of an accelerator.
#[inline(always)]
pub(crate) fn is_device_op(timeline: &Timeline<'_>, event: &Event<'_>) -> bool {
    let is_work = match timeline.role {
        LineRole::GpuStream | LineRole::HloOps => true,
        LineRole::GpuOther => event.known.has_any(GPU_WORK_DETAILS),
        LineRole::HostThread | LineRole::Modules | LineRole::Steps | LineRole::Other => false,
    };
    let class = timeline.name_class(event);
    is_work && !class.is_allocator_event() && class != NameClass::EndMarker
}

/// Whether ops of this type only run other ops.
pub(super) fn is_call(op_type: &str) -> bool {
    kind::is_xla_call(op_type) || kind::is_function_call(op_type)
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
