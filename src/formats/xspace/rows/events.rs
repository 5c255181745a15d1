//! The rows of a chunk of events: one of `events` for each, and those of `event_stats`, `transfers`
//! and `allocations` that go with it.

use foldhash::HashMap;

use super::stats::{StatNames, stat_row};
use crate::formats::hlo::Instruction;
use crate::formats::names::category;
use crate::formats::names::copy;
use crate::formats::xspace::decode::{Event, KnownStat, NameClass, Timeline, floor_ns};
use crate::formats::xspace::ops::{
    self, EventLabels, KernelDetails, LabelCache, Launch, PlacedEvent,
};
use crate::formats::xspace::profile::{EventKeys, Profile};
use crate::formats::xspace::second_pass::Chunk;
use crate::formats::xspace::{memory, problems};
use crate::tables::shared::TransferRow;
use crate::tables::xspace::{EventRow, EventStatRow, EventStats};
use crate::tables::{Builder, Kind, Rows, Strings, Sym};

pub(crate) fn push_events(profile: &Profile<'_>, chunk: Chunk, rows: &mut Rows) {
    let mut previous_writer: Option<EventWriter<'_>> = None;
    for part in chunk {
        let timeline = &profile.timelines[part.timeline_index];
        let mut writer = match previous_writer {
            Some(writer) if writer.serves(timeline) => writer,
            _ => EventWriter::new(profile, timeline, &mut rows.strings),
        };
        writer.push_timeline(timeline, &part.events, rows);
        previous_writer = Some(writer);
    }
}

/// Writes the events of like timelines of one plane. It holds handles into the text of one chunk,
/// so that what those events share is interned only once.
struct EventWriter<'a> {
    profile: &'a Profile<'a>,
    first_timeline: &'a Timeline<'a>,
    wants_stats: bool,
    run: Sym,
    host: Sym,
    plane_name: Sym,
    device: Sym,
    kind_names: [Sym; Kind::NAMES.len()],
    label_cache: LabelCache<'a>,
    /// By their text, which a kernel repeats in every step.
    kernel_details: HashMap<&'a [u8], KernelDetails>,
    stat_names: StatNames<'a>,
    /// The latest of them, which saves hashing it where a stream runs kernels of one size.
    latest_details: (&'a [u8], KernelDetails),
    /// Where the last search for a step by time ended.
    near_step: usize,
    /// The device that the last launch was for, with its name.
    fed_device: (Launch, Sym),
}

