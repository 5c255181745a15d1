//! Turns a timeline of TensorFlow 1 back into the StepStats that it was drawn from, so that the
//! rules of a StepStats are written once (TensorFlow, tensorflow/python/client/timeline.py).

use std::collections::BTreeMap;
use std::mem;

use foldhash::HashSet;
use prost::Message;

use super::scan::trace::Trace;
use super::text::document::Visitor;
use super::text::event::{Event, Phase};
use crate::formats::format::ReadFailure;
use crate::formats::names::copy::Memcpy;
use crate::formats::tensorflow::{self, Envelope, ProfileMessage, StepReader};
use crate::formats::{InputType, Origin, Scheduler, Task};
use crate::proto::{DeviceStepStats, NodeExecStats, StepStats};
use crate::storage::content::Content;

/// What follows a track's name in the name of its process.
const TRACK_SUFFIX: &str = " Compute";

struct Execution {
    pid: Box<[u8]>,
    node_name: String,
    op_type: String,
    start_micros: i64,
    duration_micros: i64,
}

#[derive(Default)]
struct Executions(Vec<Execution>);

impl Visitor for Executions {
    fn event(&mut self, event: &Event<'_>) {
        let is_op = event.phase() == Phase::Whole && event.category.raw() == b"Op";
        let Some((start_ps, duration_ps)) = event.times_ps(Phase::Whole).filter(|_| is_op) else {
            return;
        };
        let Ok(start_micros) = (start_ps / 1_000_000).try_into() else {
            return;
        };
        self.0.push(Execution {
            pid: event.pid.raw().into(),
            node_name: String::from_utf8_lossy(&event.arg("name").text()).into_owned(),
            op_type: String::from_utf8_lossy(&event.name.text()).into_owned(),
            start_micros,
            duration_micros: duration_ps / 1_000_000,
        });
    }
}

pub(super) fn read(
    mut trace: Trace,
    content: &Content,
    origin: &Origin<'_>,
    scheduler: &mut dyn Scheduler,
) -> Result<(), ReadFailure> {
    super::report_untimed_events(&mut trace);
    let mut executions = Vec::new();
    super::visit_again(
        &trace,
        content,
        origin,
        |_| Executions::default(),
        |found| executions.extend(found.0),
    )?;
    let is_empty = executions.is_empty();
    let mut problems = mem::take(&mut trace.problems);
    if is_empty && !problems.status.lost_data() {
        problems.push(tensorflow::no_traced_steps());
    }

    let trace = &trace;
    let steps = split_into_steps(executions).into_iter().enumerate();
    scheduler.run(steps.map(|(index, executions)| -> Task<'_> {
        let problems = mem::take(&mut problems);
        Box::new(move |rows| {
            let bytes = step_stats_of(&executions, trace).encode_to_vec().into();
            let mut message = ProfileMessage::new(
                bytes,
                InputType::StepStats,
                origin.profile_id(0, index),
                Envelope::default(),
            );
            message.problems = problems;
            message.push(origin, &mut StepReader::default(), rows);
        })
    }))?;
    Ok(())
}

/// Users merge the timelines of several steps into one file. A step begins where a track's graph
/// starts again while nothing runs. A function's graph starts inside the op that calls it.
fn split_into_steps(executions: Vec<Execution>) -> Vec<Vec<Execution>> {
    let mut in_time_order: Vec<&Execution> = executions.iter().collect();
    in_time_order.sort_by_key(|execution| execution.start_micros);
    let mut later_starts_micros = Vec::new();
    let mut started_tracks = HashSet::default();
    let mut busy_until_micros = i64::MIN;
    for execution in in_time_order {
        let starts_again =
            execution.node_name == "_SOURCE" && !started_tracks.insert(&execution.pid);
        if starts_again && execution.start_micros > busy_until_micros {
            later_starts_micros.push(execution.start_micros);
            started_tracks.retain(|pid| **pid == execution.pid);
        }
        busy_until_micros = busy_until_micros.max(
            execution
                .start_micros
                .saturating_add(execution.duration_micros),
        );
    }

    let mut steps: Vec<Vec<Execution>> = Vec::new();
    steps.resize_with(later_starts_micros.len() + 1, Vec::new);
    for execution in executions {
        steps[later_starts_micros.partition_point(|start| *start <= execution.start_micros)]
            .push(execution);
    }
    steps
}

fn step_stats_of(executions: &[Execution], trace: &Trace) -> StepStats {
    let mut by_process: BTreeMap<(usize, &[u8]), Vec<&Execution>> = BTreeMap::new();
    for execution in executions {
        // The shorter of two numbers is the smaller.
        by_process
            .entry((execution.pid.len(), &execution.pid))
            .or_default()
            .push(execution);
    }
    let tracks: Vec<(String, Vec<&Execution>)> = (by_process.into_iter())
        .map(|((_, pid), executions)| {
            (
                trace
                    .process_name(pid)
                    .trim_end_matches(TRACK_SUFFIX)
                    .to_owned(),
                executions,
            )
        })
        .collect();
    // A copy within a GPU can bear the name of its op. Only its twin on `memcpy` gives it away.
    let on_memcpy = tracks
        .iter()
        .filter(|(name, _)| name.ends_with("/memcpy"))
        .flat_map(|(_, it)| it);
    let copies: HashSet<_> = on_memcpy.map(|copy| copy.identity()).collect();

    let track_of = |(name, executions): &(String, Vec<&Execution>)| {
        let is_executor = tensorflow::is_executor_track(name);
        let node_of = |it: &&Execution| it.to_node(is_executor, copies.contains(&it.identity()));
        DeviceStepStats {
            device: name.clone(),
            node_stats: executions.iter().map(node_of).collect(),
            ..DeviceStepStats::default()
        }
    };
    StepStats {
        dev_stats: tracks.iter().map(track_of).collect(),
    }
}

impl Execution {
    fn identity(&self) -> (&str, i64, i64) {
        (&self.node_name, self.start_micros, self.duration_micros)
    }

    /// Spells its name and label as the executor or the GPU tracer would have.
    fn to_node(&self, is_executor: bool, is_copy: bool) -> NodeExecStats {
        let Execution {
            node_name, op_type, ..
        } = self;
        let (name, label) = match op_type.as_str() {
            "unknown" | "RecvTensor" if !is_copy => (node_name.clone(), String::new()),
            _ if is_executor => (node_name.clone(), format!("{node_name} = {op_type}()")),
            _ if is_copy && Memcpy::find(op_type).is_none() => {
                (format!("{node_name}:{op_type}"), "MEMCPYDtoD".to_owned())
            }
            _ => (format!("{node_name}:{op_type}"), String::new()),
        };
        NodeExecStats {
            node_name: name,
            timeline_label: label,
            all_start_micros: self.start_micros,
            op_end_rel_micros: self.duration_micros,
            all_end_rel_micros: self.duration_micros,
            ..NodeExecStats::default()
        }
    }
}
