//! The planes and lines of a trace, each line with its events in time order.

use std::cmp::Reverse;
use std::mem;

use super::meaning::{Meaning, Role};
use crate::formats::chrome::scan::description::Detail;
use crate::formats::chrome::scan::trace::{Set, Slice, Trace};
use crate::formats::chrome::writer::Writer;
use crate::formats::timing::interval::Interval;
use crate::tables::EARLIEST_UNIX_NS;

const HOUR_NS: i64 = 3_600_000_000_000;
/// Picoseconds hold a little over twice this in 64 bits.
const MAX_DISTANCE_NS: u64 = 50 * 24 * HOUR_NS as u64;

/// A process.
pub(super) struct Plane {
    pub pid: Box<[u8]>,
    /// The number of the GPU that it stands for.
    pub gpu: Option<u32>,
    /// Whether it is the process that ran PyTorch's ops.
    pub is_torch_host: bool,
}

/// A thread, or a stream of a GPU.
pub(super) struct Line {
    /// A position in [`Trace::lanes`].
    pub lane: usize,
    pub plane_index: usize,
    /// Its position among the lines of its plane.
    pub line_index: usize,
    pub first_event_id: usize,
    pub slices: Vec<Slice>,
    /// Whether it holds work of a GPU.
    pub is_stream: bool,
}

impl Line {
    /// Its slices, each with its `event_id`.
    pub(super) fn events(&self) -> impl DoubleEndedIterator<Item = (usize, &Slice)> {
        (self.first_event_id..self.first_event_id + self.slices.len()).zip(&self.slices)
    }
}

pub(super) struct Timeline {
    pub planes: Vec<Plane>,
    /// In the order of their `event_id`s.
    pub lines: Vec<Line>,
    /// A moment among the events, from which their intervals count.
    middle_ns: i64,
}

impl Timeline {
    /// Moves the slices out of `trace`, and onto the wall clock where the trace tells it.
    pub(super) fn take_from(trace: &mut Trace, meanings: &[Meaning], writer: Writer) -> Timeline {
        let mut lanes = mem::take(&mut trace.slices);
        if writer == Writer::Kineto {
            trace.untimed_count += drop_unstamped(&mut lanes);
        }
        let base_ns = trace.key("baseTimeNanoseconds").integer().unwrap_or(0);
        for slices in &mut lanes {
            for slice in slices
                .iter_mut()
                .filter(|slice| slice.start_ns < EARLIEST_UNIX_NS)
            {
                slice.start_ns = slice.start_ns.saturating_add(base_ns);
            }
            // Of two that start together, the longer is the outer.
            slices.sort_by_key(|slice| {
                (
                    slice.start_ns,
                    slice.start_extra_ps,
                    Reverse(slice.duration_ps),
                )
            });
        }
        let longest = lanes.iter().max_by_key(|slices| slices.len());
        let middle = longest.and_then(|slices| slices.get(slices.len() / 2));
        let middle_ns = middle.map_or(0, |slice| slice.start_ns);
        drop_strays(&mut lanes, middle_ns, trace);

        let (planes, lines) = arrange(lanes, trace, meanings, writer);
        Timeline {
            planes,
            lines,
            middle_ns,
        }
    }

    pub(super) fn event_count(&self) -> usize {
        self.lines
            .last()
            .map_or(0, |line| line.first_event_id + line.slices.len())
    }

    pub(super) fn threads(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| !line.is_stream)
    }

    pub(super) fn streams(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|line| line.is_stream)
    }

    pub(super) fn line_of(&self, event_id: usize) -> &Line {
        &self.lines[self
            .lines
            .partition_point(|line| line.first_event_id <= event_id)
            - 1]
    }

    pub(super) fn slice(&self, event_id: usize) -> &Slice {
        let line = self.line_of(event_id);
        &line.slices[event_id - line.first_event_id]
    }

    /// The GPU that ran a piece of work on `line`.
    pub(super) fn gpu_of(&self, line: &Line, meaning: Meaning) -> u32 {
        meaning
            .gpu
            .or(self.planes[line.plane_index].gpu)
            .unwrap_or(0)
    }

    #[inline]
    pub(super) fn interval(&self, slice: &Slice) -> Interval {
        let start_ps = (slice.start_ns - self.middle_ns) * 1000 + i64::from(slice.start_extra_ps);
        Interval {
            start_ps,
            end_ps: start_ps.saturating_add(slice.duration_ps),
        }
    }
}

