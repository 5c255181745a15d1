//! Places the events of GPU streams, and ties each to the host op that launched it.

use foldhash::HashMap;

use super::host::Calls;
use super::meaning::{Meaning, Purpose, Role};
use super::placed::Placements;
use super::timeline::Timeline;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::timing::nesting::{Nesting, PlacedEvent};
use crate::formats::timing::windows::StepWindows;
use crate::tables::Kind;

/// A piece of GPU work that an op with known FLOPs launched.
struct CostedWork {
    event_id: usize,
    duration_ps: i64,
}

pub(super) fn place(
    timeline: &Timeline,
    meanings: &[Meaning],
    windows: &StepWindows,
    calls: &Calls,
    placements: &mut Placements,
) {
    let mut work_by_costed_op: HashMap<usize, Vec<CostedWork>> = HashMap::default();
    for line in timeline.streams() {
        let mut nesting = Nesting::default();
        for (event_id, slice) in line.events() {
            let meaning = meanings[slice.description as usize];
            let mut placement = placements.events[event_id];
            placement.kind = kind_of(meaning);
            placement.gpu = MaybeIndex::new(timeline.gpu_of(line, meaning) as usize);

            let correlation = slice.link().filter(|_| meaning.role.is_gpu_work());
            match correlation.and_then(|correlation| calls.get(&correlation)) {
                // A GPU runs behind its host, often into the next step.
                Some(call) => {
                    let of_call = &placements.events[call.event_id as usize];
                    placement.step_index = of_call.step_index;
                    placement.op_id = of_call.op_id;
                    placement.call_id = MaybeIndex::new(call.event_id as usize);
                    if let (Kind::Compute, Some(op_id)) = (placement.kind, call.costed_op_id.get())
                    {
                        let work = CostedWork {
                            event_id,
                            duration_ps: slice.duration_ps,
                        };
                        work_by_costed_op.entry(op_id).or_default().push(work);
                    }
                    if let (Kind::Collective, Some(note_id)) =
                        (placement.kind, call.collective_note_id.get())
                    {
                        placements.collective_notes.insert(event_id, note_id);
                    }
                }
                None => {
                    placement.step_index = windows
                        .step_around(slice.start_ns, slice.start_ns + 1)
                        .into()
                }
            }
            placements.events[event_id] = placement;

            let event = PlacedEvent {
                is_op: Some(meaning.role.is_gpu_work()),
                ..PlacedEvent::alone(0, event_id as u32)
            };
            nesting.add(event, timeline.interval(slice), false, None);
        }
        for nested in nesting.finish() {
            placements.events[nested.event_id as usize].nest(&nested);
        }
    }

    for (op_id, work) in work_by_costed_op {
        if let Some(flops) = meanings[timeline.slice(op_id).description as usize].flops {
            credit_flops(flops, &work, placements);
        }
    }
}

fn kind_of(meaning: Meaning) -> Kind {
    match meaning.role {
        Role::GpuAnnotation => Kind::Duplicate,
        Role::Copy => Kind::Transfer,
        Role::Kernel if meaning.purpose == Purpose::Collective => Kind::Collective,
        Role::Kernel | Role::Memset => Kind::Compute,
        _ => Kind::Span,
    }
}

/// Credits the FLOPs of an op to the longest of its kernels, so that they count once.
///
/// The other kernels under the same name get 0, which makes their time count towards its rate.
/// Those of other ops inside, such as the addition of a bias, do work that was not counted.
fn credit_flops(flops: i64, work: &[CostedWork], placements: &mut Placements) {
    let Some(longest) = work.iter().max_by_key(|it| it.duration_ps) else {
        return;
    };
    let op_id = placements.events[longest.event_id].op_id;
    for other in work
        .iter()
        .filter(|it| placements.events[it.event_id].op_id == op_id)
    {
        placements.flops.insert(other.event_id, 0);
    }
    placements.flops.insert(longest.event_id, flops);
}
