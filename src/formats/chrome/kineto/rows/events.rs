//! The rows of `events`, and those of `transfers` that go with them.

use std::ops::Range;

use foldhash::HashMap;

use super::device_name;
use super::profile::{line_name, plane_name};
use crate::formats::chrome::kineto::Profile;
use crate::formats::chrome::kineto::collectives::Collective;
use crate::formats::chrome::kineto::meaning::{Meaning, Purpose, Role};
use crate::formats::chrome::kineto::scopes::Phase;
use crate::formats::chrome::kineto::timeline::Line;
use crate::formats::chrome::scan::description::{Description, Detail};
use crate::formats::chrome::scan::trace::Slice;
use crate::formats::chrome::text::json::Value;
use crate::formats::names::copy::Memcpy;
use crate::formats::names::op;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::tables::shared::TransferRow;
use crate::tables::xspace::EventRow;
use crate::tables::{Kind, Rows, Strings, Sym};

pub(super) fn push(profile: &Profile<'_>, event_ids: Range<usize>, rows: &mut Rows) {
    let mut writer = EventWriter {
        profile,
        kind_names: Kind::NAMES.map(|name| rows.strings.intern(name)),
        labels: HashMap::default(),
        places: HashMap::default(),
        devices: HashMap::default(),
    };
    let mut event_id = event_ids.start;
    while event_id < event_ids.end {
        let line = profile.timeline.line_of(event_id);
        let of_line = writer.line_columns(line, &mut rows.strings);
        for slice in line.slices[event_id - line.first_event_id..]
            .iter()
            .take(event_ids.end - event_id)
        {
            writer.push_event(event_id, slice, line, &of_line, rows);
            event_id += 1;
        }
    }
}

/// The columns that follow from a description.
#[derive(Clone, Copy)]
struct Labels {
    name: Sym,
    category: Sym,
    op_type: Sym,
    tensor_shapes: Sym,
    direction: Sym,
    copied_bytes: Option<i64>,
    grid: Option<[i64; 3]>,
    block: Option<[i64; 3]>,
    registers_per_thread: Option<i64>,
    shared_memory_bytes: Option<i64>,
    occupancy_percent: Option<f64>,
}

impl Labels {
    fn of(description: Description<'_>, meaning: Meaning, strings: &mut Strings) -> Labels {
        let name = description.text(Detail::Name);
        let copy =
            (meaning.role == Role::Copy).then(|| Memcpy::find(&name).unwrap_or(Memcpy::UNDIRECTED));
        let op_type = match (copy, meaning.role, meaning.purpose) {
            (Some(copy), ..) => copy.op_type,
            (_, _, Purpose::Loading) => op::DATA_LOADER,
            (_, Role::Op, _) | (_, Role::Annotation, Purpose::Collective)
                if !meaning.is_range() =>
            {
                &name
            }
            (_, Role::Memset, _) => "Memset",
            _ => "",
        };
        let of_kernel = |detail| match meaning.role {
            Role::Kernel => description.value(detail),
            _ => Value::Missing,
        };
        let sizes = |detail| {
            let sizes: Option<Vec<i64>> = of_kernel(detail)
                .elements()
                .iter()
                .map(|size| size.integer())
                .collect();
            sizes?.try_into().ok()
        };
        Labels {
            name: strings.non_empty(&*name),
            category: strings.non_empty(description.bytes(Detail::Category)),
            op_type: strings.non_empty(op_type),
            tensor_shapes: strings.non_empty(without_spacing(description.bytes(Detail::InputDims))),
            direction: strings.optional(copy.and_then(|copy| copy.direction)),
            copied_bytes: description
                .integer(Detail::CopiedBytes)
                .filter(|bytes| *bytes >= 0),
            grid: sizes(Detail::Grid),
            block: sizes(Detail::Block),
            registers_per_thread: of_kernel(Detail::RegistersPerThread).integer(),
            shared_memory_bytes: of_kernel(Detail::SharedMemoryBytes).integer(),
            occupancy_percent: of_kernel(Detail::OccupancyPercent)
                .parse()
                .filter(|it: &f64| it.is_finite()),
        }
    }
}

/// A list of numbers reads the same however the file was indented.
fn without_spacing(list: &[u8]) -> Vec<u8> {
    list.iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect()
}

/// The columns that follow from an event's place in the model.
#[derive(Clone, Copy)]
struct PlaceColumns {
    scope: Sym,
    source_file: Sym,
    source_line: Option<i64>,
    phase: Sym,
}

/// Holds handles into the text of one chunk of rows, so that what events share is interned once.
struct EventWriter<'a> {
    profile: &'a Profile<'a>,
    kind_names: [Sym; Kind::NAMES.len()],
    /// By description.
    labels: HashMap<u32, Labels>,
    /// By context.
    places: HashMap<u32, PlaceColumns>,
    devices: HashMap<Option<usize>, Sym>,
}

