//! Finds the function or module whose runs are the steps of a profile that marks none.

use std::collections::BTreeMap;

use super::markers::{self, Marker, MarkerSort};
use super::names::function_name;

/// A function or a module, and the positions of its markers in time order.
pub(super) struct Repeat<'a> {
    pub name: &'a str,
    pub positions: Vec<usize>,
}

/// How the ops' time divides among some calls.
pub(super) struct Survey {
    /// The time of the ops that are linked to each call.
    pub by_call_ns: Vec<i64>,
    /// The time of all ops.
    pub total_ns: i64,
}

/// The runs of one function or module.
#[derive(Default)]
struct Runs {
    positions: Vec<usize>,
    time_ns: i64,
}

impl Runs {
    /// Several devices that each run a module once do not repeat it.
    fn repeats(&self, markers: &[Marker<'_>]) -> bool {
        let devices = self.positions.iter();
        let mut devices: Vec<_> = devices.map(|at| markers[*at].device_plane_index).collect();
        devices.sort_unstable();
        devices.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// XProf takes every call of a `tf.function` for a root.
    fn is_root(&self, markers: &[Marker<'_>]) -> bool {
        markers[self.positions[0]].sort == MarkerSort::TfCall
    }
}

/// The host's calls are tried before the devices' modules, since one call stands for all devices.
/// `measure_work` takes the positions of the calls.
pub(super) fn find<'a>(
    markers: &[Marker<'a>],
    measure_work: impl FnOnce(&[usize]) -> Survey,
) -> Option<Repeat<'a>> {
    among_calls(markers, measure_work).or_else(|| among_modules(markers))
}

pub(super) fn is_call(marker: &Marker<'_>) -> bool {
    matches!(marker.sort, MarkerSort::TfCall | MarkerSort::JitCall)
}

fn among_calls<'a>(
    markers: &[Marker<'a>],
    measure_work: impl FnOnce(&[usize]) -> Survey,
) -> Option<Repeat<'a>> {
    let calls = markers::outermost(markers, |position| is_call(&markers[position]));
    if calls.is_empty() {
        return None;
    }
    let Survey {
        mut by_call_ns,
        total_ns,
    } = measure_work(&calls);
    for (position, time_ns) in calls.iter().zip(&mut by_call_ns) {
        // TensorFlow links no op that XLA runs on a CPU, but its call waits for them.
        if markers[*position].sort == MarkerSort::TfCall {
            *time_ns = duration_ns(&markers[*position]).max(*time_ns);
        }
    }
    longest(markers, &calls, &by_call_ns, total_ns)
}

fn among_modules<'a>(markers: &[Marker<'a>]) -> Option<Repeat<'a>> {
    let is_module = |position: usize| markers[position].sort == MarkerSort::Module;
    let modules = markers::outermost(markers, is_module);
    let times_ns = modules.iter().map(|at| duration_ns(&markers[*at]));
    let times_ns: Vec<i64> = times_ns.collect();
    let total_ns = times_ns.iter().copied().fold(0, i64::saturating_add);
    longest(markers, &modules, &times_ns, total_ns)
}

fn duration_ns(marker: &Marker<'_>) -> i64 {
    marker.end_ns.saturating_sub(marker.start_ns)
}

/// Of the names that repeat, the one with the most time, provided that together they hold most of
/// `total_ns`. A root needs only one of the two: to repeat, or to hold most of the time.
fn longest<'a>(
    markers: &[Marker<'a>],
    positions: &[usize],
    times_ns: &[i64],
    total_ns: i64,
) -> Option<Repeat<'a>> {
    let mut by_name = BTreeMap::<&str, Runs>::new();
    for (position, time_ns) in positions.iter().zip(times_ns) {
        let name = function_name(markers[*position].name);
        let runs = by_name.entry(name).or_default();
        runs.positions.push(*position);
        runs.time_ns = runs.time_ns.saturating_add(*time_ns);
    }
    let (repeating, single): (Vec<_>, Vec<_>) = by_name
        .into_iter()
        .partition(|(_, runs)| runs.repeats(markers));
    let repeating_ns = repeating.iter().map(|(_, runs)| runs.time_ns);
    let repeats_hold_most = repeating_ns.fold(0, i64::saturating_add) > total_ns / 2;

    let repeating = repeating
        .into_iter()
        .filter(|(_, runs)| repeats_hold_most || runs.is_root(markers));
    let single = single
        .into_iter()
        .filter(|(_, runs)| runs.is_root(markers) && runs.time_ns > total_ns / 2);
    let time_of = |(_, runs): &(&str, Runs)| runs.time_ns;
    let (name, runs) = repeating
        .max_by_key(time_of)
        .or_else(|| single.max_by_key(time_of))?;
    let positions = runs.positions;
    Some(Repeat { name, positions })
}
