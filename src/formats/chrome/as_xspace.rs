//! Turns a trace of XProf or JAX back into the XSpace that it was drawn from, so that the rules of
//! an XSpace are written once. The field numbers are those of xplane.proto.

use std::collections::BTreeMap;
use std::mem;

use super::scan::trace::{Lane, Set, Slice, Trace};
use super::text::document::Visitor;
use super::text::event::Event;
use super::text::json::Value;
use super::writer::plane_name;
use crate::diagnostic::{Code, Problem, ProfilePart};
use crate::display::units;
use crate::formats::format::ReadFailure;
use crate::formats::{Origin, Scheduler, xspace};
use crate::hash;
use crate::storage::content::Content;
use crate::wire::{put_bytes, put_varint};

/// XProf draws no more events than this, and does not say that it left any out
/// (https://github.com/jax-ml/jax/issues/21295).
const DEFAULT_EVENT_LIMIT: u32 = 1_000_000;
/// XProf draws an instant with this duration, so that a viewer shows it.
const INSTANT_PS: i64 = 1;

pub(super) fn read(
    mut trace: Trace,
    content: &Content,
    origin: &Origin<'_>,
    scheduler: &mut dyn Scheduler,
) -> Result<(), ReadFailure> {
    super::report_untimed_events(&mut trace);
    let starts_ns: Vec<i64> = (trace.slices.iter())
        .map(|slices| slices.iter().map(|it| it.start_ns).min().unwrap_or(0))
        .collect();
    let mut slices = vec![None; trace.ordinal_count as usize];
    for (lane, of_lane) in trace.slices.iter().enumerate() {
        for slice in of_lane {
            slices[slice.ordinal as usize] = Some((lane, slice));
        }
    }
    let mut lines: BTreeMap<usize, EncodedLine> = BTreeMap::new();
    let new_encoder = |next_ordinal| Encoder {
        slices: &slices,
        starts_ns: &starts_ns,
        next_ordinal,
        lines: BTreeMap::new(),
    };
    super::visit_again(&trace, content, origin, new_encoder, |encoder| {
        for (lane, part) in encoder.lines {
            lines.entry(lane).or_default().append(part);
        }
    })?;
    drop(slices);
    trace.slices = Vec::new();

    let spaces = encode_spaces(&trace, lines, &starts_ns, origin.file_name);
    for (index, space) in spaces.into_iter().enumerate() {
        let profile_id = origin.profile_id(0, index);
        let mut problems = mem::take(&mut trace.problems);
        if is_at_event_limit(trace.ordinal_count) {
            problems.push(cut_at_event_limit(profile_id));
        }
        xspace::read(&space, profile_id, problems, origin, scheduler)?;
    }
    Ok(())
}

fn is_at_event_limit(event_count: u32) -> bool {
    event_count.abs_diff(DEFAULT_EVENT_LIMIT) <= DEFAULT_EVENT_LIMIT / 1000
}

fn cut_at_event_limit(profile_id: i64) -> Problem {
    let message = format!(
        "has the {} events at which XProf stops drawing, so its end is probably missing. Read the \
         .xplane.pb if there is one, or record again with a larger TF_PROFILER_TRACE_VIEWER_MAX_EVENTS",
        units::number(DEFAULT_EVENT_LIMIT.into())
    );
    Problem::new(Code::IncompleteTrace, message).about(ProfilePart {
        profile_id,
        device: None,
        cut_ns: None,
    })
}

/// The name of an event, and the shorter one that a viewer shows, which may be empty.
type Names = (Vec<u8>, Vec<u8>);

#[derive(Default)]
struct EncodedLine {
    /// The field `events` of an XLine.
    events: Vec<u8>,
    event_names: Set<Names>,
    stat_names: Set<Vec<u8>>,
}

impl EncodedLine {
    fn append(&mut self, other: EncodedLine) {
        self.events.extend(other.events);
        self.event_names.extend(other.event_names);
        self.stat_names.extend(other.stat_names);
    }
}

/// Ids are made from names, so that the threads that encode events need not agree on any.
fn id_of(name: &[u8]) -> u64 {
    hash::of_bytes(name) >> 1
}

struct Encoder<'a> {
    /// By ordinal, each with its lane.
    slices: &'a [Option<(usize, &'a Slice)>],
    /// For each lane, what its offsets count from.
    starts_ns: &'a [i64],
    next_ordinal: u32,
    /// By lane.
    lines: BTreeMap<usize, EncodedLine>,
}

