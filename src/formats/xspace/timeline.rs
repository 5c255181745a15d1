//! The lines of a plane that share an id, and the decoding of one event on them.

use std::collections::BTreeMap;

use super::metadata::{EventMetadata, Named};
use super::space::{Line, LineRole, Plane, Space};
use super::stat::{Facts, Known, Stat, StatValue, set_of};
use crate::formats::names::op;
use crate::tables::EARLIEST_UNIX_NS;
use crate::wire::{Reader, Wire, read_fields};

/// The stats that give a TPU op's span on the device's own clock.
pub(super) const DEVICE_TIMES: u64 = set_of([Known::DeviceOffset, Known::DeviceDuration]);

/// A stretch of a timeline, in picoseconds after its `base_ns`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub start_ps: i64,
    pub end_ps: i64,
}

impl Span {
    /// Sorts enclosing events before those inside them.
    pub(super) fn order(self) -> (i64, std::cmp::Reverse<i64>) {
        (self.start_ps, std::cmp::Reverse(self.end_ps))
    }

    /// Whether an event that started no later than this one, and ends at `end_ps`, encloses it.
    #[inline(always)]
    pub(super) fn is_inside(self, end_ps: i64) -> bool {
        self.end_ps <= end_ps && self.start_ps < end_ps
    }
}

#[inline(always)]
pub(super) fn floor_ns(time_ps: i64) -> i64 {
    time_ps.div_euclid(1000)
}

/// An XEvent, decoded into buffers that the next one reuses.
#[derive(Default)]
pub(super) struct Event<'a> {
    pub metadata_id: i64,
    /// Position in the plane's event metadata.
    pub metadata: Option<usize>,
    pub offset_ps: Option<i64>,
    pub num_occurrences: Option<i64>,
    pub duration_ps: i64,
    /// `None` for an aggregated event, and for one whose times cannot be true.
    pub span: Option<Span>,
    /// The span without [`DEVICE_TIMES`]. The profiler shifts and clips it to fit the event's module,
    /// which makes it wrong for durations but right for telling which module that is.
    pub recorded_span: Option<Span>,
    /// Position among the timeline's lines.
    pub line: usize,
    pub stats: Vec<Stat<'a>>,
    pub facts: Facts<'a>,
}

pub(super) struct Timeline<'a> {
    file: &'a [u8],
    pub plane_index: usize,
    pub plane: &'a Plane<'a>,
    /// In file order, each with its own start after `base_ns`.
    pub lines: Vec<(&'a Line<'a>, Option<i64>)>,
    pub role: LineRole,
    pub is_derived: bool,
    /// Unix time, or time since the profile began, from which spans count.
    base_ns: Option<i64>,
}

