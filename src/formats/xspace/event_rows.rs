//! Placed events into `events`, `event_stats` and `transfers`.

use super::Context;
use super::chunks::Chunk;
use super::identity::{self, IDENTIFYING, Identity, KernelDetails};
use super::memory;
use super::metadata::Named;
use super::nesting::{Launch, Placed};
use super::stat::{Known, StatValue};
use super::stat_rows::{StatNames, stat_row};
use super::survey::NONE;
use super::timeline::{Event, Timeline, floor_ns};
use crate::formats::Keys;
use crate::formats::names::copy;
use crate::tables::shared::TransferRow;
use crate::tables::xspace::{EventRow, EventStatRow};
use crate::tables::{Kind, Rows, Sym};

/// The columns that the rows of one event share.
pub(super) struct Owner {
    pub keys: Keys,
    pub step_index: Option<i64>,
    pub event_id: i64,
    pub host: Sym,
    pub start_ns: Option<i64>,
}

pub(super) fn push_chunk(context: &Context<'_>, chunk: Chunk, rows: &mut Rows) {
    let mut writer = None::<PlaneWriter<'_>>;
    for (timeline, events) in chunk {
        let timeline = &context.timelines[timeline];
        writer.take_if(|writer| {
            writer.plane_index != timeline.plane_index
                || writer.role != (timeline.role, timeline.is_derived)
        });
        writer
            .get_or_insert_with(|| PlaneWriter::new(context, timeline, rows))
            .push_timeline(timeline, &events, rows);
    }
}

/// Writes events of one plane and one kind of line, with handles that hold for one chunk.
struct PlaneWriter<'a> {
    context: &'a Context<'a>,
    plane_index: usize,
    role: (super::space::LineRole, bool),
    keys: Keys,
    host: Sym,
    plane: Sym,
    device: Sym,
    kinds: [Sym; Kind::NAMES.len()],
    /// By position in the event metadata: a position in `identities`, plus one.
    identity_slots: Vec<u32>,
    identities: Vec<Identity>,
    stat_names: StatNames<'a>,
}

