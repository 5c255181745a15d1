//! XSpace, the `.xplane.pb` files that the profilers of TensorFlow 2, JAX and XLA write.
//!
//! One file holds what one host recorded. `proto/xplane.proto` has the fields.
//!
//! ```text
//! XSpace
//!   XPlane              a host or a device
//!     XLine             a thread, a stream, or one kind of device event
//!       XEvent          a start, a duration, and the key of its metadata
//!         XStat         a value, and the key of its name
//!     XEventMetadata    an event's name, and the stats that all events of that name share
//!     XStatMetadata     a stat's name
//! ```
//!
//! A file can hold millions of events, so they stay encoded and are decoded again in each stage:
//!
//! 1. `decode` indexes the planes and lines, and joins the lines of one thread into a *timeline*.
//! 2. `first_pass` puts each timeline in time order and notes what ties it to others. From those
//!    notes, `steps` finds the steps, `ops` pairs launches with their kernels, and `memory` pairs
//!    frees with their allocations. This stage is left out if no wanted column depends on it.
//! 3. `second_pass` nests the events of each timeline, and cuts them into chunks.
//! 4. `rows` writes the chunks, on every core.
//!
//! `programs` parses the HLO modules beforehand, if a wanted column depends on them.
//!
//! The rules about what an event means are in `steps`, `ops` and `memory`, which do not import one
//! another. The passes and `rows` only call them.
//!
//! Most of those rules are conventions of the profiler and of XProf, its viewer. Comments cite
//! their source by project and path: XLA is `openxla/xla` on GitHub, and XProf is `openxla/xprof`.

mod decode;
mod event_flags;
mod fingerprint;
mod first_pass;
pub(super) mod format;
mod host;
mod incomplete;
mod memory;
mod ops;
mod problems;
mod profile;
mod programs;
mod records;
mod rows;
mod second_pass;
mod steps;

use std::iter;

use self::decode::{Space, Timeline};
use self::first_pass::TimelineEvents;
use self::ops::Executions;
use self::profile::Profile;
use self::programs::Programs;
use self::second_pass::Chunks;
use crate::diagnostic::Problems;
use crate::error::Result;
use crate::formats::Origin;
use crate::formats::scheduler::{Scheduler, Task};
use crate::parallel;

/// Reads an XSpace in wire format. `problems` are those met in getting it into that form.
pub(super) fn read(
    file: &[u8],
    profile_id: i64,
    mut problems: Problems,
    origin: &Origin<'_>,
    scheduler: &mut dyn Scheduler,
) -> Result<()> {
    // Offsets are kept in 32 bits. Protobuf itself cannot write a message over 2 GiB.
    let file = &file[..file.len().min(u32::MAX as usize)];
    let space = match Space::index(file, origin.threads) {
        Ok(space) => space,
        Err(refusal) => {
            scheduler.problems().push(refusal);
            return Ok(());
        }
    };
    let mut profile = Profile::new(&space, profile_id, origin);
    problems::add_from_index(&profile, &mut problems);

    let offsets = parallel::collect_in_order(
        origin.threads,
        profile.timelines.iter(),
        Timeline::event_offsets,
    );
    incomplete::add_problems(&profile, &offsets, &mut problems);
    let fingerprint = fingerprint::of_profile(&profile, &offsets);
    // These are kept apart, since a lost module does not make the profile's timings partial.
    let mut hlo_problems = Problems::default();
    if programs::are_needed(origin.wanted) {
        profile.programs = Programs::read(&space, origin, &mut hlo_problems);
    }
    scheduler.problems().extend(hlo_problems);
    if rows::recorded::are_enough(origin.wanted) {
        let profile = &profile;
        let chunks = rows::recorded::chunks(profile, &offsets).into_iter();
        let write_events = chunks.map(|chunk| -> Task<'_> {
            Box::new(move |rows| rows::recorded::push_events(profile, &chunk, rows))
        });
        return scheduler.run(describe(profile, fingerprint, problems).chain(write_events));
    }
    let events = if first_pass::is_needed(origin.wanted) {
        first_pass::run(&mut profile, offsets, &mut problems)
    } else {
        offsets.into_iter().map(TimelineEvents::unscanned).collect()
    };
    profile.executions = Executions::find(&profile);

    let profile = &profile;
    let write_events = Chunks::new(profile, events)
        .map(|chunk| -> Task<'_> { Box::new(|rows| rows::push_events(profile, chunk, rows)) });
    scheduler.run(describe(profile, fingerprint, problems).chain(write_events))
}

/// The tasks that write all the rows that are not made from events.
fn describe<'a>(
    profile: &'a Profile<'a>,
    fingerprint: Option<i64>,
    problems: Problems,
) -> impl Iterator<Item = Task<'a>> + Send {
    let write_profile: Task<'a> = Box::new(move |rows| {
        rows::push_planes(profile, rows);
        steps::push_rows(profile, rows);
        rows::push_profile(profile, fingerprint, problems, rows);
    });
    iter::once(write_profile).chain(profile.programs.tasks(profile))
}