impl<'a> Timeline<'a> {
    /// `origin_ns` is when the profile began, if the file says so.
    pub(super) fn all(space: &'a Space<'a>, origin_ns: Option<i64>) -> Vec<Timeline<'a>> {
        let mut timelines: Vec<Timeline<'a>> = Vec::new();
        for (plane_index, plane) in space.planes.iter().enumerate() {
            let mut by_id = BTreeMap::new();
            for line in &plane.lines {
                let (role, is_derived) = line.classify(plane.role);
                // Writers that set no ids mean separate lines, not one.
                let key = (
                    line.id,
                    role as u8,
                    if line.id == 0 { line.label() } else { &[] },
                );
                let index = *by_id.entry(key).or_insert(timelines.len());
                if index == timelines.len() {
                    let offset_ns = origin_ns
                        .filter(|_| line.timestamp_ns < EARLIEST_UNIX_NS)
                        .unwrap_or(0);
                    // Leaves room for any span, so that adding one later cannot overflow.
                    let base_ns = line
                        .timestamp_ns
                        .checked_add(offset_ns)
                        .filter(|base| base.unsigned_abs() < 1 << 62);
                    timelines.push(Timeline {
                        file: space.bytes,
                        plane_index,
                        plane,
                        lines: Vec::new(),
                        role,
                        is_derived,
                        base_ns,
                    });
                }
                let lines = &mut timelines[index].lines;
                let first_ns = lines
                    .first()
                    .map_or(line.timestamp_ns, |(first, _)| first.timestamp_ns);
                lines.push((
                    line,
                    line.timestamp_ns
                        .checked_sub(first_ns)
                        .and_then(|shift_ns| shift_ns.checked_mul(1000)),
                ));
            }
        }
        timelines
    }

    /// Where each event starts in the file, in file order.
    pub(super) fn event_offsets(&self) -> Vec<u32> {
        let mut offsets =
            Vec::with_capacity(self.lines.iter().map(|(line, _)| line.event_count).sum());
        self.lines
            .iter()
            .for_each(|(line, _)| line.add_event_offsets(&mut offsets));
        offsets
    }

    /// A time of this timeline on the axis that all rows share.
    #[inline(always)]
    pub(super) fn time_ns(&self, time_ps: i64) -> i64 {
        self.base_ns.unwrap_or(0) + floor_ns(time_ps)
    }

    pub(super) fn bytes_at(&self, offset: u32) -> &'a [u8] {
        &self.file[offset as usize..]
    }

    /// Decodes the event whose field starts at `offset`.
    #[inline(always)]
    pub(super) fn decode(&self, offset: u32, event: &mut Event<'a>) -> Wire<()> {
        self.decode_with::<true>(offset, event)
    }

    /// Without `STATS` it is far quicker, and right only if no stat bears on the event's span.
    #[inline(always)]
    pub(super) fn decode_with<const STATS: bool>(
        &self,
        offset: u32,
        event: &mut Event<'a>,
    ) -> Wire<()> {
        let mut field = Reader::new(self.bytes_at(offset));
        field.key()?;
        let (mut metadata_id, mut duration_ps, mut offset_ps, mut num_occurrences) =
            (0, 0, None, None);
        event.stats.clear();
        event.facts.clear();
        read_fields!(field in field.bytes()?;
            varint(1) => metadata_id = field.int64()?,
            varint(2) => (offset_ps, num_occurrences) = (Some(field.int64()?), None),
            varint(3) => duration_ps = field.int64()?,
            bytes(4) => if !STATS {
                field.bytes()?;
            } else {
                let stat = Stat::decode(field.bytes()?)?;
                if let Some((known, value)) = self.plane.stat_metadata.as_fact(&stat) {
                    event.facts.offer(known, value);
                }
                event.stats.push(stat);
            },
            varint(5) => (offset_ps, num_occurrences) = (None, Some(field.int64()?)),
        );
        (event.metadata_id, event.duration_ps, event.num_occurrences) =
            (metadata_id, duration_ps, num_occurrences);
        if STATS {
            event.metadata = self.plane.event_metadata.position(metadata_id);
            event
                .facts
                .inherit(self.metadata(event).map_or(&[], |metadata| &metadata.facts));
        }
        event.line = if self.lines.len() == 1 {
            0
        } else {
            self.lines
                .partition_point(|(line, _)| line.offset <= offset)
                - 1
        };
        event.offset_ps = num_occurrences.is_none().then(|| offset_ps.unwrap_or(0));
        event.recorded_span = event
            .offset_ps
            .and_then(|offset_ps| self.span(event.line, offset_ps, duration_ps));
        event.span = event.recorded_span;
        if let Some(recorded_offset_ps) = event
            .offset_ps
            .filter(|_| event.facts.has_any(DEVICE_TIMES))
        {
            let on_device = |stat| event.facts.get(stat, StatValue::quantity);
            let offset_ps = on_device(Known::DeviceOffset).unwrap_or(recorded_offset_ps);
            event.span = self.span(
                event.line,
                offset_ps,
                on_device(Known::DeviceDuration).unwrap_or(duration_ps),
            );
        }
        Ok(())
    }

    #[inline(always)]
    fn span(&self, line: usize, offset_ps: i64, duration_ps: i64) -> Option<Span> {
        let start_ps = self.lines[line].1?.checked_add(offset_ps)?;
        let end_ps = start_ps.checked_add(duration_ps)?;
        (duration_ps >= 0 && self.base_ns.is_some()).then_some(Span { start_ps, end_ps })
    }

    #[inline(always)]
    pub(super) fn metadata(&self, event: &Event<'a>) -> Option<&'a EventMetadata<'a>> {
        event
            .metadata
            .map(|position| &self.plane.event_metadata.entries[position].1)
    }

    #[inline(always)]
    pub(super) fn named(&self, event: &Event<'a>) -> Named {
        self.metadata(event)
            .map_or(Named::Other, |metadata| metadata.named)
    }

    /// Whether the event is work, and so a row of `ops`.
    #[inline(always)]
    pub(super) fn is_op(&self, event: &Event<'a>) -> bool {
        const DETAILS: u64 = set_of([
            Known::KernelDetails,
            Known::MemcpyDetails,
            Known::MemsetDetails,
        ]);
        match (self.role, self.named(event)) {
            (_, Named::Allocation | Named::Deallocation | Named::EndMarker) => false,
            (LineRole::Stream | LineRole::HloOps, _)
            | (LineRole::HostThread, Named::FrameworkOp) => true,
            (LineRole::BesideStreams, _) => event.facts.has_any(DETAILS),
            (LineRole::HostThread, _) => {
                event.facts.get(Known::HloOp, StatValue::raw_text).is_some()
                    || event
                        .facts
                        .get(Known::TfOp, StatValue::text)
                        .is_some_and(|text| op::parse(&text).is_some())
            }
            (LineRole::Modules | LineRole::Steps | LineRole::Other, _) => false,
        }
    }
}
