//! Puts the parts of a trace together in the order of the file, and the two ends of each slice.

use foldhash::HashMap;

use super::part::{Part, TimedEvent};
use super::trace::{Slice, SliceEnd, Trace};
use crate::diagnostic::{Code, Problem};
use crate::display::units;
use crate::formats::Origin;
use crate::formats::chrome::text::blocks::{self, Ending, Segment};
use crate::formats::chrome::text::document::Place;
use crate::formats::chrome::text::event::Phase;
use crate::formats::chrome::text::json::Fault;
use crate::formats::format::ReadFailure;
use crate::storage::stream::ContentStream;

/// Events are numbered in 32 bits.
const MAX_EVENTS: u32 = 2_000_000_000;

/// Reads the whole stream. Also gives how many bytes of its text made sense.
pub(in crate::formats::chrome) fn scan(
    stream: &mut ContentStream,
    origin: &Origin<'_>,
) -> Result<(Trace, u64), ReadFailure> {
    let mut joiner = Joiner::default();
    let ending = blocks::parse_all(stream, origin, |segment, part| joiner.add(segment, part))?;
    if ending.place == Place::Start {
        let message =
            "is no Chrome trace, which starts with `{` or `[`. Check the file and its type";
        return Err(Problem::new(Code::Unreadable, message).into());
    }
    Ok((joiner.finish(&ending), ending.offset))
}

/// The stack that the two ends of a slice meet on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stack {
    OfLane(usize),
    OfAsyncId(Option<i64>),
}

struct OpenSlice {
    lane: usize,
    /// Its position in its lane. `None` if its beginning has no valid time.
    position: Option<usize>,
    arg_count: u32,
}

/// The duration of a slice until its end is found.
const UNENDED: i64 = -1;

#[derive(Default)]
struct Joiner {
    trace: Trace,
    open_slices: HashMap<Stack, Vec<OpenSlice>>,
    broken_event_count: u64,
    first_broken_offset: Option<u64>,
}

impl Joiner {
    fn add(&mut self, segment: Segment, part: Part) -> Result<(), Problem> {
        let trace = &mut self.trace;
        let first_ordinal = trace.ordinal_count;
        trace.ordinal_count += part.events.len() as u32;
        if trace.ordinal_count > MAX_EVENTS {
            let limit = units::count(MAX_EVENTS.into(), "event");
            let message = format!("has more than {limit}, which is the limit. Trace fewer steps");
            return Err(Problem::new(Code::Unreadable, message).at(segment.offset));
        }
        trace.segments.push((segment, first_ordinal));
        trace.keys.extend(part.keys);
        for naming in part.namings {
            match naming.tid {
                Some(tid) => trace.thread_names.insert([naming.pid, tid], naming.name),
                None => trace.process_names.insert(naming.pid, naming.name),
            };
        }
        for (position, event) in part.memory_events {
            trace
                .memory_events
                .push((first_ordinal + position as u32, event));
        }
        for (offset, key) in part.broken_keys {
            trace
                .problems
                .push(broken_key(&key).at(segment.offset + offset as u64));
        }
        self.broken_event_count += part.broken_event_offsets.len() as u64;
        if let Some(offset) = part.broken_event_offsets.first() {
            self.first_broken_offset
                .get_or_insert(segment.offset + *offset as u64);
        }

        let lanes = part
            .lanes
            .into_iter()
            .map(|lane| trace.lanes.insert_full(lane).0);
        let lanes: Vec<usize> = lanes.collect();
        trace.slices.resize_with(trace.lanes.len(), Vec::new);
        let descriptions = part.descriptions.into_iter();
        let descriptions =
            descriptions.map(|packed| trace.descriptions.insert_full(packed).0 as u32);
        let descriptions: Vec<u32> = descriptions.collect();
        for (mut event, ordinal) in part.events.into_iter().zip(first_ordinal..) {
            if let Some(slice) = &mut event.slice {
                slice.description = descriptions[slice.description as usize];
                slice.ordinal = ordinal;
            }
            self.add_event(lanes[event.lane as usize], &event);
        }
        Ok(())
    }

