//! What fills memory.

use super::evidence::{Leak, Spike};
use super::trust::first_sentence;
use super::{Finding, Kind, largest_first, percent, total};
use crate::display::units::{bytes, count};
use crate::kernel::{MAX_SPIKE_BUFFERS, MIN_SPIKE_BYTES};
use crate::summary::memory::MemoryPeak;
use crate::summary::run::RunSummary;

const FULL_PERCENT: f64 = 90.0;
const RESERVED_PERCENT: f64 = 50.0;
/// A list of losses grows too, but would take a lifetime to matter.
const MIN_LEAK_PERCENT: f64 = 1.0;
const MIN_LEAK_BYTES_PER_STEP: i64 = 16 << 10;
const SPIKE_PERCENT: f64 = 200.0 / 3.0;
/// A buffer with less of the peak is no part of a spike.
const SPIKE_PART_PERCENT: f64 = 10.0;

pub(super) fn findings(run: &RunSummary) -> Vec<Finding> {
    let full = out_of_memory(run).or_else(|| nearly_full(run));
    [full, leak(run), spike(run), reserved(run)]
        .into_iter()
        .flatten()
        .collect()
}

fn out_of_memory(run: &RunSummary) -> Option<Finding> {
    let refusal = run.evidence.refusals.first()?;
    let subject = refusal.device.as_deref().unwrap_or(&run.name);
    Some(Kind::OutOfMemory.about(subject, None, first_sentence(&refusal.message).to_owned()))
}

fn nearly_full(run: &RunSummary) -> Option<Finding> {
    let sizes = |peak: &MemoryPeak| {
        peak.peak_in_use_bytes
            .zip(peak.limit_bytes.filter(|limit| *limit > 0))
    };
    let allocators = run
        .memory_peaks
        .iter()
        .filter_map(|peak| Some((peak, sizes(peak)?)));
    let fullness = |(used_bytes, limit_bytes)| percent(used_bytes, limit_bytes);
    let (peak, (used_bytes, limit_bytes)) =
        allocators.max_by(|(_, a), (_, b)| fullness(*a).total_cmp(&fullness(*b)))?;
    let name = &peak.allocator_name;
    let share = percent(used_bytes, limit_bytes);
    let (used, limit) = (bytes(used_bytes as f64), bytes(limit_bytes as f64));
    let message = format!("{name} is {share:.0}% full at its peak: {used} of {limit}");
    let finding = Kind::MemoryNearlyFull.about(name, share, message);
    (share >= FULL_PERCENT).then(|| finding.at_allocator(&peak.host, name))
}

fn reserved(run: &RunSummary) -> Option<Finding> {
    run.memory_peaks.iter().find_map(|peak| {
        let used_bytes = peak.peak_in_use_bytes?;
        let share = percent(peak.untraced?.reserved_bytes?, used_bytes);
        let message = format!(
            "{share:.0}% of {}'s peak of {} is reserved as a running program's stack",
            peak.allocator_name,
            bytes(used_bytes as f64)
        );
        let subject = run
            .largest_program
            .as_ref()
            .map_or(&peak.allocator_name, |it| &it.hlo_module);
        let finding = Kind::MemoryReserved.about(subject, share, message);
        (share >= RESERVED_PERCENT).then(|| finding.at_allocator(&peak.host, &peak.allocator_name))
    })
}

