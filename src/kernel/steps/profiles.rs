//! One copy of each profile, and the capture that it is part of: `queries/_distinct_profiles.sql`
//! and `queries/_captured_profiles.sql`.

use std::ops::Range;

use foldhash::HashMap;

use crate::error::Result;
use crate::kernel::context::{Context, Mapped, ints, nulls_last, text_order};
use crate::tables::shared::Profiles;
use crate::tables::{Batch, Builder, Strings, Sym};

pub(crate) const PROFILE_COLUMNS: &[&str] = &[
    "run",
    "profile_id",
    "step",
    "host",
    "message_type",
    "capture",
    "origin_ns",
    "end_ns",
    "is_partial",
    "fingerprint",
];

pub(crate) struct Profile {
    pub id: i64,
    pub run: Sym,
    pub step: Option<i64>,
    pub host: Sym,
    pub format: Sym,
    /// The capture that its own folder names.
    pub folder: Sym,
    /// The same, once the folders of different hosts are joined.
    pub capture: Sym,
    pub origin_ns: Option<i64>,
    pub end_ns: Option<i64>,
    pub fingerprint: i64,
    /// Positions in [`Steps::steps`](super::Steps::steps).
    pub steps: Range<usize>,
    /// The position of the series that its work outside the steps goes with.
    pub main_series: usize,
    message_type: Sym,
    is_partial: bool,
}

/// The distinct profiles. Those of a run and format are together.
pub(super) fn read_distinct(context: &Context) -> Result<Vec<Profile>> {
    let mut profiles = Vec::new();
    let read = |batch: &Batch| read_batch(batch, context);
    context
        .scan
        .each_piece(Profiles::TABLE, PROFILE_COLUMNS, read, |read| {
            context.kept.grow(2 * size_of_val(&read[..]))?;
            profiles.extend(read);
            Ok(())
        })?;

    let names = context.names();
    profiles.sort_by(|a, b| {
        let copy_of = |it: &Profile| (it.run.index(), it.fingerprint, it.is_partial);
        let last_keys = |it: &Profile| (nulls_last(it.step), it.id);
        (copy_of(a).cmp(&copy_of(b)))
            .then_with(|| text_order(&names, a.message_type, b.message_type))
            .then_with(|| last_keys(a).cmp(&last_keys(b)))
    });
    profiles.dedup_by_key(|profile| (profile.run, profile.fingerprint));

    profiles.sort_by_key(|profile| (profile.run.index(), profile.format.index()));
    for of_format in profiles.chunk_by_mut(|a, b| (a.run, a.format) == (b.run, b.format)) {
        join_folders(of_format, &names);
    }
    Ok(profiles)
}

fn read_batch(batch: &Batch, context: &Context) -> Result<Vec<Profile>> {
    let (ids, steps) = (ints(batch, "profile_id")?, ints(batch, "step")?);
    let (origins, ends) = (ints(batch, "origin_ns")?, ints(batch, "end_ns")?);
    let fingerprints = ints(batch, "fingerprint")?;
    let are_partial = ints(batch, "is_partial")?;
    let mut runs = context.syms(batch, "run")?;
    let mut hosts = context.syms(batch, "host")?;
    let mut captures = context.syms(batch, "capture")?;
    let mut message_types = context.syms(batch, "message_type")?;
    let mut formats = Mapped::of(batch, "message_type", |message_type| {
        context.names().optional(message_type.map(format_of))
    })?;

    let read_row = |row| {
        Some(Profile {
            id: ids.get(row)?,
            fingerprint: fingerprints.get(row)?,
            run: runs.get(row),
            step: steps.get(row),
            host: hosts.get(row),
            format: formats.get(row),
            folder: captures.get(row),
            capture: captures.get(row),
            origin_ns: origins.get(row),
            end_ns: ends.get(row),
            steps: 0..0,
            main_series: 0,
            message_type: message_types.get(row),
            is_partial: are_partial.get(row) == Some(1),
        })
    };
    Ok((0..batch.rows).filter_map(read_row).collect())
}

fn format_of(message_type: &str) -> String {
    match message_type {
        "RunMetadata" | "StepStats" => "step_stats".to_owned(),
        "ChromeTrace" => "chrome_trace".to_owned(),
        other => other.to_lowercase(),
    }
}

/// A profile whose folder has a known time.
struct TimedProfile<'a> {
    first_ns: i64,
    last_ns: i64,
    profile: &'a mut Profile,
}

/// Makes one capture of the folders that overlap in time, unless a host is in two of them.
fn join_folders(profiles: &mut [Profile], names: &Strings) {
    let mut times_of_folder = HashMap::<Sym, (Option<i64>, Option<i64>)>::default();
    for profile in profiles.iter().filter(|it| it.folder != Sym::NULL) {
        let (first_ns, last_ns) = times_of_folder.entry(profile.folder).or_default();
        *first_ns = first_ns.iter().copied().chain(profile.origin_ns).min();
        *last_ns = profile.end_ns.max(*last_ns);
    }
    let mut timed = Vec::new();
    for profile in profiles {
        if let Some(&(Some(first_ns), Some(last_ns))) = times_of_folder.get(&profile.folder) {
            timed.push(TimedProfile {
                first_ns,
                last_ns,
                profile,
            });
        }
    }
    timed.sort_by_key(|it| (it.first_ns, names.get(it.profile.folder), it.profile.id));

    let mut rest = &mut timed[..];
    while let Some(first) = rest.first() {
        let mut last_ns = first.last_ns;
        let overlapping = rest[1..].iter().take_while(|next| {
            let overlaps = next.first_ns <= last_ns;
            last_ns = last_ns.max(next.last_ns);
            overlaps
        });
        let length = 1 + overlapping.count();
        let (group, later) = rest.split_at_mut(length);
        name_as_one(group, names);
        rest = later;
    }
}

fn name_as_one(group: &mut [TimedProfile<'_>], names: &Strings) {
    let mut folder_of_host = HashMap::default();
    for TimedProfile { profile, .. } in group.iter() {
        if *folder_of_host.entry(profile.host).or_insert(profile.folder) != profile.folder {
            return;
        }
    }
    let folders = group.iter().map(|it| it.profile.folder);
    let first_name = folders.min_by_key(|folder| names.get(*folder));
    for TimedProfile { profile, .. } in group {
        profile.capture = first_name.unwrap_or(profile.folder);
    }
}
