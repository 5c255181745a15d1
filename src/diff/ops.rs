//! Compares the time of each op.
//!
//! The ops are tested as one family, so that many ops raise no more false alarms than one.

use super::DiffOptions;
use super::both::Both;
use super::change::{Change, Metric};
use super::matching::{self, OpKey, OpMatch};
use super::noise::{self, Estimator, Family, RunLengths, Series};
use super::notes::Note;
use super::origins;
use super::timings::Timings;
use crate::control::Control;
use crate::error::Result;
use crate::parallel;

/// The change of every op, with the largest difference first.
pub(super) fn compare(
    timings: Both<&Timings>,
    options: &DiffOptions,
    threads: usize,
    control: &Control,
    notes: &mut Vec<Note>,
) -> Result<Vec<Change>> {
    if timings.base.has_steps != timings.candidate.has_steps {
        notes.push(Note::new(
            "Only one side has steps, so the times of ops cannot be compared.",
        ));
        return Ok(Vec::new());
    }
    let run_lengths: RunLengths = timings.map(|side| side.runs().map(<[_]>::len).collect());

    let matches = matching::pair_up(timings.map(|side| side.op_times_ns.keys().collect()));
    let mut changes = Vec::new();
    let mut testable = Vec::new();
    let change_if_untestable = |ops| {
        let matched = MatchedOps::new(ops, timings);
        let untested = || matched.label(Change::untested(matched.metric(), matched.means_ns()));
        (ops, (!matched.can_be_tested(&run_lengths)).then(untested))
    };
    parallel::map_in_order(
        threads,
        matches.iter(),
        change_if_untestable,
        |(ops, change)| {
            match change {
                Some(change) => changes.push((ops, change)),
                None => testable.push(ops),
            }
            control.check()
        },
    )?;

    let family = Family {
        size: testable.len(),
        series: &|position| MatchedOps::new(testable[position], timings).times_ns,
        threads,
    };
    let estimator = Estimator::of_family(&run_lengths, &family, options.seed, control)?;
    let tested_change = |ops| {
        let matched = MatchedOps::new(ops, timings);
        let estimate = estimator.estimate(&matched.times_ns);
        (
            ops,
            matched.label(Change::tested(matched.metric(), estimate)),
        )
    };
    parallel::map_in_order(threads, testable.iter().copied(), tested_change, |change| {
        changes.push(change);
        control.check()
    })?;
    let mut changes = origins::add_to(changes);
    changes.sort_by(|a, b| b.difference().abs().total_cmp(&a.difference().abs()));
    Ok(changes)
}

/// The time that `ops` take together in each sample of a side.
fn summed_times_ns(timings: &Timings, ops: &[&OpKey]) -> Vec<i64> {
    let mut sums_ns = vec![0_i64; timings.samples.len()];
    for op in ops {
        timings.op_times_ns[*op].add_to(&mut sums_ns);
    }
    sums_ns
}

/// Ops that are compared as one, with their time in each sample.
struct MatchedOps<'a> {
    ops: &'a OpMatch<'a>,
    times_ns: Series,
}

impl<'a> MatchedOps<'a> {
    fn new(ops: &'a OpMatch<'a>, timings: Both<&Timings>) -> MatchedOps<'a> {
        let times_ns = timings.zip_with(ops.as_ref(), |side, ops| summed_times_ns(side, ops));
        MatchedOps { ops, times_ns }
    }

    /// An op that is idle in most steps has a median of 0 however long it takes in the others, so
    /// a test of medians would call it unchanged.
    fn can_be_tested(&self, run_lengths: &RunLengths) -> bool {
        if self.ops.any(Vec::is_empty) {
            return false;
        }
        let medians_ns = noise::medians_of_both(&self.times_ns, run_lengths);
        let is_mostly_idle = medians_ns.iter().flatten().all(|time_ns| *time_ns == 0.0);
        let is_always_idle = self.times_ns.iter().flatten().all(|time_ns| *time_ns == 0);
        is_always_idle || !is_mostly_idle
    }

    /// The mean time in a sample, on each side that has the op.
    fn means_ns(&self) -> Both<Option<f64>> {
        let times_ns = self.times_ns.as_ref();
        times_ns.zip_with(self.ops.as_ref(), |times_ns, ops| {
            (!ops.is_empty()).then(|| noise::mean_step(times_ns))
        })
    }

    /// The ops of a match differ only in their names and lines, so any of them can speak for the rest.
    fn any_op(&self) -> Option<&OpKey> {
        self.ops.iter().flatten().next().copied()
    }

    fn metric(&self) -> Metric {
        if self.any_op().is_some_and(|op| op.is_launch) {
            Metric::LaunchTime
        } else {
            Metric::OpTime
        }
    }

    /// Says which ops a change is of.
    fn label(&self, mut change: Change) -> Change {
        change.names = self.ops.as_ref().map(|ops| joint_name(ops));
        if let Some(op) = self.any_op() {
            change.op_type = unless_empty(&op.op_type);
            change.device_type = unless_empty(&op.device_type);
        }
        change
    }
}

/// One op's name, or a pattern for several, such as `fusion* (3 ops)`.
fn joint_name(ops: &[&OpKey]) -> Option<String> {
    let first = ops.first()?;
    if ops.len() == 1 {
        return Some(first.name.clone());
    }
    let stem = matching::split_numbers(&first.name).stem;
    Some(format!("{stem}* ({} ops)", ops.len()))
}

fn unless_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
