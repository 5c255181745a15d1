//! The framework op, the HLO op and the HLO module behind an event.
//!
//! Where these are recorded depends on what ran the op:
//!
//! | Event | Framework op | HLO op |
//! |---|---|---|
//! | TensorFlow on a host | its name | none |
//! | An asynchronous op of TensorFlow | the stats `name` and `kernel_type` | none |
//! | XLA on a CPU | none | the stat `hlo_op` |
//! | A GPU kernel | the stat `tf_op`, or the op that launched it | the stat `hlo_op` |
//! | A TPU op | the stat `tf_op` | its display name, or its name |

use std::borrow::Cow;

use super::recognise::is_call;
use crate::formats::names::op::{self, OpName};
use crate::formats::xspace::decode::{
    EAGER_PREFIX, Event, KnownStat, LineRole, NameClass, Timeline,
};
use crate::formats::xspace::profile::Profile;
use crate::formats::xspace::programs::InstructionAt;

/// An [`OpName`] that owns its text.
pub(super) struct FrameworkOp {
    pub name: String,
    pub op_type: String,
}

impl From<OpName<'_>> for FrameworkOp {
    fn from(op: OpName<'_>) -> FrameworkOp {
        FrameworkOp {
            name: op.name.to_owned(),
            op_type: op.op_type.to_owned(),
        }
    }
}

pub(super) struct OpNames<'a> {
    pub framework_op: Option<FrameworkOp>,
    pub hlo_op: Option<Cow<'a, str>>,
    pub hlo_module: Option<Cow<'a, str>>,
    program_id: Option<i64>,
}

impl<'a> OpNames<'a> {
    /// Whether work on a GPU has only the names of the CUDA graph that it is part of.
    pub(super) fn are_of_whole_graph(&self, gpu_event: &Event<'_>) -> bool {
        match &self.hlo_op {
            Some(hlo_op) => is_command_buffer(hlo_op),
            None => gpu_event.known.has(KnownStat::CudaGraphId) && self.framework_op.is_none(),
        }
    }

    /// The names that the event itself, or its metadata, gives.
    pub(super) fn of(timeline: &Timeline<'a>, event: &Event<'a>) -> OpNames<'a> {
        OpNames {
            framework_op: framework_op(timeline, event),
            ..OpNames::of_hlo(timeline, event)
        }
    }

    /// As [`OpNames::of`], but without the framework op.
    pub(super) fn of_hlo(timeline: &Timeline<'a>, event: &Event<'a>) -> OpNames<'a> {
        OpNames {
            framework_op: None,
            program_id: event.known.id(KnownStat::ProgramId),
            hlo_op: hlo_op_in_name(timeline, event).or_else(|| hlo_op_in_stat(event)),
            hlo_module: hlo_module(timeline, event),
        }
    }

    /// The instruction that ran, if the file holds its program. The `call` that stands for a CUDA
    /// graph is not one, since its line is not that of the kernels in it.
    pub(super) fn instruction(&self, profile: &Profile<'_>) -> Option<InstructionAt> {
        let hlo_op = self.hlo_op.as_deref().filter(|op| !is_command_buffer(op))?;
        profile
            .programs
            .find(self.program_id, self.hlo_module.as_deref(), hlo_op)
    }

    /// For work on a GPU that names no framework op, fills in what is missing from the host op that
    /// launched it, or else from its annotation.
    pub(super) fn inherit_from_launch(&mut self, profile: &Profile<'a>, gpu_event: &Event<'a>) {
        if self.framework_op.is_some() {
            return;
        }
        if let Some(launcher) = OpNames::of_launching_op(profile, gpu_event) {
            self.framework_op = launcher.framework_op;
            if self.hlo_op.is_none() {
                self.hlo_op = launcher.hlo_op;
            }
            if self.hlo_module.is_none() {
                self.hlo_module = launcher.hlo_module;
            }
            self.program_id = self.program_id.or(launcher.program_id);
        }
        if self.framework_op.is_none()
            && let Some(annotation) = gpu_event.known.text(KnownStat::Annotation)
        {
            let op = op::in_annotation(&annotation).filter(|op| !is_call(op.op_type));
            self.framework_op = op.map(FrameworkOp::from);
        }
    }

    fn of_launching_op(profile: &Profile<'a>, gpu_event: &Event<'a>) -> Option<OpNames<'a>> {
        let address = profile.launches.launching_op(gpu_event)?.address();
        let mut host_op = Event::default();
        let timeline = profile.decode(address, &mut host_op)?;
        Some(OpNames::of(timeline, &host_op))
    }
}

