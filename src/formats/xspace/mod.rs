//! XSpace, in three passes over bytes that stay encoded.
//!
//! `space` indexes planes and lines. `survey` and `links` order each line and tie the lines
//! together. `chunks` then nests the events, and `event_rows` writes them on every core.

mod chunks;
mod event_rows;
pub(super) mod format;
mod identity;
mod links;
mod memory;
mod metadata;
mod nesting;
mod plane_rows;
mod space;
mod stat;
mod stat_rows;
mod steps;
mod survey;
mod timeline;

use self::chunks::{Chunks, Pending};
use self::links::Links;
use self::space::{Plane, Space};
use self::survey::Survey;
use self::timeline::{Event, Timeline};
use super::{Keys, Origin, Scheduler, Task};
use crate::diagnostic::{Code, Problem, Problems};
use crate::tables::EARLIEST_UNIX_NS;
use crate::tables::shared::{self, ProfileRow, StepRow};
use crate::tables::{Builder, Rows, Strings, Wanted, xspace};
use crate::wire::Break;
use crate::{Result, hash, parallel};

/// What every task of one XSpace reads.
struct Context<'a> {
    origin: &'a Origin<'a>,
    file: &'a [u8],
    planes: &'a [Plane<'a>],
    timelines: Vec<Timeline<'a>>,
    links: Links,
    host: Vec<u8>,
    profile_id: i64,
    wants_event_stats: bool,
}

impl Context<'_> {
    fn keys(&self, strings: &mut Strings) -> Keys {
        Keys {
            run: strings.intern(self.origin.run),
            profile_id: self.profile_id,
            step: None,
        }
    }

    fn malformed_event(&self, timeline: &Timeline<'_>, offset: u32) -> Problem {
        self.origin.broken(
            "XSpace",
            self.file,
            None,
            Break::invalid(timeline.bytes_at(offset)),
        )
    }
}

pub(super) fn read(
    file: &[u8],
    mut problems: Problems,
    origin: &Origin<'_>,
    scheduler: &mut dyn Scheduler,
) -> Result<()> {
    // Positions are kept as 32 bits. Protobuf itself stops at 2 GiB.
    let file = &file[..file.len().min(u32::MAX as usize)];
    let space = Space::index(file, origin.threads);
    note_problems(&space, origin, &mut problems);

    let start_time_ns = space
        .planes
        .iter()
        .find_map(|plane| plane.stat("profile_start_time").quantity())
        .filter(|ns| *ns > 0);
    let mut context = Context {
        origin,
        file,
        planes: &space.planes,
        timelines: Timeline::all(&space, start_time_ns),
        links: Links::default(),
        host: space
            .hostnames
            .iter()
            .find(|name| !name.is_empty())
            .copied()
            .unwrap_or(file_stem(origin.file_name).as_bytes())
            .to_vec(),
        profile_id: origin.profile_id(0, 0),
        wants_event_stats: origin.wanted.has_table(xspace::EventStats::TABLE),
    };
    let offsets = parallel::collect_in_order(
        origin.threads,
        context.timelines.iter(),
        Timeline::event_offsets,
    );
    let fingerprint = fingerprint(&context, &offsets);
    let pending = if needs_survey(origin.wanted) {
        survey(&mut context, offsets, &mut problems)
    } else {
        offsets
            .into_iter()
            .map(|events| Pending {
                events,
                flags: None,
            })
            .collect()
    };

    let context = &context;
    // Older files have no start time, and some of those put Unix time on their lines instead.
    let line_times_ns = space
        .planes
        .iter()
        .flat_map(|plane| &plane.lines)
        .map(|line| line.timestamp_ns);
    let origin_ns = start_time_ns.or(line_times_ns
        .filter(|time_ns| *time_ns >= EARLIEST_UNIX_NS)
        .min());
    let describe: Task<'_> = Box::new(move |rows| {
        context
            .planes
            .iter()
            .zip(0..)
            .for_each(|(plane, index)| plane_rows::push(context, plane, index, rows));
        push_steps(context, rows);
        push_profile(context, origin_ns, fingerprint, problems, rows);
    });
    let events = Chunks::new(context, pending)
        .map(|chunk| -> Task<'_> { Box::new(|rows| event_rows::push_chunk(context, chunk, rows)) });
    scheduler.run(std::iter::once(describe).chain(events))
}

/// Whether anything wanted depends on the order of events or on the links between them.
fn needs_survey(wanted: &Wanted) -> bool {
    let placed = [
        "step",
        "step_index",
        "event_id",
        "device",
        "kind",
        "self_ns",
        "depth",
        "parent_event_id",
    ];
    let inherited = [
        "op_name",
        "op_type",
        "tf_op_name",
        "tf_op_type",
        "hlo_op",
        "hlo_module",
    ];
    let whole = [
        shared::Steps::TABLE,
        shared::Allocations::TABLE,
        shared::Transfers::TABLE,
        shared::Diagnostics::TABLE,
    ];
    whole.into_iter().any(|table| wanted.has_table(table))
        || wanted.has_any(xspace::Events::TABLE, &[&placed[..], &inherited].concat())
        || wanted.has_any(xspace::EventStats::TABLE, &placed)
        || wanted.has_any(shared::Profiles::TABLE, &["is_partial"])
}

