//! The first pass over a timeline: puts its events in time order, and notes what ties them to
//! other lines. It keeps five bytes per event, plus the links.

use super::metadata::Named;
use super::space::{LineRole, PlaneRole};
use super::stat::{Known, StatValue, set_of};
use super::timeline::{DEVICE_TIMES, Event, Span, Timeline};
use crate::hash;

/// Stands for no node, step or event in the compact `u32` fields.
pub(super) const NONE: u32 = u32::MAX;

/// What the second pass needs to know of an event without reading its stats.
#[derive(Debug, Clone, Copy)]
pub(super) struct Flags(u8);

impl Flags {
    const IS_OP: u8 = 4;
    const IS_HOST_CALL: u8 = 8;
    const HAS_DEVICE_TIMES: u8 = 16;

    /// How many of the timeline's nodes the event added. The last one decides its step.
    pub(super) fn node_count(self) -> usize {
        usize::from(self.0 & 3)
    }

    pub(super) fn is_op(self) -> bool {
        self.0 & Self::IS_OP != 0
    }

    pub(super) fn needs_stats(self) -> bool {
        self.0 & (Self::IS_HOST_CALL | Self::HAS_DEVICE_TIMES) != 0
    }

    /// A host event with a `correlation_id`.
    pub(super) fn is_host_call(self) -> bool {
        self.0 & Self::IS_HOST_CALL != 0
    }
}

/// A way for an event, and all that it encloses, to learn its step.
#[derive(Debug, Clone, Copy)]
pub(super) struct Node {
    pub source: StepSource,
    /// A marker's position, or else the event's offset. Reading the event again halves a node's size.
    pub at: u32,
    /// The node to ask if this one has no answer.
    pub fallback: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum StepSource {
    Marker,
    Group,
    Link,
}

/// The near end of a link, and the node that knows its step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Producer {
    pub key: u64,
    pub start_ns: i64,
    pub node: u32,
}

/// A `step_num` event on the host, or an event of a device's `Steps` line.
#[derive(Debug, Clone)]
pub(super) struct Marker {
    pub step_number: Option<i64>,
    pub group_id: Option<i64>,
    pub name: String,
    pub start_ns: i64,
    pub end_ns: i64,
    pub is_on_device: bool,
}

/// A module or a step on a device, which lends its step to that device's other lines.
pub(super) struct DeviceWindow {
    pub start_ns: i64,
    pub end_ns: i64,
    pub node: u32,
}

pub(super) struct MemoryEvent {
    pub time_ns: i64,
    /// The allocator and the address.
    pub place: u64,
    pub offset: u32,
    pub is_free: bool,
}

#[derive(Default)]
pub(super) struct Survey {
    /// The sound events, in time order.
    pub events: Vec<u32>,
    pub flags: Vec<Flags>,
    pub malformed: Vec<u32>,
    pub nodes: Vec<Node>,
    pub producers: Vec<Producer>,
    pub markers: Vec<Marker>,
    pub windows: Vec<DeviceWindow>,
    pub memory: Vec<MemoryEvent>,
    /// On the host: each correlation id, and the op that made the call.
    pub launching_ops: Vec<(i64, u32)>,
    /// On a device: the correlation ids of its activity.
    pub correlation_ids: Vec<i64>,
}

