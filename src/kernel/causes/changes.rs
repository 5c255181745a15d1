//! Why a function was compiled again: what differs from its last version.
//!
//! Few profiles have a compile, so this makes its own passes, and only then.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::compiles::Compile;
use super::role::Framework;
use super::track::Track;
use crate::error::Result;
use crate::kernel::context::{Context, ints, op_kinds, texts};
use crate::kernel::sweep::Interval;
use crate::tables::hlo::HloModules;
use crate::tables::shared::Allocations;
use crate::tables::xspace::Events;
use crate::tables::{Batch, Builder, Columns, Sym, Table};

const OF_EVENTS: &[&str] = &[
    "profile_id",
    "start_ns",
    "kind",
    "op_name",
    "tensor_shapes",
    "program_id",
];
const OF_MODULES: Columns<2, 2> = Columns {
    ints: ["profile_id", "program_id"],
    texts: ["hlo_module", "parameter_shapes"],
};
const MODULE_COLUMNS: &[&str] = &["profile_id", "program_id", "hlo_module", "parameter_shapes"];
const OF_BUFFERS: Columns<3, 2> = Columns {
    ints: ["profile_id", "time_ns", "alloc_bytes"],
    texts: ["node_name", "shape"],
};
const BUFFER_COLUMNS: &[&str] = &["profile_id", "time_ns", "alloc_bytes", "node_name", "shape"];
pub(crate) const CHANGE_COLUMNS: [(&Table, &[&str]); 3] = [
    (Allocations::TABLE, BUFFER_COLUMNS),
    (Events::TABLE, OF_EVENTS),
    (HloModules::TABLE, MODULE_COLUMNS),
];

/// The names of lambdas are all alike, so two of them need not be one function.
const LAMBDA_MODULE: &str = "jit__lambda";

pub(super) struct Change {
    /// `shapes`, `types`, `structure` or `static`.
    pub what: &'static str,
    pub details: String,
}

/// An op's start, its name and its shapes.
type ShapedOp = (i64, Sym, Sym);

/// When each program first ran, by profile and program.
type FirstOps = HashMap<(i64, i64), i64>;

struct Program {
    first_op_ns: i64,
    module: String,
    shapes: String,
}

/// What the profiles with compiles show of the functions' arguments.
#[derive(Default)]
pub(super) struct Evidence {
    /// By profile, in order of time. Only those in the runs around a compile are kept.
    shaped_ops: HashMap<i64, Vec<ShapedOp>>,
    /// By profile, in order of their first ops.
    programs: HashMap<i64, Vec<Program>>,
}

impl Evidence {
    pub(super) fn read(
        compiles: &BTreeMap<i64, Vec<Compile>>,
        context: &Context,
    ) -> Result<Evidence> {
        let mut evidence = Evidence::default();
        if compiles.is_empty() {
            return Ok(evidence);
        }
        let first_ops = evidence.add_ops(compiles, context)?;
        evidence.add_programs(&first_ops, context)?;
        evidence.add_buffers(compiles, context)?;
        for ops in evidence.shaped_ops.values_mut() {
            ops.sort_by_key(|(start_ns, ..)| *start_ns);
        }
        for programs in evidence.programs.values_mut() {
            programs.sort_by_key(|program| program.first_op_ns);
        }
        Ok(evidence)
    }

    fn keep(&mut self, shaped_ops: Vec<(i64, ShapedOp)>, context: &Context) -> Result<()> {
        context.kept.grow(2 * size_of_val(&shaped_ops[..]))?;
        for (profile_id, op) in shaped_ops {
            self.shaped_ops.entry(profile_id).or_default().push(op);
        }
        Ok(())
    }

    fn add_ops(
        &mut self,
        compiles: &BTreeMap<i64, Vec<Compile>>,
        context: &Context,
    ) -> Result<FirstOps> {
        let mut first_ops = FirstOps::default();
        let read = |events: &Batch| read_events(events, compiles, context);
        context
            .scan
            .each_piece(Events::TABLE, OF_EVENTS, read, |piece| {
                for (program, start_ns) in piece.first_ops {
                    keep_earlier(&mut first_ops, program, start_ns);
                }
                self.keep(piece.shaped_ops, context)
            })?;
        Ok(first_ops)
    }

