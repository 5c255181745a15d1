//! Pairs the host's calls, such as `cuLaunchKernel`, with the work that they queued on a device.
//!
//! Both have the same `correlation_id`, and the one on a host plane is the call (XLA,
//! `GetKernelEventType` in xla/tsl/profiler/utils/group_events.cc). The pairing serves two ends. A
//! kernel takes its names from the op around the call, and that op counts as a `launch`.

use super::label_cache::has_own_labels;
use crate::formats::timing::lookup::IdMap;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::timing::nesting::Launch;
use crate::formats::xspace::decode::{Event, EventAddress, KnownStat, Plane, PlaneRole, Timeline};

impl Launch {
    /// The device that the work was queued for, if that is known.
    pub(crate) fn device<'a>(self, planes: &'a [Plane<'_>]) -> Option<&'a str> {
        match self {
            Launch::ToPlane(plane_index) => planes[plane_index as usize].device.as_deref(),
            Launch::Nothing | Launch::ToUnknownDevice => None,
        }
    }
}

/// An op on the timeline that is being read.
#[derive(Clone, Copy)]
pub(crate) struct EnclosingOp {
    offset: u32,
    /// The position of its metadata, if that gives all of its names.
    shared_names: MaybeIndex,
}

impl EnclosingOp {
    #[inline(always)]
    pub(crate) fn new(event: &Event<'_>, offset: u32) -> EnclosingOp {
        let position = event.metadata_position.filter(|_| !has_own_labels(event));
        EnclosingOp {
            offset,
            shared_names: position.into(),
        }
    }
}

/// The host op that launched some work.
#[derive(Clone, Copy)]
pub(super) struct LaunchingOp {
    timeline_index: u32,
    op: EnclosingOp,
}

/// Launching ops that are equal in this have the same names: a timeline and an entry of metadata.
pub(super) type SharedNames = (u32, usize);

impl LaunchingOp {
    pub(super) fn address(self) -> EventAddress {
        EventAddress {
            timeline_index: self.timeline_index,
            offset: self.op.offset,
        }
    }

    /// `None` if it has names of its own.
    pub(super) fn shared_names(self) -> Option<SharedNames> {
        Some((self.timeline_index, self.op.shared_names.get()?))
    }
}

/// A call that the host made within an op.
struct CallInOp {
    correlation_id: i64,
    op: EnclosingOp,
}

/// What the first pass notes about launches on one timeline.
#[derive(Default)]
pub(crate) struct LaunchClues {
    /// The calls, if the timeline is a host's.
    calls: Vec<CallInOp>,
    /// The correlation ids of the work, if the timeline is a device's.
    work_ids: Vec<i64>,
}

impl LaunchClues {
    /// Notes an event, and returns whether it is a call that queues work for a device. `op` is
    /// the innermost op that is the event or encloses it.
    #[inline(always)]
    pub(crate) fn note(
        &mut self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        op: Option<EnclosingOp>,
    ) -> bool {
        let Some(correlation_id) = event.known.id(KnownStat::CorrelationId) else {
            return false;
        };
        if timeline.plane.role != PlaneRole::Host {
            self.work_ids.push(correlation_id);
            return false;
        }
        if let Some(op) = op {
            self.calls.push(CallInOp { correlation_id, op });
        }
        true
    }
}

/// Both ends of each launch, by correlation id. If an id is reused, the last use counts.
#[derive(Default)]
pub(crate) struct Launches {
    launching_ops: IdMap<LaunchingOp>,
    /// The position of the plane where the work ran.
    work_planes: IdMap<u32>,
}

impl Launches {
    /// Joins the clues of all timelines, of which there is one for each.
    pub(crate) fn resolve(timelines: &[Timeline<'_>], clues: Vec<LaunchClues>) -> Launches {
        let launching_ops = (0..).zip(&clues).flat_map(|(timeline_index, clues)| {
            let calls = clues.calls.iter();
            calls.map(move |call| {
                (
                    call.correlation_id,
                    LaunchingOp {
                        timeline_index,
                        op: call.op,
                    },
                )
            })
        });
        let work_planes = timelines.iter().zip(&clues).flat_map(|(timeline, clues)| {
            clues
                .work_ids
                .iter()
                .map(|id| (*id, timeline.plane_index as u32))
        });
        Launches {
            launching_ops: IdMap::new(launching_ops),
            work_planes: IdMap::new(work_planes),
        }
    }

    /// The host op that launched some work on a device.
    pub(super) fn launching_op(&self, work: &Event<'_>) -> Option<LaunchingOp> {
        let correlation_id = work.known.id(KnownStat::CorrelationId)?;
        self.launching_ops.get(correlation_id)
    }

    /// Where the work of a call went. That work may be missing from the file, and then the call's
    /// own `device_id` tells, or else the fact that only one GPU was used.
    pub(crate) fn launch_by(&self, call: &Event<'_>, planes: &[Plane<'_>]) -> Launch {
        if let Some(correlation_id) = call.known.id(KnownStat::CorrelationId)
            && let Some(plane_index) = self.work_planes.get(correlation_id)
        {
            return Launch::ToPlane(plane_index);
        }
        match addressed_gpu(call, planes).or_else(|| only_used_gpu(planes)) {
            Some(plane_index) => Launch::ToPlane(plane_index as u32),
            None => Launch::ToUnknownDevice,
        }
    }
}

/// The position of the plane of the GPU that a call names.
fn addressed_gpu(call: &Event<'_>, planes: &[Plane<'_>]) -> Option<usize> {
    let device = format!("GPU:{}", call.known.quantity(KnownStat::DeviceId)?);
    planes
        .iter()
        .position(|plane| plane.device.as_ref() == Some(&device))
}

/// The position of the GPU plane that has lines, if there is exactly one.
fn only_used_gpu(planes: &[Plane<'_>]) -> Option<usize> {
    let mut found = None;
    for (plane_index, plane) in planes.iter().enumerate() {
        if plane.role == PlaneRole::Gpu && !plane.lines.is_empty() {
            if found.is_some() {
                return None;
            }
            found = Some(plane_index);
        }
    }
    found
}
