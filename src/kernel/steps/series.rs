//! Puts each step in its series, and finds the warm-up steps, as `queries/_step_slots.sql` does.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{Series, Step, Steps};
use crate::error::Result;
use crate::kernel::context::{Context, ints, nulls_last, text_order};
use crate::tables::{Batch, Builder, Strings, Sym, shared};

pub(crate) const STEP_COLUMNS: &[&str] = &[
    "profile_id",
    "step",
    "step_index",
    "host",
    "origin",
    "loop_name",
    "start_ns",
    "duration_ns",
    "wall_start_ns",
    "wall_ns",
    "is_warm",
];

/// Fills in the steps and the series of `all`, which has its profiles.
pub(super) fn add_steps(all: &mut Steps, context: &Context) -> Result<()> {
    let mut steps = Vec::new();
    let read = |batch: &Batch| read_batch(batch, all, context);
    context
        .scan
        .each_piece(shared::Steps::TABLE, STEP_COLUMNS, read, |read| {
            context.kept.grow(2 * size_of_val(&read[..]))?;
            steps.extend(read);
            Ok(())
        })?;
    steps.sort_by_key(|step| (step.profile_id, step.index));

    let mut start = 0;
    for of_profile in steps.chunk_by_mut(|a, b| a.profile_id == b.profile_id) {
        use_markers_if_no_wall(of_profile);
        let position = all.position_of_id[&of_profile[0].profile_id];
        all.profiles[position].steps = start..start + of_profile.len();
        start += of_profile.len();
    }
    all.steps = steps;

    let mut profiles_of_capture = HashMap::<_, Vec<usize>>::default();
    for (position, profile) in all.profiles.iter().enumerate() {
        let key = (profile.run, profile.format, profile.capture);
        profiles_of_capture.entry(key).or_default().push(position);
    }
    let names = context.names();
    for profiles in profiles_of_capture.values() {
        add_series(all, profiles, &names);
    }
    mark_warmup(all);
    Ok(())
}

fn read_batch(batch: &Batch, all: &Steps, context: &Context) -> Result<Vec<Step>> {
    let profile_ids = ints(batch, "profile_id")?;
    let (numbers, indices) = (ints(batch, "step")?, ints(batch, "step_index")?);
    let (starts, durations) = (ints(batch, "start_ns")?, ints(batch, "duration_ns")?);
    let (wall_starts, walls) = (ints(batch, "wall_start_ns")?, ints(batch, "wall_ns")?);
    let warm_flags = ints(batch, "is_warm")?;
    let mut hosts = context.syms(batch, "host")?;
    let mut origins = context.syms(batch, "origin")?;
    let mut loop_names = context.syms(batch, "loop_name")?;

    let read_row = |row| {
        Some(Step {
            profile_id: all.profile(profile_ids.get(row)?)?.id,
            index: indices.get(row)?,
            number: numbers.get(row),
            host: hosts.get(row),
            origin: origins.get(row),
            loop_name: loop_names.get(row),
            start_ns: starts.get(row),
            duration_ns: durations.get(row),
            wall_start_ns: wall_starts.get(row),
            wall_ns: walls.get(row),
            has_stored_wall: true,
            is_known_warm: warm_flags.get(row) == Some(1),
            is_warmup: false,
            series: 0,
        })
    };
    Ok((0..batch.rows).filter_map(read_row).collect())
}

/// An older version stored no wall times.
fn use_markers_if_no_wall(of_profile: &mut [Step]) {
    if of_profile.iter().all(|step| step.wall_ns.is_none()) {
        for step in of_profile {
            step.wall_start_ns = step.start_ns;
            step.wall_ns = step.duration_ns;
            step.has_stored_wall = false;
        }
    }
}

/// Adds a series for each loop of the capture that has these profiles, the longest first.
fn add_series(all: &mut Steps, profiles: &[usize], names: &Strings) {
    let mut time_of_loop = HashMap::<Sym, Option<i128>>::default();
    for position in profiles {
        for step in all.of_profile(&all.profiles[*position]) {
            let time_ns = time_of_loop.entry(step.loop_name).or_default();
            if let Some(wall_ns) = step.wall_ns {
                *time_ns.get_or_insert(0) += i128::from(wall_ns);
            }
        }
    }
    let mut loops: Vec<Sym> = time_of_loop.keys().copied().collect();
    loops.sort_by(|a, b| {
        let by_time = Reverse(time_of_loop[a]).cmp(&Reverse(time_of_loop[b]));
        by_time.then_with(|| text_order(names, *a, *b))
    });
    if loops.is_empty() {
        loops.push(Sym::NULL);
    }

    let main_series = all.series.len();
    let ids = profiles.iter().map(|position| all.profiles[*position].id);
    let first_id = ids.min().unwrap_or_default();
    let any_profile = &all.profiles[profiles[0]];
    let mut series_of_loop = HashMap::default();
    for (loops_before, loop_name) in (0..).zip(loops) {
        series_of_loop.insert(loop_name, all.series.len());
        all.series.push(Series {
            id: first_id.wrapping_sub(loops_before),
            run: any_profile.run,
            format: any_profile.format,
            capture: any_profile.capture,
            loop_name,
            loop_rank: loops_before + 1,
            timed_count: 0,
            warmup_count: 0,
        });
    }
    for position in profiles {
        let profile = &mut all.profiles[*position];
        profile.main_series = main_series;
        for step in &mut all.steps[profile.steps.clone()] {
            step.series = series_of_loop[&step.loop_name];
        }
    }
}

/// The warm-up step is the first timed one of a series and host, unless it is the only one or the
/// profile says that the job had warmed up.
fn mark_warmup(all: &mut Steps) {
    let mut first_and_count = HashMap::default();
    for profile in &all.profiles {
        for position in profile.steps.clone() {
            let step = &all.steps[position];
            if step.is_timed() {
                let times = (nulls_last(step.start_ns), nulls_last(profile.step));
                let order = (times, profile.id, position);
                let key = (step.series, profile.host);
                let (first, count) = first_and_count.entry(key).or_insert((order, 0));
                *first = order.min(*first);
                *count += 1;
            }
        }
    }
    for ((series, _), ((_, _, position), count)) in first_and_count {
        all.series[series].timed_count += count;
        if count > 1 && !all.steps[position].is_known_warm {
            all.series[series].warmup_count += 1;
            all.steps[position].is_warmup = true;
        }
    }
}
