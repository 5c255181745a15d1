//! The walk behind `critical_path`, over the ops and graph nodes that its statement fetches.
//!
//! It starts at the execution that ends last in a step, and goes back each time to the input that
//! was ready last. Where an op had its inputs and waited for its turn, the walk goes to the op that
//! made way for it instead. That chain is what the step waited for.

mod turns;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use self::turns::{Turn, Turns};
use super::{ResultSet, Row};
use crate::error::{Error, Result};
use crate::tables::device::is_cpu;

/// One run of a graph's node.
#[derive(Clone, Copy)]
struct Execution<'a> {
    row: Row<'a>,
    name: &'a str,
    start_ns: i64,
    end_ns: i64,
}

impl<'a> Execution<'a> {
    fn is_launch(&self) -> bool {
        self.row.text("kind") == Some("launch")
    }

    fn host_and_device(&self) -> (Option<&'a str>, Option<&'a str>) {
        (self.row.text("host"), self.row.text("device"))
    }

    /// Later ends sort last. The other keys only make the order certain.
    fn finishing_order(&self) -> (i64, i64, &'a str) {
        (self.end_ns, self.start_ns, self.name)
    }

    fn identity(&self) -> (&'a str, i64) {
        (self.name, self.start_ns)
    }
}

/// A node whose output is needed, and the tensor that was sent on the way from it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Input<'a> {
    node: &'a str,
    received: Option<&'a str>,
}

/// An [`Input`], with the execution that made it.
#[derive(Clone, Copy)]
struct ReadyInput<'a> {
    execution: Execution<'a>,
    received: Option<&'a str>,
}

/// One row of the result.
struct Hop<'a> {
    number: i64,
    execution: Execution<'a>,
    offset_ns: i64,
    waiting_ns: i64,
    received: Option<&'a str>,
    waited_for: Option<&'static str>,
    queued_ns: Option<i64>,
}

impl Hop<'_> {
    /// Makes this follow the op that held its thread or device, and not its latest input.
    fn wait_for(&mut self, turn: &Turn<'_>) {
        self.waiting_ns = self.execution.start_ns.saturating_sub(turn.after.end_ns);
        self.received = None;
        self.waited_for = Some(turn.resource);
        self.queued_ns = Some(turn.queued_ns);
    }
}

/// A tensor's name, and the devices that it goes between.
type Channel<'a> = (Option<&'a str>, Option<&'a str>);

fn channel_of(node: Row<'_>) -> Channel<'_> {
    (node.text("tensor_name"), node.text("route"))
}

#[derive(Default)]
struct Step<'a> {
    /// By name. Partitions can repeat one, such as `_SOURCE`.
    nodes: HashMap<&'a str, Vec<Row<'a>>>,
    /// The name of the node that sends on each channel.
    senders: HashMap<Channel<'a>, &'a str>,
    /// By node, in order of end.
    executions: HashMap<&'a str, Vec<Execution<'a>>>,
}

pub(super) fn walk(fetched: &ResultSet) -> Result<ResultSet> {
    let mut rows_by_step = BTreeMap::<_, Vec<_>>::new();
    for row in fetched.iter() {
        let step = (row.text("run"), row.int("profile_id"));
        rows_by_step.entry(step).or_default().push(row);
    }
    let mut hops = Vec::new();
    for rows in rows_by_step.values() {
        hops.extend(Step::new(rows).path());
    }
    to_result(&hops)
}

