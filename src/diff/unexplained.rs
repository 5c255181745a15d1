//! Remarks for when the ops and the step time disagree, so that a reader does not blame the wrong one.

use std::collections::BTreeMap;

use super::change::{Change, Metric, Verdict};
use super::comparison::Comparison;
use super::notes::Note;
use crate::display::units::duration;

/// Ops that grew by less than this share of a step's growth are not its main cause.
const EXPLAINING_SHARE: f64 = 0.5;

pub(super) fn note(comparison: &Comparison) -> Option<Note> {
    let mut totals = comparison.totals().iter();
    let step = totals.find(|it| it.metric() == Metric::StepTime && it.name().is_none())?;
    let ops = comparison.ops().iter();
    if step.is_regression() {
        let ops_ns = growth_ns(ops);
        return (ops_ns < EXPLAINING_SHARE * step.difference()).then(|| {
            let message = format!(
                "A step takes {} longer, and its ops explain at most {} of that. Look for the rest in \
                 compiling, in the host's own code, in waiting, or in less overlap between ops.",
                duration(step.difference()),
                duration(ops_ns)
            );
            Note::new(message).shown_by("findings")
        });
    }

    let one_sided = ops.filter(|op| matches!(op.verdict(), Verdict::Added | Verdict::Removed));
    let (added_ns, base_ns) = (growth_ns(one_sided), step.base()?);
    let is_large = 100.0 * added_ns > comparison.options().threshold_percent * base_ns;
    (is_large && step.verdict() == Verdict::WithinNoise).then(|| {
        Note::new(format!(
            "New ops add {} to each step of {}, yet the step time is within noise. They may run \
             beside other work, or the base may have run on a busier machine.",
            duration(added_ns),
            duration(base_ns)
        ))
    })
}

/// By how much the ops grew together. Devices of different types, and launches, run side by side,
/// so a gain in one of them does not make up for a loss in another.
fn growth_ns<'a>(ops: impl Iterator<Item = &'a Change>) -> f64 {
    let mut sums_ns = BTreeMap::<_, f64>::new();
    for op in ops {
        let place = (op.metric().name(), op.device_type());
        *sums_ns.entry(place).or_default() += op.difference();
    }
    sums_ns
        .into_values()
        .fold(0.0, |all_ns, sum_ns| all_ns + sum_ns.max(0.0))
}
