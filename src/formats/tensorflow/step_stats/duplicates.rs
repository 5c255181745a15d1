//! Which of a GPU's tracks only repeat the work on others.
//!
//! The GPU tracer stores each kernel on its stream's track and again on `stream:all`. It stores
//! each copy on its stream's track and again on `memcpy` (TensorFlow,
//! tensorflow/core/profiler/convert/xplane_to_step_stats.cc). An older tracer puts the copies on
//! `stream:all` instead (TensorFlow 1, tensorflow/core/platform/default/device_tracer.cc), and some
//! files lack one track or another.
//!
//! So that work is counted once, the order of trust is the streams' own tracks, then `memcpy`, then
//! `stream:all`. A track counts only for the kind of work that those before it lack.

use std::collections::BTreeMap;

use super::track::{DeviceTrack, TrackRole};
use super::view;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Gpu {
    host: Option<String>,
    device: Option<String>,
}

impl Gpu {
    fn of(track: &DeviceTrack<'_>) -> Gpu {
        Gpu {
            host: track.host.clone(),
            device: track.device.clone(),
        }
    }
}

/// Where one GPU's work has been found.
#[derive(Default, Clone, Copy)]
struct WorkFound {
    kernels_on_streams: bool,
    copies_on_streams: bool,
    copies_on_memcpy: bool,
}

impl WorkFound {
    fn add_stream(&mut self, track: &DeviceTrack<'_>) {
        for execution in &track.executions {
            // A damaged execution is reported when its row is read.
            let Ok(names) = view::name_and_label(execution) else {
                continue;
            };
            let node_name = String::from_utf8_lossy(names.node_name);
            let label = String::from_utf8_lossy(names.label);
            if track.copy_in_row(&node_name, &label).is_some() {
                self.copies_on_streams = true;
            } else {
                self.kernels_on_streams = true;
            }
        }
    }
}

/// Says of each `stream:all` and `memcpy` track whether its kernels and its copies are duplicates.
pub(super) fn mark(tracks: &mut [DeviceTrack<'_>]) {
    let mut by_gpu: BTreeMap<Gpu, WorkFound> = BTreeMap::new();
    for track in tracks.iter() {
        if track.role == TrackRole::Stream {
            by_gpu.entry(Gpu::of(track)).or_default().add_stream(track);
        } else if track.role == TrackRole::AllCopies && !track.executions.is_empty() {
            by_gpu.entry(Gpu::of(track)).or_default().copies_on_memcpy = true;
        }
    }
    for track in tracks {
        if !matches!(track.role, TrackRole::AllStreams | TrackRole::AllCopies) {
            continue;
        }
        let found = by_gpu.get(&Gpu::of(track)).copied().unwrap_or_default();
        let yields_to_memcpy = track.role == TrackRole::AllStreams && found.copies_on_memcpy;
        track.kernels_are_duplicates = found.kernels_on_streams;
        track.copies_are_duplicates = found.copies_on_streams || yields_to_memcpy;
    }
}
