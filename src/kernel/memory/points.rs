//! The levels of each step, thinned out to a few points: `queries/_memory_points.sql`.

use foldhash::HashMap;

use super::records::{ProfileMemory, Record, each_level};
use crate::error::Result;
use crate::kernel::context::{Context, SharedTable};
use crate::kernel::sweep::Interval;
use crate::kernel::{Kernel, Output};
use crate::tables::declare::table;

table! {
    /// The rows of `queries/_memory_points.sql`.
    points: PointRow, Points {
        profile_id: Int,
        host: Text,
        allocator_name: Text,
        step: OptInt,
        step_index: OptInt,
        time_ns: Int,
        held_bytes: OptInt,
        highest_bytes: OptInt,
        in_use_bytes: OptInt,
        is_step_end: Bool,
    }
}

pub(crate) struct FindPoints {
    points_per_step: i64,
    only_profile_id: Option<i64>,
    table: SharedTable<Points>,
}

/// One of the equal parts of a step's time, as far as its records have come.
struct Part<'a> {
    number: f64,
    last: &'a Record,
    held_bytes: Option<i64>,
    highest_bytes: Option<i64>,
    in_use_bytes: Option<i64>,
}

/// The records of one step, or of those outside every step.
struct StepParts<'a> {
    /// From the first record to the last.
    extent: Interval,
    parts: Vec<Part<'a>>,
}

impl FindPoints {
    pub(crate) fn new(points_per_step: i64, only_profile_id: Option<i64>) -> FindPoints {
        FindPoints {
            points_per_step,
            only_profile_id,
            table: SharedTable::default(),
        }
    }

    fn cut_into_parts<'a>(&self, records: &'a [Record]) -> Result<Vec<StepParts<'a>>> {
        let mut steps: Vec<StepParts<'_>> = Vec::new();
        let mut position_of_step = HashMap::default();
        let mut positions = Vec::with_capacity(records.len());
        for of_step in records.chunk_by(|a, b| a.step_index == b.step_index) {
            let extent = Interval {
                start_ns: of_step[0].time_ns,
                end_ns: of_step[of_step.len() - 1].time_ns,
            };
            let position = *position_of_step
                .entry(of_step[0].step_index)
                .or_insert(steps.len());
            match steps.get_mut(position) {
                Some(step) => step.extent = step.extent.hull(extent),
                None => steps.push(StepParts {
                    extent,
                    parts: Vec::new(),
                }),
            }
            positions.extend(std::iter::repeat_n(position, of_step.len()));
        }

        let mut positions = positions.into_iter();
        each_level(records, |record, held_bytes| {
            let StepParts { extent, parts } = &mut steps[positions.next().unwrap_or_default()];
            let offset_ns = record.time_ns.saturating_sub(extent.start_ns) as f64;
            let length_ns = extent.length_ns().saturating_add(1) as f64;
            let mut part = Part {
                number: (offset_ns * self.points_per_step as f64 / length_ns).floor(),
                last: record,
                held_bytes,
                highest_bytes: held_bytes,
                in_use_bytes: record.bytes_in_use(),
            };
            if let Some(so_far) = parts.pop_if(|so_far| so_far.number == part.number) {
                part.highest_bytes = part.highest_bytes.max(so_far.highest_bytes);
                part.in_use_bytes = part.in_use_bytes.max(so_far.in_use_bytes);
            }
            parts.push(part);
        })?;
        Ok(steps)
    }
}

impl Kernel for FindPoints {
    fn visit_memory(&self, memory: &ProfileMemory, context: &Context) -> Result<()> {
        if self
            .only_profile_id
            .is_some_and(|id| id != memory.profile_id)
        {
            return Ok(());
        }
        for (place, records) in &memory.by_place {
            for step in self.cut_into_parts(records)? {
                let mut table = self.table.room_for(step.parts.len(), context)?;
                for part in step.parts {
                    let last = part.last;
                    table.push(PointRow {
                        profile_id: memory.profile_id,
                        host: place.host,
                        allocator_name: place.name,
                        step: last.step,
                        step_index: last.step_index,
                        time_ns: last.time_ns,
                        held_bytes: part.held_bytes,
                        highest_bytes: part.highest_bytes,
                        in_use_bytes: part.in_use_bytes,
                        is_step_end: last.step_index.is_some()
                            && last.time_ns == step.extent.end_ns,
                    });
                }
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Context) -> Result<Box<dyn Output>> {
        Ok(self.table.into_output())
    }
}
