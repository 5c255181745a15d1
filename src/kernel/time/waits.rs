//! How long each step waited for input: `queries/_input_waits.sql`, for the distinct profiles.

use foldhash::HashMap;

use super::work::ProfileWork;
use crate::error::Result;
use crate::kernel::context::{Context, SharedTable, fit};
use crate::kernel::steps::{self, Step};
use crate::kernel::sweep::{self, Interval};
use crate::kernel::{Kernel, Output};
use crate::tables::declare::table;

table! {
    /// The rows of `queries/_input_waits.sql`.
    input_waits: InputWaitRow, InputWaits {
        profile_id: Int,
        step_index: OptInt,
        host: Text,
        wait_count: Int,
        wait_ns: Int,
    }
}

#[derive(Default)]
pub(crate) struct MeasureWaits(SharedTable<InputWaits>);

impl Kernel for MeasureWaits {
    fn visit_work(&self, work: &ProfileWork, context: &Context) -> Result<()> {
        let Some(profile) = context.steps.profile(work.profile_id) else {
            return Ok(());
        };
        let later_steps = LaterSteps::of(context.steps.of_profile(profile));
        let mut by_step_and_host = HashMap::<_, Vec<Interval>>::default();
        for (place, ops) in &work.by_place {
            for wait in ops.iter().filter(|op| op.is_input_wait) {
                let step_index = wait
                    .step_index()
                    .or_else(|| later_steps.held_up_at(wait.time.start_ns));
                let step = step_index.and_then(|index| context.steps.step(profile, index));
                let time = step.map_or(wait.time, |step| within(step, wait.time));
                by_step_and_host
                    .entry((step_index, place.host))
                    .or_default()
                    .push(time);
            }
        }
        let mut table = self.0.room_for(by_step_and_host.len(), context)?;
        for ((step_index, host), waits) in by_step_and_host {
            let wait_count = waits.len() as i64;
            let waiting = sweep::union(waits).into_iter();
            table.push(InputWaitRow {
                profile_id: profile.id,
                step_index,
                host,
                wait_count,
                wait_ns: fit(waiting.map(|time| i128::from(time.length_ns())).sum())?,
            });
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Context) -> Result<Box<dyn Output>> {
        Ok(self.0.into_output())
    }
}

/// The part of a wait that lies in a step's wall time, or else in its marker's.
fn within(step: &Step, wait: Interval) -> Interval {
    let marker = Interval {
        start_ns: step.start_ns.unwrap_or(wait.start_ns),
        end_ns: steps::end_ns(step.start_ns, step.duration_ns).unwrap_or(wait.end_ns),
    };
    let wall = step.wall_or(marker);
    Interval {
        start_ns: wait.start_ns.max(wall.start_ns),
        end_ns: wait.end_ns.min(wall.end_ns),
    }
}

/// The starts of the steps whose wall time includes the time before their markers, in order. Each
/// comes with the lowest `step_index` from there on.
struct LaterSteps(Vec<(i64, i64)>);

impl LaterSteps {
    fn of(steps: &[Step]) -> LaterSteps {
        let timed = steps
            .iter()
            .filter(|step| step.has_stored_wall && step.wall_ns.is_some());
        let mut starts: Vec<_> = timed
            .filter_map(|step| Some((step.start_ns?, step.index)))
            .collect();
        starts.sort_unstable();
        let mut lowest = i64::MAX;
        for (_, step_index) in starts.iter_mut().rev() {
            lowest = lowest.min(*step_index);
            *step_index = lowest;
        }
        LaterSteps(starts)
    }

    /// The step that a wait between two markers holds up. The time before the first is no step's.
    fn held_up_at(&self, time_ns: i64) -> Option<i64> {
        let next = self.0.partition_point(|(start_ns, _)| *start_ns < time_ns);
        let (_, step_index) = self.0.get(next)?;
        (*step_index != 0).then_some(*step_index)
    }
}
