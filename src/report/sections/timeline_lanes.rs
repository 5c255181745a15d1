//! The lanes of a step's timeline: laying ops out on them, and merging ops too short to see.

use crate::question::Row;
use crate::report::model::{self, Block, percent};
use crate::report::plot::Axis;

/// A narrower block has no room for a name, even when zoomed.
const MIN_LABELLED_PERCENT: f64 = 0.15;
const MAX_NAME_WIDTH: usize = 100;

/// The colours of a hop of the critical path: while its op runs, and while it waits to.
pub(super) const CRITICAL: &str = "critical";
pub(super) const WAITING: &str = "waiting";

/// A stretch of a lane: one op, or several neighbours merged. Times count from the step's start.
#[derive(Clone, Copy)]
struct Stretch<'a> {
    start_ns: i64,
    end_ns: i64,
    op_count: usize,
    /// The op that gives the stretch its colour and name.
    longest: StretchOp<'a>,
}

#[derive(Clone, Copy)]
struct StretchOp<'a> {
    name: &'a str,
    colour: &'a str,
    duration_ns: i64,
}

impl<'a> Stretch<'a> {
    fn new(op: &Row<'a>, start_ns: i64, duration_ns: i64, colour: &'a str) -> Stretch<'a> {
        Stretch {
            start_ns,
            end_ns: start_ns.saturating_add(duration_ns),
            op_count: 1,
            longest: StretchOp {
                name: op.text("name").unwrap_or("unnamed"),
                colour,
                duration_ns,
            },
        }
    }

    fn absorb(&mut self, next: &Stretch<'a>) {
        self.end_ns = self.end_ns.max(next.end_ns);
        self.op_count += next.op_count;
        if next.longest.duration_ns > self.longest.duration_ns {
            self.longest = next.longest;
        }
    }

    fn to_block(self, axis: Axis) -> Block {
        let left = axis.place(self.start_ns as f64);
        let width = percent(axis.place(self.end_ns as f64) - left, 100.0);

        let colour = self.longest.colour;
        let name = model::text(self.longest.name, MAX_NAME_WIDTH);
        let start = model::time(self.start_ns);
        let duration = model::time(self.longest.duration_ns);
        let tip = match self.op_count {
            1 => format!("{name}\n{colour}, {duration} from {start}"),
            count => format!("{count} short spans from {start}\nthe longest: {name}, {duration}"),
        };
        let label = if self.op_count > 1 || width < MIN_LABELLED_PERCENT {
            String::new()
        } else if colour == WAITING {
            format!("waiting to run {name}")
        } else {
            name
        };
        Block {
            left,
            width,
            colour: model::name(colour),
            label,
            tip,
            ..Block::default()
        }
    }
}

/// Stretches in order of their start.
#[derive(Default)]
pub(super) struct OpLane<'a> {
    stretches: Vec<Stretch<'a>>,
}

impl<'a> OpLane<'a> {
    /// Puts each row of `typical_step` on the first of up to `max_lanes` lanes where it overlaps no
    /// other. The rows are in order of start. Also returns how many found no room.
    pub(super) fn spread(ops: &[Row<'a>], max_lanes: usize) -> (Vec<OpLane<'a>>, usize) {
        let mut lanes: Vec<OpLane<'a>> = Vec::new();
        let mut left_out_count = 0;
        for op in ops {
            let start_ns = op.int("offset_ns").unwrap_or(0);
            let duration_ns = op.int("duration_ns").unwrap_or(0);
            let kind = op.text("kind").unwrap_or_default();
            let stretch = Stretch::new(op, start_ns, duration_ns, kind);
            let is_free = |lane: &OpLane<'_>| {
                lane.stretches
                    .last()
                    .is_none_or(|last| last.end_ns <= start_ns)
            };
            match lanes.iter().position(is_free) {
                Some(position) => lanes[position].stretches.push(stretch),
                None if lanes.len() < max_lanes => lanes.push(OpLane {
                    stretches: vec![stretch],
                }),
                None => left_out_count += 1,
            }
        }
        (lanes, left_out_count)
    }

    /// For each row of `critical_path`, the time that its op waited and the time that it ran.
    pub(super) fn of_critical_path(hops: &[Row<'a>]) -> OpLane<'a> {
        let mut stretches = Vec::new();
        for hop in hops {
            let Some(start_ns) = hop.int("offset_ns") else {
                continue;
            };
            let waiting_ns = hop.int("waiting_ns").unwrap_or(0);
            if waiting_ns > 0 {
                let ready_ns = start_ns.saturating_sub(waiting_ns);
                stretches.push(Stretch::new(hop, ready_ns, waiting_ns, WAITING));
            }
            let running_ns = hop.int("running_ns").unwrap_or(0);
            if running_ns > 0 {
                stretches.push(Stretch::new(hop, start_ns, running_ns, CRITICAL));
            }
        }
        stretches.sort_by_key(|stretch| stretch.start_ns);
        OpLane { stretches }
    }

    pub(super) fn has_colour(&self, colour: &str) -> bool {
        let mut stretches = self.stretches.iter();
        stretches.any(|stretch| stretch.longest.colour == colour)
    }

    /// How many blocks [`OpLane::blocks`] would give.
    pub(super) fn block_count(&self, grain_ns: i64) -> usize {
        self.merged(grain_ns).len()
    }

    /// Neighbours that fit in `grain_ns` together become one block, so no gap longer than that
    /// is painted over.
    pub(super) fn blocks(&self, grain_ns: i64, axis: Axis) -> Vec<Block> {
        let merged = self.merged(grain_ns).into_iter();
        merged.map(|stretch| stretch.to_block(axis)).collect()
    }

    fn merged(&self, grain_ns: i64) -> Vec<Stretch<'a>> {
        let mut merged: Vec<Stretch<'a>> = Vec::new();
        for stretch in &self.stretches {
            if let Some(last) = merged.last_mut()
                && stretch.end_ns.saturating_sub(last.start_ns) < grain_ns
            {
                last.absorb(stretch);
            } else {
                merged.push(*stretch);
            }
        }
        merged
    }
}
