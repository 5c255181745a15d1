//! Places the events of host threads: their kind, their step and their self time.

use foldhash::HashMap;

use super::meaning::{Meaning, Purpose, Role};
use super::placed::{Open, Placements};
use super::timeline::{Line, Timeline};
use crate::formats::timing::interval::Interval;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::timing::nesting::{Launch, Nesting, PlacedEvent};
use crate::formats::timing::windows::StepWindows;
use crate::tables::Kind;

/// How many events are placed before the settled ones are moved out.
const EVENTS_PER_BATCH: usize = 1 << 14;

/// A call that launched GPU work. All are `event_id`s.
#[derive(Debug, Clone, Copy)]
pub(super) struct Call {
    pub event_id: u32,
    /// The outermost op around it whose FLOPs are known.
    pub costed_op_id: MaybeIndex,
    pub collective_note_id: MaybeIndex,
}

/// By correlation.
pub(super) type Calls = HashMap<i64, Call>;

/// What a call launched.
#[derive(Clone, Copy)]
struct Launched {
    gpu: u32,
    blocks_the_call: bool,
}

pub(super) fn place(
    timeline: &Timeline,
    meanings: &[Meaning],
    windows: &StepWindows,
    placements: &mut Placements,
) -> Calls {
    let mut placer = Placer {
        timeline,
        meanings,
        windows,
        launched: launched_work(timeline, meanings),
        first_gpu: timeline
            .planes
            .iter()
            .filter_map(|plane| plane.gpu)
            .min()
            .unwrap_or(0),
        placements,
        calls: Calls::default(),
    };
    for line in timeline.threads() {
        placer.place_line(line);
    }
    placer.calls
}

fn launched_work(timeline: &Timeline, meanings: &[Meaning]) -> HashMap<i64, Launched> {
    let mut launched = HashMap::default();
    for line in timeline.streams() {
        for slice in &line.slices {
            let meaning = meanings[slice.description as usize];
            if let Some(correlation) = slice.link().filter(|_| meaning.role.is_gpu_work()) {
                let blocks_the_call = meaning.purpose == Purpose::BlockingCopy;
                launched.insert(
                    correlation,
                    Launched {
                        gpu: timeline.gpu_of(line, meaning),
                        blocks_the_call,
                    },
                );
            }
        }
    }
    launched
}

/// What is under way on a thread. The values are `event_id`s.
#[derive(Default)]
struct Surroundings {
    ops: Open<usize>,
    loading: Open<()>,
    compiling: Open<()>,
    costed_ops: Open<usize>,
    collective_notes: Open<usize>,
}

impl Surroundings {
    /// The kind of an event, but that an op may yet turn out to launch work.
    fn kind_of(&mut self, meaning: Meaning, start_ps: i64) -> Kind {
        let is_op = meaning.role == Role::Op && !meaning.is_range();
        match meaning.purpose {
            Purpose::Loading => Kind::Input,
            _ if is_op && self.loading.at(start_ps).is_some() => Kind::Input,
            Purpose::Collective => Kind::Collective,
            _ if is_op && self.compiling.at(start_ps).is_none() => Kind::Compute,
            _ => Kind::Span,
        }
    }

    fn enter(&mut self, event_id: usize, meaning: Meaning, interval: Interval) {
        let end_ps = interval.end_ps;
        if meaning.role == Role::Op && !meaning.is_range() {
            self.ops.begin(end_ps, event_id);
        }
        match meaning.purpose {
            Purpose::Loading => self.loading.begin(end_ps, ()),
            Purpose::Compiling => self.compiling.begin(end_ps, ()),
            // An outer `record_param_comms` with args says more than the `nccl:…` inside it.
            Purpose::CollectiveNote if self.collective_notes.at(interval.start_ps).is_none() => {
                self.collective_notes.begin(end_ps, event_id);
            }
            _ => {}
        }
    }
}

struct Placer<'a> {
    timeline: &'a Timeline,
    meanings: &'a [Meaning],
    windows: &'a StepWindows,
    /// By correlation.
    launched: HashMap<i64, Launched>,
    first_gpu: u32,
    placements: &'a mut Placements,
    calls: Calls,
}

impl Placer<'_> {
    fn place_line(&mut self, line: &Line) {
        let mut nesting = Nesting::default();
        let mut around = Surroundings::default();
        let mut nearby_step = 0;
        for (event_id, slice) in line.events() {
            let meaning = self.meanings[slice.description as usize];
            let interval = self.timeline.interval(slice);
            let kind = around.kind_of(meaning, interval.start_ps);
            let step_index =
                self.windows
                    .step_around_near(slice.start_ns, slice.start_ns + 1, &mut nearby_step);
            let placement = &mut self.placements.events[event_id];
            placement.kind = kind;
            placement.step_index = step_index.into();
            placement.op_id = around.ops.at(interval.start_ps).into();

            // An op's FLOPs include those of the ops that it calls.
            let costed_op_id = around.costed_ops.at(interval.start_ps);
            if let (Some(flops), Kind::Compute, None) = (meaning.flops, kind, costed_op_id) {
                around.costed_ops.begin(interval.end_ps, event_id);
                self.placements.flops.insert(event_id, flops);
            }
            around.enter(event_id, meaning, interval);

            let correlation = slice.link().filter(|_| meaning.role == Role::Call);
            let launched =
                correlation.and_then(|correlation| self.launched.get(&correlation).copied());
            let waits = meaning.purpose == Purpose::DeviceWait
                || launched.is_some_and(|it| it.blocks_the_call);
            let event = PlacedEvent {
                is_op: Some(kind != Kind::Span),
                ..PlacedEvent::alone(0, event_id as u32)
            };
            nesting.add(event, interval, waits, None);
            if meaning.role == Role::Call {
                nesting.mark_launch(
                    interval,
                    launched.map_or(Launch::ToUnknownDevice, |it| Launch::ToPlane(it.gpu)),
                );
            }
            if let Some((correlation, _)) = correlation.zip(launched) {
                self.calls.entry(correlation).or_insert(Call {
                    event_id: event_id as u32,
                    costed_op_id: costed_op_id.into(),
                    collective_note_id: around.collective_notes.at(interval.start_ps).into(),
                });
            }
            if (event_id + 1).is_multiple_of(EVENTS_PER_BATCH) {
                self.settle(&nesting.take_closed());
            }
        }
        self.settle(&nesting.finish());
    }

    fn settle(&mut self, nested_events: &[PlacedEvent]) {
        for nested in nested_events {
            let event_id = nested.event_id as usize;
            let placement = &mut self.placements.events[event_id];
            placement.nest(nested);
            let gpu = match nested.launch {
                Launch::ToPlane(gpu) => gpu,
                Launch::ToUnknownDevice => self.first_gpu,
                Launch::Nothing => continue,
            };
            if placement.kind == Kind::Compute {
                placement.kind = Kind::Launch;
                placement.gpu = MaybeIndex::new(gpu as usize);
                // The GPU does the arithmetic.
                self.placements.flops.remove(&event_id);
            }
        }
    }
}
