//! Markers: the events that may say where a step begins and ends. `choice` picks among them.

use super::names::{NameRole, StepName};
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::xspace::decode::{Event, KnownStat, LineRole, Timeline};

/// Why an event may be a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MarkerSort {
    /// An event of a host thread with a `step_num`.
    Numbered,
    /// An event of a device's `Steps` line.
    DeviceStep,
    /// An event that the program marked with `_r`, or a step of Keras.
    Root,
    SessionRun,
    /// A call of a `tf.function`.
    TfCall,
    /// A call of a function under `jax.jit`.
    JitCall,
    /// A compiled program that a device ran.
    Module,
    /// It is none of those, but the user chose it.
    Other,
}

impl MarkerSort {
    /// `is_inside_op` says whether an op of its timeline encloses the event.
    #[inline]
    pub(super) fn of(
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        name: StepName,
        is_inside_op: bool,
    ) -> Option<MarkerSort> {
        let sort = match timeline.role {
            LineRole::Steps => Some(MarkerSort::DeviceStep),
            LineRole::Modules => Some(MarkerSort::Module),
            LineRole::HostThread => MarkerSort::on_host(timeline, event, name.role, is_inside_op),
            _ => None,
        };
        sort.or(name.is_chosen.then_some(MarkerSort::Other))
    }

    #[inline]
    fn on_host(
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        role: NameRole,
        is_inside_op: bool,
    ) -> Option<MarkerSort> {
        if event.known.quantity(KnownStat::StepNumber).is_some() {
            return Some(MarkerSort::Numbered);
        }
        let is_tf_call =
            role == NameRole::FunctionRun || event.known.has(KnownStat::TfFunctionCall);
        let root_level = event.known.quantity(KnownStat::RootLevel).unwrap_or(0);
        match role {
            NameRole::KerasStep => Some(MarkerSort::Root),
            NameRole::SessionRun => Some(MarkerSort::SessionRun),
            NameRole::JitCall => Some(MarkerSort::JitCall),
            NameRole::ExecutorRoot => None,
            // tf.data runs functions too, inside its stages or on threads of its own.
            _ if is_tf_call && (is_inside_op || timeline.is_tf_data_thread) => None,
            _ if is_tf_call => Some(MarkerSort::TfCall),
            _ if root_level > 0 => Some(MarkerSort::Root),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub(super) struct Marker<'a> {
    pub sort: MarkerSort,
    pub is_chosen: bool,
    pub name: &'a str,
    pub step_number: Option<i64>,
    pub group_id: Option<i64>,
    pub start_ns: i64,
    pub end_ns: i64,
    pub timeline_index: usize,
    /// `None` for a marker of the host.
    pub device_plane_index: Option<usize>,
    /// The innermost marker that encloses it on its timeline, which comes earlier in the list.
    pub outer: MaybeIndex,
}

impl Marker<'_> {
    /// The best number there is for the marker's step. A device's marker may have no `step_num`,
    /// but it usually has a `group_id`, or a number for a name.
    pub(super) fn best_number(&self) -> Option<i64> {
        self.step_number
            .or(self.group_id)
            .or_else(|| self.name.parse().ok())
    }
}

/// For each marker, the position of the innermost one around it that passes `test`.
pub(super) fn enclosing(
    markers: &[Marker<'_>],
    test: impl Fn(usize) -> bool,
) -> Vec<Option<usize>> {
    let mut found: Vec<Option<usize>> = Vec::with_capacity(markers.len());
    for marker in markers {
        found.push(match marker.outer.get() {
            Some(outer) if test(outer) => Some(outer),
            Some(outer) => found[outer],
            None => None,
        });
    }
    found
}

/// The positions of the markers that pass `test` and lie inside no other that does, in time order.
pub(super) fn outermost(markers: &[Marker<'_>], test: impl Fn(usize) -> bool) -> Vec<usize> {
    let outer = enclosing(markers, &test);
    let mut positions: Vec<usize> = (0..markers.len()).collect();
    positions.retain(|position| test(*position) && outer[*position].is_none());
    positions.sort_by_key(|position| markers[*position].start_ns);
    positions
}
