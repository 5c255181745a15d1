//! The device entries of a StepStats, and which of them hold the one true copy of GPU work.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::view;
use crate::formats::names::copy::Memcpy;
use crate::formats::tensorflow::message::Damage;
use crate::tables::device;
use crate::wire::{Break, Fields, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Executor,
    /// One GPU stream.
    Stream,
    /// `stream:all`: every kernel again, and in one layout every copy too.
    AllStreams,
    /// `memcpy`: every copy again.
    AllCopies,
    /// `stream:` with no id: activity that is stored nowhere else.
    OtherActivity,
    /// The host waiting for a stream.
    Sync,
    /// Nested host spans, which restate executor rows.
    HostTrace,
}

impl Role {
    fn of(device_name: &str) -> Role {
        if device_name.ends_with("/stream:all") {
            Role::AllStreams
        } else if device_name.ends_with("/memcpy") {
            Role::AllCopies
        } else if device_name.ends_with("/sync") {
            Role::Sync
        } else if device_name.ends_with("/stream:") {
            Role::OtherActivity
        } else if ["/stream:", "/stream#", "/context#", "null stream"]
            .iter()
            .any(|mark| device_name.contains(mark))
        {
            Role::Stream
        } else if device_name.contains("/host:") {
            Role::HostTrace
        } else {
            Role::Executor
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Role::Executor => "executor",
            Role::Stream => "stream",
            Role::AllStreams => "all_streams",
            Role::AllCopies => "all_copies",
            Role::OtherActivity => "other_activity",
            Role::Sync => "sync",
            Role::HostTrace => "host_trace",
        }
    }
}

/// A DeviceStepStats.
pub(super) struct Track<'a> {
    pub recorded_name: &'a [u8],
    pub name: Cow<'a, str>,
    pub role: Role,
    pub host: Option<String>,
    pub device: Option<String>,
    pub executions: Vec<&'a [u8]>,
    pub thread_names: BTreeMap<u32, &'a [u8]>,
    pub kernels_are_duplicates: bool,
    pub copies_are_duplicates: bool,
}

impl<'a> Track<'a> {
    fn read(message: &'a [u8], damage: &mut Damage<'_>) -> Track<'a> {
        let (mut recorded_name, mut executions, mut thread_names) =
            (&[][..], Vec::new(), BTreeMap::new());
        let mut fields = Fields::new(message);
        while let (at, Some(field)) = (fields.rest(), fields.next()) {
            match (field.number, field.value) {
                _ if !field.is_whole => {}
                (1, Value::Bytes(name)) => recorded_name = name,
                (2, Value::Bytes(execution)) => executions.push(execution),
                (3, Value::Bytes(entry)) if let Ok((id, name)) = view::thread_name(entry) => {
                    thread_names.insert(id, name);
                }
                (1..=3, _) => damage.note(Some(Break::invalid(at))),
                _ => {}
            }
        }
        damage.note(fields.broken);
        let name = String::from_utf8_lossy(recorded_name);
        Track {
            recorded_name,
            role: Role::of(&name),
            host: device::host(&name),
            device: device::normalise(&name),
            name,
            executions,
            thread_names,
            kernels_are_duplicates: false,
            copies_are_duplicates: false,
        }
    }

    /// Whether a tracer's row on this track is a copy, and which way it goes.
    pub(super) fn copy(&self, node_name: &str, label: &str) -> Option<Memcpy> {
        let in_row = || Memcpy::find(node_name).or_else(|| Memcpy::find(label));
        // A track that lists several kinds of activity says nothing about one row.
        let in_track = || Memcpy::find(&self.name).filter(|_| !self.name.contains(','));
        in_row()
            .or_else(in_track)
            .or((self.role == Role::AllCopies).then_some(Memcpy::UNDIRECTED))
    }

    /// Whether the track has kernels, and whether it has copies.
    fn content(&self) -> (bool, bool) {
        let rows = self
            .executions
            .iter()
            .filter_map(|execution| view::name_and_label(execution).ok());
        rows.fold((false, false), |(kernels, copies), (name, label)| {
            let is_copy = self
                .copy(
                    &String::from_utf8_lossy(name),
                    &String::from_utf8_lossy(label),
                )
                .is_some();
            (kernels || !is_copy, copies || is_copy)
        })
    }
}

/// The tracks of a step, whose StepStats may come in several parts, and the hosts that they name.
pub(super) fn read_all<'a>(
    parts: &[&'a [u8]],
    damage: &mut Damage<'_>,
) -> (Vec<Track<'a>>, BTreeSet<String>) {
    let mut tracks = Vec::new();
    for part in parts {
        bring_into_cache(part);
        tracks.extend(
            damage
                .parts(part, 1)
                .into_iter()
                .map(|track| Track::read(track, damage)),
        );
    }
    let hosts = tracks
        .iter()
        .filter_map(|track| track.host.clone())
        .collect();
    inherit_hosts(&mut tracks, &hosts);
    mark_duplicates(&mut tracks);
    (tracks, hosts)
}

/// Hopping from one execution's length to the next waits on memory at every hop, whereas a
/// straight pass is prefetched.
fn bring_into_cache(bytes: &[u8]) {
    const CACHE_LINE_BYTES: usize = 64;
    std::hint::black_box(
        bytes
            .as_chunks::<CACHE_LINE_BYTES>()
            .0
            .iter()
            .fold(0, |all, line| all ^ line[0]),
    );
}

/// Tracers leave out the job. Their rows belong to the only host, or the only one with that device.
fn inherit_hosts(tracks: &mut [Track<'_>], hosts: &BTreeSet<String>) {
    let mut owners = BTreeMap::<_, BTreeSet<_>>::new();
    for track in tracks.iter() {
        owners
            .entry(track.device.clone())
            .or_default()
            .extend(track.host.clone());
    }
    for track in tracks.iter_mut().filter(|track| track.host.is_none()) {
        let only = [hosts, &owners[&track.device]]
            .into_iter()
            .find(|candidates| candidates.len() == 1);
        track.host = only.and_then(|only| only.first().cloned());
    }
}

/// Per-stream tracks are the truth. The summary tracks count only for what those lack.
fn mark_duplicates(tracks: &mut [Track<'_>]) {
    #[derive(Default, Clone, Copy)]
    struct Present {
        stream_kernels: bool,
        stream_copies: bool,
        copies_track: bool,
    }
    let mut by_device = BTreeMap::<_, Present>::new();
    for track in tracks
        .iter()
        .filter(|track| matches!(track.role, Role::Stream | Role::AllCopies))
    {
        let present = by_device
            .entry((track.host.clone(), track.device.clone()))
            .or_default();
        if track.role == Role::Stream {
            let (kernels, copies) = track.content();
            present.stream_kernels |= kernels;
            present.stream_copies |= copies;
        } else {
            present.copies_track |= !track.executions.is_empty();
        }
    }
    for track in tracks
        .iter_mut()
        .filter(|track| matches!(track.role, Role::AllStreams | Role::AllCopies))
    {
        let present = by_device
            .get(&(track.host.clone(), track.device.clone()))
            .copied()
            .unwrap_or_default();
        track.kernels_are_duplicates = present.stream_kernels;
        track.copies_are_duplicates =
            present.stream_copies || (track.role == Role::AllStreams && present.copies_track);
    }
}
