//! Which kernels on a GPU only continue an execution of an instruction.
//!
//! A convolution can take several kernels, each of which names it. Its cost must count once.

use foldhash::{HashMap, HashSet};

use super::kind::GpuWork;
use super::names::OpNames;
use super::recognise::is_device_op;
use crate::formats::xspace::decode::{Event, KnownStat, PlaneRole, Timeline};
use crate::formats::xspace::profile::Profile;
use crate::formats::xspace::programs::InstructionAt;
use crate::parallel;
use crate::tables::Builder;
use crate::tables::xspace::Events;

#[derive(Default)]
pub(crate) struct Executions {
    /// Where in the file the kernels are that continue an execution with a cost.
    continuing_offsets: HashSet<u32>,
}

struct Kernel {
    /// The host launches an instruction's kernels in a row, whichever streams they run on.
    launch_order: (Option<i64>, i64),
    offset: u32,
    /// It stands for the kernel's name.
    metadata_id: i64,
    instruction: InstructionAt,
}

impl Executions {
    pub(crate) fn find(profile: &Profile<'_>) -> Executions {
        let wants_costs = profile
            .origin
            .wanted
            .has_any(Events::TABLE, &["flops", "bytes_accessed"]);
        if !wants_costs || profile.programs.is_empty() {
            return Executions::default();
        }
        let planes = profile
            .timelines
            .chunk_by(|a, b| a.plane_index == b.plane_index);
        let gpus = planes.filter(|timelines| timelines[0].plane.role == PlaneRole::Gpu);
        let of_gpus = parallel::collect_in_order(profile.origin.threads, gpus, |timelines| {
            continuing_offsets(&kernels_in_launch_order(timelines, profile), profile)
        });
        Executions {
            continuing_offsets: of_gpus.into_iter().flatten().collect(),
        }
    }

    pub(crate) fn is_continued_at(&self, offset: u32) -> bool {
        self.continuing_offsets.contains(&offset)
    }
}

fn kernels_in_launch_order<'a>(timelines: &[Timeline<'a>], profile: &Profile<'a>) -> Vec<Kernel> {
    let mut kernels = Vec::new();
    let mut event = Event::default();
    for timeline in timelines.iter().filter(|timeline| !timeline.is_derived) {
        for offset in timeline.event_offsets() {
            if timeline.decode(offset, &mut event).is_err() || !is_device_op(timeline, &event) {
                continue;
            }
            // A copy is not compute, so it must not be the one to carry the cost.
            if let GpuWork::Copy(_) = GpuWork::of(timeline.name(&event), &event) {
                continue;
            }
            let mut names = OpNames::of_hlo(timeline, &event);
            if names.hlo_op.is_none() {
                names = OpNames::of(timeline, &event);
                names.inherit_from_launch(profile, &event);
            }
            if let Some(instruction) = names.instruction(profile)
                && let Some(interval) = event.interval
            {
                let correlation_id = event.known.id(KnownStat::CorrelationId);
                kernels.push(Kernel {
                    launch_order: (correlation_id, timeline.time_ns(interval.start_ps)),
                    offset,
                    metadata_id: event.metadata_id,
                    instruction,
                });
            }
        }
    }
    kernels.sort_by_key(|kernel| kernel.launch_order);
    kernels
}

/// Kernels of one instruction in a row are one execution, even if they repeat, as when a library
/// loops over a batch. But an instruction that has its program or its loop to itself does follow
/// itself, and then each execution begins with the same kernel.
fn continuing_offsets(kernels: &[Kernel], profile: &Profile<'_>) -> Vec<u32> {
    let instruction_of = |kernel: &Kernel| profile.programs.get(kernel.instruction).1;
    let computation_of = |kernel: &Kernel| {
        (
            kernel.instruction.program,
            instruction_of(kernel).computation,
        )
    };
    let mut only_instructions = HashMap::default();
    for kernel in kernels {
        let only = only_instructions
            .entry(computation_of(kernel))
            .or_insert(Some(kernel.instruction));
        *only = only.filter(|only| *only == kernel.instruction);
    }

    // For each program, the kernel that began its latest execution of an instruction.
    let mut first_kernels = HashMap::<u32, &Kernel>::default();
    let mut offsets = Vec::new();
    for kernel in kernels {
        let continues = |first: &&Kernel| {
            let follows_itself = only_instructions[&computation_of(kernel)].is_some();
            first.instruction == kernel.instruction
                && !(follows_itself && first.metadata_id == kernel.metadata_id)
        };
        if !first_kernels
            .get(&kernel.instruction.program)
            .is_some_and(continues)
        {
            first_kernels.insert(kernel.instruction.program, kernel);
        } else if instruction_of(kernel).flops.is_some() {
            offsets.push(kernel.offset);
        }
    }
    offsets
}
