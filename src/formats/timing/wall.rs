//! Wall time: from the end of the previous step's work to the end of a step's own.

use foldhash::HashMap;

/// A step, from the start of its marker to the end of all its work.
pub(crate) struct StepWork<'a> {
    pub loop_name: &'a str,
    /// Tells apart the threads that the markers are on.
    pub thread: usize,
    pub start_ns: i64,
    pub end_ns: i64,
}

/// The stretch of the wall clock that a step accounts for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct WallTime {
    pub start_ns: i64,
    pub end_ns: i64,
}

/// The wall time of each step. They come in order of start.
pub(crate) fn of_steps(steps: &[StepWork<'_>]) -> Vec<Option<WallTime>> {
    let sequences = sequences(steps);
    let mut in_order = Vec::new();
    for (step_index, end_ns) in ends_ns(steps).into_iter().enumerate() {
        if let Some(end_ns) = end_ns {
            in_order.push((sequences[step_index], end_ns, step_index));
        }
    }
    in_order.sort_unstable();

    let mut wall_times = vec![None; steps.len()];
    for sequence in in_order.chunk_by(|a, b| a.0 == b.0) {
        let (_, _, first_index) = sequence[0];
        let mut start_ns = steps[first_index].start_ns;
        for &(_, end_ns, step_index) in sequence {
            wall_times[step_index] = Some(WallTime { start_ns, end_ns });
            start_ns = end_ns;
        }
    }
    wall_times
}

/// When each step ends: with its work, but never before an earlier step of its thread.
///
/// A host that runs ahead can queue steps whose work comes only after the trace has stopped. All
/// that is seen of those ends before an earlier step does, and they get no end.
fn ends_ns(steps: &[StepWork<'_>]) -> Vec<Option<i64>> {
    let mut last_to_end_by_thread = HashMap::<usize, usize>::default();
    let mut ends_ns = Vec::with_capacity(steps.len());
    for (step_index, step) in steps.iter().enumerate() {
        let thread = last_to_end_by_thread.entry(step.thread);
        let last_to_end = thread.or_insert(step_index);
        if step.end_ns >= steps[*last_to_end].end_ns {
            *last_to_end = step_index;
        }
        ends_ns.push(Some(steps[*last_to_end].end_ns));
    }
    for (step_index, step) in steps.iter().enumerate() {
        if step_index > last_to_end_by_thread[&step.thread] {
            ends_ns[step_index] = None;
        }
    }
    ends_ns
}

/// For each step, a number that it shares with the steps that it takes turns with: those of its
/// loop, and of any loop on the same thread. Loops on different threads run side by side, so each
/// has all the wall time.
fn sequences(steps: &[StepWork<'_>]) -> Vec<usize> {
    // Each step points to an earlier step of its sequence, and the first points to itself.
    let mut earlier: Vec<usize> = (0..steps.len()).collect();
    let mut first_of_loop = HashMap::default();
    let mut first_of_thread = HashMap::default();
    for (step_index, step) in steps.iter().enumerate() {
        let of_loop = first_of_loop.entry(step.loop_name).or_insert(step_index);
        let of_thread = first_of_thread.entry(step.thread);
        for other in [*of_loop, *of_thread.or_insert(step_index)] {
            let own_first = first_of_sequence(&mut earlier, step_index);
            let other_first = first_of_sequence(&mut earlier, other);
            earlier[own_first.max(other_first)] = own_first.min(other_first);
        }
    }
    let step_indexes = 0..steps.len();
    let firsts = step_indexes.map(|step_index| first_of_sequence(&mut earlier, step_index));
    firsts.collect()
}

/// Follows the pointers, and shortens the way for the next time.
fn first_of_sequence(earlier: &mut [usize], mut step_index: usize) -> usize {
    while earlier[step_index] != step_index {
        earlier[step_index] = earlier[earlier[step_index]];
        step_index = earlier[step_index];
    }
    step_index
}