    fn add_programs(&mut self, first_ops: &FirstOps, context: &Context) -> Result<()> {
        let read = |modules: &Batch| {
            let mut programs = Vec::new();
            OF_MODULES.read(modules, |[profile_id, program_id], [module, shapes]| {
                if let Some(key) = profile_id.zip(program_id)
                    && let (Some(&first_op_ns), Some(module), Some(shapes)) =
                        (first_ops.get(&key), module, shapes)
                {
                    let (module, shapes) = (module.to_owned(), shapes.to_owned());
                    programs.push((
                        key.0,
                        Program {
                            first_op_ns,
                            module,
                            shapes,
                        },
                    ));
                }
                Ok(())
            })?;
            Ok(programs)
        };
        context
            .scan
            .each_piece(HloModules::TABLE, MODULE_COLUMNS, read, |programs| {
                for (profile_id, program) in programs {
                    self.programs.entry(profile_id).or_default().push(program);
                }
                Ok(())
            })
    }

    /// TensorFlow seldom records the shapes of its ops, but its allocators give those of their results.
    fn add_buffers(
        &mut self,
        compiles: &BTreeMap<i64, Vec<Compile>>,
        context: &Context,
    ) -> Result<()> {
        let lacks_shapes = |(id, compiles): &(&i64, &Vec<Compile>)| {
            !self.shaped_ops.contains_key(id)
                && compiles
                    .iter()
                    .any(|it| it.framework == Framework::TensorFlow)
        };
        let runs: HashMap<_, _> = compiles
            .iter()
            .filter(lacks_shapes)
            .map(|(id, it)| (*id, runs_around(it)))
            .collect();
        if runs.is_empty() {
            return Ok(());
        }
        let read = |allocations: &Batch| {
            let mut found = Vec::new();
            OF_BUFFERS.read(allocations, |[profile_id, time_ns, bytes], [op, shape]| {
                if let (Some(id), Some(time_ns), Some(1..), Some(op), Some(shape)) =
                    (profile_id, time_ns, bytes, op, shape)
                    && runs
                        .get(&id)
                        .is_some_and(|runs| runs.cursor().peek(time_ns).is_some())
                {
                    let mut names = context.names();
                    found.push((id, (time_ns, names.intern(op), names.intern(shape))));
                }
                Ok(())
            })?;
            Ok(found)
        };
        context
            .scan
            .each_piece(Allocations::TABLE, BUFFER_COLUMNS, read, |found| {
                self.keep(found, context)
            })
    }

    /// `None` if the profile does not show both versions.
    pub(super) fn change(
        &self,
        profile_id: i64,
        compile: &Compile,
        context: &Context,
    ) -> Option<Change> {
        match compile.framework {
            Framework::Jax => change_of_program(self.programs.get(&profile_id)?, compile),
            _ => change_of_ops(self.shaped_ops.get(&profile_id)?, compile.runs?, context),
        }
    }
}

#[derive(Default)]
struct Piece {
    shaped_ops: Vec<(i64, ShapedOp)>,
    first_ops: FirstOps,
}

fn keep_earlier(first_ops: &mut FirstOps, program: (i64, i64), start_ns: i64) {
    let first_ns = first_ops.entry(program).or_insert(start_ns);
    *first_ns = start_ns.min(*first_ns);
}

fn runs_around(compiles: &[Compile]) -> Track<()> {
    Track::covering(compiles.iter().filter_map(|it| it.runs).flatten())
}