fn survey(
    context: &mut Context<'_>,
    offsets: Vec<Vec<u32>>,
    problems: &mut Problems,
) -> Vec<Pending> {
    let threads = context.origin.threads;
    let timelines = context.timelines.iter().zip(offsets);
    let mut surveys = parallel::collect_in_order(threads, timelines, |(timeline, offsets)| {
        Survey::of(timeline, offsets)
    });
    for (timeline, survey) in context.timelines.iter().zip(&surveys) {
        survey
            .malformed
            .iter()
            .for_each(|offset| problems.push(context.malformed_event(timeline, *offset)));
    }
    context.links = Links::resolve(&context.timelines, &mut surveys, threads);
    surveys
        .into_iter()
        .map(|survey| Pending {
            events: survey.events,
            flags: Some(survey.flags),
        })
        .collect()
}

fn note_problems(space: &Space<'_>, origin: &Origin<'_>, problems: &mut Problems) {
    space.breaks.iter().for_each(|broken| {
        problems.push_break(origin.broken("XSpace", space.bytes, None, *broken))
    });
    for (code, texts) in [
        (Code::ProfilerError, &space.errors),
        (Code::ProfilerWarning, &space.warnings),
    ] {
        texts
            .iter()
            .for_each(|text| problems.push(Problem::new(code, String::from_utf8_lossy(text))));
    }
}

fn file_stem(file_name: &str) -> &str {
    let without_extension = || file_name.rsplit_once('.').map(|(stem, _)| stem);
    let stem = file_name
        .split_once(".xplane")
        .map(|(stem, _)| stem)
        .or_else(without_extension);
    stem.filter(|stem| !stem.is_empty()).unwrap_or(file_name)
}

/// A hash of each timeline's size and of the times at its ends. `None` if there are no events.
fn fingerprint(context: &Context<'_>, offsets: &[Vec<u32>]) -> Option<i64> {
    let (mut event, mut state) = (Event::default(), None);
    for (timeline, offsets) in context.timelines.iter().zip(offsets) {
        for offset in offsets.first().into_iter().chain(offsets.last()) {
            let span = timeline.decode(*offset, &mut event).ok().and(event.span);
            let end_ns = span.map_or(event.duration_ps, |span| timeline.time_ns(span.end_ps));
            state = Some(hash::of_pair(
                state.unwrap_or(0) ^ offsets.len() as u64,
                end_ns as u64,
            ));
        }
    }
    state.map(|state| hash::id(state, hash::of_bytes(&context.host)))
}

fn push_steps(context: &Context<'_>, rows: &mut Rows) {
    let (steps, strings) = (&context.links.steps, &mut rows.strings);
    let Keys {
        run, profile_id, ..
    } = context.keys(strings);
    for (step, step_index) in steps.list.iter().zip(0..) {
        rows.tables.steps.push(StepRow {
            run,
            profile_id,
            step: step.number,
            step_index,
            host: strings.intern(&context.host),
            origin: strings.intern(if steps.are_from_devices {
                "device_steps"
            } else {
                "marker"
            }),
            name: strings.non_empty(&step.name),
            start_ns: Some(step.start_ns),
            duration_ns: step.end_ns.checked_sub(step.start_ns),
        });
    }
    if let Some(number) = steps.repeated_number {
        let message = format!(
            "step {number} is marked more than once, with other steps between. Join on `step_index`, not `step`"
        );
        rows.problems
            .push(Problem::new(Code::RepeatedStep, message));
    }
    if let Some(step) = steps
        .list
        .iter()
        .find(|step| steps.are_from_devices && step.gap_percent() > 50.0)
    {
        let message = format!(
            "the devices run step {} at different times, and {:.0}% of its duration is the gap between them. Step \
             time and idle time include that gap; `analyze stragglers` shows who is late",
            step.number
                .map_or_else(|| step.name.clone(), |number| number.to_string()),
            step.gap_percent()
        );
        rows.problems
            .push(Problem::new(Code::StaggeredStep, message));
    }
}

fn push_profile(
    context: &Context<'_>,
    origin_ns: Option<i64>,
    fingerprint: Option<i64>,
    problems: Problems,
    rows: &mut Rows,
) {
    let strings = &mut rows.strings;
    let Keys {
        run, profile_id, ..
    } = context.keys(strings);
    rows.tables.profiles.push(ProfileRow {
        run,
        profile_id,
        source_id: context.origin.source_id,
        host: strings.intern(&context.host),
        message_type: strings.intern("XSpace"),
        capture: strings.optional(context.origin.capture),
        wall_time: origin_ns.map(|time_ns| time_ns / 1000),
        origin_ns,
        is_partial: problems.status.lost_data(),
        fingerprint,
        ..ProfileRow::default()
    });
    rows.tally.profiles += 1;
    rows.tally.fingerprints.extend(fingerprint);
    rows.problems.extend(problems);
    if fingerprint.is_none() && !rows.problems.status.lost_data() {
        let message =
            "holds no events. Run at least one step between starting and stopping the profiler";
        rows.problems
            .push(Problem::new(Code::NoTracedSteps, message));
    }
}
