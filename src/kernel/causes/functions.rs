//! The time of Python functions and annotations: the table function `function_times()`.

use std::sync::Mutex;

use foldhash::HashMap;

use super::blame::{Cause, Surroundings};
use super::host::{HostEvent, HostEvents};
use super::role::Role;
use super::stack;
use super::track::{Coverage, Track};
use crate::error::Result;
use crate::kernel::context::{Context, fit, table_for, unlocked};
use crate::kernel::steps::Profile;
use crate::kernel::time::stretches;
use crate::kernel::time::work::ProfileWork;
use crate::kernel::{Kernel, Output};
use crate::parallel::lock;
use crate::python::Owner;
use crate::tables::Sym;
use crate::tables::declare::table;
use crate::tables::device::is_cpu;

table! {
    /// The columns are those of `queries/host_functions.sql`.
    function_times: FunctionRow, FunctionTimes {
        series_id: Int,
        run: Text,
        format: Text,
        capture: Text,
        owner: Text,
        name: Text,
        call_count: Int,
        self_ns: Int,
        total_ns: Int,
        self_waited_ns: Int,
        waited_ns: Int,
    }
}

#[derive(Default)]
struct Sums {
    call_count: i64,
    self_ns: i128,
    total_ns: i128,
    self_waited_ns: i128,
    waited_ns: i128,
}

/// The main series of a capture, an owner and a name.
type Key = (usize, &'static str, Sym);

pub(crate) struct SumFunctions {
    include_warmup: bool,
    sums: Mutex<HashMap<Key, Sums>>,
}

/// `None` for an event that is neither Python's nor an annotation.
fn owner_of(event: &HostEvent, is_in_dispatch: bool) -> Option<&'static str> {
    match event.role {
        Role::Function(Owner::User) | Role::Next(Owner::User) => Some("user"),
        Role::Function(_) | Role::Next(_) | Role::BuiltIn => Some("library"),
        // A runtime names its own spans as freely as a program does.
        Role::Annotation if !is_in_dispatch => Some("annotation"),
        _ => None,
    }
}

impl SumFunctions {
    pub(crate) fn new(include_warmup: bool) -> SumFunctions {
        SumFunctions {
            include_warmup,
            sums: Mutex::default(),
        }
    }
}

/// The parts of `counted` in which the host keeps every accelerator idle, or the CPU if there is none.
fn waits(
    counted: &Track<()>,
    host: &HostEvents,
    work: &ProfileWork,
    profile: &Profile,
    context: &Context,
) -> Track<()> {
    let is_accelerator = |name| !is_cpu(context.names().get(name));
    let has_accelerator = work.by_place.keys().any(|place| is_accelerator(place.name));
    let devices = work
        .by_place
        .iter()
        .filter(|(place, _)| is_accelerator(place.name) == has_accelerator);
    let busy = Track::covering(devices.flat_map(|(_, ops)| ops).map(|op| op.time));
    let surroundings = Surroundings::of(host, work, context.steps.of_profile(profile), context);
    let (mut judge, mut busy) = (surroundings.judge(has_accelerator), busy.cursor());
    let mut waits = Vec::new();
    for window in counted.times() {
        judge.each_part(window, &mut busy, |time, blame| {
            waits.extend((blame.cause != Cause::Unknown).then_some(time));
        });
    }
    Track::covering(waits)
}

impl Kernel for SumFunctions {
    fn visit_host(&self, host: &HostEvents, work: &ProfileWork, context: &Context) -> Result<()> {
        let Some(profile) = context.steps.profile(work.profile_id) else {
            return Ok(());
        };
        let counted = stretches::counted(profile, work, self.include_warmup, context);
        let counted = Track::covering(counted.iter().map(|stretch| stretch.time));
        let waits = Coverage::of(&waits(&counted, host, work, profile, context));
        let no_waits = Coverage::of(&Track::covering([]));
        let (counted, main_thread) = (Coverage::of(&counted), host.main_thread());

        let mut all = lock(&self.sums);
        let room_before = all.capacity();
        for (id, events) in &host.threads {
            let waits = if Some(*id) == main_thread {
                &waits
            } else {
                &no_waits
            };
            let mut keys = vec![None; events.len()];
            let mut parts = Vec::new();
            stack::walk(
                events,
                |position, outer: Option<(usize, bool)>| {
                    let (event, is_in_dispatch) = (&events[position], outer.is_some_and(|it| it.1));
                    keys[position] = owner_of(event, is_in_dispatch)
                        .map(|owner| (profile.main_series, owner, event.name));
                    (position, is_in_dispatch || event.role.is_dispatch())
                },
                |time, (position, _)| parts.push((position, time)),
            );
            for (key, time) in parts
                .into_iter()
                .filter_map(|(at, time)| Some((keys[at]?, time)))
            {
                let sums = all.entry(key).or_default();
                sums.self_ns += counted.within_ns(time);
                sums.self_waited_ns += waits.within_ns(time);
            }

            // A function that calls itself counts each instant once.
            let mut covered_until_ns = HashMap::<Key, i64>::default();
            for (key, event) in keys
                .into_iter()
                .zip(events)
                .filter_map(|(key, it)| Some((key?, it)))
            {
                let (sums, mut time) = (all.entry(key).or_default(), event.time);
                sums.call_count += i64::from(counted.within_ns(time) > 0);
                let until_ns = covered_until_ns.entry(key).or_insert(time.start_ns);
                time.start_ns = time.start_ns.max(*until_ns).min(time.end_ns);
                *until_ns = time.end_ns.max(*until_ns);
                sums.total_ns += counted.within_ns(time);
                sums.waited_ns += waits.within_ns(time);
            }
        }
        context
            .kept
            .grow((all.capacity() - room_before) * size_of::<(Key, Sums)>())
    }

    fn finish(self: Box<Self>, context: &Context) -> Result<Box<dyn Output>> {
        let all = unlocked(self.sums);
        let mut table = table_for::<FunctionTimes>(all.len(), context)?;
        for ((series, owner, name), sums) in all.into_iter().filter(|(_, sums)| sums.call_count > 0)
        {
            let series = &context.steps.series[series];
            table.push(FunctionRow {
                series_id: series.id,
                run: series.run,
                format: series.format,
                capture: series.capture,
                owner: context.names().intern(owner),
                name,
                call_count: sums.call_count,
                self_ns: fit(sums.self_ns)?,
                total_ns: fit(sums.total_ns)?,
                self_waited_ns: fit(sums.self_waited_ns)?,
                waited_ns: fit(sums.waited_ns)?,
            });
        }
        Ok(table)
    }
}