impl<'a> EventWriter<'a> {
    fn new(
        profile: &'a Profile<'a>,
        timeline: &'a Timeline<'a>,
        strings: &mut Strings,
    ) -> EventWriter<'a> {
        let plane = timeline.plane;
        EventWriter {
            profile,
            first_timeline: timeline,
            wants_stats: profile.origin.wanted.has_table(EventStats::TABLE),
            run: profile.run(strings),
            host: strings.intern(profile.host),
            plane_name: strings.intern(plane.name),
            device: strings.optional(plane.device.as_ref()),
            kind_names: Kind::NAMES.map(|name| strings.intern(name)),
            label_cache: LabelCache::new(plane),
            kernel_details: HashMap::default(),
            stat_names: StatNames::new(plane),
            latest_details: Default::default(),
            near_step: 0,
            fed_device: (Launch::Nothing, Sym::NULL),
        }
    }

    /// Whether the handles and cached labels also hold for this timeline.
    fn serves(&self, timeline: &Timeline<'_>) -> bool {
        timeline.plane_index == self.first_timeline.plane_index
            && timeline.role == self.first_timeline.role
            && timeline.is_derived == self.first_timeline.is_derived
    }

    fn push_timeline(&mut self, timeline: &Timeline<'a>, events: &[PlacedEvent], rows: &mut Rows) {
        let line_names: Vec<Sym> = timeline
            .members
            .iter()
            .map(|member| rows.strings.intern(member.line.label()))
            .collect();
        let mut event = Event::default();
        for placed in events {
            if timeline
                .decode_with_stats(placed.offset, &mut event)
                .is_ok()
            {
                self.push_event(timeline, &event, placed, line_names[event.member], rows);
            } else {
                // The first pass takes such events out, but it does not always run.
                let problem = problems::malformed_event(self.profile, timeline, placed.offset);
                rows.problems.push(problem);
            }
        }
    }

    #[inline(always)]
    fn push_event(
        &mut self,
        timeline: &Timeline<'a>,
        event: &Event<'a>,
        placed: &PlacedEvent,
        line_name: Sym,
        rows: &mut Rows,
    ) {
        let profile = self.profile;
        let known = &event.known;
        // Without the first pass, only the columns that a device's line decides are wanted.
        let is_op = placed
            .is_op
            .unwrap_or_else(|| ops::is_device_op(timeline, event));
        let labels = self
            .label_cache
            .labels(profile, timeline, event, is_op, &mut rows.strings);
        let keys = self.keys(timeline, event, placed, labels.kind.is_op());
        let mut durations = Durations::of(event, placed, rows);
        let mut done_ns = profile
            .completions
            .done_ns(timeline, event)
            .filter(|_| is_op);
        if timeline.name_class(event) == NameClass::AsyncStart
            && let Some((done_ns, start_ns)) = done_ns.take().zip(keys.start_ns)
        {
            // As in StepStats, an asynchronous op lasts until it is done.
            durations.total_ns = done_ns.checked_sub(start_ns);
            durations.self_ns = durations.total_ns;
        }
        let kind = ops::in_place(labels.kind, placed);
        let device = if kind == Kind::Launch {
            if self.fed_device.0 != placed.launch {
                let name = placed.launch.device(&profile.space.planes);
                self.fed_device = (placed.launch, rows.strings.optional(name));
            }
            self.fed_device.1
        } else {
            self.device
        };
        let details = self.kernel_details(event, &labels);
        let instruction = labels.instruction.map(|at| profile.programs.get(at).1);
        let cost = Cost::of(event, instruction.filter(|_| kind == Kind::Compute), || {
            profile.executions.is_continued_at(placed.offset)
        });

        rows.tables.events.push(EventRow {
            run: keys.run,
            profile_id: keys.profile_id,
            step: keys.step,
            step_index: keys.step_index,
            event_id: keys.event_id,
            host: keys.host,
            device,
            plane: self.plane_name,
            line: line_name,
            plane_index: timeline.plane_index as i64,
            line_index: timeline.members[event.member].line.index as i64,
            metadata_id: event.metadata_id,
            name: labels.name,
            display_name: labels.display_name,
            op_name: labels.op_name,
            op_type: labels.op_type,
            kind: self.kind_names[kind as usize],
            offset_ps: event.offset_ps,
            duration_ps: event.duration_ps,
            num_occurrences: event.num_occurrences,
            start_ns: keys.start_ns,
            duration_ns: durations.total_ns,
            self_ns: durations.self_ns,
            depth: event.interval.map(|_| i64::from(placed.depth)),
            parent_event_id: placed.parent_id.get().map(|id| id as i64),
            tf_op_name: labels.tf_op_name,
            tf_op_type: labels.tf_op_type,
            hlo_op: labels.hlo_op,
            hlo_module: labels.hlo_module,
            hlo_category: labels.hlo_category,
            program_id: known.id(KnownStat::ProgramId),
            kernel_name: labels.kernel_name,
            correlation_id: known.id(KnownStat::CorrelationId),
            group_id: known.id(KnownStat::GroupId),
            flops: cost.flops,
            bytes_accessed: cost.bytes_accessed,
            tensor_shapes: rows.strings.optional(known.raw_text(KnownStat::Shape)),
            grid: details.grid.as_ref().map(|sizes| sizes.as_slice()),
            block: details.block.as_ref().map(|sizes| sizes.as_slice()),
            registers_per_thread: details.registers_per_thread,
            shared_memory_bytes: details.shared_memory_bytes,
            occupancy_percent: details.occupancy_percent,
            done_ns,
            source_file: labels.source_file,
            source_line: instruction.and_then(|it| it.user_place?.line),
            phase: labels.phase,
            category: rows.strings.optional(
                known
                    .raw_text(KnownStat::TfFunctionCall)
                    .map(category::of_tf_function),
            ),
            collective: labels.collective,
            collective_bytes: instruction
                .filter(|_| kind == Kind::Collective)
                .and_then(|it| it.collective_bytes),
            group_size: instruction
                .filter(|_| kind == Kind::Collective)
                .and_then(|it| it.group_size),
            process_group: Sym::NULL,
            sequence_number: None,
        });
        if self.wants_stats {
            self.push_stats(event, &keys, rows);
        }
        if labels.is_copy {
            push_transfer(event, &keys, &labels, device, durations.total_ns, rows);
        }
        if timeline.name_class(event).is_allocator_event() && !timeline.is_derived {
            memory::push_row(profile, timeline, event, placed.offset, &keys, rows);
        }
    }

    #[inline(always)]
    fn keys(
        &mut self,
        timeline: &Timeline<'a>,
        event: &Event<'a>,
        placed: &PlacedEvent,
        is_op: bool,
    ) -> EventKeys {
        let steps = &self.profile.steps;
        let step_index = steps.step_index(
            timeline,
            event,
            placed.linked_step,
            is_op,
            &mut self.near_step,
        );
        EventKeys {
            run: self.run,
            profile_id: self.profile.id,
            step: step_index.and_then(|index| steps.step_number(index)),
            step_index: step_index.map(|index| index as i64),
            event_id: i64::from(placed.event_id),
            host: self.host,
            start_ns: event
                .interval
                .map(|interval| timeline.time_ns(interval.start_ps)),
        }
    }

    /// A call on the host can have `kernel_details` too, but in some files those are garbage. So
    /// only a kernel's own are read.
    #[inline(always)]
    fn kernel_details(&mut self, event: &Event<'a>, labels: &EventLabels) -> KernelDetails {
        if labels.kernel_name != Sym::NULL
            && let Some(text) = event.known.raw_text(KnownStat::KernelDetails)
        {
            let parse = || KernelDetails::parse(&String::from_utf8_lossy(text));
            if self.latest_details.0 != text {
                self.latest_details =
                    (text, *self.kernel_details.entry(text).or_insert_with(parse));
            }
            return self.latest_details.1;
        }
        KernelDetails::default()
    }

    #[inline(always)]
    fn push_stats(&mut self, event: &Event<'a>, keys: &EventKeys, rows: &mut Rows) {
        for (stat_index, stat) in event.stats.iter().enumerate() {
            let columns = self.stat_names.columns(stat_index, stat, &mut rows.strings);
            rows.tables.event_stats.push(stat_row!(EventStatRow {
                run: keys.run,
                profile_id: keys.profile_id,
                step: keys.step,
                event_id: keys.event_id,
                ..columns
            }));
        }
    }
}

