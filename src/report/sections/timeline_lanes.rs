//! The lanes of a step's timeline: laying ops out on them, and merging ops too short to see.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::question::Row;
use crate::report::colours::{CRITICAL, WAITING};
use crate::report::model::{self, Block, percent};
use crate::report::op_ids::OpIds;
use crate::report::plot::Axis;

/// A narrower block has no room for a name, even when zoomed.
const MIN_LABELLED_PERCENT: f64 = 0.15;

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
    /// `None` if no table lists it.
    id: Option<usize>,
}

impl<'a> Stretch<'a> {
    fn new(
        op: &Row<'a>,
        start_ns: i64,
        duration_ns: i64,
        colour: &'a str,
        id: Option<usize>,
    ) -> Stretch<'a> {
        Stretch {
            start_ns,
            end_ns: start_ns.saturating_add(duration_ns),
            op_count: 1,
            longest: StretchOp {
                name: op.text("name").unwrap_or("unnamed"),
                colour,
                duration_ns,
                id,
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

    /// `members` are the ops that it was merged from.
    fn to_block(self, members: &[Stretch<'a>], axis: Axis) -> Block {
        let left = axis.place(self.start_ns as f64);
        let width = percent(axis.place(self.end_ns as f64) - left, 100.0);

        let colour = self.longest.colour;
        let name = model::name(self.longest.name);
        let start = model::time(self.start_ns);
        let duration = model::time(self.longest.duration_ns);
        let tip = match self.op_count {
            1 if colour == WAITING => format!("the gap before {name}\n{duration} from {start}"),
            1 if colour == CRITICAL => {
                format!("{name}\non the critical path, {duration} from {start}")
            }
            1 => format!("{name}\n{colour}, {duration} from {start}"),
            count => format!("{count} short spans from {start}\nthe longest: {name}, {duration}"),
        };
        let label = if self.op_count > 1 || width < MIN_LABELLED_PERCENT {
            String::new()
        } else if colour == WAITING {
            format!("before {name}")
        } else {
            name
        };
        let op_ids: BTreeSet<usize> = members.iter().filter_map(|it| it.longest.id).collect();
        Block {
            op_ids: op_ids.into_iter().collect(),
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
pub(super) struct OpLane<'a> {
    stretches: Vec<Stretch<'a>>,
}

impl<'a> OpLane<'a> {
    /// Lays rows of `typical_step`, which are in order of start, out on up to `max_lanes` lanes. If
    /// some find no room, those are the shortest. Also returns how many they are.
    pub(super) fn spread(
        ops: &[Row<'a>],
        max_lanes: usize,
        op_ids: &OpIds,
    ) -> (Vec<OpLane<'a>>, usize) {
        let stretch_of = |op: &Row<'a>| {
            let start_ns = op.int("offset_ns").unwrap_or(0);
            let duration_ns = op.int("duration_ns").unwrap_or(0);
            let kind = op.text("kind").unwrap_or_default();
            Stretch::new(op, start_ns, duration_ns, kind, op_ids.get(op))
        };
        let mut stretches: Vec<_> = ops.iter().map(stretch_of).collect();
        // In order of start, the ops need the fewest lanes.
        let (lanes, left_out_count) = OpLane::fill(&stretches, max_lanes);
        if left_out_count == 0 {
            return (lanes, 0);
        }
        stretches.sort_by_key(|stretch| Reverse(stretch.longest.duration_ns));
        OpLane::fill(&stretches, max_lanes)
    }

    /// Puts each in turn on the first lane where it overlaps no other.
    fn fill(stretches: &[Stretch<'a>], max_lanes: usize) -> (Vec<OpLane<'a>>, usize) {
        // Each lane's starts, ends and positions in `stretches`.
        let mut lanes = vec![BTreeSet::<(i64, i64, usize)>::new(); max_lanes];
        let mut left_out_count = 0;
        for (position, stretch) in stretches.iter().enumerate() {
            let new = (stretch.start_ns, stretch.end_ns, position);
            let free_lane = lanes.iter_mut().find(|lane| {
                let (before, after) = (lane.range(..new).next_back(), lane.range(new..).next());
                before.is_none_or(|(_, end_ns, _)| *end_ns <= stretch.start_ns)
                    && after.is_none_or(|(start_ns, ..)| *start_ns >= stretch.end_ns)
            });
            match free_lane {
                Some(lane) => {
                    lane.insert(new);
                }
                None => left_out_count += 1,
            }
        }
        let used = lanes.iter().filter(|lane| !lane.is_empty());
        let lanes = used.map(|lane| OpLane {
            stretches: lane
                .iter()
                .map(|(.., position)| stretches[*position])
                .collect(),
        });
        (lanes.collect(), left_out_count)
    }

    /// For each row of `critical_path`, the time that its op waited and the time that it ran.
    pub(super) fn of_critical_path(hops: &[Row<'a>], op_ids: &OpIds) -> OpLane<'a> {
        let mut stretches = Vec::new();
        for hop in hops {
            let Some(start_ns) = hop.int("offset_ns") else {
                continue;
            };
            let waiting_ns = hop.int("waiting_ns").unwrap_or(0);
            if waiting_ns > 0 {
                let ready_ns = start_ns.saturating_sub(waiting_ns);
                stretches.push(Stretch::new(hop, ready_ns, waiting_ns, WAITING, None));
            }
            let running_ns = hop.int("running_ns").unwrap_or(0);
            if running_ns > 0 {
                stretches.push(Stretch::new(
                    hop,
                    start_ns,
                    running_ns,
                    CRITICAL,
                    op_ids.get(hop),
                ));
            }
        }
        stretches.sort_by_key(|stretch| stretch.start_ns);
        OpLane { stretches }
    }

    /// How many blocks [`OpLane::blocks`] would give.
    pub(super) fn block_count(&self, grain_ns: i64) -> usize {
        self.merged(grain_ns).len()
    }

    /// Neighbours that fit in `grain_ns` together become one block, so no gap longer than that
    /// is painted over.
    pub(super) fn blocks(&self, grain_ns: i64, axis: Axis) -> Vec<Block> {
        let mut rest = &self.stretches[..];
        let mut blocks = Vec::new();
        for stretch in self.merged(grain_ns) {
            let (members, later) = rest.split_at(stretch.op_count);
            blocks.push(stretch.to_block(members, axis));
            rest = later;
        }
        blocks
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