fn read_events(
    events: &Batch,
    compiles: &BTreeMap<i64, Vec<Compile>>,
    context: &Context,
) -> Result<Piece> {
    let (starts, program_ids) = (ints(events, "start_ns")?, ints(events, "program_id")?);
    let (mut names, shapes) = (
        context.syms(events, "op_name")?,
        texts(events, "tensor_shapes")?,
    );
    let (mut kinds, mut piece) = (op_kinds(events)?, Piece::default());
    for (rows, profile_id) in ints(events, "profile_id")?.runs(0..events.rows) {
        let Some((&profile_id, compiles)) = profile_id.and_then(|id| compiles.get_key_value(&id))
        else {
            continue;
        };
        let runs = runs_around(compiles);
        let mut runs = runs.cursor();
        for (row, start_ns) in rows.filter_map(|row| Some((row, starts.get(row)?))) {
            if let Some(program_id) = program_ids.get(row) {
                keep_earlier(&mut piece.first_ops, (profile_id, program_id), start_ns);
            }
            if let Some(shapes) = shapes.get(row)
                && kinds.get(row).is_some()
                && runs.peek(start_ns).is_some()
            {
                let shapes = context.names().intern(shapes);
                piece
                    .shaped_ops
                    .push((profile_id, (start_ns, names.get(row), shapes)));
            }
        }
    }
    Ok(piece)
}

fn unchanged_shapes() -> Change {
    Change {
        what: "static",
        details:
            "the shapes are the same, so a static argument, a Python value or a setting changed"
                .to_owned(),
    }
}

/// The program that a compile made is the next to run for the first time.
fn change_of_program(programs: &[Program], compile: &Compile) -> Option<Change> {
    let (earlier, later) =
        programs.split_at(programs.partition_point(|it| it.first_op_ns < compile.time.end_ns));
    let new = later
        .first()
        .filter(|new| !new.module.starts_with(LAMBDA_MODULE))?;
    let old = earlier.iter().rfind(|old| old.module == new.module)?;
    Some(change_of_arguments(&old.shapes, &new.shapes))
}

/// Each is a list as text, such as `[f32[8,4], s32[]]`.
fn change_of_arguments(old: &str, new: &str) -> Change {
    let [old, new] = [old, new].map(|list| {
        let inside = list.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
        inside
            .unwrap_or(list)
            .split_terminator(", ")
            .collect::<Vec<_>>()
    });
    if old.len() != new.len() {
        let details = format!("it went from {} arrays to {}", old.len(), new.len());
        return Change {
            what: "structure",
            details,
        };
    }
    let Some(position) = old.iter().zip(&new).position(|(old, new)| old != new) else {
        return unchanged_shapes();
    };
    let (old, new) = (old[position], new[position]);
    let has_same_dimensions =
        old.split_once('[').map(|it| it.1) == new.split_once('[').map(|it| it.1);
    Change {
        what: if has_same_dimensions {
            "types"
        } else {
            "shapes"
        },
        details: format!("array {} went from {old} to {new}", position + 1),
    }
}

/// Compares the shapes that the ops of each name had in two runs of a function.
fn change_of_ops(ops: &[ShapedOp], runs: [Interval; 2], context: &Context) -> Option<Change> {
    let [old, new] = runs.map(|run| {
        let before = |time_ns| ops.partition_point(|(start_ns, ..)| *start_ns < time_ns);
        &ops[before(run.start_ns)..before(run.end_ns)]
    });
    let mut old_shapes = HashMap::<Sym, Vec<Sym>>::default();
    for (_, name, shapes) in old {
        let known = old_shapes.entry(*name).or_default();
        known.extend((!known.contains(shapes)).then_some(shapes));
    }
    let mut comparable = new
        .iter()
        .filter(|(_, name, _)| old_shapes.contains_key(name))
        .peekable();
    comparable.peek()?;
    let Some((_, name, shapes)) =
        comparable.find(|(_, name, shapes)| !old_shapes[name].contains(shapes))
    else {
        return Some(unchanged_shapes());
    };
    let names = context.names();
    let [name, old, new] = [*name, old_shapes[name][0], *shapes].map(|text| names.get(text));
    Some(Change {
        what: "shapes",
        details: format!("the shapes of {name} went from {old} to {new}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_array_that_differs_is_named() {
        for (new, what, details) in [
            (
                "[f32[8,4], s32[3]]",
                "shapes",
                "array 2 went from s32[2] to s32[3]",
            ),
            (
                "[bf16[8,4], s32[2]]",
                "types",
                "array 1 went from f32[8,4] to bf16[8,4]",
            ),
            ("[]", "structure", "it went from 2 arrays to 0"),
        ] {
            let change = change_of_arguments("[f32[8,4], s32[2]]", new);
            assert_eq!((change.what, &change.details[..]), (what, details));
        }
    }
}
