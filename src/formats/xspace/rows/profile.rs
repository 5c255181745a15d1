//! The one row of `profiles`.

use crate::diagnostic::Problems;
use crate::formats::InputType;
use crate::formats::timing::problems::no_events;
use crate::formats::xspace::decode::Space;
use crate::formats::xspace::profile::Profile;
use crate::tables::shared::ProfileRow;
use crate::tables::{EARLIEST_UNIX_NS, Rows};

/// Also hands on `problems`, which are all that were met before any row was written.
pub(crate) fn push_profile(
    profile: &Profile<'_>,
    fingerprint: Option<i64>,
    problems: Problems,
    rows: &mut Rows,
) {
    let origin_ns = origin_ns(profile.space);
    let strings = &mut rows.strings;
    rows.tables.profiles.push(ProfileRow {
        run: profile.run(strings),
        profile_id: profile.id,
        source_id: profile.origin.source_id,
        host: strings.intern(profile.host),
        message_type: strings.intern(profile.origin.drawn_as.unwrap_or(InputType::XSpace).name()),
        capture: strings.optional(profile.origin.capture),
        wall_time: origin_ns.map(|time_ns| time_ns / 1000),
        origin_ns,
        is_partial: problems.status.lost_data(),
        fingerprint,
        end_ns: profile.space.stop_time_ns().max(profile.last_end_ns),
        ..ProfileRow::default()
    });
    rows.tally.profiles += 1;
    rows.problems.extend(problems);
    if let Some(fingerprint) = fingerprint {
        rows.tally.fingerprints.push(fingerprint);
    } else if !rows.problems.status.lost_data() {
        rows.problems.push(no_events());
    }
}

/// The Unix time at which the profile began. Older files do not record it, but some of them have
/// Unix time on their lines, and then the earliest line stands in.
fn origin_ns(space: &Space<'_>) -> Option<i64> {
    if let Some(start_time_ns) = space.start_time_ns() {
        return Some(start_time_ns);
    }
    let lines = space.planes.iter().flat_map(|plane| &plane.lines);
    lines
        .map(|line| line.timestamp_ns)
        .filter(|time_ns| *time_ns >= EARLIEST_UNIX_NS)
        .min()
}
