//! The summary's lines about each device's time and each allocator's memory.

use indexmap::IndexMap;
use steplake::summary::{Activity, DeviceTime, MemoryPeak, TimeBreakdown};

use super::alike::{group, shared_name};
use super::{Entry, size};
use crate::cli::render::fit;

/// With more lines than this, the devices of one type give their mean and their extremes instead.
const MAX_DEVICE_LINES: usize = 4;
/// What the mean and the extremes take.
const AVERAGED_LINES: usize = 2;
const MAX_ALLOCATOR_LINES: usize = 2;
/// A longer name does not push the figures of the other devices along.
const MAX_ALIGNED_WIDTH: usize = 20;
/// A smaller share would be shown as 0.0%.
const MIN_SHOWN_PERCENT: f64 = 0.05;

pub(super) fn time_entries(devices: &[DeviceTime], lists_each: bool) -> Vec<Entry> {
    let mut entries = unaligned_time_entries(devices, lists_each);
    let name_width = fit::widest(entries.iter().filter_map(|entry| entry.name.as_ref()));
    for name in entries.iter_mut().filter_map(|entry| entry.name.as_mut()) {
        *name = fit::padded(name, name_width.min(MAX_ALIGNED_WIDTH));
    }
    entries
}

fn unaligned_time_entries(devices: &[DeviceTime], lists_each: bool) -> Vec<Entry> {
    let has_several_hosts = devices.iter().any(|device| device.host != devices[0].host);
    let name_of = |device: &DeviceTime| match has_several_hosts {
        true => format!("{} {}", device.host, device.device),
        false => device.device.clone(),
    };
    if lists_each {
        let entry_of = |it: &DeviceTime| Entry::named(name_of(it), shares(&it.breakdown));
        return devices.iter().map(entry_of).collect();
    }

    let mut by_type = IndexMap::<_, Vec<_>>::new();
    for device in devices {
        by_type
            .entry(device.device_type())
            .or_default()
            .push(device);
    }
    let groups_of = |of_type: &[&DeviceTime]| {
        group(
            of_type
                .iter()
                .map(|it| (name_of(it), shares(&it.breakdown))),
        )
    };
    let line_count: usize = by_type.values().map(|it| groups_of(it).len()).sum();
    let mut entries = Vec::new();
    for (device_type, of_type) in by_type {
        let groups = groups_of(&of_type);
        if line_count > MAX_DEVICE_LINES && groups.len() > AVERAGED_LINES {
            let together: TimeBreakdown = of_type.iter().map(|it| &it.breakdown).sum();
            let mut figures = shares(&together);
            figures.push("on average".to_owned());
            entries.push(Entry::named(
                format!("{} {device_type}s", of_type.len()),
                figures,
            ));
            entries.extend(extremes(&of_type, name_of).map(Entry::plain));
        } else {
            let entry_of =
                |(names, figures): (Vec<_>, _)| Entry::named(shared_name(&names), figures);
            entries.extend(groups.into_iter().map(entry_of));
        }
    }
    entries
}

fn shares(time: &TimeBreakdown) -> Vec<String> {
    let mut shares = Vec::new();
    for activity in Activity::all() {
        let percent = time.percent(*activity);
        if percent >= MIN_SHOWN_PERCENT {
            shares.push(format!("{} {percent:.1}%", activity.name()));
        }
    }
    shares
}

/// A mean would hide one slow device, so this names the two ends of the share that varies most.
fn extremes(devices: &[&DeviceTime], name_of: impl Fn(&DeviceTime) -> String) -> Option<String> {
    let ends_of = |activity: &Activity| {
        let shares = || {
            devices
                .iter()
                .map(|it| (it.breakdown.percent(*activity), *it))
        };
        let least = shares().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let most = shares().max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((*activity, least, most))
    };
    // Rounding makes a tie of compute and idle where one mirrors the other, and the last of equals wins.
    let all_ends = Activity::all().iter().rev().filter_map(ends_of);
    let (activity, least, most) =
        all_ends.max_by_key(|(_, least, most)| (10.0 * (most.0 - least.0)).round() as i64)?;
    Some(format!(
        "{} from {:.1}% on {} to {:.1}% on {}; `--wide` lists each",
        activity.name(),
        least.0,
        name_of(least.1),
        most.0,
        name_of(most.1)
    ))
}

pub(super) fn allocator_entries(peaks: &[MemoryPeak], lists_each: bool) -> Vec<Entry> {
    if peaks.is_empty() {
        return Vec::new();
    }
    let has_several_hosts = peaks.iter().any(|peak| peak.host != peaks[0].host);
    let named = peaks.iter().map(|peak| match has_several_hosts {
        true => (
            format!("{} {}", peak.host, peak.allocator_name),
            peak_figures(peak),
        ),
        false => (peak.allocator_name.clone(), peak_figures(peak)),
    });
    let mut entries = Vec::new();
    let mut unlisted_count = peaks.len();
    if lists_each {
        entries.extend(named.map(|(name, figures)| Entry::named(name, figures)));
        unlisted_count = 0;
    } else {
        for (names, figures) in group(named).into_iter().take(MAX_ALLOCATOR_LINES) {
            entries.push(Entry::named(shared_name(&names), figures));
            unlisted_count -= names.len();
        }
    }
    let advice = "`analyze live_at_peak` shows who holds the traced peak";
    entries.push(Entry::plain(match unlisted_count {
        0 => advice.to_owned(),
        more => format!("and {more} more, which `--wide` lists; {advice}"),
    }));
    entries
}

fn peak_figures(peak: &MemoryPeak) -> Vec<String> {
    let mut figures = Vec::new();
    if let Some(bytes) = peak.traced_peak_bytes {
        figures.push(format!("traced peak {}", size(bytes)));
    }
    if let Some(bytes) = peak.peak_in_use_bytes {
        let mut figure = format!("peak in use {}", size(bytes));
        if let Some(untraced) = peak.untraced {
            figure += &format!(" ({untraced})");
        }
        figures.push(figure);
    }
    if let Some(bytes) = peak.limit_bytes {
        figures.push(format!("limit {}", size(bytes)));
    }
    figures
}