    #[inline]
    fn add_event(&mut self, lane: usize, event: &TimedEvent) {
        let stack = || match event.phase.is_async() {
            true => Stack::OfAsyncId(event.slice.and_then(|slice| slice.link())),
            false => Stack::OfLane(lane),
        };
        let slices = &mut self.trace.slices[lane];
        match (event.phase, event.slice) {
            (Phase::End | Phase::AsyncEnd, end) => self.close(stack(), end),
            (Phase::Begin | Phase::AsyncBegin, begin) => {
                let position = begin.map(|mut slice| {
                    slice.duration_ps = UNENDED;
                    slices.push(slice);
                    slices.len() - 1
                });
                self.trace.untimed_count += u64::from(begin.is_none());
                let open = OpenSlice {
                    lane,
                    position,
                    arg_count: event.arg_count,
                };
                self.open_slices.entry(stack()).or_default().push(open);
            }
            (_, Some(slice)) => slices.push(slice),
            (_, None) => self.trace.untimed_count += 1,
        }
    }

    fn close(&mut self, stack: Stack, end: Option<Slice>) {
        let Some(open) = self.open_slices.get_mut(&stack).and_then(Vec::pop) else {
            self.trace.untimed_count += 1;
            return;
        };
        if self.open_slices[&stack].is_empty() {
            self.open_slices.remove(&stack);
        }
        let (Some(position), Some(end)) = (open.position, end) else {
            return;
        };
        let slice = &mut self.trace.slices[open.lane][position];
        slice.duration_ps = (end.start_ps() - slice.start_ps())
            .try_into()
            .unwrap_or(UNENDED);
        let slice_end = SliceEnd {
            begin_ordinal: slice.ordinal,
            begin_arg_count: open.arg_count,
        };
        self.trace.slice_ends.insert(end.ordinal, slice_end);
    }

    fn finish(mut self, ending: &Ending) -> Trace {
        let trace = &mut self.trace;
        for slices in &mut trace.slices {
            let count_before = slices.len();
            slices.retain(|slice| slice.duration_ps >= 0);
            trace.untimed_count += (count_before - slices.len()) as u64;
        }
        if let Some(offset) = self.first_broken_offset {
            let message = format!(
                "the JSON is broken here, and {} had to be left out. Get a fresh copy of the file; \
                 from PyTorch, trace again without `with_stack`",
                units::count(self.broken_event_count, "event")
            );
            trace
                .problems
                .push(Problem::new(Code::Malformed, message).at(offset));
        }
        if let Some(problem) = early_end(ending) {
            trace.problems.push(problem.at(ending.offset));
        }
        self.trace
    }
}

fn broken_key(key: &str) -> Problem {
    let what = match key {
        "" => "some text at the top level".to_owned(),
        key => format!("the top-level key `{key}`"),
    };
    let message = format!("{what} is not valid JSON, and is passed over. No event is lost");
    Problem::new(Code::SkippedText, message)
}

fn early_end(ending: &Ending) -> Option<Problem> {
    let is_whole = match ending.place {
        Place::End => true,
        // The format lets a bare list end without its bracket.
        _ => ending.is_bare_list,
    };
    let advice = "its whole events are kept. Copy it again, or wait until it has been written";
    match (&ending.read_error, ending.fault) {
        (Some(error), _) => {
            let message = format!("the trace cannot be read to its end ({error}); {advice}");
            Some(Problem::new(Code::TruncatedMessage, message))
        }
        (None, None) if is_whole => None,
        (None, None | Some(Fault::CutOff)) => Some(Problem::new(
            Code::TruncatedMessage,
            format!("the trace is cut off; {advice}"),
        )),
        (None, Some(_)) => {
            let message = "the text from here on is no part of the trace, and is left out. If the \
                           file holds several traces, give each a file of its own";
            Some(Problem::new(Code::Malformed, message))
        }
    }
}
