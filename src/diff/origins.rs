//! Says where each compared op comes from. That also tells apart ops of one name, such as two `aten::mm`.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::change::Change;
use super::matching::{OpKey, OpMatch};
use crate::display::units;

/// What can differ between namesakes of one line, with what says most to a reader first. It is empty
/// if unknown.
const MARKS: [fn(&OpKey) -> String; 3] = [
    |op| {
        let phase = op.source.as_ref().map(|it| it.phase.clone());
        phase.unwrap_or_default()
    },
    |op| op.framework_name.clone(),
    |op| op.module.clone(),
];

fn line_of(op: &OpKey) -> String {
    let source = op.source.as_ref();
    let line = source.map(|it| units::source_line(&it.file, Some(it.line)));
    line.unwrap_or_default()
}

/// Gives each change its source line, and more where it would still look like another.
pub(super) fn add_to(changes: Vec<(&OpMatch<'_>, Change)>) -> Vec<Change> {
    let (matches, mut changes): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
    for (ops, change) in matches.iter().zip(&mut changes) {
        change.origin = shared_mark(ops, line_of).filter(|line| !line.is_empty());
    }
    for positions in positions_of_namesakes(&changes) {
        let namesakes: Vec<_> = positions.iter().map(|at| matches[*at]).collect();
        for (position, marks) in positions.into_iter().zip(telling_marks(&namesakes)) {
            let origin = &mut changes[position].origin;
            let known = marks.into_iter().filter(|mark| !mark.is_empty());
            let parts: Vec<_> = origin.take().into_iter().chain(known).collect();
            *origin = (!parts.is_empty()).then(|| parts.join(", "));
        }
    }
    changes
}

fn positions_of_namesakes(changes: &[Change]) -> Vec<Vec<usize>> {
    let mut by_looks = HashMap::<_, Vec<usize>>::default();
    for (position, it) in changes.iter().enumerate() {
        let names = (it.name(), it.origin.as_deref());
        let looks = (it.metric(), names, it.op_type(), it.device_type());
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