#[inline(always)]
fn push_transfer(
    event: &Event<'_>,
    keys: &EventKeys,
    labels: &EventLabels,
    device: Sym,
    duration_ns: Option<i64>,
    rows: &mut Rows,
) {
    let details = event.known.text(KnownStat::MemcpyDetails);
    rows.tables.transfers.push(TransferRow {
        run: keys.run,
        profile_id: keys.profile_id,
        step: keys.step,
        step_index: keys.step_index,
        exec_id: None,
        event_id: Some(keys.event_id),
        host: keys.host,
        device,
        name: labels.op_name,
        direction: labels.direction,
        source_device: Sym::NULL,
        size_bytes: details.as_deref().and_then(copy::size_bytes),
        start_ns: keys.start_ns,
        duration_ns,
    });
}

/// The columns `flops` and `bytes_accessed`.
struct Cost {
    flops: Option<i64>,
    bytes_accessed: Option<i64>,
}

impl Cost {
    /// Only a TPU records costs. Elsewhere they are the instruction's, once for each execution.
    #[inline(always)]
    fn of(
        event: &Event<'_>,
        instruction: Option<&Instruction>,
        is_continuation: impl FnOnce() -> bool,
    ) -> Cost {
        let recorded = Cost {
            flops: event.known.non_negative(KnownStat::Flops),
            bytes_accessed: event.known.non_negative(KnownStat::BytesAccessed),
        };
        let is_recorded = recorded.flops.is_some() || recorded.bytes_accessed.is_some();
        let Some(instruction) = instruction.filter(|it| !is_recorded && it.flops.is_some()) else {
            return recorded;
        };
        let execution_count = i64::from(!is_continuation());
        Cost {
            flops: instruction.flops.map(|flops| flops * execution_count),
            bytes_accessed: instruction
                .bytes_accessed
                .map(|bytes| bytes * execution_count),
        }
    }
}

/// The columns `duration_ns` and `self_ns`.
struct Durations {
    total_ns: Option<i64>,
    self_ns: Option<i64>,
}

impl Durations {
    #[inline(always)]
    fn of(event: &Event<'_>, placed: &PlacedEvent, rows: &mut Rows) -> Durations {
        match event.interval {
            Some(interval) => Durations {
                total_ns: Some(interval.duration_ns()),
                self_ns: Some(placed.self_ns),
            },
            None => Durations::of_untimed(event, rows),
        }
    }

    /// For an aggregated event, or for one whose times cannot be true. Neither takes part in
    /// nesting, so its self time is the one that it records, or else all of its duration.
    #[cold]
    fn of_untimed(event: &Event<'_>, rows: &mut Rows) -> Durations {
        report_impossible_times(event, rows);
        let total_ps = event.duration_ps;
        let recorded_self_ps = event.known.quantity(KnownStat::SelfDurationPs);
        let self_ps = recorded_self_ps.unwrap_or(total_ps);
        Durations {
            total_ns: (total_ps >= 0).then(|| floor_ns(total_ps)),
            self_ns: (self_ps >= 0).then(|| floor_ns(self_ps)),
        }
    }
}

/// For an event that has no place in time. That is only right if it is an aggregate.
#[cold]
pub(super) fn report_impossible_times(event: &Event<'_>, rows: &mut Rows) {
    let is_sound_aggregate = event.num_occurrences.is_some() && event.duration_ps >= 0;
    if !is_sound_aggregate {
        rows.out_of_range("an event's start or duration");
    }
}