fn leak(run: &RunSummary) -> Option<Finding> {
    let leaks = &run.evidence.leaks;
    let whole = leaks
        .iter()
        .filter(|leak| leak.holder.is_none())
        .max_by_key(|leak| leak.bytes_per_step)?;
    let is_there = |host: &str, allocator_name: &str| {
        host == whole.host && allocator_name == whole.allocator_name
    };
    let peak = run
        .memory_peaks
        .iter()
        .find(|peak| is_there(&peak.host, &peak.allocator_name))?;
    let peak_bytes = peak.peak_in_use_bytes.max(peak.traced_peak_bytes)?;
    let share = percent(
        whole.bytes_per_step.saturating_mul(whole.step_count),
        peak_bytes,
    );
    if share < MIN_LEAK_PERCENT || whole.bytes_per_step < MIN_LEAK_BYTES_PER_STEP {
        return None;
    }

    let rate = |leak: &Leak| bytes(leak.bytes_per_step as f64);
    let holders = leaks
        .iter()
        .filter(|leak| is_there(&leak.host, &leak.allocator_name));
    let named = holders.filter_map(|leak| Some((leak.holder.as_deref()?, leak)));
    let fastest = named.max_by_key(|(holder, leak)| (leak.bytes_per_step, *holder));
    let mut message = format!(
        "{} holds {} more after each step",
        whole.allocator_name,
        rate(whole)
    );
    match fastest {
        Some((holder, leak)) if rate(leak) == rate(whole) => message += &format!(", from {holder}"),
        Some((holder, leak)) => message += &format!(", {} of it from {holder}", rate(leak)),
        None => {}
    }
    if let Some(room_bytes) = peak
        .limit_bytes
        .and_then(|limit| limit.checked_sub(peak_bytes))
    {
        let steps = count(
            (room_bytes / whole.bytes_per_step).max(0) as u64,
            "more step",
        );
        message += &format!("; it will be full after {steps}");
    }
    let subject = fastest.map_or(whole.allocator_name.as_str(), |(holder, _)| holder);
    let finding = Kind::MemoryLeak.about(subject, share, message);
    Some(finding.at_allocator(&whole.host, &whole.allocator_name))
}

fn spike(run: &RunSummary) -> Option<Finding> {
    let highest_bytes = run
        .memory_peaks
        .iter()
        .filter_map(|peak| peak.peak_in_use_bytes)
        .max();
    let places = run.evidence.spikes.chunk_by(|a, b| a.place == b.place);
    let found = places.filter_map(|buffers| spike_at(buffers, highest_bytes));
    found
        .max_by_key(|(size_bytes, _)| *size_bytes)
        .map(|(_, finding)| finding)
}

/// `all` are of one place, the largest first. A program's peak leaves out the arrays held outside it,
/// so its spike is held against the allocators' `highest_bytes` too.
fn spike_at(all: &[Spike], highest_bytes: Option<i64>) -> Option<(i64, Finding)> {
    let Spike {
        place: (host, place),
        peak_bytes,
        ..
    } = all.first()?;
    let is_program = host.is_none();
    let peak_bytes = highest_bytes
        .filter(|_| is_program)
        .unwrap_or(0)
        .max(*peak_bytes);
    let is_large = |spike: &&Spike| {
        percent(spike.size_bytes / spike.buffer_count.max(1), peak_bytes) >= SPIKE_PART_PERCENT
    };
    let large = || all.iter().filter(is_large);
    let (size_bytes, buffer_count) = (
        total(large().map(|it| it.size_bytes)),
        total(large().map(|it| it.buffer_count)),
    );
    let share = percent(size_bytes, peak_bytes);
    if share < SPIKE_PERCENT
        || size_bytes < MIN_SPIKE_BYTES
        || buffer_count > MAX_SPIKE_BUFFERS as i64
    {
        return None;
    }
    let (holder, _) =
        *largest_first(large().map(|it| (it.holder.as_str(), it.size_bytes))).first()?;
    let message = format!(
        "{share:.0}% of {place}'s peak of {} is {}, mainly from {holder}",
        bytes(peak_bytes as f64),
        count(buffer_count as u64, "short-lived buffer")
    );
    let finding = Kind::MemorySpike.about(holder, share, message);
    Some((
        size_bytes,
        match host {
            Some(host) => finding
                .at_allocator(host, place)
                .with_parameters(&[("by", "scope")]),
            None => finding.shown_by("program_memory"),
        },
    ))
}
