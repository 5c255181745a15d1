//! The rows that describe a trace as a whole: its profile, steps, planes, lines and devices.

use super::{device_name, stats};
use crate::diagnostic::Problems;
use crate::formats::InputType;
use crate::formats::chrome::kineto::Profile;
use crate::formats::chrome::kineto::header::Gpu;
use crate::formats::chrome::kineto::meaning::Role;
use crate::formats::chrome::kineto::timeline::Line;
use crate::formats::chrome::scan::description::Detail;
use crate::formats::chrome::text::json::Value;
use crate::formats::timing::problems::no_events;
use crate::hash;
use crate::tables::shared::{ProfileRow, StepRow};
use crate::tables::xspace::{DeviceRow, LineRow, PlaneRow};
use crate::tables::{EARLIEST_UNIX_NS, Rows};

pub(super) fn push(profile: &Profile<'_>, problems: Problems, rows: &mut Rows) {
    push_profile(profile, problems, rows);
    push_steps(profile, rows);
    push_planes(profile, rows);
    push_lines(profile, rows);
    stats::push_top_level_keys(profile, rows);
}

/// A GPU and the host have the names of an XSpace's planes, so that one query serves both.
pub(super) fn plane_name(profile: &Profile<'_>, plane_index: usize) -> String {
    let plane = &profile.timeline.planes[plane_index];
    match plane.gpu {
        Some(number) => format!("/device:GPU:{number}"),
        None if plane.is_torch_host => "/host:CPU".to_owned(),
        None => profile.trace.process_name(&plane.pid).into_owned(),
    }
}

pub(super) fn line_name(profile: &Profile<'_>, line: &Line) -> String {
    let lane = &profile.trace.lanes[line.lane];
    let name = profile
        .trace
        .thread_name(lane, if line.is_stream { "stream" } else { "thread" });
    match lane.is_async {
        true => format!("{name} (async)"),
        false => name.into_owned(),
    }
}

fn push_profile(profile: &Profile<'_>, problems: Problems, rows: &mut Rows) {
    // The profiler's own events can hold any time.
    let timed = || {
        let slices = profile.timeline.lines.iter().flat_map(|line| &line.slices);
        slices.filter(|slice| profile.meanings[slice.description as usize].role != Role::Other)
    };
    let start_ns = timed().map(|slice| slice.start_ns).min();
    let origin_ns = start_ns.filter(|start_ns| *start_ns >= EARLIEST_UNIX_NS);
    let fingerprint = fingerprint(profile);
    let strings = &mut rows.strings;
    rows.tables.profiles.push(ProfileRow {
        run: strings.intern(profile.origin.run),
        profile_id: profile.profile_id,
        source_id: profile.origin.source_id,
        host: strings.intern(&profile.header.host),
        message_type: strings.intern(InputType::ChromeTrace.name()),
        capture: strings.optional(profile.origin.capture),
        wall_time: origin_ns.map(|time_ns| time_ns / 1000),
        origin_ns,
        is_partial: problems.status.lost_data(),
        fingerprint,
        end_ns: timed().map(|slice| slice.end_ns()).max(),
        rank: profile.header.rank,
        world_size: profile.header.world_size,
        ..ProfileRow::default()
    });
    rows.tally.profiles += 1;
    rows.problems.extend(problems);
    match fingerprint {
        Some(fingerprint) => rows.tally.fingerprints.push(fingerprint),
        None if rows.problems.status.lost_data() => {}
        None => rows.problems.push(no_events()),
    }
}

/// Equal for two files with the same events, however they are named, spaced or compressed.
fn fingerprint(profile: &Profile<'_>) -> Option<i64> {
    let line_hashes = profile.timeline.lines.iter().map(|line| {
        let times = line
            .slices
            .iter()
            .map(|slice| hash::of_pair(slice.start_ns as u64, slice.duration_ps as u64));
        times.fold(0, u64::wrapping_add)
    });
    let rank = profile.header.rank.unwrap_or(0);
    Some(hash::id(
        line_hashes.reduce(u64::wrapping_add)?,
        rank as u64,
    ))
}