impl Visitor for Encoder<'_> {
    fn event(&mut self, event: &Event<'_>) {
        if !event.phase().is_timed() {
            return;
        }
        let found = self
            .slices
            .get(self.next_ordinal as usize)
            .copied()
            .flatten();
        self.next_ordinal += 1;
        let Some((lane, slice)) = found else { return };
        let offset_ps = slice.start_ps() - i128::from(self.starts_ns[lane]) * 1000;
        let line = self.lines.entry(lane).or_default();
        let names = match event.arg("long_name") {
            Value::Missing => (event.name.text().into_owned(), Vec::new()),
            long_name => (
                long_name.text().into_owned(),
                event.name.text().into_owned(),
            ),
        };

        let mut message = Vec::new();
        put_varint(1, id_of(&names.0), &mut message);
        put_varint(2, offset_ps.min(i64::MAX.into()) as u64, &mut message);
        put_varint(
            3,
            if slice.duration_ps == INSTANT_PS {
                0
            } else {
                slice.duration_ps as u64
            },
            &mut message,
        );
        for (key, value) in event
            .args
            .iter()
            .filter(|(key, _)| key.raw() != b"long_name")
        {
            let name = key.text();
            put_bytes(4, &encode_stat(id_of(&name), &value.text()), &mut message);
            if !line.stat_names.contains(&*name) {
                line.stat_names.insert(name.into_owned());
            }
        }
        put_bytes(4, &message, &mut line.events);
        line.event_names.insert(names);
    }
}

/// Every stat was drawn as text. One that reads back as the same whole number was a number.
fn encode_stat(id: u64, text: &[u8]) -> Vec<u8> {
    let mut stat = Vec::new();
    put_varint(1, id, &mut stat);
    let number = str::from_utf8(text).ok().and_then(|text| {
        text.parse::<i128>()
            .ok()
            .filter(|it| it.to_string() == text)
    });
    match number.map(|number| (i64::try_from(number), u64::try_from(number))) {
        Some((Ok(signed), _)) => put_varint(4, signed as u64, &mut stat),
        Some((_, Ok(unsigned))) => put_varint(3, unsigned, &mut stat),
        _ => put_bytes(5, text, &mut stat),
    }
    stat
}

/// An XSpace for each host. There are several if the trace viewer drew a whole capture.
fn encode_spaces(
    trace: &Trace,
    lines: BTreeMap<usize, EncodedLine>,
    starts_ns: &[i64],
    file_name: &str,
) -> Vec<Vec<u8>> {
    let mut by_process: BTreeMap<&[u8], Vec<(usize, EncodedLine)>> = BTreeMap::new();
    for (lane, line) in lines {
        by_process
            .entry(&trace.lanes[lane].pid)
            .or_default()
            .push((lane, line));
    }
    let mut spaces: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    for (pid, lines) in by_process {
        let process_name = trace.process_name(pid);
        let name = plane_name(&process_name).unwrap_or(&process_name);
        let host = match process_name[..process_name.len() - name.len()].trim() {
            "" => super::stem_of(file_name),
            host => host,
        };
        let plane = encode_plane(trace, name, lines, starts_ns);
        put_bytes(1, &plane, spaces.entry(host.to_owned()).or_default());
    }
    if spaces.is_empty() {
        return vec![Vec::new()];
    }
    let with_host = |(host, mut space): (String, Vec<u8>)| {
        put_bytes(4, host.as_bytes(), &mut space);
        space
    };
    spaces.into_iter().map(with_host).collect()
}

fn encode_plane(
    trace: &Trace,
    name: &str,
    lines: Vec<(usize, EncodedLine)>,
    starts_ns: &[i64],
) -> Vec<u8> {
    let mut plane = Vec::new();
    put_bytes(2, name.as_bytes(), &mut plane);
    let mut names = EncodedLine::default();
    for (lane, mut line) in lines {
        let mut message = mem::take(&mut line.events);
        describe_line(trace, &trace.lanes[lane], starts_ns[lane], &mut message);
        put_bytes(3, &message, &mut plane);
        names.append(line);
    }
    for (name, display_name) in &names.event_names {
        put_metadata(4, name, display_name, &mut plane);
    }
    for name in &names.stat_names {
        put_metadata(5, name, b"", &mut plane);
    }
    plane
}

fn describe_line(trace: &Trace, lane: &Lane, start_ns: i64, message: &mut Vec<u8>) {
    let id = Value::Plain(&lane.tid)
        .integer()
        .map_or_else(|| id_of(&lane.tid), i64::cast_unsigned);
    put_varint(1, id, message);
    put_bytes(2, trace.thread_name(lane, "thread").as_bytes(), message);
    put_varint(3, start_ns as u64, message);
}

/// An entry of the map of event metadata, or of stat metadata.
fn put_metadata(field: u32, name: &[u8], display_name: &[u8], plane: &mut Vec<u8>) {
    let (mut metadata, mut entry) = (Vec::new(), Vec::new());
    put_varint(1, id_of(name), &mut metadata);
    put_bytes(2, name, &mut metadata);
    if !display_name.is_empty() {
        put_bytes(4, display_name, &mut metadata);
    }
    put_varint(1, id_of(name), &mut entry);
    put_bytes(2, &metadata, &mut entry);
    put_bytes(field, &entry, plane);
}
