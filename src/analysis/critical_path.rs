//! The walk behind `critical_path`, over the ops and graph nodes that its statement fetches.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};

use super::{ResultSet, Row};
use crate::tables::device::is_cpu;
use crate::{Error, Result};

#[derive(Clone, Copy)]
struct Execution<'a> {
    row: Row<'a>,
    name: &'a str,
    start_ns: i64,
    end_ns: i64,
}

struct Hop<'a> {
    number: i64,
    execution: Execution<'a>,
    offset_ns: i64,
    waiting_ns: i64,
    received: Option<&'a str>,
}

#[derive(Default)]
struct Step<'a> {
    /// By name. Partitions can repeat one, such as `_SOURCE`.
    nodes: HashMap<&'a str, Vec<Row<'a>>>,
    /// The sending node, by tensor name and devices.
    senders: HashMap<(Option<&'a str>, Option<&'a str>), &'a str>,
    /// By node, in order of end.
    executions: HashMap<&'a str, Vec<Execution<'a>>>,
}

pub(super) fn walk(fetched: &ResultSet) -> Result<ResultSet> {
    let mut steps = BTreeMap::<_, Vec<_>>::new();
    fetched.iter().for_each(|row| {
        steps
            .entry((row.text("run"), row.int("profile_id")))
            .or_default()
            .push(row)
    });
    let hops: Vec<_> = steps
        .values()
        .flat_map(|rows| Step::new(rows).path())
        .collect();

    let ints = |of: fn(&Hop<'_>) -> Option<i64>| {
        Arc::new(hops.iter().map(of).collect::<Int64Array>()) as ArrayRef
    };
    let copied = |column| {
        (
            column,
            Arc::new(
                hops.iter()
                    .map(|hop| hop.execution.row.text(column))
                    .collect::<StringArray>(),
            ) as ArrayRef,
        )
    };
    let columns = [
        copied("run"),
        ("step", ints(|hop| hop.execution.row.int("step"))),
        ("hop", ints(|hop| Some(hop.number))),
        copied("name"),
        copied("op_type"),
        copied("host"),
        copied("device"),
        ("offset_ns", ints(|hop| Some(hop.offset_ns))),
        (
            "running_ns",
            ints(|hop| hop.execution.end_ns.checked_sub(hop.execution.start_ns)),
        ),
        ("waiting_ns", ints(|hop| Some(hop.waiting_ns))),
        (
            "received",
            Arc::new(hops.iter().map(|hop| hop.received).collect::<StringArray>()),
        ),
        ("start_ns", ints(|hop| Some(hop.execution.start_ns))),
        (
            "profile_id",
            ints(|hop| hop.execution.row.int("profile_id")),
        ),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .map(ResultSet)
        .map_err(Error::encoding)
}

impl<'a> Step<'a> {
    fn new(rows: &[Row<'a>]) -> Step<'a> {
        let (mut step, mut recorded) = (Step::default(), HashMap::<_, Vec<_>>::new());
        let mut devices_with_kernels = HashSet::new();
        for &row in rows {
            let name = row.text("name").unwrap_or_default();
            if let Some((start_ns, duration_ns)) = row.int("start_ns").zip(row.int("duration_ns")) {
                let end_ns = start_ns.saturating_add(duration_ns);
                recorded.entry(name).or_default().push(Execution {
                    row,
                    name,
                    start_ns,
                    end_ns,
                });
                devices_with_kernels
                    .extend((!is_launch(row)).then(|| (row.text("host"), row.text("device"))));
                continue;
            }
            step.nodes.entry(name).or_default().push(row);
            if matches!(row.text("op_type"), Some("_Send" | "_HostSend")) {
                step.senders
                    .insert((row.text("tensor_name"), row.text("route")), name);
            }
        }
        for (name, rows) in recorded
            .into_iter()
            .filter(|(name, _)| step.nodes.contains_key(name))
        {
            let mut executions = merge_kernels(rows);
            // The host runs ahead of the device, so a launch that queued nothing says nothing of when its input was ready.
            executions.retain(|it| {
                !is_launch(it.row)
                    || !devices_with_kernels.contains(&(it.row.text("host"), it.row.text("device")))
            });
            executions.sort_by_key(|execution| (execution.end_ns, execution.start_ns));
            step.executions
                .extend((!executions.is_empty()).then_some((name, executions)));
        }
        step
    }

    fn path(&self) -> Vec<Hop<'a>> {
        let last = self
            .executions
            .values()
            .flatten()
            .max_by_key(|it| (it.end_ns, it.start_ns, it.name));
        let (mut next, mut hops, mut walked) = (last.copied(), Vec::new(), HashSet::new());
        // Ops too quick to measure could otherwise follow each other round a loop.
        while let Some(execution) = next.filter(|it| walked.insert((it.name, it.start_ns))) {
            let input = self
                .latest_input(&execution)
                .filter(|(it, _)| !walked.contains(&(it.name, it.start_ns)));
            let step_start_ns = execution
                .row
                .int("step_start_ns")
                .unwrap_or(execution.start_ns);
            let ready_ns = input.map_or(step_start_ns, |(input, _)| input.end_ns);
            hops.push(Hop {
                number: hops.len() as i64 + 1,
                execution,
                offset_ns: execution.start_ns.saturating_sub(step_start_ns),
                waiting_ns: execution.start_ns.saturating_sub(ready_ns),
                received: input.and_then(|(_, received)| received),
            });
            next = input.map(|(input, _)| input);
        }
        hops
    }

    /// The execution that finished last before `consumer` began, with the tensor that was sent on the way.
    fn latest_input(&self, consumer: &Execution<'a>) -> Option<(Execution<'a>, Option<&'a str>)> {
        let (mut pending, mut seen, mut found) =
            (self.inputs(consumer.name, None), HashSet::new(), Vec::new());
        while let Some((name, received)) = pending.pop() {
            if !seen.insert(name) {
                continue;
            }
            let executions = self.executions.get(name).map_or(&[][..], Vec::as_slice);
            match executions[..executions.partition_point(|it| it.end_ns <= consumer.start_ns)]
                .last()
            {
                Some(execution) => found.push((*execution, received)),
                None => pending.extend(self.inputs(name, received)),
            }
        }
        found
            .into_iter()
            .max_by_key(|(execution, _)| (execution.end_ns, execution.start_ns, execution.name))
    }

    fn inputs(&self, name: &str, received: Option<&'a str>) -> Vec<(&'a str, Option<&'a str>)> {
        let mut inputs = Vec::new();
        for node in self.nodes.get(name).into_iter().flatten() {
            let producer = |input: &'a str| {
                input
                    .trim_start_matches('^')
                    .split(':')
                    .next()
                    .unwrap_or_default()
            };
            inputs.extend(
                node.text("inputs")
                    .unwrap_or_default()
                    .split_whitespace()
                    .map(|it| (producer(it), received)),
            );
            if matches!(node.text("op_type"), Some("_Recv" | "_HostRecv")) {
                let tensor = node.text("tensor_name");
                inputs.extend(
                    self.senders
                        .get(&(tensor, node.text("route")))
                        .map(|sender| (*sender, tensor)),
                );
            }
        }
        inputs.sort_unstable();
        inputs
    }
}

fn is_launch(row: Row<'_>) -> bool {
    row.text("kind") == Some("launch")
}

/// On an accelerator, the kernels that follow one launch of a node are one execution, which replaces that launch.
fn merge_kernels(mut rows: Vec<Execution<'_>>) -> Vec<Execution<'_>> {
    rows.sort_by_key(|it| {
        (
            it.start_ns,
            !is_launch(it.row),
            it.end_ns,
            it.row.text("host"),
            it.row.text("device"),
        )
    });
    let mut merged = Vec::<Execution<'_>>::new();
    for next in rows {
        let device = next.row.text("device");
        let is_kernel = !is_launch(next.row) && device.is_some_and(|device| !is_cpu(device));
        match merged
            .last_mut()
            .filter(|last| is_kernel && last.row.text("device") == device)
        {
            Some(last) if is_launch(last.row) => *last = next,
            Some(last) => last.end_ns = last.end_ns.max(next.end_ns),
            None => merged.push(next),
        }
    }
    merged
}
