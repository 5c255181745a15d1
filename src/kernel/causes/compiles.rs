//! Finds each time that a function was traced or compiled.

use foldhash::HashMap;

use super::host::{HostEvent, HostEvents};
use super::role::{Framework, Role};
use crate::kernel::context::Context;
use crate::kernel::sweep::Interval;
use crate::kernel::time::work::ProfileWork;
use crate::python::Owner;
use crate::tables::{Kind, Sym};

#[derive(Clone, Copy)]
pub(super) struct Compile {
    pub framework: Framework,
    pub function: Sym,
    /// From the call until the function can run.
    pub time: Interval,
    /// The compiler's own part of that, where the trace shows it.
    pub compiler_ns: Option<i64>,
    /// The function's run before this, and its run after. JAX's programs need no such runs.
    pub runs: Option<[Interval; 2]>,
}

pub(super) fn find(host: &HostEvents, work: &ProfileWork, context: &Context) -> Vec<Compile> {
    let mut found = Vec::new();
    for events in host.threads.values() {
        of_jax(events, &mut found);
        of_tensorflow(events, work, &mut found);
        of_torch(events, context, &mut found);
    }
    found.sort_by_key(|compile| compile.time.start_ns);
    found
}

/// The events after `position` that start before `end_ns`.
fn following(
    events: &[HostEvent],
    position: usize,
    end_ns: i64,
) -> impl Iterator<Item = &HostEvent> {
    let later = events[position + 1..].iter();
    later.take_while(move |event| event.time.start_ns < end_ns)
}

/// JAX traces from the start of the outermost call, and the functions inside are only traced.
fn of_jax(events: &[HostEvent], found: &mut Vec<Compile>) {
    let mut call: Option<&HostEvent> = None;
    let mut latest: Option<Compile> = None;
    for event in events {
        call.take_if(|call| call.time.end_ns <= event.time.start_ns);
        if event.role == Role::JaxCall {
            call.get_or_insert(event);
        }
        let Role::JaxCompile { is_compiler } = event.role else {
            continue;
        };
        let start_ns = call.unwrap_or(event).time.start_ns;
        // Ahead of time, there is no call around the lowering and the compile.
        let is_same = |compile: &Compile| match call {
            Some(_) => compile.time.start_ns == start_ns,
            None => is_compiler && compile.function == Sym::NULL && compile.compiler_ns.is_none(),
        };
        found.extend(latest.take_if(|compile| !is_same(compile)));
        let compile = latest.get_or_insert(Compile {
            framework: Framework::Jax,
            function: call.map_or(Sym::NULL, |call| call.name),
            time: Interval {
                start_ns,
                ..event.time
            },
            compiler_ns: None,
            runs: None,
        });
        compile.time = compile.time.hull(event.time);
        if is_compiler {
            compile.compiler_ns = Some(
                compile
                    .compiler_ns
                    .unwrap_or(0)
                    .saturating_add(event.time.length_ns()),
            );
        }
    }
    found.extend(latest);
}

/// TensorFlow traces a function and then optimises its graph, which is over when an op of it starts.
fn of_tensorflow(events: &[HostEvent], work: &ProfileWork, found: &mut Vec<Compile>) {
    let mut last_calls = HashMap::<Sym, Interval>::default();
    let mut covered_until_ns = i64::MIN;
    for (position, call) in events.iter().enumerate() {
        let Role::TfCall { is_traced } = call.role else {
            continue;
        };
        let earlier_call = last_calls.insert(call.name, call.time);
        if !is_traced || call.time.start_ns < covered_until_ns {
            continue;
        }
        covered_until_ns = call.time.end_ns;
        // Tracing can run ops too, so the graph's dispatch is the outermost that ends last.
        let dispatches =
            following(events, position, call.time.end_ns).filter(|it| it.role.is_dispatch());
        let dispatch = dispatches.min_by_key(|it| std::cmp::Reverse(it.time.end_ns));
        let dispatched_ns = dispatch.unwrap_or(call).time.start_ns;
        let first_ops = work.by_place.values().filter_map(|ops| {
            let later = &ops[ops.partition_point(|op| op.time.start_ns < dispatched_ns)..];
            later.iter().find(|op| op.kind != Kind::Input)
        });
        let end_ns = first_ops
            .map(|op| op.time.start_ns)
            .fold(call.time.end_ns, i64::min);
        found.push(Compile {
            framework: Framework::TensorFlow,
            function: call.name,
            time: Interval {
                end_ns,
                ..call.time
            },
            compiler_ns: None,
            runs: earlier_call.map(|earlier| [earlier, call.time]),
        });
    }
}

/// Dynamo numbers the functions that it compiles: `2/1` is the second version of function 2
/// (PyTorch, torch/_guards.py).
fn function_number(name: &str) -> &str {
    let id = name.rsplit(['=', ' ']).next().unwrap_or_default();
    id.split('/')
        .next()
        .filter(|number| number.parse::<u64>().is_ok())
        .unwrap_or_default()
}

fn of_torch(events: &[HostEvent], context: &Context, found: &mut Vec<Compile>) {
    if !events.iter().any(|event| event.role == Role::TorchCompile) {
        return;
    }
    let number_of = |event: &HostEvent| function_number(context.names().get(event.name)).to_owned();
    let mut last_runs = HashMap::<String, Interval>::default();
    let mut covered_until_ns = i64::MIN;
    for (position, event) in events.iter().enumerate() {
        if event.role == Role::TorchRegion {
            last_runs.insert(number_of(event), event.time);
        }
        if event.role != Role::TorchCompile || event.time.start_ns < covered_until_ns {
            continue;
        }
        covered_until_ns = event.time.end_ns;
        let id = following(events, position, covered_until_ns)
            .find(|it| it.role == Role::TorchCompileId);
        let number = id.map(number_of).unwrap_or_default();
        let after = &events[events.partition_point(|it| it.time.start_ns < covered_until_ns)..];
        let run = after
            .iter()
            .position(|it| matches!(it.role, Role::TorchRegion | Role::TorchCompile))
            .filter(|at| after[*at].role == Role::TorchRegion);
        // The compiled code runs as a frame with the name of the function that it stands for.
        let frame = run.and_then(|at| {
            let mut inside = following(after, at, after[at].time.end_ns);
            inside.find(|it| it.role == Role::Function(Owner::User))
        });
        let by_number = || {
            context
                .names()
                .intern(format!("function {number}").trim_end())
        };
        found.push(Compile {
            framework: Framework::PyTorch,
            function: frame.map_or_else(by_number, |frame| frame.name),
            time: event.time,
            compiler_ns: None,
            runs: last_runs
                .get(&number)
                .zip(run)
                .map(|(earlier, at)| [*earlier, after[at].time]),
        });
    }
}
