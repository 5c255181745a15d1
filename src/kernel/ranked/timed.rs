//! The rows to rank, each with what it is summed under: `timed` in the fragments `_ranked_*.sql`.

use std::borrow::Cow;

use super::{Ranking, Subject};
use crate::error::Result;
use crate::kernel::Groups;
use crate::kernel::context::{Context, Mapped, device_type, ints, op_kinds, texts};
use crate::tables::{Batch, IntColumn, Kind, Sym};

/// A deeper scope is the whole name.
const MAX_SCOPE_DEPTH: usize = 12;

/// What one sum is of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    /// A position in [`Steps::series`](crate::kernel::steps::Steps::series).
    pub series: usize,
    pub device_type: Sym,
    pub kind: Kind,
    pub label: Sym,
    pub op_type: Sym,
    pub hlo_module: Sym,
    pub source_file: Sym,
    pub source_line: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Group {
    pub key: Key,
    pub is_in_step: bool,
}

pub(super) struct TimedRows {
    /// `None` for a group whose rows do not count.
    pub groups: Vec<Option<Group>>,
    pub group_of_row: Vec<u32>,
    pub times_ns: IntColumn,
    pub occurrences: IntColumn,
}

impl Ranking {
    /// The columns of `ops` that it reads.
    pub(crate) fn columns_of_ops(&self) -> Vec<&'static str> {
        let labels: &[&str] = match self.subject {
            Subject::Ops => &[
                "name",
                "op_type",
                "hlo_module",
                "source_file",
                "source_line",
            ],
            Subject::Delays => &["name", "op_type", "hlo_module"],
            Subject::Lines => &["phase", "source_file", "source_line"],
            Subject::Types => &["op_type"],
            Subject::Scopes { .. } => &["name", "framework_name"],
        };
        let times: &[&str] = match self.subject {
            Subject::Delays => &[],
            _ => &["self_ns", "num_occurrences"],
        };
        [
            &["profile_id", "step_index", "device", "kind"],
            labels,
            times,
        ]
        .concat()
    }

    fn includes(&self, device: Option<&str>) -> bool {
        let is_named = |device: &str| device == self.device || device_type(device) == self.device;
        self.device.is_empty() || device.is_some_and(is_named)
    }
}