/// XLA's name for a CUDA graph (XLA, xla/backends/gpu/runtime/command_buffer_conversion_pass.cc).
fn is_command_buffer(hlo_op: &str) -> bool {
    hlo_op.starts_with("command_buffer")
}

fn framework_op<'a>(timeline: &Timeline<'a>, event: &Event<'a>) -> Option<FrameworkOp> {
    let class = timeline.name_class(event);
    if class.has_form_of_op() {
        return op::parse(timeline.name(event)).map(FrameworkOp::from);
    }
    match class {
        NameClass::EagerOp => {
            let op_type = timeline.name(event).strip_prefix(EAGER_PREFIX)?;
            let name = op_type;
            Some(OpName { name, op_type }.into())
        }
        NameClass::AsyncStart => Some(FrameworkOp {
            name: event.known.text(KnownStat::Name)?.into_owned(),
            op_type: event.known.text(KnownStat::KernelType)?.into_owned(),
        }),
        _ => framework_op_in_stats(event),
    }
}

/// The GPU tracer fills `tf_op` with the name of the outermost annotation (XLA,
/// xla/backends/profiler/gpu/cupti_collector.cc). For a compiled program that is the module under
/// JAX, and the op that calls it under TensorFlow. The op itself is then in the stat `name`.
fn framework_op_in_stats(event: &Event<'_>) -> Option<FrameworkOp> {
    let tf_op = event.known.text(KnownStat::TfOp)?;
    let is_jax_module = tf_op == "XlaModule:";
    if !is_jax_module {
        let op = op::parse(&tf_op)?;
        if !is_call(op.op_type) {
            return Some(op.into());
        }
    }
    let name = event.known.text(KnownStat::Name)?;
    let path = match event.known.text(KnownStat::Prefix) {
        Some(prefix) if !prefix.is_empty() => format!("{prefix}/{name}"),
        _ => name.into_owned(),
    };
    // Every op of JAX has a scope, such as `jit(f)`. A name without one is the compiler's own.
    let is_op = path.contains('/') || !is_jax_module;
    is_op.then(|| op::with_implied_type(&path).into())
}

/// On a TPU's line of ops, the display name is the instruction's name, and the name is its whole
/// text, such as `%fusion.1 = f32[8] fusion(…)`.
fn hlo_op_in_name<'a>(timeline: &Timeline<'a>, event: &Event<'a>) -> Option<Cow<'a, str>> {
    if timeline.role != LineRole::HloOps {
        return None;
    }
    let metadata = timeline.metadata(event)?;
    if !metadata.display_name.is_empty() {
        return Some(String::from_utf8_lossy(metadata.display_name));
    }
    let instruction = match metadata.name.split_once(" = ") {
        Some((instruction, _definition)) => instruction,
        None => &metadata.name,
    };
    Some(Cow::Borrowed(instruction.trim_start_matches('%')))
}

/// The stat lists nested ops from the outermost in, joined by `::` (TensorFlow,
/// tensorflow/core/profiler/utils/gpu_event_stats.cc). The innermost did the work.
fn hlo_op_in_stat<'a>(event: &Event<'a>) -> Option<Cow<'a, str>> {
    let nested_ops = event.known.text(KnownStat::HloOp)?;
    match nested_ops.rsplit_once("::") {
        Some((_outer, innermost)) => Some(Cow::Owned(innermost.to_owned())),
        None => Some(nested_ops),
    }
}

/// A TPU's ops give only the id of their program, and its name is on the line of modules.
fn hlo_module<'a>(timeline: &Timeline<'a>, event: &Event<'a>) -> Option<Cow<'a, str>> {
    if let Some(name) = event.known.text(KnownStat::HloModule) {
        return Some(name);
    }
    let program_id = event.known.id(KnownStat::ProgramId)?;
    let name = timeline.plane.module_names.get(&program_id)?;
    Some(Cow::Borrowed(name))
}
