//! Rows of `events` for a query that reads only what the file records, such as totals by name.
//!
//! They are those of `events.rs`, without the work of finding out what each event is.

use super::events::report_impossible_times;
use crate::formats::xspace::decode::{Event, Timeline};
use crate::formats::xspace::profile::Profile;
use crate::formats::xspace::second_pass::EVENTS_PER_CHUNK;
use crate::formats::xspace::{first_pass, problems};
use crate::tables::wanted::ColumnMask;
use crate::tables::xspace::{EventRow, EventStats, Events};
use crate::tables::{Builder, Rows, Sym, Wanted};

const RECORDED: ColumnMask = ColumnMask::of(
    Events::TABLE,
    &[
        "run",
        "profile_id",
        "host",
        "plane",
        "line",
        "name",
        "display_name",
        "offset_ps",
        "duration_ps",
        "num_occurrences",
        "start_ns",
    ],
);

/// Whether these rows hold all that is wanted of the events.
pub(crate) fn are_enough(wanted: &Wanted) -> bool {
    wanted.is_within(Events::TABLE, RECORDED)
        && !wanted.has_table(EventStats::TABLE)
        && !first_pass::is_needed(wanted)
}

/// Some events of one timeline, by their offsets.
pub(crate) struct Part<'a> {
    timeline: &'a Timeline<'a>,
    offsets: &'a [u32],
}

/// Cuts the events into the parts of each task. `offsets` has those of each timeline.
pub(crate) fn chunks<'a>(profile: &'a Profile<'a>, offsets: &'a [Vec<u32>]) -> Vec<Vec<Part<'a>>> {
    let mut chunks: Vec<Vec<Part<'_>>> = Vec::new();
    let mut room = 0;
    for (timeline, offsets) in profile.timelines.iter().zip(offsets) {
        for offsets in offsets.chunks(EVENTS_PER_CHUNK) {
            let part = Part { timeline, offsets };
            match chunks.last_mut() {
                Some(chunk) if offsets.len() <= room => chunk.push(part),
                _ => {
                    chunks.push(vec![part]);
                    room = EVENTS_PER_CHUNK;
                }
            }
            room -= offsets.len();
        }
    }
    chunks
}

pub(crate) fn push_events(profile: &Profile<'_>, chunk: &[Part<'_>], rows: &mut Rows) {
    let (run, host) = (
        profile.run(&mut rows.strings),
        rows.strings.intern(profile.host),
    );
    let mut event = Event::default();
    let mut plane_index = None;
    // The name and the display name of each entry of the plane's event metadata, once it is used.
    let mut names: Vec<Option<(Sym, Sym)>> = Vec::new();
    for &Part { timeline, offsets } in chunk {
        if plane_index.replace(timeline.plane_index) != Some(timeline.plane_index) {
            names = vec![None; timeline.plane.event_metadata.entries.len()];
        }
        let plane = rows.strings.intern(timeline.plane.name);
        let members = timeline.members.iter();
        let lines: Vec<Sym> = members
            .map(|member| rows.strings.intern(member.line.label()))
            .collect();

        for &offset in offsets {
            if timeline.decode_without_stats(offset, &mut event).is_err() {
                let problem = problems::malformed_event(profile, timeline, offset);
                rows.problems.push(problem);
                continue;
            }
            if event.interval.is_none() {
                report_impossible_times(&event, rows);
            }
            let (name, display_name) =
                event
                    .metadata_position
                    .map_or_else(Default::default, |position| {
                        *names[position].get_or_insert_with(|| {
                            let metadata = &timeline.plane.event_metadata.entries[position];
                            (
                                rows.strings.intern(metadata.raw_name),
                                rows.strings.non_empty(metadata.display_name),
                            )
                        })
                    });
            let row = EventRow {
                run,
                profile_id: profile.id,
                host,
                plane,
                line: lines[event.member],
                name,
                display_name,
                offset_ps: event.offset_ps,
                duration_ps: event.duration_ps,
                num_occurrences: event.num_occurrences,
                start_ns: event
                    .interval
                    .map(|interval| timeline.time_ns(interval.start_ps)),
                ..EventRow::default()
            };
            rows.tables.events.push_only(RECORDED, row);
        }
    }
}
