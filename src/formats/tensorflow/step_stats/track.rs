//! The device entries of a StepStats, here called tracks: what each holds, and whose it is.
//!
//! Only an executor's track is named after a real device. The names of a GPU tracer's tracks are
//! those of TensorFlow, tensorflow/core/profiler/convert/xplane_to_step_stats.cc. The host tracer's
//! is in tensorflow/core/profiler/internal/cpu/host_tracer.cc.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::view;
use crate::formats::names::copy::Memcpy;
use crate::formats::tensorflow::damage::DamageLog;
use crate::tables::device;
use crate::wire::{Break, Fields, Value};

/// The field of a StepStats that holds its tracks.
const DEV_STATS: u32 = 1;

// The fields of a DeviceStepStats.
const DEVICE: u32 = 1;
const NODE_STATS: u32 = 2;
const THREAD_NAMES: u32 = 3;

/// What marks the name of one GPU stream's track. All but the first are for an older tracer's
/// names, such as `/gpu:0 (Card Name)/context#0/stream#1:Kernel` (TensorFlow 1,
/// tensorflow/core/platform/default/device_tracer.cc).
const STREAM_MARKS: [&str; 4] = ["/stream:", "/stream#", "/context#", "null stream"];

/// What a track holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TrackRole {
    /// The nodes that the executor ran on a device.
    Executor,
    /// The kernels or copies of one GPU stream.
    Stream,
    /// `stream:all`: every kernel again, and in some versions every copy too.
    AllStreams,
    /// `memcpy`: every copy again.
    AllCopies,
    /// `stream:` with no id: GPU activity that is on no other track.
    OtherActivity,
    /// `sync`: the host waiting for a stream.
    Sync,
    /// `/host:CPU`: nested spans of host threads, which include the executor's ops again.
    HostTrace,
}

impl TrackRole {
    pub(super) fn of(device_name: &str) -> TrackRole {
        if device_name.ends_with("/stream:all") {
            TrackRole::AllStreams
        } else if device_name.ends_with("/memcpy") {
            TrackRole::AllCopies
        } else if device_name.ends_with("/sync") {
            TrackRole::Sync
        } else if device_name.ends_with("/stream:") {
            TrackRole::OtherActivity
        } else if STREAM_MARKS.iter().any(|mark| device_name.contains(mark)) {
            TrackRole::Stream
        } else if device_name.contains("/host:") {
            TrackRole::HostTrace
        } else {
            TrackRole::Executor
        }
    }

    /// The value in `tracks.role`.
    pub(super) fn name(self) -> &'static str {
        match self {
            TrackRole::Executor => "executor",
            TrackRole::Stream => "stream",
            TrackRole::AllStreams => "all_streams",
            TrackRole::AllCopies => "all_copies",
            TrackRole::OtherActivity => "other_activity",
            TrackRole::Sync => "sync",
            TrackRole::HostTrace => "host_trace",
        }
    }
}

/// A DeviceStepStats.
pub(super) struct DeviceTrack<'a> {
    /// The name as the file has it, which may not be UTF-8.
    pub recorded_name: &'a [u8],
    name: Cow<'a, str>,
    pub role: TrackRole,
    pub host: Option<String>,
    /// The real device in its normal form, such as `GPU:0`.
    pub device: Option<String>,
    /// Each NodeExecStats, still in wire format.
    pub executions: Vec<&'a [u8]>,
    pub thread_names: BTreeMap<u32, &'a [u8]>,
    /// Whether the kernels on this track are counted on another.
    pub kernels_are_duplicates: bool,
    /// Whether the copies on this track are counted on another.
    pub copies_are_duplicates: bool,
}

