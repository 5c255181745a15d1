//! Rows of `events` for a query that reads only what the file records, such as totals by name.
//!
//! They are those of `events.rs`, without the work of finding out what each event is.

use super::events::Durations;
use crate::formats::xspace::decode::Event;
use crate::formats::xspace::problems;
use crate::formats::xspace::profile::Profile;
use crate::formats::xspace::second_pass::Chunk;
use crate::tables::shared::{Allocations, Transfers};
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
pub(super) fn are_enough(wanted: &Wanted) -> bool {
    let made_from_events = [EventStats::TABLE, Transfers::TABLE, Allocations::TABLE];
    wanted.is_within(Events::TABLE, RECORDED)
        && !made_from_events.iter().any(|table| wanted.has_table(table))
}

pub(super) fn push_events(profile: &Profile<'_>, chunk: Chunk, rows: &mut Rows) {
    let (run, host) = (
        profile.run(&mut rows.strings),
        rows.strings.intern(profile.host),
    );
    let mut event = Event::default();
    let mut plane_index = None;
    // The name and the display name of each entry of the plane's event metadata, once it is used.
    let mut names: Vec<Option<(Sym, Sym)>> = Vec::new();
    for part in chunk {
        let timeline = &profile.timelines[part.timeline_index];
        if plane_index.replace(timeline.plane_index) != Some(timeline.plane_index) {
            names = vec![None; timeline.plane.event_metadata.entries.len()];
        }
        let plane = rows.strings.intern(timeline.plane.name);
        let members = timeline.members.iter();
        let lines: Vec<Sym> = members
            .map(|member| rows.strings.intern(member.line.label()))
            .collect();

        for placed in &part.events {
            if timeline.decode(placed.offset, &mut event).is_err() {
                let problem = problems::malformed_event(profile, timeline, placed.offset);
                rows.problems.push(problem);
                continue;
            }
            // This reports times that cannot be true.
            Durations::of(&event, placed, rows);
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