impl EventWriter<'_> {
    fn line_columns(&self, line: &Line, strings: &mut Strings) -> EventRow<'static> {
        let profile = self.profile;
        EventRow {
            run: strings.intern(profile.origin.run),
            profile_id: profile.profile_id,
            host: strings.intern(&profile.header.host),
            plane: strings.intern(plane_name(profile, line.plane_index)),
            line: strings.intern(line_name(profile, line)),
            plane_index: line.plane_index as i64,
            line_index: line.line_index as i64,
            ..EventRow::default()
        }
    }

    #[inline]
    fn push_event(
        &mut self,
        event_id: usize,
        slice: &Slice,
        line: &Line,
        of_line: &EventRow<'_>,
        rows: &mut Rows,
    ) {
        let profile = self.profile;
        let strings = &mut rows.strings;
        let placement = &profile.placements.events[event_id];
        let (kind, role) = (
            placement.kind,
            profile.meanings[slice.description as usize].role,
        );
        let own = self.labels(slice.description, strings);
        let launcher = placement.op_id.get().filter(|_| role.is_gpu_work());
        let op_description = launcher.map_or(slice.description, |op_id| {
            profile.timeline.slice(op_id).description
        });
        let op = if launcher.is_some() {
            self.labels(op_description, strings)
        } else {
            own
        };
        let op_type = if kind == Kind::Transfer {
            own.op_type
        } else {
            op.op_type
        };
        let place = self.place(placement.call_id.get().unwrap_or(event_id), strings);
        let step_index = placement.step_index.get();
        let offset_ps = slice.start_ps() - i128::from(line.slices[0].start_ns) * 1000;

        let mut row = EventRow {
            step: step_index.and_then(|index| profile.steps[index].number),
            step_index: step_index.map(|index| index as i64),
            event_id: event_id as i64,
            device: self.device(placement.gpu, strings),
            metadata_id: slice.description.into(),
            name: own.name,
            op_name: op.name,
            op_type,
            kind: self.kind_names[kind as usize],
            offset_ps: offset_ps.try_into().ok(),
            duration_ps: slice.duration_ps,
            start_ns: Some(slice.start_ns),
            duration_ns: Some(slice.duration_ns()),
            self_ns: Some(placement.self_ns),
            depth: Some(placement.depth.into()),
            parent_event_id: placement.parent_id.get().map(|id| id as i64),
            tf_op_name: place.scope,
            kernel_name: if role.is_gpu_work() {
                own.name
            } else {
                Sym::NULL
            },
            correlation_id: slice.link().filter(|_| role != Role::Op),
            flops: profile.placements.flops.get(&event_id).copied(),
            tensor_shapes: op.tensor_shapes,
            grid: own.grid.as_ref().map(|sizes| sizes.as_slice()),
            block: own.block.as_ref().map(|sizes| sizes.as_slice()),
            registers_per_thread: own.registers_per_thread,
            shared_memory_bytes: own.shared_memory_bytes,
            occupancy_percent: own.occupancy_percent,
            source_file: place.source_file,
            source_line: place.source_line,
            phase: place.phase,
            category: own.category,
            sequence_number: slice.link().filter(|_| role == Role::Op),
            ..*of_line
        };
        match kind {
            Kind::Collective => self.describe_collective(event_id, slice, &mut row, strings),
            Kind::Transfer => rows.tables.transfers.push(transfer_of(&row, &own)),
            _ => {}
        }
        rows.tables.events.push(row);
    }

    #[inline]
    fn labels(&mut self, description: u32, strings: &mut Strings) -> Labels {
        let profile = self.profile;
        *self.labels.entry(description).or_insert_with(|| {
            Labels::of(
                profile.trace.description(description),
                profile.meanings[description as usize],
                strings,
            )
        })
    }

    #[inline]
    fn device(&mut self, gpu: MaybeIndex, strings: &mut Strings) -> Sym {
        *self
            .devices
            .entry(gpu.get())
            .or_insert_with(|| strings.intern(device_name(gpu.get())))
    }

    /// `host_event_id` is the event itself, or for GPU work its call.
    #[inline]
    fn place(&mut self, host_event_id: usize, strings: &mut Strings) -> PlaceColumns {
        let profile = self.profile;
        let context_id = profile.contexts.id_of(host_event_id);
        *self.places.entry(context_id).or_insert_with(|| {
            let place = profile.contexts.place(context_id);
            PlaceColumns {
                scope: strings.non_empty(place.scope),
                source_file: strings.optional(place.source.map(|(file, _)| file)),
                source_line: place.source.map(|(_, line)| *line),
                phase: strings.optional(place.phase.map(|phase| match phase {
                    Phase::Forward => "forward",
                    Phase::Backward => "backward",
                })),
            }
        })
    }

    fn describe_collective(
        &self,
        event_id: usize,
        slice: &Slice,
        row: &mut EventRow<'_>,
        strings: &mut Strings,
    ) {
        let profile = self.profile;
        let note_id = profile.placements.collective_notes.get(&event_id);
        let note = note_id.map(|id| {
            profile
                .trace
                .description(profile.timeline.slice(*id).description)
        });
        let collective = Collective::of(profile.trace.description(slice.description), note);
        row.collective = strings.optional(collective.name);
        row.collective_bytes = collective.size_bytes;
        row.group_size = collective.group_size;
        row.process_group = strings.non_empty(collective.process_group);
    }
}

fn transfer_of(event: &EventRow<'_>, labels: &Labels) -> TransferRow<'static> {
    TransferRow {
        run: event.run,
        profile_id: event.profile_id,
        step: event.step,
        step_index: event.step_index,
        event_id: Some(event.event_id),
        host: event.host,
        device: event.device,
        name: event.op_name,
        direction: labels.direction,
        size_bytes: labels.copied_bytes,
        start_ns: event.start_ns,
        duration_ns: event.duration_ns,
        ..TransferRow::default()
    }
}
