//! Runs kernels together, over one pass of the ops and one of the allocations.

use foldhash::HashSet;

use super::by_profile::OfProfile;
use super::causes::host::{HOST_COLUMNS, HostEvents, HostReader};
use super::context::{Context, ints};
use super::memory::records::{self, RECORD_COLUMNS};
use super::request::{Request, StepsNeed, Visit};
use super::steps::Steps;
use super::time::work::{self, ProfileWork, WORK_COLUMNS};
use super::{Kernel, by_profile, sweep};
use crate::error::Result;
use crate::query::Scan;
use crate::tables::shared::Allocations;
use crate::tables::step_stats::{NodeMemory, NodeOutputs};
use crate::tables::xspace::Events;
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

/// The work of one profile, and its host's events if a kernel needs those.
struct Timeline {
    work: ProfileWork,
    host: Option<HostEvents>,
}

impl Timeline {
    /// `work` is that of the same piece. It lacks the profiles that have none there.
    fn with_hosts(
        work: Vec<ProfileWork>,
        piece: &Batch,
        ops: &Batch,
        context: &Context,
    ) -> Result<Vec<Timeline>> {
        let mut work = work.into_iter().peekable();
        let mut timelines = Vec::new();
        let profile_ids = ints(ops, "profile_id")?;
        let mut reader = HostReader::of(piece, ops, context)?;
        for (rows, id) in profile_ids
            .runs(0..ops.rows)
            .filter_map(|(rows, id)| Some((rows, id?)))
        {
            let own_work = work.next_if(|work| work.profile_id == id);
            timelines.push(Timeline {
                work: own_work.unwrap_or_else(|| ProfileWork::empty(id, context)),
                host: Some(reader.read(rows)?),
            });
        }
        Ok(timelines)
    }
}

impl OfProfile for Timeline {
    fn profile_id(&self) -> i64 {
        self.work.profile_id
    }

    fn append(&mut self, later: Timeline) -> Result<()> {
        self.work.append(later.work)?;
        let hosts = self.host.as_mut().zip(later.host);
        hosts.map_or(Ok(()), |(host, later)| host.append(later))
    }
}

#[derive(Default)]
struct Visitors<'a> {
    of_ops: Vec<&'a dyn Kernel>,
    of_work: Vec<&'a dyn Kernel>,
    of_memory: Vec<&'a dyn Kernel>,
    needs_all_work: bool,
    needs_host: bool,
    op_columns: Vec<&'static str>,
    allocation_columns: Vec<&'static str>,
}

impl<'a> Visitors<'a> {
    fn add(&mut self, kernel: &'a dyn Kernel, visit: Visit) {
        self.needs_all_work |= matches!(visit, Visit::Work(_) | Visit::Host(_));
        self.needs_host |= matches!(visit, Visit::Host(_));
        match visit {
            Visit::None => {}
            Visit::Ops(columns) => {
                self.of_ops.push(kernel);
                self.op_columns.extend(columns);
            }
            Visit::Input(columns) | Visit::Work(columns) | Visit::Host(columns) => {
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
            let work = work::split(&ops, (!self.needs_all_work).then_some(Kind::Input), context)?;
            match self.needs_host {
                true => Timeline::with_hosts(work, piece, &ops, context),
                false => Ok(work
                    .into_iter()
                    .map(|work| Timeline { work, host: None })
                    .collect()),
            }
        };
        let visit_profile = |Timeline { mut work, mut host }| {
            work.by_place.values_mut().for_each(|ops| sweep::sort(ops));
            if let Some((host, profile)) = host.as_mut().zip(context.steps.profile(work.profile_id))
            {
                host.settle(context.steps.of_profile(profile));
            }
            self.of_work.iter().try_for_each(|kernel| {
                kernel.visit_work(&work, context)?;
                host.as_ref()
                    .map_or(Ok(()), |host| kernel.visit_host(host, &work, context))
            })
        };
        for table in ops::timed_tables().filter(|_| !self.op_columns.is_empty()) {
            let mut columns = ops::columns_behind(&self.op_columns, table);
            if self.needs_host && table.name == Events::TABLE.name {
                columns.extend(HOST_COLUMNS);
            }
            by_profile::each_profile(table, &columns, &context.scan, visit_piece, visit_profile)?;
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
        by_profile::each_profile(
            Allocations::TABLE,
            columns,
            &context.scan,
            split,
            visit_profile,
        )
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
