//! Shares [`EventLabels`] among the events that must have the same ones.

use foldhash::HashMap;

use super::labels::EventLabels;
use super::launches::{LaunchingOp, SharedNames};
use super::names::OpNames;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::xspace::decode::{Event, KnownStat, Plane, PlaneRole, StatSet, Timeline};
use crate::formats::xspace::profile::Profile;
use crate::tables::Strings;

/// The stats whose values the rules for labels read.
const BY_VALUE: StatSet = StatSet::of(&[
    KnownStat::TfOp,
    KnownStat::HloOp,
    KnownStat::HloModule,
    KnownStat::HloCategory,
    KnownStat::ProgramId,
    KnownStat::Annotation,
    KnownStat::KernelType,
    KnownStat::Name,
    KnownStat::Prefix,
]);

/// The stats of which those rules only ask whether they are there.
const BY_PRESENCE: StatSet = StatSet::of(&[
    KnownStat::MemcpyDetails,
    KnownStat::MemsetDetails,
    KnownStat::CudaGraphId,
]);

/// Whether an event's labels can differ from those of others with its metadata.
#[inline(always)]
pub(super) fn has_own_labels(event: &Event<'_>) -> bool {
    event.known.has_any_own(BY_VALUE) || event.known.has_any_own(BY_PRESENCE)
}

/// What the events with one key share.
#[derive(Clone, Copy)]
enum Shared {
    /// A position in [`LabelCache::labels`].
    Labels(usize),
    /// They name no op, so their labels also depend on the op that launched each.
    TakenFromLaunch,
}

/// Labels also depend on the timeline's role and on whether it is derived, and they hold handles
/// into one chunk's text. So a cache serves one plane, one such class of line and one chunk.
pub(crate) struct LabelCache<'a> {
    labels: Vec<EventLabels>,
    /// For events that take all from their metadata. Each entry of the plane's event metadata has
    /// the position of its labels as a span, and then as an op.
    by_metadata: Vec<[MaybeIndex; 2]>,
    /// For launched work that takes the rest from the op that launched it. Each entry of the
    /// metadata has the latest such op, and the position of the labels that it gave.
    by_launch: Vec<Option<(SharedNames, usize)>>,
    /// For the others, by all that their labels depend on.
    by_key: HashMap<Vec<u8>, Shared>,
    /// Buffers for the current event.
    key: Vec<u8>,
    launching_op: Box<Event<'a>>,
}

impl<'a> LabelCache<'a> {
    pub(crate) fn new(plane: &Plane<'_>) -> LabelCache<'a> {
        LabelCache {
            labels: Vec::new(),
            by_metadata: vec![[MaybeIndex::NONE; 2]; plane.event_metadata.entries.len()],
            by_launch: Vec::new(),
            by_key: HashMap::default(),
            key: Vec::new(),
            launching_op: Box::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn labels(
        &mut self,
        profile: &Profile<'a>,
        timeline: &Timeline<'a>,
        event: &Event<'a>,
        is_op: bool,
        strings: &mut Strings,
    ) -> EventLabels {
        let known = &event.known;
        let is_launched =
            is_op && timeline.plane.role == PlaneRole::Gpu && known.has(KnownStat::CorrelationId);
        let work_out = || EventLabels::of(profile, timeline, event, is_op, strings);
        let metadata = event.metadata_position.filter(|_| !has_own_labels(event));
        if let Some(metadata) = metadata
            && !is_launched
        {
            let slot = &mut self.by_metadata[metadata][usize::from(is_op)];
            if slot.is_none() {
                *slot = MaybeIndex::new(self.labels.len());
                self.labels.push({ work_out }());
            }
            return self.labels[slot.get().unwrap_or_default()];
        }

        let launch = metadata.and_then(|metadata| {
            Some((
                metadata,
                profile.launches.launching_op(event)?.shared_names()?,
            ))
        });
        if let Some((metadata, names)) = launch
            && let Some(&Some((latest_names, position))) = self.by_launch.get(metadata)
            && latest_names == names
        {
            return self.labels[position];
        }
        let position =
            self.position_by_key(profile, timeline, event, (is_op, is_launched), work_out);
        if let Some((metadata, names)) = launch {
            self.by_launch.resize(self.by_metadata.len(), None);
            self.by_launch[metadata] = Some((names, position));
        }
        self.labels[position]
    }

    fn position_by_key(
        &mut self,
        profile: &Profile<'a>,
        timeline: &Timeline<'a>,
        event: &Event<'a>,
        (is_op, is_launched): (bool, bool),
        work_out: impl FnOnce() -> EventLabels,
    ) -> usize {
        self.key.clear();
        self.key.extend([is_op, is_launched].map(u8::from));
        append_key(event, &mut self.key);
        let mut shared = self.by_key.get(&self.key).copied();
        if shared.is_none() && is_launched && OpNames::of(timeline, event).framework_op.is_none() {
            shared = Some(Shared::TakenFromLaunch);
            self.by_key
                .insert(self.key.clone(), Shared::TakenFromLaunch);
        }
        if let Some(Shared::TakenFromLaunch) = shared {
            self.append_launching_op(profile, event);
            shared = self.by_key.get(&self.key).copied();
        }
        if let Some(Shared::Labels(position)) = shared {
            return position;
        }
        self.by_key
            .insert(self.key.clone(), Shared::Labels(self.labels.len()));
        self.labels.push(work_out());
        self.labels.len() - 1
    }

    fn append_launching_op(&mut self, profile: &Profile<'a>, event: &Event<'a>) {
        let address = profile
            .launches
            .launching_op(event)
            .map(LaunchingOp::address);
        match address.and_then(|address| profile.decode(address, &mut self.launching_op)) {
            Some(host) => {
                self.key.push(host.role as u8);
                self.key.extend_from_slice(&host.plane_index.to_le_bytes());
                append_key(&self.launching_op, &mut self.key);
            }
            None => self.key.push(u8::MAX),
        }
    }
}

/// All that an event's own names depend on, within its plane.
#[inline]
fn append_key(event: &Event<'_>, key: &mut Vec<u8>) {
    key.extend_from_slice(&event.metadata_id.to_le_bytes());
    event.known.append_own(BY_VALUE, BY_PRESENCE, key);
}
