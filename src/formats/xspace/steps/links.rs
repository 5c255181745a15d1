//! Links, by which an event on one timeline names the event on another that caused it.
//!
//! A link runs from a *producer* to a *consumer*. The first three sorts are XProf's (XLA,
//! group_events.cc and preprocess_xplane.cc in xla/tsl/profiler/utils):
//!
//! - The producer's `_pt` and `_p`, a type and an id, equal the consumer's `_ct` and `_c`.
//! - A call on the host has the same `correlation_id` as the work that it queued on a device.
//! - A host's `DoEnqueueProgram` has the same chip, queue, core type and `run_id` as a TPU's module.
//! - An op that XLA ran on a CPU has the `run_id` that `cpu_runs` has found for a launch.

use crate::formats::timing::lookup::partition_point_near;
use crate::formats::timing::maybe_index::MaybeIndex;
use crate::formats::xspace::decode::{Event, KnownStat, LineRole, NameClass, PlaneRole, Timeline};
use crate::hash;

/// A link's type and id, mixed into one number to keep producers small. Ids are unique only within
/// a type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LinkKey(u64);

impl LinkKey {
    /// The types of the links that record none. XLA's own types are not negative.
    const CORRELATION_TYPE: i64 = -1;
    const TPU_RUN_TYPE: i64 = -2;
    const CPU_RUN_TYPE: i64 = -3;

    /// A TPU records only these bits of the host's `run_id` (XLA, `kRunIdMask` in
    /// xla/tsl/profiler/utils/preprocess_xplane.h).
    const TPU_RUN_ID_MASK: i64 = (1 << 27) - 1;

    /// 2^64 divided by the golden ratio, whose multiples put the ids of small types far apart.
    const TYPE_STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

    fn new(link_type: i64, id: i64) -> LinkKey {
        let first_key_of_type = (link_type as u64).wrapping_mul(LinkKey::TYPE_STRIDE);
        LinkKey(first_key_of_type.wrapping_add(id as u64))
    }

    #[inline]
    fn from_correlation(event: &Event<'_>) -> Option<LinkKey> {
        let id = event.known.id(KnownStat::CorrelationId)?;
        Some(LinkKey::new(LinkKey::CORRELATION_TYPE, id))
    }

    #[inline]
    fn from_stats(event: &Event<'_>, type_stat: KnownStat, id_stat: KnownStat) -> Option<LinkKey> {
        let id = event.known.id(id_stat)?;
        Some(LinkKey::new(event.known.id(type_stat).unwrap_or(0), id))
    }

    fn from_tpu_run(event: &Event<'_>, chip: i64) -> Option<LinkKey> {
        let run_id = event.known.id(KnownStat::RunId)? & LinkKey::TPU_RUN_ID_MASK;
        let queue_id = event.known.id(KnownStat::QueueId)?;
        let core_type = event.known.id(KnownStat::CoreType).unwrap_or(0);
        let parts = [queue_id, core_type, run_id].map(|part| part as u64);
        let id = parts.into_iter().fold(chip as u64, hash::of_pair);
        Some(LinkKey::new(LinkKey::TPU_RUN_TYPE, id as i64))
    }

    pub(super) fn of_cpu_run(run_id: i64) -> LinkKey {
        LinkKey::new(LinkKey::CPU_RUN_TYPE, run_id)
    }
}

/// The links that start at an event.
#[inline]
pub(super) fn produced_keys(
    timeline: &Timeline<'_>,
    event: &Event<'_>,
) -> impl Iterator<Item = LinkKey> + use<> {
    let by_correlation = match timeline.plane.role {
        PlaneRole::Host => LinkKey::from_correlation(event),
        _ => None,
    };
    let by_stats = LinkKey::from_stats(event, KnownStat::ProducerType, KnownStat::ProducerId);
    let by_tpu_run = tpu_launch_key(timeline, event);
    by_correlation.into_iter().chain(by_stats).chain(by_tpu_run)
}

