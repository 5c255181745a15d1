//! Pairs the programs that JAX ran on a CPU with the calls that launched them.
//!
//! Every op of such a *run* has the run's `run_id`. A launch on several devices has it too, but a
//! launch on one device records nothing that leads to its run. The thread pool's links are no help,
//! because each queued run is started by the one before it. So the runs of a function are paired
//! with its launches in order, which is the order that a device runs them in.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::links::{LinkKey, Producer};
use crate::formats::timing::maybe_index::MaybeIndex;

/// A call of a jitted function that asked for its program to be run.
pub(super) struct ProgramLaunch<'a> {
    pub function: &'a str,
    pub start_ns: i64,
    /// Known if the launch records it, or if the run took place inside the launch.
    pub run_id: Option<i64>,
    pub node: MaybeIndex,
}

/// An op of a run.
pub(super) struct RunSighting<'a> {
    pub run_id: i64,
    pub module: &'a [u8],
    pub start_ns: i64,
}

/// The launches and runs of one function that are still to be paired, in time order.
#[derive(Default)]
struct Unpaired<'a> {
    launches: Vec<ProgramLaunch<'a>>,
    runs: Vec<RunSighting<'a>>,
}

/// A producer for each launch whose run is found.
pub(super) fn producers(
    mut launches: Vec<ProgramLaunch<'_>>,
    mut sightings: Vec<RunSighting<'_>>,
) -> Vec<Producer> {
    launches.sort_by_key(|launch| launch.start_ns);
    sightings.sort_by_key(|sighting| sighting.start_ns);

    let mut producers = Vec::new();
    let mut seen_ids = HashSet::default();
    let mut by_function = BTreeMap::<Vec<u8>, Unpaired<'_>>::new();
    for launch in launches {
        if let Some(run_id) = launch.run_id {
            seen_ids.insert(run_id);
            producers.push(producer(&launch, run_id));
        } else {
            let unpaired = by_function.entry(plain_name(launch.function.as_bytes()));
            unpaired.or_default().launches.push(launch);
        }
    }
    for sighting in sightings {
        if seen_ids.insert(sighting.run_id)
            && let Some(unpaired) = by_function.get_mut(&plain_name(sighting.module))
        {
            unpaired.runs.push(sighting);
        }
    }
    for unpaired in by_function.values() {
        unpaired.pair_in_order(&mut producers);
    }
    producers
}

impl Unpaired<'_> {
    fn pair_in_order(&self, producers: &mut Vec<Producer>) {
        // A runtime that gives every run the same id would tie them all to the first launch.
        if self.runs.len() == 1 && self.launches.len() > 1 {
            return;
        }
        // Runs that have no launch were queued before the trace began, so they come first.
        let surplus = self.runs.len().saturating_sub(self.launches.len());
        let mut launches = self.launches.iter().peekable();
        for run in &self.runs[surplus..] {
            if let Some(launch) = launches.next_if(|launch| launch.start_ns <= run.start_ns) {
                producers.push(producer(launch, run.run_id));
            }
        }
    }
}

fn producer(launch: &ProgramLaunch<'_>, run_id: i64) -> Producer {
    Producer {
        key: LinkKey::of_cpu_run(run_id),
        start_ns: launch.start_ns,
        node: launch.node,
    }
}

/// What a function's name and its module's have in common. The module of `<lambda>` is
/// `jit__lambda` (JAX, `sanitize_name` in jax/_src/interpreters/mlir.py).
fn plain_name(name: &[u8]) -> Vec<u8> {
    let mut letters = name.to_vec();
    letters.retain(u8::is_ascii_alphanumeric);
    let mut rest = letters.as_slice();
    while let Some(shorter) = rest.strip_prefix(b"jit") {
        rest = shorter;
    }
    rest.to_vec()
}