impl<'a> PlaneWriter<'a> {
    fn new(context: &'a Context<'a>, timeline: &Timeline<'a>, rows: &mut Rows) -> PlaneWriter<'a> {
        let (plane, strings) = (timeline.plane, &mut rows.strings);
        PlaneWriter {
            context,
            plane_index: timeline.plane_index,
            role: (timeline.role, timeline.is_derived),
            keys: context.keys(strings),
            host: strings.intern(&context.host),
            plane: strings.intern(plane.name),
            device: strings.optional(plane.device.as_ref()),
            kinds: Kind::NAMES.map(|name| strings.intern(name)),
            identity_slots: vec![0; plane.event_metadata.entries.len()],
            identities: Vec::new(),
            stat_names: StatNames::new(plane),
        }
    }

    fn push_timeline(&mut self, timeline: &Timeline<'a>, events: &[Placed], rows: &mut Rows) {
        let line_names: Vec<_> = timeline
            .lines
            .iter()
            .map(|(line, _)| rows.strings.intern(line.label()))
            .collect();
        let mut event = Event::default();
        for placed in events {
            match timeline.decode(placed.offset, &mut event) {
                Ok(()) => self.push_event(timeline, &event, placed, line_names[event.line], rows),
                Err(_) => rows
                    .problems
                    .push(self.context.malformed_event(timeline, placed.offset)),
            }
        }
    }

    #[inline(always)]
    fn identity(
        &mut self,
        timeline: &Timeline<'a>,
        event: &Event<'a>,
        rows: &mut Rows,
    ) -> Identity {
        let shared = event
            .metadata
            .filter(|_| !event.facts.has_any_own(IDENTIFYING));
        if let Some(slot) =
            shared.and_then(|position| (self.identity_slots[position] as usize).checked_sub(1))
        {
            return self.identities[slot];
        }
        let identity = identity::identify(self.context, timeline, event, &mut rows.strings);
        if let Some(position) = shared {
            self.identities.push(identity);
            self.identity_slots[position] = self.identities.len() as u32;
        }
        identity
    }

    #[inline(always)]
    fn step_index(
        &self,
        timeline: &Timeline<'a>,
        event: &Event<'a>,
        placed: &Placed,
        is_op: bool,
    ) -> Option<u32> {
        if placed.step != NONE {
            return Some(placed.step);
        }
        let links = &self.context.links;
        let Some(span) = event.recorded_span else {
            return links.steps.of_group_of(event);
        };
        // An op that runs over a step's end is still that step's work. A span that does is no one's.
        let until_ps = if is_op { span.start_ps } else { span.end_ps };
        links.step_around(
            self.plane_index,
            timeline.time_ns(span.start_ps),
            timeline.time_ns(until_ps),
        )
    }

    #[inline(always)]
    fn push_event(
        &mut self,
        timeline: &Timeline<'a>,
        event: &Event<'a>,
        placed: &Placed,
        line: Sym,
        rows: &mut Rows,
    ) {
        let (context, facts) = (self.context, &event.facts);
        let identity = self.identity(timeline, event, rows);
        let step_index = self.step_index(timeline, event, placed, identity.kind.is_op());
        let owner = Owner {
            keys: Keys {
                step: step_index.and_then(|index| context.links.steps.list[index as usize].number),
                ..self.keys
            },
            step_index: step_index.map(i64::from),
            event_id: placed.event_id.into(),
            host: self.host,
            start_ns: event.span.map(|span| timeline.time_ns(span.start_ps)),
        };
        let (duration_ns, self_ns) = match event.span {
            Some(span) => (
                Some(floor_ns(span.end_ps) - floor_ns(span.start_ps)),
                Some(placed.self_ns),
            ),
            None => untimed_durations_ns(event, rows),
        };
        let (kind, device) = match placed.launch {
            // Fetching input can involve a copy, but the time is still spent waiting for input.
            Launch::No => (identity.kind, self.device),
            _ if identity.kind == Kind::Input => (identity.kind, self.device),
            Launch::Somewhere => (Kind::Launch, Sym::NULL),
            Launch::OnPlane(plane) => (
                Kind::Launch,
                rows.strings
                    .optional(context.planes[plane as usize].device.as_ref()),
            ),
        };
        // The copy of these on the host's side of a launch is garbage in some files.
        let details = facts.get(Known::KernelDetails, |value| {
            value.text().filter(|_| identity.kernel_name != Sym::NULL)
        });
        let details = details
            .map(|text| KernelDetails::parse(&text))
            .unwrap_or_default();
        let Keys {
            run,
            profile_id,
            step,
        } = owner.keys;
        rows.tables.events.push(EventRow {
            run,
            profile_id,
            step,
            step_index: owner.step_index,
            event_id: owner.event_id,
            host: self.host,
            device,
            plane: self.plane,
            line,
            plane_index: self.plane_index as i64,
            line_index: timeline.lines[event.line].0.index as i64,
            metadata_id: event.metadata_id,
            name: identity.name,
            display_name: identity.display_name,
            op_name: identity.op_name,
            op_type: identity.op_type,
            kind: self.kinds[kind as usize],
            offset_ps: event.offset_ps,
            duration_ps: event.duration_ps,
            num_occurrences: event.num_occurrences,
            start_ns: owner.start_ns,
            duration_ns,
            self_ns,
            depth: event.span.map(|_| placed.depth.into()),
            parent_event_id: (placed.parent_id != NONE).then_some(placed.parent_id.into()),
            tf_op_name: identity.tf_op_name,
            tf_op_type: identity.tf_op_type,
            hlo_op: identity.hlo_op,
            hlo_module: identity.hlo_module,
            hlo_category: identity.hlo_category,
            program_id: facts.get(Known::ProgramId, StatValue::bits),
            kernel_name: identity.kernel_name,
            correlation_id: facts.get(Known::Correlation, StatValue::bits),
            group_id: facts.get(Known::Group, StatValue::bits),
            flops: facts
                .get(Known::Flops, StatValue::quantity)
                .filter(|count| *count >= 0),
            bytes_accessed: facts
                .get(Known::BytesAccessed, StatValue::quantity)
                .filter(|count| *count >= 0),
            tensor_shapes: rows
                .strings
                .optional(facts.get(Known::Shape, StatValue::raw_text)),
            grid: details.grid.as_ref().map(|sizes| &sizes[..]),
            block: details.block.as_ref().map(|sizes| &sizes[..]),
            registers_per_thread: details.registers,
            shared_memory_bytes: details.shared_memory_bytes,
            occupancy_percent: details.occupancy_percent,
        });
        if context.wants_event_stats {
            for (stat, index) in event.stats.iter().zip(0..) {
                let cells = self.stat_names.cells(stat, &mut rows.strings);
                rows.tables.event_stats.push(stat_row!(
                    EventStatRow {
                        step: step,
                        event_id: owner.event_id
                    },
                    owner.keys,
                    index,
                    cells
                ));
            }
        }
        if identity.is_copy {
            rows.tables.transfers.push(TransferRow {
                run,
                profile_id,
                step,
                step_index: owner.step_index,
                exec_id: None,
                event_id: Some(owner.event_id),
                host: self.host,
                device,
                name: identity.op_name,
                direction: identity.direction,
                source_device: Sym::NULL,
                size_bytes: facts
                    .get(Known::MemcpyDetails, StatValue::text)
                    .and_then(|text| copy::size_bytes(&text)),
                start_ns: owner.start_ns,
                duration_ns,
            });
        }
        if matches!(
            timeline.named(event),
            Named::Allocation | Named::Deallocation
        ) && !timeline.is_derived
        {
            memory::push(context, timeline, event, placed.offset, &owner, rows);
        }
    }
}

/// The duration and self time of an aggregated event, or of one whose times cannot be true.
#[cold]
fn untimed_durations_ns(event: &Event<'_>, rows: &mut Rows) -> (Option<i64>, Option<i64>) {
    if event.num_occurrences.is_none() || event.duration_ps < 0 {
        rows.out_of_range("an event's start or duration");
    }
    let self_ps = event
        .facts
        .get(Known::SelfDuration, StatValue::quantity)
        .unwrap_or(event.duration_ps);
    [event.duration_ps, self_ps]
        .map(|time_ps| (time_ps >= 0).then(|| floor_ns(time_ps)))
        .into()
}