#[inline]
fn tpu_launch_key(timeline: &Timeline<'_>, event: &Event<'_>) -> Option<LinkKey> {
    if !event.known.has(KnownStat::QueueId) || timeline.name(event) != "DoEnqueueProgram" {
        return None;
    }
    LinkKey::from_tpu_run(event, event.known.id(KnownStat::DeviceOrdinal)?)
}

#[inline]
fn tpu_module_key(timeline: &Timeline<'_>, event: &Event<'_>) -> Option<LinkKey> {
    if timeline.role != LineRole::Modules {
        return None;
    }
    let after_type = timeline.plane.device.as_deref()?.strip_prefix("TPU:")?;
    let chip = after_type.split(' ').next()?.parse().ok()?;
    LinkKey::from_tpu_run(event, chip)
}

/// The `run_id` of an op that XLA ran on a CPU, or of the wait for such ops.
#[inline]
pub(super) fn cpu_run_id(timeline: &Timeline<'_>, event: &Event<'_>) -> Option<i64> {
    let is_of_run =
        event.known.has(KnownStat::HloOp) || timeline.name_class(event) == NameClass::RunWait;
    if timeline.role != LineRole::HostThread || !is_of_run {
        return None;
    }
    event.known.id(KnownStat::RunId)
}

/// The link that ends at an event. If it has several, the first that is tried here counts.
#[inline]
pub(super) fn consumed_key(timeline: &Timeline<'_>, event: &Event<'_>) -> Option<LinkKey> {
    if timeline.plane.role != PlaneRole::Host
        && let Some(key) = LinkKey::from_correlation(event)
    {
        return Some(key);
    }
    LinkKey::from_stats(event, KnownStat::ConsumerType, KnownStat::ConsumerId)
        .or_else(|| tpu_module_key(timeline, event))
        .or_else(|| cpu_run_id(timeline, event).map(LinkKey::of_cpu_run))
}

/// The start of a link. Producers sort by key and then by time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Producer {
    pub key: LinkKey,
    pub start_ns: i64,
    /// The node that knows the producer's step.
    pub node: MaybeIndex,
}

/// The producers of all timelines, ready to be looked up.
pub(super) struct Producers {
    sorted: Vec<Producer>,
}

impl Producers {
    pub(super) fn new(mut producers: Vec<Producer>) -> Producers {
        // Each timeline's are nearly in order already, and the stable sort only merges such runs.
        producers.sort();
        Producers { sorted: producers }
    }

    /// The producer at the other end of an event's link.
    ///
    /// Ids can be reused, so this is the latest producer with that key that starts no later than
    /// the consumer. If there is none, it is the first that starts after it. `near` is as for
    /// [`partition_point_near`].
    pub(super) fn find(
        &self,
        timeline: &Timeline<'_>,
        consumer: &Event<'_>,
        near: &mut usize,
    ) -> Option<&Producer> {
        let key = consumed_key(timeline, consumer)?;
        let start_ns = timeline.time_ns(consumer.interval?.start_ps);
        *near = self.guess_place(key, *near).unwrap_or(*near);
        let split = partition_point_near(&self.sorted, near, |producer| {
            (producer.key, producer.start_ns) <= (key, start_ns)
        });
        let (earlier, later) = self.sorted.split_at(split);
        if let Some(producer) = earlier.last()
            && producer.key == key
        {
            return Some(producer);
        }
        later.first().filter(|producer| producer.key == key)
    }

    /// A tracer numbers its calls in turn, so two keys tend to be as far apart as their places. That
    /// spares a search through the calls for all the other streams.
    fn guess_place(&self, key: LinkKey, near: usize) -> Option<usize> {
        let distance = key.0.wrapping_sub(self.sorted.get(near)?.key.0);
        let guess = near.wrapping_add(distance as usize);
        (self.sorted.get(guess)?.key == key).then_some(guess)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sorted.is_empty()
    }
}
