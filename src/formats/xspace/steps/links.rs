//! Links, by which an event on one timeline names the event on another that caused it.
//!
//! A link runs from a *producer* to a *consumer*. There are two sorts (XLA,
//! xla/tsl/profiler/utils/group_events.cc):
//!
//! - The producer's `_pt` and `_p`, a type and an id, equal the consumer's `_ct` and `_c`.
//! - A call on the host has the same `correlation_id` as the work that it queued on a device.

use crate::formats::xspace::decode::{Event, KnownStat, PlaneRole, Timeline};
use crate::formats::xspace::maybe_index::MaybeIndex;

/// A link's type and id, mixed into one number to keep producers small. Ids are unique only within
/// a type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LinkKey(u64);

impl LinkKey {
    /// The type given to correlation ids. XLA's own types are not negative.
    const CORRELATION_TYPE: i64 = -1;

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
    by_correlation.into_iter().chain(by_stats)
}

/// The link that ends at an event. If it has both sorts, the correlation counts.
#[inline]
pub(super) fn consumed_key(timeline: &Timeline<'_>, event: &Event<'_>) -> Option<LinkKey> {
    if timeline.plane.role != PlaneRole::Host
        && let Some(key) = LinkKey::from_correlation(event)
    {
        return Some(key);
    }
    LinkKey::from_stats(event, KnownStat::ConsumerType, KnownStat::ConsumerId)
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
        producers.sort_unstable();
        Producers { sorted: producers }
    }

    /// The producer at the other end of an event's link.
    ///
    /// Ids can be reused, so this is the latest producer with that key that starts no later than
    /// the consumer. If there is none, it is the first that starts after it.
    pub(super) fn find(&self, timeline: &Timeline<'_>, consumer: &Event<'_>) -> Option<&Producer> {
        let key = consumed_key(timeline, consumer)?;
        let start_ns = timeline.time_ns(consumer.interval?.start_ps);
        let split = self
            .sorted
            .partition_point(|producer| (producer.key, producer.start_ns) <= (key, start_ns));
        let (earlier, later) = self.sorted.split_at(split);
        if let Some(producer) = earlier.last()
            && producer.key == key
        {
            return Some(producer);
        }
        later.first().filter(|producer| producer.key == key)
    }
}
