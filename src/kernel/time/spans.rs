//! When each device began and ended each step's work: `queries/_work_spans.sql`.

use foldhash::HashMap;

use super::work::ProfileWork;
use crate::error::Result;
use crate::kernel::context::{Context, SharedTable};
use crate::kernel::sweep::Interval;
use crate::kernel::{Kernel, Output};
use crate::tables::declare::table;

table! {
    /// The rows of `queries/_work_spans.sql`.
    work_spans: WorkSpanRow, WorkSpans {
        profile_id: Int,
        step_index: OptInt,
        host: Text,
        device: Text,
        start_ns: Int,
        end_ns: Int,
    }
}

#[derive(Default)]
pub(crate) struct FindSpans(SharedTable<WorkSpans>);

impl Kernel for FindSpans {
    fn visit_work(&self, work: &ProfileWork, context: &Context) -> Result<()> {
        for (place, ops) in &work.by_place {
            let mut by_step = HashMap::<_, Interval>::default();
            for of_step in ops.chunk_by(|a, b| a.step_index() == b.step_index()) {
                let span = by_step
                    .entry(of_step[0].step_index())
                    .or_insert(of_step[0].time);
                *span = of_step.iter().map(|op| op.time).fold(*span, Interval::hull);
            }
            let mut table = self.0.room_for(by_step.len(), context)?;
            for (step_index, span) in by_step {
                table.push(WorkSpanRow {
                    profile_id: work.profile_id,
                    step_index,
                    host: place.host,
                    device: place.name,
                    start_ns: span.start_ns,
                    end_ns: span.end_ns,
                });
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Context) -> Result<Box<dyn Output>> {
        Ok(self.0.into_output())
    }
}