impl TimedRows {
    /// The self times in a batch that has the columns of `ops`.
    pub(super) fn of_ops(ops: &Batch, ranking: &Ranking, context: &Context) -> Result<TimedRows> {
        let mut kinds = op_kinds(ops)?;
        let mut device_types = Mapped::of(ops, "device", |device| {
            let is_included = ranking.includes(device);
            is_included.then(|| context.names().optional(device.map(device_type)))
        })?;
        let (names, framework_names) = (texts(ops, "name")?, texts(ops, "framework_name")?);
        let mut op_types = context.syms(ops, "op_type")?;
        let mut modules = context.syms(ops, "hlo_module")?;
        let (mut files, lines) = (context.syms(ops, "source_file")?, ints(ops, "source_line")?);
        let mut phases = context.syms(ops, "phase")?;
        let is_by_line = matches!(ranking.subject, Subject::Ops | Subject::Lines);

        let (label, mut others) = match ranking.subject {
            Subject::Ops | Subject::Delays => (&names, vec![&op_types.column, &modules.column]),
            Subject::Types => (&op_types.column, Vec::new()),
            Subject::Scopes { .. } => (&names, vec![&framework_names]),
            Subject::Lines => (&phases.column, Vec::new()),
        };
        others.extend(is_by_line.then_some(&files.column));
        others.extend([&kinds.column, &device_types.column]);
        let mut groups = Groups::by(ops.rows, label, &others);
        if is_by_line {
            groups.split_by_number(&lines);
        }
        let slots = SlotClasses::of(ops, ranking.include_warmup, context)?;
        if slots.is_mixed {
            groups.split_by(|row| slots.of_row[row] as usize);
        }

        let empty = context.names().intern("");
        let group_of_example = |row: usize| {
            let (series, is_in_step) = slots.series_of_row(row)?;
            let (mut kind, device_type) = (kinds.get(row)?, device_types.get(row)?);
            let (source_file, source_line) = match is_by_line {
                true => (files.get(row), lines.get(row)),
                false => (Sym::NULL, None),
            };
            let (label, op_type, hlo_module) = match ranking.subject {
                Subject::Ops | Subject::Delays => {
                    let name = context.names().optional(names.get(row));
                    (name, op_types.get(row), modules.get(row))
                }
                Subject::Types => (op_types.get(row), empty, empty),
                Subject::Scopes { depth } => {
                    let scope = scope(framework_names.get(row).or(names.get(row)), depth);
                    (context.names().optional(scope.as_deref()), empty, empty)
                }
                Subject::Lines if kind == Kind::Launch => return None,
                Subject::Lines => {
                    // A line's kinds of work are summed.
                    kind = Kind::Compute;
                    let phase = (source_file != Sym::NULL).then(|| phases.get(row));
                    (phase.unwrap_or(Sym::NULL), empty, empty)
                }
            };
            let key = Key {
                series,
                device_type,
                kind,
                label,
                op_type,
                hlo_module,
                source_file,
                source_line,
            };
            Some(Group { key, is_in_step })
        };
        let mut group_of_example = group_of_example;
        Ok(TimedRows {
            groups: groups
                .examples()
                .into_iter()
                .map(|row| group_of_example(row?))
                .collect(),
            group_of_row: groups.of_row,
            times_ns: ints(ops, "self_ns")?,
            occurrences: ints(ops, "num_occurrences")?,
        })
    }

    pub(super) fn size_bytes(&self) -> usize {
        let row_bytes = size_of::<u32>() + size_of::<i64>();
        size_of_val(&self.groups[..]) + self.group_of_row.len() * row_bytes
    }
}

/// The first `depth` parts of a name, without the empty ones after the first.
fn scope(name: Option<&str>, depth: usize) -> Option<Cow<'_, str>> {
    if depth > MAX_SCOPE_DEPTH {
        return name.map(Cow::Borrowed);
    }
    let mut parts = name.unwrap_or_default().split('/').take(depth);
    let mut scope = parts.next().unwrap_or_default().to_owned();
    for part in parts.filter(|part| !part.is_empty()) {
        scope.extend(["/", part]);
    }
    Some(Cow::Owned(scope))
}

/// For each row, a number that says in which series it counts, and whether it is in a step.
struct SlotClasses {
    of_row: Vec<u32>,
    is_mixed: bool,
}

impl SlotClasses {
    const NOT_COUNTED: u32 = u32::MAX;

    fn of(ops: &Batch, include_warmup: bool, context: &Context) -> Result<SlotClasses> {
        let step_indices = ints(ops, "step_index")?;
        let mut of_row = Vec::with_capacity(ops.rows);
        let mut is_mixed = false;
        for (rows, profile_id) in ints(ops, "profile_id")?.runs(0..ops.rows) {
            let profile = profile_id.and_then(|id| context.steps.profile(id));
            for (rows, step_index) in step_indices.runs(rows) {
                let series = profile
                    .and_then(|it| context.steps.counted_series(it, step_index, include_warmup));
                let class = series.map_or(Self::NOT_COUNTED, |series| {
                    2 * series as u32 + u32::from(step_index.is_some())
                });
                is_mixed |= of_row.last().is_some_and(|last| *last != class);
                of_row.resize(rows.end, class);
            }
        }
        Ok(SlotClasses { of_row, is_mixed })
    }

    /// The series, and whether the row is in a step.
    fn series_of_row(&self, row: usize) -> Option<(usize, bool)> {
        let class = self.of_row[row];
        (class != Self::NOT_COUNTED).then_some((class as usize / 2, class % 2 == 1))
    }
}
