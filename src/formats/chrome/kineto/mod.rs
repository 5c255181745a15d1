//! The rows of a PyTorch trace. A trace of an unknown writer is read in the same way, with
//! nothing but plain slices in it.
//!
//! | Module | Job |
//! |---|---|
//! | `meaning` | What an event is, by its category and name |
//! | `header` | The host, the rank and the GPUs |
//! | `timeline` | Planes and lines, with their events in time order |
//! | `steps` | Where the steps are, and their wall time |
//! | `scopes` | The module, source line and phase of each host event |
//! | `host`, `gpu` | The place, kind and step of each event |
//! | `flops`, `collectives` | What an op computes, and what it sends |
//! | `gaps` | What the trace is missing |
//! | `rows` | The rows |

mod collectives;
mod flops;
mod gaps;
mod gpu;
mod header;
mod host;
mod meaning;
mod placed;
mod rows;
mod scopes;
mod steps;
mod timeline;

use self::header::Header;
use self::meaning::Meaning;
pub(super) use self::meaning::is_kineto_category;
use self::placed::Placements;
use self::scopes::Contexts;
use self::steps::Step;
use self::timeline::Timeline;
use super::scan::trace::Trace;
use super::writer::Writer;
use crate::formats::format::ReadFailure;
use crate::formats::{Origin, Scheduler};
use crate::storage::content::Content;

/// All that is known of a trace once its events are placed. Rows are made from it on any thread.
struct Profile<'a> {
    origin: &'a Origin<'a>,
    profile_id: i64,
    trace: Trace,
    header: Header,
    /// For each description.
    meanings: Vec<Meaning>,
    timeline: Timeline,
    contexts: Contexts,
    placements: Placements,
    steps: Vec<Step>,
}

pub(super) fn read(
    mut trace: Trace,
    writer: Writer,
    content: &Content,
    origin: &Origin<'_>,
    scheduler: &mut dyn Scheduler,
) -> Result<(), ReadFailure> {
    let profile_id = origin.profile_id(0, 0);
    let header = Header::of(&trace, origin.file_name);
    let meanings: Vec<Meaning> = trace
        .all_descriptions()
        .map(|it| Meaning::of(it, writer))
        .collect();
    let timeline = Timeline::take_from(&mut trace, &meanings, writer);
    super::report_untimed_events(&mut trace);
    origin.control.check()?;

    let mut steps = steps::find(&mut trace, &timeline, &meanings, origin.step_marker);
    let windows = steps::windows(&steps);
    let contexts = Contexts::of(&trace, &timeline, &meanings);
    let mut placements = Placements::for_events(timeline.event_count());
    let calls = host::place(&timeline, &meanings, &windows, &mut placements);
    gpu::place(&timeline, &meanings, &windows, &calls, &mut placements);
    steps::time_by_the_wall(&mut steps, &timeline, &placements);
    origin.control.check()?;

    let mut profile = Profile {
        origin,
        profile_id,
        trace,
        header,
        meanings,
        timeline,
        contexts,
        placements,
        steps,
    };
    for problem in gaps::find(&profile) {
        profile.trace.problems.push(problem);
    }
    rows::write(profile, content, scheduler)
}
