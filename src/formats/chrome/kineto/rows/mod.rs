//! The rows of a placed trace.

mod allocations;
mod events;
mod profile;
mod stats;

use std::mem;

use super::Profile;
use crate::formats::format::ReadFailure;
use crate::formats::{Scheduler, Task};
use crate::storage::content::Content;
use crate::tables::Builder;
use crate::tables::shared::Allocations;
use crate::tables::xspace::EventStats;

const ROWS_PER_TASK: usize = 1 << 15;

pub(super) fn write(
    mut profile: Profile<'_>,
    content: &Content,
    scheduler: &mut dyn Scheduler,
) -> Result<(), ReadFailure> {
    let problems = mem::take(&mut profile.trace.problems);
    let profile = &profile;
    let wanted = profile.origin.wanted;
    let changes = match wanted.has_table(Allocations::TABLE) {
        true => allocations::in_time_order(profile),
        false => Vec::new(),
    };

    let describe: Task<'_> = Box::new(|rows| profile::push(profile, problems, rows));
    let event_count = profile.timeline.event_count();
    let write_events = (0..event_count)
        .step_by(ROWS_PER_TASK)
        .map(|first| -> Task<'_> {
            Box::new(move |rows| {
                events::push(profile, first..event_count.min(first + ROWS_PER_TASK), rows)
            })
        });
    let write_allocations = changes.chunks(ROWS_PER_TASK).map(|changes| -> Task<'_> {
        Box::new(move |rows| allocations::push(profile, changes, rows))
    });
    scheduler.run(
        std::iter::once(describe)
            .chain(write_events)
            .chain(write_allocations),
    )?;
    if wanted.has_table(EventStats::TABLE) {
        stats::write_event_stats(profile, content, scheduler)?;
    }
    Ok(())
}

/// The value of the column `device` for a GPU, or without one for the host.
pub(super) fn device_name(gpu: Option<usize>) -> String {
    gpu.map_or_else(|| "CPU:0".to_owned(), |number| format!("GPU:{number}"))
}
