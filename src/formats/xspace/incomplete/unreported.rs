//! A cut in a GPU trace that no warning tells of.
//!
//! JAX traces a GPU through a plugin, and takes only the planes of the plugin's XSpace, not its
//! errors and warnings (XLA, `PluginTracer::CollectData` in
//! xla/backends/profiler/plugin/plugin_tracer.cc). The tracer for AMD's GPUs only logs what it
//! drops (XLA, `RocmTraceCollectorImpl::OnEventsDropped`). So the cut has to be told from the
//! events. The thresholds are steplake's own.

use foldhash::HashSet;

use super::device_trace::{DeviceTrace, Stretch};
use crate::display::units;
use crate::formats::xspace::decode::{Event, KnownStat, LineRole};
use crate::formats::xspace::profile::Profile;

/// A sound trace can end while launches are still queued, but the driver blocks the host once about
/// a thousand are.
const MAX_QUEUED_LAUNCHES: u64 = 2048;

/// The default of `max_activity_api_events` (XLA, xla/backends/profiler/gpu/cupti_collector.h). The
/// host's calls have the same limit, so by default the launches stop when the kernels do.
const DEFAULT_EVENT_LIMIT: usize = 2 * 1024 * 1024;
/// Some records count towards the limit and do not become events of a GPU.
const NEAR_LIMIT: std::ops::RangeInclusive<usize> =
    DEFAULT_EVENT_LIMIT / 10 * 9..=DEFAULT_EVENT_LIMIT / 100 * 101;
/// A job that has done its last step records few events before it stops the profiler.
const MAX_CLOSING_EVENTS: u64 = 1000;

/// Says in words what shows that the GPUs' trace stops before their work did, if anything does.
pub(super) fn evidence_of_cut(
    profile: &Profile<'_>,
    offsets: &[Vec<u32>],
    gpus: &[DeviceTrace<'_>],
) -> Option<String> {
    let event_count = gpus.iter().map(DeviceTrace::measured_event_count).sum();
    let evidence_after = |last_ops: Vec<Stretch>| {
        let end_ns = last_ops.iter().map(|op| op.end_ns).max()?;
        HostTail::after(end_ns, profile, offsets, gpus).evidence(event_count)
    };
    // The quick look rules out nearly every sound trace.
    evidence_after(
        gpus.iter()
            .filter_map(DeviceTrace::likely_last_op)
            .collect(),
    )?;
    evidence_after(gpus.iter().filter_map(DeviceTrace::last_op).collect())
}

/// What the host began after the last op of any GPU had ended.
#[derive(Default)]
struct HostTail {
    event_count: u64,
    launch_count: u64,
}

impl HostTail {
    fn after(
        end_ns: i64,
        profile: &Profile<'_>,
        offsets: &[Vec<u32>],
        gpus: &[DeviceTrace<'_>],
    ) -> HostTail {
        let names = gpus
            .iter()
            .flat_map(|gpu| &gpu.plane.event_metadata.entries);
        let kernel_names: HashSet<&str> = names.map(|entry| &*entry.name).collect();

        let mut tail = HostTail::default();
        let mut event = Event::default();
        for (timeline, offsets) in profile.timelines.iter().zip(offsets) {
            if timeline.role != LineRole::HostThread {
                continue;
            }
            for offset in offsets.iter().rev() {
                let is_later = timeline.decode(*offset, &mut event).is_ok()
                    && Stretch::of(timeline, &event).is_some_and(|it| it.start_ns > end_ns);
                if !is_later {
                    break;
                }
                tail.event_count += 1;
                // A launch is named after its call or its kernel. Calls that wait or allocate have
                // a correlation id too.
                let name = timeline.name(&event);
                if event.known.id(KnownStat::CorrelationId).is_some()
                    && (name.contains("Launch") || kernel_names.contains(name))
                {
                    tail.launch_count += 1;
                }
            }
        }
        tail
    }

    fn evidence(&self, gpu_event_count: usize) -> Option<String> {
        if self.launch_count > MAX_QUEUED_LAUNCHES {
            let kernels = units::count(self.launch_count, "more kernel");
            return Some(format!("the host goes on to launch {kernels}"));
        }
        if NEAR_LIMIT.contains(&gpu_event_count) && self.event_count > MAX_CLOSING_EVENTS {
            let events = units::count(gpu_event_count as u64, "event");
            return Some(format!("the GPUs have {events} and the host goes on"));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_trace_is_cut_only_if_the_host_goes_on() {
        let is_cut = |gpu_event_count, event_count| {
            let tail = HostTail {
                event_count,
                launch_count: 0,
            };
            tail.evidence(gpu_event_count).is_some()
        };
        assert!(is_cut(2_097_152, 50_000));
        assert!(is_cut(2_000_000, 50_000));
        assert!(!is_cut(2_097_152, 20));
        // Far from the default limit, on either side.
        assert!(!is_cut(1_000_000, 50_000));
        assert!(!is_cut(3_000_000, 50_000));
    }
}