/// Ids are only unique within a type of link. Correlation ids take a type that XLA does not use.
fn link_key(link_type: i64, id: i64) -> u64 {
    (id as u64).wrapping_add((link_type as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
const CORRELATION_LINK: i64 = -1;

/// The keys of the links that end at an event, or that start from it. A correlation runs from host to device.
fn link_keys(timeline: &Timeline<'_>, event: &Event<'_>, is_producer: bool) -> [Option<u64>; 2] {
    let id = |stat| event.facts.get(stat, StatValue::bits);
    let (type_stat, id_stat) = if is_producer {
        (Known::ProducerType, Known::Producer)
    } else {
        (Known::ConsumerType, Known::Consumer)
    };
    let correlation_id =
        id(Known::Correlation).filter(|_| is_producer == (timeline.plane.role == PlaneRole::Host));
    [
        correlation_id.map(|id| link_key(CORRELATION_LINK, id)),
        id(id_stat).map(|it| link_key(id(type_stat).unwrap_or(0), it)),
    ]
}

/// The link by which an event asks for its step.
pub(super) fn consumed_link(timeline: &Timeline<'_>, event: &Event<'_>) -> Option<u64> {
    link_keys(timeline, event, false)
        .into_iter()
        .flatten()
        .next()
}

/// What an enclosing event hands down.
#[derive(Clone, Copy)]
struct Enclosing {
    end_ps: i64,
    node: u32,
    op: u32,
}

impl Survey {
    /// Surveys the events at `offsets`. Profilers write them in time order, so sorting is a second try.
    pub(super) fn of(timeline: &Timeline<'_>, mut offsets: Vec<u32>) -> Survey {
        let mut survey = Survey::in_order(timeline, &offsets).unwrap_or_else(|| {
            let mut event = Event::default();
            offsets.sort_by_cached_key(|offset| {
                let span = timeline.decode(*offset, &mut event).ok().and(event.span);
                span.unwrap_or(Span {
                    start_ps: i64::MAX,
                    end_ps: i64::MIN,
                })
                .order()
            });
            Survey::in_order(timeline, &offsets).unwrap_or_default()
        });
        if !survey.malformed.is_empty() {
            survey.malformed.sort_unstable();
            offsets.retain(|offset| survey.malformed.binary_search(offset).is_err());
        }
        Survey {
            events: offsets,
            ..survey
        }
    }

    /// `None` as soon as an event is out of order.
    fn in_order(timeline: &Timeline<'_>, offsets: &[u32]) -> Option<Survey> {
        const LINKING: u64 = set_of([
            Known::StepNumber,
            Known::Group,
            Known::Producer,
            Known::Consumer,
            Known::Correlation,
            Known::Address,
        ]);
        // Room that is never touched costs no memory, whereas growing leaves old copies behind.
        let (nodes, producers) = (
            Vec::with_capacity(offsets.len()),
            Vec::with_capacity(offsets.len() / 2),
        );
        let mut survey = Survey {
            flags: Vec::with_capacity(offsets.len()),
            nodes,
            producers,
            ..Survey::default()
        };
        let (mut event, mut open, mut latest) = (Event::default(), Vec::<Enclosing>::new(), None);
        let is_window = matches!(timeline.role, LineRole::Modules | LineRole::Steps);
        for &offset in offsets {
            if timeline.decode(offset, &mut event).is_err() {
                survey.malformed.push(offset);
                continue;
            }
            let is_op = timeline.is_op(&event);
            let mut flags = if is_op { Flags::IS_OP } else { 0 };
            if event.facts.has_any(DEVICE_TIMES) {
                flags |= Flags::HAS_DEVICE_TIMES;
            }
            if let Some(span) = event.span {
                if latest.replace(span.order()) > Some(span.order()) {
                    return None;
                }
                while open.pop_if(|outer| !span.is_inside(outer.end_ps)).is_some() {}
                let (node, op) = open
                    .last()
                    .map_or((NONE, NONE), |outer| (outer.node, outer.op));
                let mut own = Enclosing {
                    end_ps: span.end_ps,
                    node,
                    op: if is_op { offset } else { op },
                };
                if is_window || event.facts.has_any(LINKING) {
                    flags |= survey.add_links(timeline, &event, offset, span, &mut own);
                }
                open.push(own);
            }
            survey.flags.push(Flags(flags));
        }
        Some(survey)
    }

    /// Returns the event's flags.
    fn add_links(
        &mut self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        offset: u32,
        span: Span,
        own: &mut Enclosing,
    ) -> u8 {
        let (start_ns, end_ns) = (
            timeline.time_ns(span.start_ps),
            timeline.time_ns(span.end_ps),
        );
        let id = |stat| event.facts.get(stat, StatValue::bits);
        let is_host = timeline.plane.role == PlaneRole::Host;
        let (step_number, group_id) = (
            event.facts.get(Known::StepNumber, StatValue::quantity),
            id(Known::Group),
        );

        // From the weakest source of a step to the strongest, each falling back on the one before.
        let first_node = self.nodes.len();
        let mut add_node = |source, at| {
            self.nodes.push(Node {
                source,
                at,
                fallback: own.node,
            });
            own.node = self.nodes.len() as u32 - 1;
        };
        if consumed_link(timeline, event).is_some() {
            add_node(StepSource::Link, offset);
        }
        if group_id.is_some() {
            add_node(StepSource::Group, offset);
        }
        let is_on_device = timeline.role == LineRole::Steps;
        if is_on_device || (timeline.role == LineRole::HostThread && step_number.is_some()) {
            add_node(StepSource::Marker, self.markers.len() as u32);
            let name = timeline
                .metadata(event)
                .map(|metadata| metadata.name.to_string())
                .unwrap_or_default();
            self.markers.push(Marker {
                step_number,
                group_id,
                name,
                start_ns,
                end_ns,
                is_on_device,
            });
        }
        let mut flags = (self.nodes.len() - first_node) as u8;

        let produced = link_keys(timeline, event, true);
        self.producers
            .extend(produced.into_iter().flatten().map(|key| Producer {
                key,
                start_ns,
                node: own.node,
            }));
        if matches!(timeline.role, LineRole::Modules | LineRole::Steps) {
            let Span { start_ps, end_ps } = event.recorded_span.unwrap_or(span);
            let [start_ns, end_ns] = [start_ps, end_ps].map(|time_ps| timeline.time_ns(time_ps));
            self.windows.push(DeviceWindow {
                start_ns,
                end_ns,
                node: own.node,
            });
        }
        match id(Known::Correlation) {
            Some(correlation_id) if is_host => {
                flags |= Flags::IS_HOST_CALL;
                self.launching_ops
                    .extend((own.op != NONE).then_some((correlation_id, own.op)));
            }
            Some(correlation_id) => self.correlation_ids.push(correlation_id),
            None => {}
        }
        if let (named @ (Named::Allocation | Named::Deallocation), Some(address)) =
            (timeline.named(event), id(Known::Address))
        {
            let allocator = event
                .facts
                .get(Known::Allocator, StatValue::raw_text)
                .map(hash::of_bytes);
            let place = hash::of_pair(
                allocator.unwrap_or(id(Known::Chip).unwrap_or(-1) as u64),
                address as u64,
            );
            self.memory.push(MemoryEvent {
                time_ns: start_ns,
                place,
                offset,
                is_free: named == Named::Deallocation,
            });
        }
        flags
    }
}
