//! The columns that say what an event is: its names, its type and its kind.
//!
//! Working them out means parsing and interning text. That is too slow to do for every event, so
//! `label_cache.rs` shares the result. A stat that a rule here reads must be part of its key.

use super::kind::{self, GpuWork};
use super::names::OpNames;
use crate::formats::names::{collective, op};
use crate::formats::xspace::decode::{Event, KnownStat, LineRole, NameClass, PlaneRole, Timeline};
use crate::formats::xspace::profile::Profile;
use crate::formats::xspace::programs::InstructionAt;
use crate::tables::{Kind, Strings, Sym};

/// The fields without a comment are the columns of `events` that have their names.
#[derive(Debug, Clone, Copy)]
pub(crate) struct EventLabels {
    pub name: Sym,
    pub display_name: Sym,
    pub op_name: Sym,
    pub op_type: Sym,
    pub tf_op_name: Sym,
    pub tf_op_type: Sym,
    pub hlo_op: Sym,
    pub hlo_module: Sym,
    pub hlo_category: Sym,
    pub kernel_name: Sym,
    pub source_file: Sym,
    pub phase: Sym,
    pub collective: Sym,
    /// The op's instruction, which has its line and its cost.
    pub instruction: Option<InstructionAt>,
    /// Whether the event is a GPU's copy, and so also a row of `transfers`.
    pub is_copy: bool,
    /// The direction of a copy.
    pub direction: Sym,
    /// The kind before it is known whether a host op launched anything.
    pub kind: Kind,
}

impl EventLabels {
    pub(super) fn of<'a>(
        profile: &Profile<'a>,
        timeline: &Timeline<'a>,
        event: &Event<'a>,
        is_op: bool,
        strings: &mut Strings,
    ) -> EventLabels {
        let event_name = timeline.name(event);
        let mut names = OpNames::of(timeline, event);
        if !is_op && is_annotation(timeline, event) {
            names.framework_op = None;
        }
        let mut gpu_work = None;
        if is_op && timeline.plane.role == PlaneRole::Gpu {
            gpu_work = Some(GpuWork::of(event_name, event));
            names.inherit_from_launch(profile, event);
        }
        let copy = match gpu_work {
            Some(GpuWork::Copy(copy)) => Some(copy),
            _ => None,
        };
        let kernel_name = match gpu_work {
            Some(GpuWork::Kernel) => event_name,
            _ => "",
        };
        // The kernels of a graph are told apart only by their own names.
        let is_in_graph = gpu_work.is_some() && names.are_of_whole_graph(event);
        if is_in_graph {
            names.framework_op = None;
        }
        let framework_name = names.framework_op.as_ref().map(|op| op.name.as_str());
        let framework_type = names.framework_op.as_ref().map(|op| op.op_type.as_str());
        let hlo_category = event.known.text(KnownStat::HloCategory);
        let hlo_op = names.hlo_op.as_deref().filter(|_| !is_in_graph);
        let hlo = hlo_category.as_deref().or(hlo_op);
        let kind_by_names = || kind::by_names(hlo_category.as_deref(), hlo_op, framework_type);

        let kind = if timeline.is_derived {
            Kind::Duplicate
        } else if !is_op {
            Kind::Span
        } else if let Some(work) = gpu_work {
            kind::on_gpu(work, event_name, kind_by_names())
        } else {
            kind_by_names()
        };

        let metadata = timeline.metadata(event);
        let mut labels = EventLabels {
            name: strings.optional(metadata.map(|metadata| metadata.raw_name)),
            display_name: metadata.map_or(Sym::NULL, |metadata| {
                strings.non_empty(metadata.display_name)
            }),
            op_name: Sym::NULL,
            op_type: strings.optional(op_type(gpu_work, framework_type, hlo)),
            tf_op_name: strings.optional(framework_name),
            tf_op_type: strings.optional(framework_type),
            hlo_op: strings.optional(names.hlo_op.as_deref()),
            hlo_module: strings.optional(names.hlo_module.as_deref()),
            hlo_category: strings.optional(hlo_category.as_deref()),
            kernel_name: strings.non_empty(kernel_name),
            source_file: Sym::NULL,
            phase: Sym::NULL,
            collective: Sym::NULL,
            instruction: names.instruction(profile).filter(|_| is_op),
            is_copy: copy.is_some(),
            direction: strings.optional(copy.and_then(|copy| copy.direction)),
            kind,
        };
        labels.op_name = strings
            .optional(hlo_op)
            .or(labels.tf_op_name)
            .or(labels.name);
        if let Some(at) = labels.instruction {
            let (module, instruction) = profile.programs.get(at);
            let file = instruction
                .user_place
                .map(|place| module.strings.get(place.file));
            labels.source_file = strings.optional(file);
            labels.phase = strings.optional(instruction.phase);
            if labels.tf_op_name == Sym::NULL {
                labels.tf_op_name = strings.optional(module.framework_op(instruction));
            }
        }
        if kind == Kind::Collective {
            let instruction = labels.instruction.map(|at| profile.programs.get(at));
            let opcode = instruction.map(|(module, instruction)| module.opcode(instruction));
            // A kernel's name can mislead, as `SendRecv` does for an all-to-all, so it comes last.
            let names = [opcode, hlo, hlo_op, framework_type, Some(event_name)];
            labels.collective =
                strings.optional(names.into_iter().flatten().find_map(collective::named_in));
        }
        labels
    }
}

/// Whether an event that is no op only happens to have a name like an op's.
fn is_annotation(timeline: &Timeline<'_>, event: &Event<'_>) -> bool {
    let class = timeline.name_class(event);
    timeline.role == LineRole::HostThread
        && matches!(class, NameClass::TensorFlowOp | NameClass::JaxOp)
}

/// `hlo` is the op's HLO category, or else its HLO name.
fn op_type<'a>(
    gpu_work: Option<GpuWork>,
    framework_type: Option<&'a str>,
    hlo: Option<&'a str>,
) -> Option<&'a str> {
    if let Some(GpuWork::Copy(copy)) = gpu_work {
        Some(copy.op_type)
    } else if framework_type.is_some() {
        framework_type
    } else if let Some(hlo) = hlo {
        Some(op::without_number(hlo, '.'))
    } else if gpu_work == Some(GpuWork::Memset) {
        Some("Memset")
    } else {
        None
    }
}
