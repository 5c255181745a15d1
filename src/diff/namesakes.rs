//! Tells apart ops that are compared separately, but have one name, as do the `aten::mm` of two lines.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::change::Change;
use super::matching::{OpKey, OpMatch};
use crate::display::units;

/// What can differ between namesakes, with what says most to a reader first. It is empty if unknown.
const MARKS: [fn(&OpKey) -> String; 4] = [
    |op| {
        let source = op.source.as_ref();
        let line = source.map(|it| units::source_line(&it.file, Some(it.line)));
        line.unwrap_or_default()
    },
    |op| {
        let phase = op.source.as_ref().map(|it| it.phase.clone());
        phase.unwrap_or_default()
    },
    |op| op.framework_name.clone(),
    |op| op.module.clone(),
];

/// Gives an origin to each change that would otherwise look like another.
pub(super) fn tell_apart(changes: Vec<(&OpMatch<'_>, Change)>) -> Vec<Change> {
    let (matches, mut changes): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
    for positions in positions_of_namesakes(&changes) {
        let namesakes: Vec<_> = positions.iter().map(|at| matches[*at]).collect();
        for (position, mut marks) in positions.into_iter().zip(telling_marks(&namesakes)) {
            marks.retain(|mark| !mark.is_empty());
            changes[position].origin = (!marks.is_empty()).then(|| marks.join(", "));
        }
    }
    changes
}

fn positions_of_namesakes(changes: &[Change]) -> Vec<Vec<usize>> {
    let mut by_looks = HashMap::<_, Vec<usize>>::default();
    for (position, it) in changes.iter().enumerate() {
        let looks = (it.metric(), it.name(), it.op_type(), it.device_type());
        by_looks.entry(looks).or_default().push(position);
    }
    let groups = by_looks.into_values();
    groups.filter(|positions| positions.len() > 1).collect()
}

/// For each namesake, only those marks that tell more of them apart than the earlier marks do.
fn telling_marks(namesakes: &[&OpMatch<'_>]) -> Vec<Vec<String>> {
    let distinct_count = |marks: &[Vec<String>]| marks.iter().collect::<BTreeSet<_>>().len();
    let mut kept = vec![Vec::new(); namesakes.len()];
    for mark_of in MARKS {
        let mut with_this = kept.clone();
        for (marks, ops) in with_this.iter_mut().zip(namesakes) {
            marks.push(shared_mark(ops, mark_of).unwrap_or_default());
        }
        if distinct_count(&with_this) > distinct_count(&kept) {
            kept = with_this;
        }
    }
    kept
}

/// The candidate's if it has the op, as with the name. `None` for a sum of ops that differ in it.
fn shared_mark(ops: &OpMatch<'_>, mark_of: fn(&OpKey) -> String) -> Option<String> {
    let side = match ops.candidate.is_empty() {
        true => &ops.base,
        false => &ops.candidate,
    };
    let mut marks = side.iter().map(|op| mark_of(op));
    let first = marks.next()?;
    marks.all(|mark| mark == first).then_some(first)
}