fn to_result(hops: &[Hop<'_>]) -> Result<ResultSet> {
    let numbers = |number_of: &dyn Fn(&Hop<'_>) -> Option<i64>| -> ArrayRef {
        Arc::new(hops.iter().map(number_of).collect::<Int64Array>())
    };
    let copied_numbers = |column: &str| numbers(&|hop| hop.execution.row.int(column));
    let copied_texts = |column: &str| -> ArrayRef {
        let texts = hops.iter().map(|hop| hop.execution.row.text(column));
        Arc::new(texts.collect::<StringArray>())
    };
    let running_ns = numbers(&|hop| hop.execution.end_ns.checked_sub(hop.execution.start_ns));
    let received: StringArray = hops.iter().map(|hop| hop.received).collect();
    let waited_for: StringArray = hops.iter().map(|hop| hop.waited_for).collect();
    let columns = [
        ("run", copied_texts("run")),
        ("step", copied_numbers("step")),
        ("hop", numbers(&|hop| Some(hop.number))),
        ("name", copied_texts("name")),
        ("op_type", copied_texts("op_type")),
        ("host", copied_texts("host")),
        ("device", copied_texts("device")),
        ("offset_ns", numbers(&|hop| Some(hop.offset_ns))),
        ("running_ns", running_ns),
        ("waiting_ns", numbers(&|hop| Some(hop.waiting_ns))),
        ("received", Arc::new(received)),
        ("start_ns", numbers(&|hop| Some(hop.execution.start_ns))),
        ("profile_id", copied_numbers("profile_id")),
        ("waited_for", Arc::new(waited_for)),
        ("queued_ns", numbers(&|hop| hop.queued_ns)),
    ];
    let nullable_columns = columns.map(|(name, array)| (name, array, true));
    let batch = RecordBatch::try_from_iter_with_nullable(nullable_columns);
    Ok(ResultSet(batch.map_err(Error::encoding)?))
}

impl<'a> Step<'a> {
    /// A row with times is an op, and any other is a node of the graph.
    fn new(rows: &[Row<'a>]) -> Step<'a> {
        let mut step = Step::default();
        let mut ops = Vec::new();
        for &row in rows {
            let name = row.text("name").unwrap_or_default();
            match (row.int("start_ns"), row.int("duration_ns")) {
                (Some(start_ns), Some(duration_ns)) => ops.push(Execution {
                    row,
                    name,
                    start_ns,
                    end_ns: start_ns.saturating_add(duration_ns),
                }),
                _ => step.add_node(name, row),
            }
        }
        step.add_executions(&ops);
        step
    }

    fn add_node(&mut self, name: &'a str, node: Row<'a>) {
        self.nodes.entry(name).or_default().push(node);
        if matches!(node.text("op_type"), Some("_Send" | "_HostSend")) {
            self.senders.insert(channel_of(node), name);
        }
    }

    fn add_executions(&mut self, ops: &[Execution<'a>]) {
        let mut devices_with_kernels = HashSet::new();
        let mut ops_by_node = HashMap::<_, Vec<_>>::new();
        for op in ops {
            if !op.is_launch() {
                devices_with_kernels.insert(op.host_and_device());
            }
            if self.nodes.contains_key(op.name) {
                ops_by_node.entry(op.name).or_default().push(*op);
            }
        }
        for (name, ops) in ops_by_node {
            let mut executions = merge_kernels(ops);
            // The host runs ahead of the device, so a launch that queued nothing says nothing of
            // when its input was ready.
            executions.retain(|execution| {
                !execution.is_launch()
                    || !devices_with_kernels.contains(&execution.host_and_device())
            });
            executions.sort_by_key(Execution::finishing_order);
            self.executions.insert(name, executions);
        }
    }

    fn path(&self) -> Vec<Hop<'a>> {
        let executions = self.executions.values().flatten().copied();
        let turns = Turns::of(executions.clone());
        let mut next = executions.max_by_key(Execution::finishing_order);
        let mut hops = Vec::new();
        // Ops too quick to measure could otherwise follow each other round a loop.
        let mut walked = HashSet::new();
        while let Some(execution) = next {
            walked.insert(execution.identity());
            let input = self
                .latest_input(&execution)
                .filter(|input| !walked.contains(&input.execution.identity()));

            let step_start_ns = execution.row.int("step_start_ns");
            let step_start_ns = step_start_ns.unwrap_or(execution.start_ns);
            let ready_ns = input.map_or(step_start_ns, |input| input.execution.end_ns);
            let received = input.and_then(|input| input.received);
            let mut hop = Hop {
                number: hops.len() as i64 + 1,
                execution,
                offset_ns: execution.start_ns.saturating_sub(step_start_ns),
                waiting_ns: execution.start_ns.saturating_sub(ready_ns),
                received,
                waited_for: input.map(|_| "input"),
                queued_ns: None,
            };
            next = input.map(|input| input.execution);
            if let Some(turn) = turns.awaited_by(&execution, ready_ns, received.is_some()) {
                hop.wait_for(&turn);
                next = Some(turn.after);
            }
            hops.push(hop);
        }
        hops
    }

    /// The input that was ready last before `consumer` began. A node that did not run, such as a
    /// constant or a send, is looked through.
    fn latest_input(&self, consumer: &Execution<'a>) -> Option<ReadyInput<'a>> {
        let mut pending = self.inputs_of(consumer.name, None);
        let mut seen = HashSet::new();
        let mut ready = Vec::new();
        while let Some(Input { node, received }) = pending.pop() {
            if !seen.insert(node) {
                continue;
            }
            match self.last_execution_by(node, consumer.start_ns) {
                Some(execution) => ready.push(ReadyInput {
                    execution,
                    received,
                }),
                None => pending.extend(self.inputs_of(node, received)),
            }
        }
        let ready = ready.into_iter();
        ready.max_by_key(|input| input.execution.finishing_order())
    }

    fn last_execution_by(&self, node: &str, time_ns: i64) -> Option<Execution<'a>> {
        let executions = self.executions.get(node)?;
        let ended = executions.partition_point(|execution| execution.end_ns <= time_ns);
        executions[..ended].last().copied()
    }

    fn inputs_of(&self, name: &str, received: Option<&'a str>) -> Vec<Input<'a>> {
        let mut inputs = Vec::new();
        for &node in self.nodes.get(name).into_iter().flatten() {
            for input in node.text("inputs").unwrap_or_default().split_whitespace() {
                let node = producer(input);
                inputs.push(Input { node, received });
            }
            if matches!(node.text("op_type"), Some("_Recv" | "_HostRecv"))
                && let Some(sender) = self.senders.get(&channel_of(node))
            {
                inputs.push(Input {
                    node: sender,
                    received: node.text("tensor_name"),
                });
            }
        }
        inputs.sort_unstable();
        inputs
    }
}

/// The node in an input such as `node:1`, or `^node` for a control edge (TensorFlow,
/// `NodeDef.input` in core/framework/node_def.proto).
fn producer(input: &str) -> &str {
    let tensor = input.trim_start_matches('^');
    tensor.split_once(':').map_or(tensor, |(node, _slot)| node)
}

/// On an accelerator, the kernels that follow one launch of a node are one execution, which
/// replaces that launch.
fn merge_kernels(mut ops: Vec<Execution<'_>>) -> Vec<Execution<'_>> {
    ops.sort_by_key(|op| {
        (
            op.start_ns,
            !op.is_launch(),
            op.end_ns,
            op.host_and_device(),
        )
    });
    let mut merged = Vec::<Execution<'_>>::new();
    for op in ops {
        let device = op.row.text("device");
        let is_kernel = !op.is_launch() && device.is_some_and(|device| !is_cpu(device));
        match merged.last_mut() {
            Some(last) if is_kernel && last.row.text("device") == device => {
                if last.is_launch() {
                    *last = op;
                } else {
                    last.end_ns = last.end_ns.max(op.end_ns);
                }
            }
            _ => merged.push(op),
        }
    }
    merged
}
