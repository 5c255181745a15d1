//! The list of sections, with the words that each has whatever the inputs hold.

use super::{
    breakdown, collectives, comparison, compilations, configuration, growth, idle, input, kernels,
    lines, memory, ops, problems, programs, scopes, steps, timeline, transfers, trend,
};
use crate::report::data::{PROBLEMS, PageData};
use crate::report::model::{CardWidth, Part};

pub(super) struct Outline {
    pub id: &'static str,
    pub title: &'static str,
    pub lead: &'static str,
    /// Those whose rows it shows. The first says what data the section needs.
    pub analyses: &'static [&'static str],
    pub content: Content,
    pub card_width: CardWidth,
    pub absence: Absence,
}

/// How a section's cards are made.
pub(super) enum Content {
    /// One card for all runs.
    Together(fn(&PageData) -> Vec<Part>),
    /// A card for each run.
    ByRun(fn(&PageData, usize) -> Vec<Part>),
}

/// What the page says of a run that has nothing in a section.
#[derive(Clone, Copy)]
pub(super) enum Absence {
    /// What the first analysis needs.
    Needs,
    /// That too, unless the page shows that the run has it. Then it gives this reason.
    Unless(fn(&PageData, usize) -> bool, &'static str),
    /// Nothing.
    Unremarkable,
}

fn has_ops(data: &PageData, run: usize) -> bool {
    let mut steps = data.rows_of_run("step_breakdown", run).into_iter();
    data.has_rows_of_run("top_ops", run)
        || data.has_rows_of_run("typical_step", run)
        || steps.any(|step| step.int("idle_ns") < step.int("duration_ns"))
}

fn has_steps(data: &PageData, run: usize) -> bool {
    data.has_rows_of_run("steps", run)
}

fn has_breakdown(data: &PageData, run: usize) -> bool {
    data.has_rows_of_run("step_breakdown", run)
}

/// Whether any step, warm-up or not, has time in this column of `step_breakdown`.
fn has_time_in(column: &str, data: &PageData, run: usize) -> bool {
    let steps = data.rows_of_run("step_breakdown", run);
    steps.iter().any(|step| step.int(column) > Some(0))
}

const NO_COUNTED_OPS: Absence = Absence::Unless(has_ops, "No op belongs to a step after warm-up.");

/// The sections after the findings, in order.
pub(super) const OUTLINES: [Outline; 19] = [
    Outline {
        id: trend::ID,
        title: "Trend",
        lead: "The median step and the highest memory peak of each run. A trend is only fair \
               between runs of the same job, which `--run` and `--label` choose.",
        analyses: &["steps"],
        content: Content::Together(trend::of_all_runs),
        card_width: CardWidth::Whole,
        absence: Absence::Unremarkable,
    },
    Outline {
        id: comparison::ID,
        title: "Which run is slower",
        lead: "Each run against the one with the shortest median step. A difference counts if it \
               is larger than the noise between steps. `steplake diff` says which ops changed.",
        analyses: &["steps", "memory_peak"],
        content: Content::Together(comparison::of_all_runs),
        card_width: CardWidth::Whole,
        absence: Absence::Unremarkable,
    },
    Outline {
        id: "steps",
        title: "Step time",
        lead: "By the wall clock, with a line for each host. A warm-up step is left out of the \
               statistics of time.",
        analyses: &["steps"],
        content: Content::Together(steps::of_all_runs),
        card_width: CardWidth::Whole,
        absence: Absence::Unless(has_steps, "The trace stopped before any step's work ran."),
    },
    Outline {
        id: "breakdown",
        title: "Where each step goes",
        lead: "What each device does during a step. Collectives, transfers and input count only \
               while the device computes nothing.",
        analyses: &["step_breakdown"],
        content: Content::ByRun(breakdown::of_run),
        card_width: CardWidth::Third,
        absence: Absence::Unless(has_ops, "The profile does not say when its ops ran."),
    },
    Outline {
        id: "idle",
        title: "Causes of idle time",
        lead: "What the accelerators were waiting for while they ran no op, or the CPUs if there \
               are no accelerators. Times are summed over the steps after warm-up. What takes \
               under 0.1% of the time is not listed.",
        analyses: &["idle_causes"],
        content: Content::ByRun(idle::of_run),
        card_width: CardWidth::Half,
        absence: Absence::Unless(
            has_breakdown,
            "The devices that do the job's work were never idle after warm-up.",
        ),
    },
    Outline {
        id: "input",
        title: "Input pipeline",
        lead: "The stages that prepare the data, and the steps that waited for them. A stage that \
               buffers, such as `Prefetch`, only passes on the delay of those behind it.",
        analyses: &["input_pipeline"],
        content: Content::ByRun(input::of_run),
        card_width: CardWidth::Half,
        absence: Absence::Unless(
            |data, run| {
                has_time_in("input_ns", data, run) || data.subjects[run].has_finding("input_wait")
            },
            "The steps after warm-up hold no stage of `tf.data` or of a `DataLoader`. A plain \
             Python iterator has none, and shows among the causes of idle time.",
        ),
    },
    Outline {
        id: "compilations",
        title: "Compilations",
        lead: "Each time that a function was traced or compiled. A job that has warmed up should \
               have none.",
        analyses: &["compilations"],
        content: Content::ByRun(compilations::of_run),
        card_width: CardWidth::Half,
        absence: Absence::Needs,
    },
    Outline {
        id: "ops",
        title: "Ops",
        lead: "Each op's self time, which leaves out the ops inside it. A share is of the time of \
               all ops on that type of device, so it can exceed a finding's share of the step. \
               Launches are host time, and are counted apart.",
        analyses: &["top_ops"],
        content: Content::Together(ops::of_all_runs),
        card_width: CardWidth::Whole,
        absence: NO_COUNTED_OPS,
    },
    Outline {
        id: "timeline",
        title: "A typical step",
        lead: "The step of median length, or the shorter of the middle two. Choose an op in a \
               table to find it here. `steplake export --chrome-trace` gives every event, for \
               Perfetto.",
        analyses: &["typical_step", "critical_path"],
        content: Content::ByRun(timeline::of_run),
        card_width: CardWidth::Whole,
        absence: Absence::Unless(
            has_ops,
            "No op with a known start ran during the step of median length.",
        ),
    },
    Outline {
        id: "kernels",
        title: "Kernels",
        lead: "The time of all GPUs together, by category and by kernel.",
        analyses: &["kernels"],
        content: Content::ByRun(kernels::of_run),
        card_width: CardWidth::Whole,
        absence: Absence::Unless(
            kernels::has_gpu,
            "The trace holds no kernel of a step after warm-up.",
        ),
    },
    Outline {
        id: "lines",
        title: "Source lines",
        lead: "Self time by the line of your program that led to the ops.",
        analyses: &["source_lines"],
        content: Content::ByRun(lines::of_run),
        card_width: CardWidth::Third,
        absence: Absence::Needs,
    },
    Outline {
        id: "scopes",
        title: "Time by scope",
        lead: "Self time by the first two parts of the op's name, and by its type.",
        analyses: &["scopes", "op_types"],
        content: Content::ByRun(scopes::of_run),
        card_width: CardWidth::Third,
        absence: NO_COUNTED_OPS,
    },
    Outline {
        id: "collectives",
        title: "Collectives",
        lead: "A collective lasts until every rank has joined it, so part of its time can be \
               spent waiting for the last. Its time is summed over all its calls on one rank, \
               whether compute hides it or not.",
        analyses: &["collectives"],
        content: Content::ByRun(collectives::of_run),
        card_width: CardWidth::Whole,
        absence: Absence::Unless(
            |data, run| has_time_in("collective_ns", data, run),
            "No collective belongs to a step after warm-up.",
        ),
    },
    Outline {
        id: "transfers",
        title: "Transfers",
        lead: "Measured copies include those between steps. The time that no compute hides is \
               within the steps.",
        analyses: &["transfers", "exposed_communication", "host_transfers"],
        content: Content::ByRun(transfers::of_run),
        card_width: CardWidth::Half,
        absence: Absence::Unless(
            |data, run| has_time_in("transfer_ns", data, run),
            "No copy belongs to a step after warm-up.",
        ),
    },
    Outline {
        id: "memory",
        title: "Memory",
        lead: "Traced memory is the sum of the allocations in the trace. It misses what is \
               reserved, and what was there before, such as weights. Memory in use is what the \
               allocator itself reported.",
        analyses: &["memory_timeline", "memory_peak", "live_at_peak"],
        content: Content::ByRun(memory::of_run),
        card_width: CardWidth::Third,
        absence: Absence::Needs,
    },
    Outline {
        id: "growth",
        title: "Memory growth",
        lead: "What is still held at the end of each step. Memory that is allocated once, such as \
               an optimizer's state, does not count as growth.",
        analyses: &["memory_growth"],
        content: Content::ByRun(growth::of_run),
        card_width: CardWidth::Half,
        absence: Absence::Needs,
    },
    Outline {
        id: "programs",
        title: "Program memory",
        lead: "The memory that XLA planned for each program, on one device. It leaves out the \
               arrays that are held outside the program, and the peaks of programs do not add up.",
        analyses: &["program_memory"],
        content: Content::ByRun(programs::of_run),
        card_width: CardWidth::Half,
        absence: Absence::Needs,
    },
    Outline {
        id: "configuration",
        title: "Configuration",
        lead: "",
        analyses: &["configs"],
        content: Content::Together(configuration::of_all_runs),
        card_width: CardWidth::Whole,
        absence: Absence::Needs,
    },
    Outline {
        id: "problems",
        title: "Problems",
        lead: "What went wrong in the job's tracer, or in reading its files.",
        analyses: &[PROBLEMS],
        content: Content::Together(problems::of_all_runs),
        card_width: CardWidth::Whole,
        absence: Absence::Unremarkable,
    },
];