/// Drops the events that Kineto stamps with 0 for want of a time, and counts them.
fn drop_unstamped(lanes: &mut [Vec<Slice>]) -> u64 {
    let starts_ns = lanes.iter().flatten().map(|slice| slice.start_ns);
    // A trace that counts from its own start has true events at 0.
    if starts_ns
        .filter(|start_ns| *start_ns != 0)
        .min()
        .is_none_or(|first_ns| first_ns < HOUR_NS)
    {
        return 0;
    }
    let dropped = lanes
        .iter_mut()
        .map(|slices| slices.extract_if(.., |slice| slice.start_ns == 0).count());
    dropped.sum::<usize>() as u64
}

/// Drops the events that lie too far from the others to be on the same clock.
fn drop_strays(lanes: &mut [Vec<Slice>], middle_ns: i64, trace: &mut Trace) {
    for slices in lanes {
        let is_stray = |slice: &mut Slice| slice.start_ns.abs_diff(middle_ns) > MAX_DISTANCE_NS;
        for stray in slices.extract_if(.., is_stray) {
            // Some versions of Kineto stamp this one by another clock. It stands for no work.
            if trace.description(stray.description).bytes(Detail::Name) != b"Record Window End" {
                trace.untimed_count += 1;
            }
        }
    }
}

fn arrange(
    lanes: Vec<Vec<Slice>>,
    trace: &Trace,
    meanings: &[Meaning],
    writer: Writer,
) -> (Vec<Plane>, Vec<Line>) {
    let mut pids: Set<&[u8]> = Set::default();
    let mut lines: Vec<Line> = Vec::new();
    for (lane, slices) in lanes
        .into_iter()
        .enumerate()
        .filter(|(_, slices)| !slices.is_empty())
    {
        let role_of = |slice: &Slice| meanings[slice.description as usize].role;
        lines.push(Line {
            lane,
            plane_index: pids.insert_full(&trace.lanes[lane].pid).0,
            line_index: 0,
            first_event_id: 0,
            is_stream: slices
                .iter()
                .map(role_of)
                .any(|it| it.is_gpu_work() || it == Role::GpuAnnotation),
            slices,
        });
    }
    lines.sort_by_key(|line| line.plane_index);

    let mut planes: Vec<Plane> = pids
        .iter()
        .map(|pid| Plane {
            pid: (*pid).into(),
            gpu: None,
            is_torch_host: false,
        })
        .collect();
    let mut next_event_id = 0;
    for siblings in lines.chunk_by_mut(|one, other| one.plane_index == other.plane_index) {
        let plane = &mut planes[siblings[0].plane_index];
        let found = || {
            siblings
                .iter()
                .flat_map(|line| &line.slices)
                .map(|slice| meanings[slice.description as usize])
        };
        plane.is_torch_host =
            writer == Writer::Kineto && found().any(|it| matches!(it.role, Role::Op | Role::Call));
        // Kineto draws each GPU as a process, whose id is the GPU's number. A host process in a
        // container can have the same id.
        if !plane.is_torch_host && siblings.iter().any(|line| line.is_stream) {
            let by_pid = || str::from_utf8(&plane.pid).ok()?.parse().ok();
            plane.gpu = found().find_map(|it| it.gpu).or_else(by_pid).or(Some(0));
        }
        for (line_index, line) in siblings.iter_mut().enumerate() {
            line.line_index = line_index;
            line.first_event_id = next_event_id;
            next_event_id += line.slices.len();
        }
    }
    (planes, lines)
}
