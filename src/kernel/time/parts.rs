//! Each stretch's time by activity: `parts` in `queries/_swept_parts.sql`.

use super::stretches::{self, Cuts, Stretch};
use super::work::{ProfileWork, Work};
use crate::error::Result;
use crate::kernel::context::{Context, SharedTable, op_kinds};
use crate::kernel::sweep::Sweep;
use crate::kernel::{Kernel, Output, each_piece_of_ops};
use crate::tables::declare::table;
use crate::tables::{Batch, Kind};

table! {
    /// The rows of `queries/_swept_parts.sql`.
    parts: PartRow, Parts {
        profile_id: Int,
        host: Text,
        device: Text,
        step_index: OptInt,
        start_ns: Int,
        duration_ns: Int,
        compute_ns: Int,
        collective_ns: Int,
        transfer_ns: Int,
        input_ns: Int,
        communication_ns: Int,
    }
}

pub(crate) struct SplitStretches {
    cuts: Cuts,
    table: SharedTable<Parts>,
}

impl SplitStretches {
    pub(crate) fn new(context: &Context) -> Result<SplitStretches> {
        Ok(SplitStretches {
            cuts: Cuts::read(context)?,
            table: SharedTable::default(),
        })
    }
}

/// Whether any op is a collective or a transfer. That is far quicker to learn than the parts.
pub(crate) fn has_communication(context: &Context) -> Result<bool> {
    let in_piece = |ops: &Batch| {
        let mut kinds = op_kinds(ops)?;
        let rows = if kinds.column.is_constant() {
            1
        } else {
            ops.rows
        };
        Ok((0..rows).any(|row| matches!(kinds.get(row), Some(Kind::Collective | Kind::Transfer))))
    };
    let mut is_found = false;
    each_piece_of_ops(&context.scan, &["kind"], in_piece, |is_in_piece| {
        is_found |= is_in_piece;
        Ok(())
    })?;
    Ok(is_found)
}

impl Kernel for SplitStretches {
    fn visit_work(&self, work: &ProfileWork, context: &Context) -> Result<()> {
        let Some(profile) = context.steps.profile(work.profile_id) else {
            return Ok(());
        };
        let whole = stretches::of_profile(profile, work, context);
        for (place, ops) in &work.by_place {
            let traced = stretches::before(self.cuts.of(profile.id, place.name), &whole);
            let readings = read_clocks(ops, &traced);
            let mut table = self.table.room_for(traced.len(), context)?;
            for (stretch, [at_start, at_end]) in traced.iter().zip(readings) {
                let part_ns = |clock: usize| at_end[clock].saturating_sub(at_start[clock]);
                table.push(PartRow {
                    profile_id: profile.id,
                    host: place.host,
                    device: place.name,
                    step_index: stretch.step.map(|step| step.index),
                    start_ns: stretch.time.start_ns.min(stretch.time.end_ns),
                    duration_ns: stretch.time.length_ns().saturating_abs(),
                    compute_ns: part_ns(COMPUTE),
                    collective_ns: part_ns(COLLECTIVE),
                    transfer_ns: part_ns(TRANSFER),
                    input_ns: part_ns(INPUT),
                    communication_ns: part_ns(COMMUNICATION),
                });
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Context) -> Result<Box<dyn Output>> {
        Ok(self.table.into_output())
    }
}

// The first four are both classes of op and clocks. An instant goes to the first class that has an
// op running.
const COMPUTE: usize = 0;
const COLLECTIVE: usize = 1;
const TRANSFER: usize = 2;
const INPUT: usize = 3;
/// The last class: compute that encloses other ops, which must not hide them.
const ENCLOSING: usize = 4;
/// The last clock. It runs during any collective or transfer, hidden or not.
const COMMUNICATION: usize = 4;

/// How long each clock has run, in nanoseconds.
type Clocks = [i64; 5];
/// How many ops of each class are running.
type Running = [u32; 5];

#[inline(always)]
fn class_of(op: &Work) -> usize {
    match op.kind {
        Kind::Collective => COLLECTIVE,
        Kind::Transfer => TRANSFER,
        Kind::Input => INPUT,
        _ if op.is_enclosing => ENCLOSING,
        _ => COMPUTE,
    }
}

#[inline(always)]
fn advanced(mut clocks: Clocks, running: &Running, length_ns: i64) -> Clocks {
    if let Some(class) = running.iter().position(|count| *count > 0) {
        let clock = if class == ENCLOSING { COMPUTE } else { class };
        clocks[clock] = clocks[clock].saturating_add(length_ns);
    }
    if running[COLLECTIVE] > 0 || running[TRANSFER] > 0 {
        clocks[COMMUNICATION] = clocks[COMMUNICATION].saturating_add(length_ns);
    }
    clocks
}

/// The clocks at the start and at the end of each stretch.
fn read_clocks(ops: &[Work], stretches: &[Stretch<'_>]) -> Vec<[Clocks; 2]> {
    let mut marks = Vec::with_capacity(2 * stretches.len());
    for (position, stretch) in stretches.iter().enumerate() {
        marks.push((stretch.time.start_ns, position, 0));
        marks.push((stretch.time.end_ns, position, 1));
    }
    marks.sort();
    let mut marks = marks.into_iter().peekable();

    let mut readings = vec![[Clocks::default(); 2]; stretches.len()];
    let (mut clocks, mut running) = (Clocks::default(), Running::default());
    let mut sweep = Sweep::new(ops);
    while let Some(instant) = sweep.next_instant() {
        instant
            .started
            .iter()
            .for_each(|op| running[class_of(op)] += 1);
        instant
            .ended
            .iter()
            .for_each(|op| running[class_of(op)] -= 1);
        while let Some((mark_ns, position, side)) =
            marks.next_if(|(mark_ns, ..)| instant.next_ns.is_none_or(|next_ns| *mark_ns < next_ns))
        {
            // A mark can come before the first op.
            let since_ns = mark_ns.saturating_sub(instant.time_ns).max(0);
            readings[position][side] = advanced(clocks, &running, since_ns);
        }
        clocks = advanced(clocks, &running, instant.length_ns());
    }
    readings
}
