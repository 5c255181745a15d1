//! What a trace shows to be missing from it, and the allocations that it shows to have failed.

use foldhash::HashSet;

use super::Profile;
use super::meaning::Role;
use crate::diagnostic::{Code, Problem, ProfilePart};
use crate::display::units;
use crate::formats::chrome::scan::description::Detail;
use crate::formats::chrome::scan::trace::{MemoryEvent, Slice};

/// A few launches at the very end have no work, because the profiler stopped before it ran.
const MIN_LOST_LAUNCHES: usize = 20;

pub(super) fn find(profile: &Profile<'_>) -> Vec<Problem> {
    [missing_gpu_work(profile), refused_allocation(profile)]
        .into_iter()
        .flatten()
        .collect()
}

/// Kineto stops recording a GPU when its buffers are full, and goes on recording the host.
fn missing_gpu_work(profile: &Profile<'_>) -> Option<Problem> {
    let role_of = |slice: &Slice| profile.meanings[slice.description as usize].role;
    let work = || {
        (profile.timeline.streams().flat_map(|line| &line.slices))
            .filter(|slice| role_of(slice).is_gpu_work())
    };
    let last_work_ns = work().map(Slice::end_ns).max();
    let answered: HashSet<i64> = work().filter_map(Slice::link).collect();
    let is_lost_launch = |slice: &&Slice| {
        role_of(slice) == Role::Call
            && Some(slice.start_ns) > last_work_ns
            && slice
                .link()
                .is_none_or(|correlation| !answered.contains(&correlation))
            && is_launch(
                &profile
                    .trace
                    .description(slice.description)
                    .text(Detail::Name),
            )
    };
    let lost_count = profile
        .timeline
        .threads()
        .flat_map(|line| &line.slices)
        .filter(is_lost_launch)
        .count();
    let launches = units::count(lost_count as u64, "launch call");
    let message = match last_work_ns {
        // The calls that capture a CUDA graph run nothing.
        _ if lost_count == 0 || captures_a_graph(profile, last_work_ns) => return None,
        None => format!(
            "the trace has {launches} and no work of the GPU, so GPU time is missing. Record again \
             with `ProfilerActivity.CUDA`, and look for a warning about CUPTI in the job's log"
        ),
        Some(_) if lost_count < MIN_LOST_LAUNCHES => return None,
        Some(_) => format!(
            "the GPU's events end before the host's do: {launches} after that have no work. \
             Record fewer steps, and call `torch.cuda.synchronize()` before the profiler stops"
        ),
    };
    let gpu = profile
        .timeline
        .planes
        .iter()
        .filter_map(|plane| plane.gpu)
        .min()
        .unwrap_or(0);
    Some(
        Problem::new(Code::IncompleteTrace, message).about(ProfilePart {
            profile_id: profile.profile_id,
            device: Some(format!("GPU:{gpu}")),
            cut_ns: last_work_ns,
        }),
    )
}

fn is_launch(call_name: &str) -> bool {
    call_name.contains("LaunchKernel") || call_name.contains("GraphLaunch")
}

fn captures_a_graph(profile: &Profile<'_>, after_ns: Option<i64>) -> bool {
    profile
        .timeline
        .threads()
        .flat_map(|line| &line.slices)
        .any(|slice| {
            Some(slice.start_ns) > after_ns
                && profile.meanings[slice.description as usize].role == Role::Call
                && profile
                    .trace
                    .description(slice.description)
                    .text(Detail::Name)
                    .contains("StreamEndCapture")
        })
}

fn refused_allocation(profile: &Profile<'_>) -> Option<Problem> {
    let trace = &profile.trace;
    let is_refusal: Vec<bool> = trace
        .all_descriptions()
        .map(|it| it.bytes(Detail::Name) == MemoryEvent::REFUSAL)
        .collect();
    let refusals = profile
        .timeline
        .threads()
        .flat_map(|line| line.events())
        .filter(|(_, slice)| is_refusal[slice.description as usize]);
    let (event_id, slice) = refusals.min_by_key(|(_, slice)| slice.start_ns)?;
    let refusal = trace.memory_event(slice.ordinal)?;
    let size = |bytes: Option<i64>| {
        bytes.map_or_else(
            || "an unknown amount".to_owned(),
            |bytes| units::bytes(bytes as f64),
        )
    };
    let asker = match profile.placements.events[event_id].op_id.get() {
        Some(op_id) => format!(
            "`{}`",
            trace
                .description(profile.timeline.slice(op_id).description)
                .text(Detail::Name)
        ),
        None => "the job".to_owned(),
    };
    let device = super::rows::device_name(refusal.gpu().map(|number| number as usize));
    let message = format!(
        "{device} ran out of memory: {asker} asked for {} with {} in use and {} reserved. \
         The analysis `live_at_peak` shows what held the memory",
        size(refusal.size_bytes),
        size(refusal.allocated_bytes),
        size(refusal.reserved_bytes),
    );
    Some(Problem::new(Code::OutOfMemory, message).about(ProfilePart {
        profile_id: profile.profile_id,
        device: Some(device),
        cut_ns: None,
    }))
}
