//! Tells when an op had its inputs and waited for its turn, and which op made way for it.
//!
//! A StepStats does not say which thread ran a node, nor how many threads there were. So an op
//! counts as having waited for its turn if others ran for most of its wait, and one of them ended
//! shortly before it began.

use foldhash::HashMap;

use super::Execution;
use crate::tables::device::is_cpu;

/// A wait for a thread or a device.
pub(super) struct Turn<'a> {
    /// The op whose end made way.
    pub after: Execution<'a>,
    /// `thread` or `device`.
    pub resource: &'static str,
    /// From being ready to starting.
    pub queued_ns: i64,
}

/// What ops take turns on: an accelerator, or the threads that all the CPU devices of a host share
/// (TensorFlow, `thread_pools_` in core/common_runtime/direct_session.h).
#[derive(PartialEq, Eq, Hash)]
struct Resource<'a> {
    host: Option<&'a str>,
    accelerator: Option<&'a str>,
}

impl<'a> Resource<'a> {
    fn of(execution: &Execution<'a>) -> Resource<'a> {
        let (host, device) = execution.host_and_device();
        let accelerator = device.filter(|device| !is_cpu(device) && !execution.is_launch());
        Resource { host, accelerator }
    }
}

/// The use of each resource in one step.
pub(super) struct Turns<'a>(HashMap<Resource<'a>, Usage<'a>>);

impl<'a> Turns<'a> {
    pub(super) fn of(executions: impl Iterator<Item = Execution<'a>>) -> Turns<'a> {
        let mut by_resource = HashMap::<_, Vec<_>>::default();
        // A copy goes on beside the threads and the kernels.
        for execution in executions.filter(|it| it.row.text("kind") != Some("transfer")) {
            let users = by_resource.entry(Resource::of(&execution)).or_default();
            users.push(execution);
        }
        let usages = by_resource.into_iter();
        Turns(usages.map(|(key, users)| (key, Usage::of(users))).collect())
    }

    /// `input_end_ns` is when its latest input ended, and `is_received` whether that input then had
    /// to travel.
    pub(super) fn awaited_by(
        &self,
        execution: &Execution<'a>,
        input_end_ns: i64,
        is_received: bool,
    ) -> Option<Turn<'a>> {
        let start_ns = execution.start_ns;
        let ready_ns = match execution.row.int("queued_ns") {
            Some(queued_ns) => input_end_ns.max(start_ns.saturating_sub(queued_ns)),
            // Without the executor's word, the whole wait may have been the input's journey.
            None if is_received => return None,
            None => input_end_ns,
        };
        let queued_ns = start_ns.saturating_sub(ready_ns);
        let resource = Resource::of(execution);
        let usage = self.0.get(&resource)?;
        let after = usage.last_before(start_ns)?;

        let busy_ns = usage.busy_ns_until(start_ns) - usage.busy_ns_until(ready_ns);
        let was_busy = 2 * busy_ns >= i128::from(queued_ns);
        let made_way =
            after.end_ns > ready_ns && start_ns.saturating_sub(after.end_ns) <= queued_ns / 2;
        (was_busy && made_way).then_some(Turn {
            after,
            resource: resource.accelerator.map_or("thread", |_| "device"),
            queued_ns,
        })
    }
}

struct Usage<'a> {
    /// In order of end.
    executions: Vec<Execution<'a>>,
    /// In order, and apart from each other.
    stretches: Vec<BusyStretch>,
}

/// A stretch of time in which at least one op ran.
struct BusyStretch {
    start_ns: i64,
    end_ns: i64,
    /// The length of all the stretches before it.
    earlier_ns: i128,
}

impl BusyStretch {
    fn busy_ns_until(&self, time_ns: i64) -> i128 {
        self.earlier_ns + i128::from(time_ns.min(self.end_ns)) - i128::from(self.start_ns)
    }
}

impl<'a> Usage<'a> {
    fn of(mut executions: Vec<Execution<'a>>) -> Usage<'a> {
        executions.sort_by_key(|execution| execution.start_ns);
        let mut stretches = Vec::<BusyStretch>::new();
        for execution in &executions {
            match stretches.last_mut() {
                Some(last) if execution.start_ns <= last.end_ns => {
                    last.end_ns = last.end_ns.max(execution.end_ns);
                }
                last => {
                    let earlier_ns = last.map_or(0, |last| last.busy_ns_until(i64::MAX));
                    stretches.push(BusyStretch {
                        start_ns: execution.start_ns,
                        end_ns: execution.end_ns,
                        earlier_ns,
                    });
                }
            }
        }
        executions.sort_by_key(Execution::finishing_order);
        Usage {
            executions,
            stretches,
        }
    }

    /// The last to end by `time_ns`. It also began before then, so a walk always moves back.
    fn last_before(&self, time_ns: i64) -> Option<Execution<'a>> {
        let is_before = |it: &Execution<'_>| (it.end_ns, it.start_ns) < (time_ns, time_ns);
        let count = self.executions.partition_point(is_before);
        self.executions[..count].last().copied()
    }

    fn busy_ns_until(&self, time_ns: i64) -> i128 {
        let begun_count = self.stretches.partition_point(|it| it.start_ns <= time_ns);
        let last_begun = self.stretches[..begun_count].last();
        last_begun.map_or(0, |stretch| stretch.busy_ns_until(time_ns))
    }
}
