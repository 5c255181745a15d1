//! Where slices go: a process for each device, and a thread for each lane of its tracks.

use foldhash::HashMap;

use super::lanes::Lanes;
use super::trace::{Thread, Trace};
use crate::Result;
use crate::tables::device::is_cpu;

/// The process that holds a host's steps.
pub(super) const STEPS: &str = "steps";

/// A thread, stream or executor, which takes as many of the trace's threads as it needs lanes.
struct Track {
    process: usize,
    name: String,
    /// An executor runs ops side by side, so one inside another is chance and not a call.
    may_nest: bool,
    lanes: Lanes,
    threads: Vec<Thread>,
}

#[derive(Default)]
pub(super) struct Tracks {
    /// By run, host and device.
    processes: HashMap<[String; 3], usize>,
    tracks: Vec<Track>,
    /// By process, name and recorded id: the position in `tracks`.
    positions: HashMap<(usize, String, i64), usize>,
    /// Processes and threads share one series, as in an operating system: a `tid` equal to a `pid` means a main thread.
    last_id: usize,
}

impl Tracks {
    /// `place` is a run, a host and a device.
    pub(super) fn process(&mut self, place: [&str; 3], trace: &mut Trace<'_>) -> Result<usize> {
        let key = place.map(str::to_owned);
        if let Some(process) = self.processes.get(&key) {
            return Ok(*process);
        }
        self.last_id += 1;
        self.processes.insert(key, self.last_id);
        trace
            .name_process(self.last_id, &place.join(" · "))
            .map(|()| self.last_id)
    }

    /// The position of a track. `id` tells apart threads of one name.
    pub(super) fn track(&mut self, process: usize, name: &str, id: i64, may_nest: bool) -> usize {
        *self
            .positions
            .entry((process, name.to_owned(), id))
            .or_insert_with(|| {
                let (lanes, threads) = Default::default();
                self.tracks.push(Track {
                    process,
                    name: name.to_owned(),
                    may_nest,
                    lanes,
                    threads,
                });
                self.tracks.len() - 1
            })
    }

    /// The first lane of the track at `position` that has room from `start_ns` to `end_ns`.
    pub(super) fn lane(
        &mut self,
        position: usize,
        profile_id: i64,
        (start_ns, end_ns): (i64, i64),
        trace: &mut Trace<'_>,
    ) -> Result<Thread> {
        let track = &mut self.tracks[position];
        let lane = track
            .lanes
            .place(profile_id, start_ns, end_ns, track.may_nest);
        if lane == track.threads.len() {
            let name = if lane == 0 {
                track.name.clone()
            } else {
                format!("{} #{}", track.name, lane + 1)
            };
            self.last_id += 1;
            track.threads.push(Thread {
                process: track.process,
                id: self.last_id,
            });
            trace.name_thread(track.threads[lane], &name)?;
        }
        Ok(track.threads[lane])
    }

    /// Puts each host's steps first, then its accelerators, then the rest. Viewers would sort by number of slices.
    pub(super) fn put_in_order(&self, trace: &mut Trace<'_>) -> Result<()> {
        let mut processes: Vec<_> = self.processes.iter().collect();
        processes.sort_by_key(|([run, host, device], _)| {
            let is_other = is_cpu(device) || device.starts_with('/');
            (run, host, device != STEPS, is_other, device.len(), device)
        });
        processes
            .iter()
            .zip(1..)
            .try_for_each(|((_, process), rank)| trace.rank_process(**process, rank))?;
        let threads = self.tracks.iter().flat_map(|track| &track.threads);
        threads
            .zip(1..)
            .try_for_each(|(thread, rank)| trace.rank_thread(*thread, rank))
    }
}
