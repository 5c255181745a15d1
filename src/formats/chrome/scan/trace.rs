//! What the first pass keeps of a trace.

use std::borrow::Cow;

use foldhash::HashMap;

use super::description::Description;
use crate::diagnostic::Problems;
use crate::formats::chrome::text::blocks::Segment;
use crate::formats::chrome::text::event::Event;
use crate::formats::chrome::text::json::Value;

/// Numbers its values in the order in which they first come.
pub(in crate::formats::chrome) type Set<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// An event with its times. An instant is a slice that lasts no time.
#[derive(Debug, Clone, Copy)]
pub(in crate::formats::chrome) struct Slice {
    pub start_ns: i64,
    /// What the start has beyond `start_ns`. Unix time in picoseconds does not fit in 64 bits.
    pub start_extra_ps: u16,
    pub duration_ps: i64,
    /// A position in [`Trace::descriptions`].
    pub description: u32,
    /// How many timed events come before it in the file.
    pub ordinal: u32,
    has_link: bool,
    link: i64,
}

impl Slice {
    #[inline]
    pub(super) fn new(
        start_ps: i128,
        duration_ps: i64,
        description: u32,
        link: Option<i64>,
    ) -> Option<Slice> {
        // Division is much faster in 64 bits, which hold all but Unix times.
        let (start_ns, extra_ps) = match i64::try_from(start_ps) {
            Ok(start_ps) => (start_ps.div_euclid(1000), start_ps.rem_euclid(1000)),
            Err(_) => (
                start_ps.div_euclid(1000).try_into().ok()?,
                start_ps.rem_euclid(1000) as i64,
            ),
        };
        Some(Slice {
            start_ns,
            start_extra_ps: extra_ps as u16,
            duration_ps,
            description,
            ordinal: 0,
            has_link: link.is_some(),
            link: link.unwrap_or_default(),
        })
    }

    /// The correlation of a call or of GPU work, or the sequence number of an op.
    pub(in crate::formats::chrome) fn link(&self) -> Option<i64> {
        self.has_link.then_some(self.link)
    }

    pub(in crate::formats::chrome) fn start_ps(&self) -> i128 {
        i128::from(self.start_ns) * 1000 + i128::from(self.start_extra_ps)
    }

    /// Each end is rounded down by itself, so that rounding errors do not add up.
    pub(in crate::formats::chrome) fn duration_ns(&self) -> i64 {
        self.duration_ps.saturating_add(self.start_extra_ps.into()) / 1000
    }

    pub(in crate::formats::chrome) fn end_ns(&self) -> i64 {
        self.start_ns.saturating_add(self.duration_ns())
    }
}

/// A thread of a process. Its ids are kept as text, so `7` and `"7"` are one thread.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(in crate::formats::chrome) struct Lane {
    pub pid: Box<[u8]>,
    pub tid: Box<[u8]>,
    /// Async slices need not nest in the others, so they have a lane to themselves.
    pub is_async: bool,
}

impl Lane {
    pub(in crate::formats::chrome) fn of(event: &Event<'_>) -> Lane {
        Lane {
            pid: event.pid.raw().into(),
            tid: event.tid.raw().into(),
            is_async: event.phase().is_async(),
        }
    }
}

/// An event that names a process, or with a `tid` one of its threads.
pub(super) struct Naming {
    pub pid: Box<[u8]>,
    pub tid: Option<Box<[u8]>>,
    pub name: String,
}

impl Naming {
    pub(super) fn of(event: &Event<'_>) -> Option<Naming> {
        let tid = match event.name.raw() {
            b"process_name" => None,
            b"thread_name" => Some(event.tid.raw().into()),
            _ => return None,
        };
        let name = String::from_utf8_lossy(&event.arg("name").text()).into_owned();
        Some(Naming {
            pid: event.pid.raw().into(),
            tid,
            name,
        })
    }
}

/// The args of PyTorch's `[memory]` and `[OutOfMemory]`.
#[derive(Debug, Clone, Copy)]
pub(in crate::formats::chrome) struct MemoryEvent {
    /// Negative for a free.
    pub size_bytes: Option<i64>,
    pub address: Option<i64>,
    pub allocated_bytes: Option<i64>,
    pub reserved_bytes: Option<i64>,
    device_type: Option<i16>,
    device_id: Option<i16>,
}

impl MemoryEvent {
    pub(in crate::formats::chrome) const ALLOCATION: &[u8] = b"[memory]";
    pub(in crate::formats::chrome) const REFUSAL: &[u8] = b"[OutOfMemory]";
    pub(super) const NAMES: [&[u8]; 2] = [MemoryEvent::ALLOCATION, MemoryEvent::REFUSAL];