fn push_steps(profile: &Profile<'_>, rows: &mut Rows) {
    let strings = &mut rows.strings;
    for (step_index, step) in profile.steps.iter().enumerate() {
        rows.tables.steps.push(StepRow {
            run: strings.intern(profile.origin.run),
            profile_id: profile.profile_id,
            step: step.number,
            step_index: step_index as i64,
            host: strings.intern(&profile.header.host),
            origin: strings.intern(if step.is_marked { "marker" } else { "inferred" }),
            name: strings.intern(
                profile
                    .trace
                    .description(step.description)
                    .bytes(Detail::Name),
            ),
            start_ns: Some(step.start_ns),
            duration_ns: step.end_ns.checked_sub(step.start_ns),
            wall_ns: step
                .wall
                .and_then(|wall| wall.end_ns.checked_sub(wall.start_ns)),
            wall_start_ns: step.wall.map(|wall| wall.start_ns),
            loop_name: strings.non_empty(&step.loop_name),
            is_warm: step.is_warm,
        });
    }
}

/// A GPU that ran nothing has no process in the trace, and gets a plane after the others.
fn push_planes(profile: &Profile<'_>, rows: &mut Rows) {
    let planes = &profile.timeline.planes;
    for (plane_index, plane) in planes.iter().enumerate() {
        let id = Value::Plain(&plane.pid).integer().unwrap_or(0);
        push_plane(
            profile,
            plane_index,
            id,
            &plane_name(profile, plane_index),
            plane.gpu,
            rows,
        );
    }
    let is_idle = |gpu: &&Gpu| planes.iter().all(|plane| plane.gpu != Some(gpu.number));
    for (plane_index, gpu) in (planes.len()..).zip(profile.header.gpus.iter().filter(is_idle)) {
        let name = format!("/device:GPU:{}", gpu.number);
        push_plane(
            profile,
            plane_index,
            gpu.number.into(),
            &name,
            Some(gpu.number),
            rows,
        );
    }
}

fn push_plane(
    profile: &Profile<'_>,
    plane_index: usize,
    plane_id: i64,
    name: &str,
    gpu: Option<u32>,
    rows: &mut Rows,
) {
    let strings = &mut rows.strings;
    let plane = PlaneRow {
        run: strings.intern(profile.origin.run),
        profile_id: profile.profile_id,
        plane_index: plane_index as i64,
        plane_id,
        name: strings.intern(name),
        host: strings.intern(&profile.header.host),
        device: strings.intern(device_name(gpu.map(|number| number as usize))),
    };
    if let Some(gpu) = gpu.and_then(|number| profile.header.gpu(number)) {
        rows.tables.devices.push(DeviceRow {
            run: plane.run,
            profile_id: plane.profile_id,
            plane_index: plane.plane_index,
            host: plane.host,
            device: plane.device,
            model: strings.non_empty(&gpu.model),
            compute_capability: strings.optional(gpu.compute_capability.as_ref()),
            core_count: gpu.core_count,
            memory_bytes: gpu.memory_bytes,
            ..DeviceRow::default()
        });
    }
    rows.tables.planes.push(plane);
}

fn push_lines(profile: &Profile<'_>, rows: &mut Rows) {
    let strings = &mut rows.strings;
    for line in &profile.timeline.lines {
        let id = Value::Plain(&profile.trace.lanes[line.lane].tid)
            .integer()
            .unwrap_or(0);
        rows.tables.lines.push(LineRow {
            run: strings.intern(profile.origin.run),
            profile_id: profile.profile_id,
            plane_index: line.plane_index as i64,
            line_index: line.line_index as i64,
            line_id: id,
            name: strings.intern(line_name(profile, line)),
            display_id: id,
            timestamp_ns: line.slices[0].start_ns,
            ..LineRow::default()
        });
    }
}