impl<'a> DeviceTrack<'a> {
    fn read(message: &'a [u8], damage: &mut DamageLog<'_>) -> DeviceTrack<'a> {
        let mut recorded_name: &[u8] = &[];
        let mut executions = Vec::new();
        let mut thread_names = BTreeMap::new();
        let mut fields = Fields::new(message);
        loop {
            let at = fields.rest();
            let Some(field) = fields.next() else { break };
            match (field.number, field.value) {
                // Part of an execution would pass for a whole one. The cut is noted below.
                _ if !field.is_whole => {}
                (DEVICE, Value::Bytes(name)) => recorded_name = name,
                (NODE_STATS, Value::Bytes(execution)) => executions.push(execution),
                (THREAD_NAMES, Value::Bytes(entry))
                    if let Ok(thread) = view::thread_name(entry) =>
                {
                    thread_names.insert(thread.id, thread.name);
                }
                (DEVICE | NODE_STATS | THREAD_NAMES, _) => damage.note(Break::invalid(at)),
                _ => {}
            }
        }
        if let Some(broken) = fields.broken {
            damage.note(broken);
        }
        let name = String::from_utf8_lossy(recorded_name);
        DeviceTrack {
            recorded_name,
            role: TrackRole::of(&name),
            host: device::host(&name),
            device: device::normalise(&name),
            name,
            executions,
            thread_names,
            kernels_are_duplicates: false,
            copies_are_duplicates: false,
        }
    }

    /// Whether this is an executor's track for a GPU. Its rows time the host's launching of
    /// kernels, and the kernels themselves are on the tracer's tracks.
    pub(super) fn holds_launches(&self) -> bool {
        let device = self.device.as_deref().unwrap_or_default();
        self.role == TrackRole::Executor && device.starts_with("GPU:")
    }

    /// The copy that a tracer's row on this track stands for. `None` if it is a kernel.
    pub(super) fn copy_in_row(&self, node_name: &str, label: &str) -> Option<Memcpy> {
        if let Some(copy) = Memcpy::find(node_name).or_else(|| Memcpy::find(label)) {
            return Some(copy);
        }
        // A track can be named after its copies, as in `stream:14<MemcpyH2D>`. But a name that
        // lists several kinds of activity says nothing about one row.
        if let Some(copy) = Memcpy::find(&self.name)
            && !self.name.contains(',')
        {
            return Some(copy);
        }
        (self.role == TrackRole::AllCopies).then_some(Memcpy::UNDIRECTED)
    }
}

/// The tracks of a step, whose StepStats may come in several parts.
pub(super) fn read_all<'a>(parts: &[&'a [u8]], damage: &mut DamageLog<'_>) -> Vec<DeviceTrack<'a>> {
    let mut tracks = Vec::new();
    for part in parts {
        bring_into_cache(part);
        for message in damage.nested_messages(part, DEV_STATS) {
            tracks.push(DeviceTrack::read(message, damage));
        }
    }
    tracks
}

/// Reads one byte of each cache line. Hopping from one execution's length to the next waits on
/// memory at every hop, whereas the processor fetches ahead of a straight pass like this one.
fn bring_into_cache(bytes: &[u8]) {
    const CACHE_LINE_BYTES: usize = 64;
    let (lines, _remainder) = bytes.as_chunks::<CACHE_LINE_BYTES>();
    let mut mixed = 0;
    for line in lines {
        mixed ^= line[0];
    }
    // Nothing needs the result, so without this the compiler would remove the reads.
    std::hint::black_box(mixed);
}

/// The hosts in the names of `tracks`.
pub(super) fn named_hosts(tracks: &[DeviceTrack<'_>]) -> BTreeSet<String> {
    tracks
        .iter()
        .filter_map(|track| track.host.clone())
        .collect()
}

/// Gives a host to the tracks that name none, as a tracer's do. Such a track belongs to the step's
/// only host, or else to the only host that has its device.
pub(super) fn inherit_hosts(tracks: &mut [DeviceTrack<'_>], hosts: &BTreeSet<String>) {
    let mut hosts_by_device: BTreeMap<Option<String>, BTreeSet<String>> = BTreeMap::new();
    for track in tracks.iter() {
        if let Some(host) = &track.host {
            let hosts_with_device = hosts_by_device.entry(track.device.clone()).or_default();
            hosts_with_device.insert(host.clone());
        }
    }
    for track in tracks.iter_mut().filter(|track| track.host.is_none()) {
        if hosts.len() == 1 {
            track.host = hosts.first().cloned();
        } else if let Some(hosts_with_device) = hosts_by_device.get(&track.device)
            && hosts_with_device.len() == 1
        {
            track.host = hosts_with_device.first().cloned();
        }
    }
}