    pub(super) fn of(event: &Event<'_>) -> MemoryEvent {
        let small = |name| event.arg(name).integer()?.try_into().ok();
        let address = event.arg("Addr");
        MemoryEvent {
            size_bytes: event.arg("Bytes").integer(),
            address: address
                .integer()
                .or_else(|| address.parse().map(u64::cast_signed)),
            allocated_bytes: event.arg("Total Allocated").integer(),
            reserved_bytes: event.arg("Total Reserved").integer(),
            device_type: small("Device Type"),
            device_id: small("Device Id"),
        }
    }

    /// The number of the GPU that the memory is on. The type of the CPU is 0 (c10/core/DeviceType.h).
    pub(in crate::formats::chrome) fn gpu(&self) -> Option<u32> {
        self.device_type.filter(|device_type| *device_type != 0)?;
        Some(
            self.device_id
                .and_then(|id| id.try_into().ok())
                .unwrap_or(0),
        )
    }
}

pub(in crate::formats::chrome) struct TopLevelKey {
    pub name: Vec<u8>,
    text: Vec<u8>,
    is_string: bool,
}

impl TopLevelKey {
    pub(super) fn new(key: Value<'_>, value: Value<'_>) -> TopLevelKey {
        TopLevelKey {
            name: key.text().into_owned(),
            text: value.text().into_owned(),
            is_string: matches!(value, Value::Plain(_) | Value::Escaped(_)),
        }
    }

    pub(in crate::formats::chrome) fn value(&self) -> Value<'_> {
        match self.is_string {
            true => Value::Plain(&self.text),
            false => Value::of_text(&self.text),
        }
    }
}

/// The event that ends a slice. Its args are added to those of the event that began it.
#[derive(Debug, Clone, Copy)]
pub(in crate::formats::chrome) struct SliceEnd {
    pub begin_ordinal: u32,
    pub begin_arg_count: u32,
}

#[derive(Default)]
pub(in crate::formats::chrome) struct Trace {
    pub lanes: Set<Lane>,
    /// For each lane, its slices in the order of the file.
    pub slices: Vec<Vec<Slice>>,
    pub descriptions: Set<Box<[u8]>>,
    /// With the ordinal of each, in that order.
    pub memory_events: Vec<(u32, MemoryEvent)>,
    /// By ordinal.
    pub slice_ends: HashMap<u32, SliceEnd>,
    pub process_names: HashMap<Box<[u8]>, String>,
    /// By `pid` and `tid`.
    pub thread_names: HashMap<[Box<[u8]>; 2], String>,
    pub keys: Vec<TopLevelKey>,
    /// Each with the ordinal of its first timed event.
    pub segments: Vec<(Segment, u32)>,
    pub ordinal_count: u32,
    /// The events that were left out for want of a valid time, or of their other end.
    pub untimed_count: u64,
    pub problems: Problems,
}

impl Trace {
    pub(in crate::formats::chrome) fn description(&self, position: u32) -> Description<'_> {
        Description(&self.descriptions[position as usize])
    }

    pub(in crate::formats::chrome) fn all_descriptions(
        &self,
    ) -> impl Iterator<Item = Description<'_>> {
        self.descriptions.iter().map(|packed| Description(packed))
    }

    pub(in crate::formats::chrome) fn memory_event(&self, ordinal: u32) -> Option<&MemoryEvent> {
        let position = self
            .memory_events
            .binary_search_by_key(&ordinal, |(ordinal, _)| *ordinal);
        Some(&self.memory_events[position.ok()?].1)
    }

    /// The value of a top-level key.
    pub(in crate::formats::chrome) fn key(&self, name: &str) -> Value<'_> {
        let found = self.keys.iter().find(|key| key.name == name.as_bytes());
        found.map_or(Value::Missing, TopLevelKey::value)
    }

    pub(in crate::formats::chrome) fn process_name<'a>(&'a self, pid: &'a [u8]) -> Cow<'a, str> {
        name_or_id(self.process_names.get(pid), "process", pid)
    }

    pub(in crate::formats::chrome) fn thread_name<'a>(
        &'a self,
        lane: &'a Lane,
        noun: &str,
    ) -> Cow<'a, str> {
        let name = self.thread_names.get(&[lane.pid.clone(), lane.tid.clone()]);
        name_or_id(name, noun, &lane.tid)
    }
}

/// An id that is text serves as a name by itself.
fn name_or_id<'a>(name: Option<&'a String>, noun: &str, id: &'a [u8]) -> Cow<'a, str> {
    let id = String::from_utf8_lossy(id);
    match name.map(|name| name.trim()) {
        Some(name) if !name.is_empty() => name.into(),
        _ if id.is_empty() || id.parse::<i128>().is_ok() => {
            format!("{noun} {id}").trim_end().to_owned().into()
        }
        _ => id,
    }
}
