//! Where slices go. A Chrome trace knows only processes and threads, so each device becomes a
//! process, and each lane of each of its tracks becomes a thread.

use std::ops::Range;

use foldhash::HashMap;

use super::lanes::Lanes;
use super::trace::{ProcessId, ThreadId, TraceWriter};
use crate::error::Result;
use crate::tables::device::is_cpu;

/// Stands in for the device in the name of the process that holds a host's steps.
pub(super) const STEPS_PROCESS: &str = "steps";

#[derive(PartialEq, Eq, Hash)]
pub(super) struct ProcessName {
    pub run: String,
    pub host: String,
    /// Such as `GPU:0`. A plane that is not a device keeps its own name, such as `/host:metadata`.
    pub device: String,
}

impl ProcessName {
    /// Within a host, the steps come first, then the accelerators, then the rest.
    fn sort_key(&self) -> impl Ord {
        let is_steps = self.device == STEPS_PROCESS;
        let is_accelerator = !is_cpu(&self.device) && !self.device.starts_with('/');
        // Comparing lengths first puts `GPU:2` before `GPU:10`.
        let by_number = (self.device.len(), &self.device);
        (&self.run, &self.host, !is_steps, !is_accelerator, by_number)
    }
}

/// Whether a slice that lies inside another is drawn under it, as a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nesting {
    /// For a thread or a stream.
    Allowed,
    /// For an executor, which runs ops side by side, so that one lies inside another by chance.
    Never,
}

/// A position in [`Layout::tracks`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TrackId(usize);

#[derive(PartialEq, Eq, Hash)]
struct TrackKey {
    process: ProcessId,
    name: String,
    recorded_id: i64,
}

/// A thread, a stream or an executor of the profiled program.
struct DrawnTrack {
    process: ProcessId,
    name: String,
    nesting: Nesting,
    lanes: Lanes,
    /// The trace's thread for each lane.
    threads: Vec<ThreadId>,
}

/// The processes and threads of the trace. Each is made, and named in the trace, on first use.
#[derive(Default)]
pub(super) struct Layout {
    processes: HashMap<ProcessName, ProcessId>,
    tracks: Vec<DrawnTrack>,
    track_ids: HashMap<TrackKey, TrackId>,
    /// Processes and threads take their ids from one series, as in an operating system, where a
    /// thread with the id of a process is its main thread.
    last_id: usize,
}

impl Layout {
    pub(super) fn process(
        &mut self,
        name: ProcessName,
        trace: &mut TraceWriter<'_>,
    ) -> Result<ProcessId> {
        if let Some(process) = self.processes.get(&name) {
            return Ok(*process);
        }
        self.last_id += 1;
        let process = ProcessId(self.last_id);
        let title = format!("{} · {} · {}", name.run, name.host, name.device);
        trace.name_process(process, &title)?;
        self.processes.insert(name, process);
        Ok(process)
    }

    /// `recorded_id` tells apart threads of one name.
    pub(super) fn track(
        &mut self,
        process: ProcessId,
        name: &str,
        recorded_id: i64,
        nesting: Nesting,
    ) -> TrackId {
        let key = TrackKey {
            process,
            name: name.to_owned(),
            recorded_id,
        };
        if let Some(track) = self.track_ids.get(&key) {
            return *track;
        }
        let track = TrackId(self.tracks.len());
        self.track_ids.insert(key, track);
        self.tracks.push(DrawnTrack {
            process,
            name: name.to_owned(),
            nesting,
            lanes: Lanes::default(),
            threads: Vec::new(),
        });
        track
    }

    /// Puts a span on the first lane of a track that has room, and returns that lane's thread.
    pub(super) fn place(
        &mut self,
        TrackId(position): TrackId,
        profile_id: i64,
        span_ns: Range<i64>,
        trace: &mut TraceWriter<'_>,
    ) -> Result<ThreadId> {
        let track = &mut self.tracks[position];
        let may_nest = track.nesting == Nesting::Allowed;
        let lane = track.lanes.place(profile_id, span_ns, may_nest);
        if let Some(thread) = track.threads.get(lane) {
            return Ok(*thread);
        }
        self.last_id += 1;
        let thread = ThreadId {
            process: track.process,
            tid: self.last_id,
        };
        let title = if lane == 0 {
            track.name.clone()
        } else {
            format!("{} #{}", track.name, lane + 1)
        };
        trace.name_thread(thread, &title)?;
        track.threads.push(thread);
        Ok(thread)
    }

    /// Tells viewers in what order to show processes and threads, which they would otherwise
    /// choose themselves. The lanes of a track stay together.
    pub(super) fn write_order(&self, trace: &mut TraceWriter<'_>) -> Result<()> {
        let mut processes: Vec<_> = self.processes.iter().collect();
        processes.sort_by_key(|&(name, _)| name.sort_key());
        for (rank, (_, process)) in (1..).zip(processes) {
            trace.rank_process(*process, rank)?;
        }
        let threads = self.tracks.iter().flat_map(|track| &track.threads);
        for (rank, thread) in (1..).zip(threads) {
            trace.rank_thread(*thread, rank)?;
        }
        Ok(())
    }
}
