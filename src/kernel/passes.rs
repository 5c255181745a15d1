//! Runs kernels together, over one pass of the ops and one of the allocations.

use foldhash::HashSet;

use super::context::{Context, ints};
use super::memory::records::{self, RECORD_COLUMNS};
use super::request::{Request, StepsNeed, Visit};
use super::steps::Steps;
use super::time::work::{self, WORK_COLUMNS};
use super::{Kernel, by_profile, sweep};
use crate::error::Result;
use crate::query::Scan;
use crate::tables::shared::Allocations;
use crate::tables::step_stats::{NodeMemory, NodeOutputs};
use crate::tables::{Batch, Builder, Kind, Table, Wanted, ops};

/// The rows of each request, in the same order.
pub(crate) fn run(requests: &[Request], scan: &Scan) -> Result<Vec<Option<Batch>>> {
    let mut distinct: Vec<&Request> = Vec::new();
    let mut positions = Vec::new();
    for mut request in requests {
        // Rows without communication do its statement no harm.
        if *request == Request::CommunicationParts && requests.contains(&Request::Parts) {
            request = &Request::Parts;
        }
        let known = distinct.iter().position(|known| *known == request);
        positions.push(known.unwrap_or(distinct.len()));
        distinct.extend(known.is_none().then_some(request));
    }
    let batches = run_distinct(&distinct, scan)?;
    Ok(positions
        .into_iter()
        .map(|position| batches[position].clone())
        .collect())
}

fn run_distinct(requests: &[&Request], scan: &Scan) -> Result<Vec<Option<Batch>>> {
    let mut context = Context::new(scan);
    let need = requests.iter().map(|request| request.steps_need()).max();
    if need > Some(StepsNeed::Nothing) {
        context.steps = Steps::read(need == Some(StepsNeed::Steps), &context)?;
    }
    let mut kernels = Vec::new();
    for request in requests {
        kernels.push(request.start(&context)?);
    }

    let mut visitors = Visitors::default();
    for (request, kernel) in requests.iter().zip(&kernels) {
        if let Some(kernel) = kernel {
            visitors.add(&**kernel, request.visit());
        }
    }
    visitors.pass_over_ops(&context)?;
    visitors.pass_over_allocations(&context)?;

    let mut outputs = Vec::new();
    for kernel in kernels {
        outputs.push(kernel.map(|kernel| kernel.finish(&context)).transpose()?);
    }
    let names = context.into_names().into_array();
    Ok(outputs
        .into_iter()
        .map(|output| output?.into_batch(&names))
        .collect())
}

#[derive(Default)]
struct Visitors<'a> {
    of_ops: Vec<&'a dyn Kernel>,
    of_work: Vec<&'a dyn Kernel>,
    of_memory: Vec<&'a dyn Kernel>,
    needs_all_work: bool,
    op_columns: Vec<&'static str>,
    allocation_columns: Vec<&'static str>,
}

impl<'a> Visitors<'a> {
    fn add(&mut self, kernel: &'a dyn Kernel, visit: Visit) {
        self.needs_all_work |= matches!(visit, Visit::Work(_));
        match visit {
            Visit::None => {}
            Visit::Ops(columns) => {
                self.of_ops.push(kernel);
                self.op_columns.extend(columns);
            }
            Visit::Input(columns) | Visit::Work(columns) => {
                self.of_work.push(kernel);
                self.op_columns.extend([WORK_COLUMNS, columns].concat());
            }
            Visit::Memory(columns) => {
                self.of_memory.push(kernel);
                self.allocation_columns
                    .extend([RECORD_COLUMNS, columns].concat());
            }
        }
    }

    fn pass_over_ops(&self, context: &Context) -> Result<()> {
        let visit_piece = |piece: &Batch| {
            let ops = ops::with_view_columns(piece);
            for kernel in &self.of_ops {
                kernel.visit_ops(&ops, context)?;
            }
            if self.of_work.is_empty() {
                return Ok(Vec::new());
            }
            work::split(&ops, (!self.needs_all_work).then_some(Kind::Input), context)
        };
        let visit_profile = |mut work: work::ProfileWork| {
            work.by_place.values_mut().for_each(|ops| sweep::sort(ops));
            self.of_work
                .iter()
                .try_for_each(|kernel| kernel.visit_work(&work, context))
        };
        for table in ops::timed_tables().filter(|_| !self.op_columns.is_empty()) {
            let columns = ops::columns_behind(&self.op_columns, table);
            by_profile::each_profile(table, &columns, context, visit_piece, visit_profile)?;
        }
        Ok(())
    }

    fn pass_over_allocations(&self, context: &Context) -> Result<()> {
        if self.of_memory.is_empty() {
            return Ok(());
        }
        let split = |piece: &Batch| records::split(piece, context);
        let visit_profile = |mut memory: records::ProfileMemory| {
            memory
                .by_place
                .values_mut()
                .for_each(|records| sweep::sort(records));
            self.of_memory
                .iter()
                .try_for_each(|kernel| kernel.visit_memory(&memory, context))
        };
        let columns = &self.allocation_columns;
        by_profile::each_profile(Allocations::TABLE, columns, context, split, visit_profile)
    }
}

/// Adds to `wanted` what lies behind these columns of the view `ops`.
pub(crate) fn want_ops(columns: &[&str], wanted: &mut Wanted) {
    for table in ops::timed_tables() {
        wanted.add_named(table, &ops::columns_behind(columns, table));
    }
}

/// [`Scan::each_piece`] for the view `ops`. The pieces include rows whose `kind` is not work.
pub(crate) fn each_piece_of_ops<R: Send>(
    scan: &Scan,
    columns: &[&str],
    work: impl Fn(&Batch) -> Result<R> + Sync,
    mut accept: impl FnMut(R) -> Result<()> + Send,
) -> Result<()> {
    for table in ops::timed_tables() {
        let of_piece = |piece: &Batch| work(&ops::with_view_columns(piece));
        scan.each_piece(
            table,
            &ops::columns_behind(columns, table),
            of_piece,
            &mut accept,
        )?;
    }
    Ok(())
}

/// The tables that the analyses read and that have rows for every op.
pub(crate) fn large_tables() -> impl Iterator<Item = &'static Table> {
    ops::timed_tables().chain([Allocations::TABLE, NodeOutputs::TABLE, NodeMemory::TABLE])
}

/// A scan whose large tables, as far as `scanned` has them, lack the pieces that hold none of the
/// profiles in `picked`.
pub(crate) fn narrow_to_profiles_of(
    picked: Option<&Batch>,
    scanned: &Wanted,
    scan: &Scan,
) -> Result<Scan> {
    let profiles_in = |batch: &Batch| -> Result<HashSet<Option<i64>>> {
        let ids = ints(batch, "profile_id")?;
        Ok(ids.runs(0..batch.rows).map(|(_, id)| id).collect())
    };
    let picked = picked.map(profiles_in).transpose()?.unwrap_or_default();
    let tables: Vec<_> = large_tables()
        .filter(|table| scanned.has_any(table, &["profile_id"]))
        .collect();
    scan.narrowed(&tables, &["profile_id"], |piece| {
        Ok(!profiles_in(piece)?.is_disjoint(&picked))
    })
}
