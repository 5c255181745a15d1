//! What is worked out for each event from the events around it.

use foldhash::HashMap;

use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::timing::nesting::PlacedEvent;
use crate::tables::Kind;

#[derive(Debug, Clone, Copy)]
pub(super) struct Placement {
    pub kind: Kind,
    pub step_index: MaybeIndex,
    pub parent_id: MaybeIndex,
    pub depth: u32,
    pub self_ns: i64,
    /// The GPU that runs it, or that it launches work for.
    pub gpu: MaybeIndex,
    /// The `event_id` of the op that it is part of: the innermost around it or around its call.
    pub op_id: MaybeIndex,
    /// For GPU work, the `event_id` of the call that launched it.
    pub call_id: MaybeIndex,
}

impl Placement {
    pub(super) fn nest(&mut self, nested: &PlacedEvent) {
        self.parent_id = nested.parent_id;
        self.depth = nested.depth;
        self.self_ns = nested.self_ns;
    }
}

/// All three are by `event_id`.
pub(super) struct Placements {
    pub events: Vec<Placement>,
    /// For the events that FLOPs are credited to.
    pub flops: HashMap<usize, i64>,
    /// For collective kernels, the `event_id` of the host event that describes each.
    pub collective_notes: HashMap<usize, usize>,
}

impl Placements {
    pub(super) fn for_events(count: usize) -> Placements {
        let unplaced = Placement {
            kind: Kind::Span,
            step_index: MaybeIndex::NONE,
            parent_id: MaybeIndex::NONE,
            depth: 0,
            self_ns: 0,
            gpu: MaybeIndex::NONE,
            op_id: MaybeIndex::NONE,
            call_id: MaybeIndex::NONE,
        };
        Placements {
            events: vec![unplaced; count],
            flops: HashMap::default(),
            collective_notes: HashMap::default(),
        }
    }
}

/// The events of one sort that have begun and not ended, each with a value.
pub(super) struct Open<T>(Vec<(i64, T)>);

impl<T> Default for Open<T> {
    fn default() -> Open<T> {
        Open(Vec::new())
    }
}

impl<T: Copy> Open<T> {
    /// Forgets the events that have ended by `now_ps`, and gives the value of the innermost other.
    #[inline]
    pub(super) fn at(&mut self, now_ps: i64) -> Option<T> {
        while self.0.last().is_some_and(|(end_ps, _)| *end_ps <= now_ps) {
            self.0.pop();
        }
        self.0.last().map(|(_, value)| *value)
    }

    #[inline]
    pub(super) fn begin(&mut self, end_ps: i64, value: T) {
        self.0.push((end_ps, value));
    }
}
