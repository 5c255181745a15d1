//! When the ops that outlast their events were done.
//!
//! An op that XLA runs on a CPU can leave work to the thread pool, and an asynchronous op of
//! TensorFlow only starts its work. Either is done at a later event, whose `_c` is the op's `_p`.

use foldhash::HashMap;

use crate::formats::xspace::decode::{Event, Interval, KnownStat, NameClass, Timeline};

#[derive(Default)]
pub(crate) struct Completions {
    done_ns_by_link: HashMap<(i64, i64), i64>,
    /// While a timeline is being read: the link of its latest op, and that op's end.
    latest_op: Option<((i64, i64), i64)>,
}

impl Completions {
    /// Notes an event in the first pass.
    #[inline(always)]
    pub(crate) fn note(
        &mut self,
        timeline: &Timeline<'_>,
        event: &Event<'_>,
        interval: Interval,
        is_op: bool,
    ) {
        if is_op {
            self.latest_op = link_of_op(event).map(|link| (link, interval.end_ps));
        } else if let NameClass::EndMarker | NameClass::AsyncDone = timeline.name_class(event)
            && let Some(link) = link(event, KnownStat::ConsumerType, KnownStat::ConsumerId)
        {
            // Most ops are done within their own events, and need no entry.
            let is_inside_op = self
                .latest_op
                .is_some_and(|(own, end_ps)| own == link && interval.start_ps <= end_ps);
            if !is_inside_op {
                let done_ns = timeline.time_ns(interval.start_ps);
                self.done_ns_by_link.insert(link, done_ns);
            }
        }
    }

    /// Takes in the notes of another timeline.
    pub(crate) fn merge(&mut self, other: Completions) {
        self.done_ns_by_link.extend(other.done_ns_by_link);
    }

    /// When an op was done, if that is after its event ended.
    #[inline(always)]
    pub(crate) fn done_ns(&self, timeline: &Timeline<'_>, op: &Event<'_>) -> Option<i64> {
        let done_ns = *self.done_ns_by_link.get(&link_of_op(op)?)?;
        (done_ns > timeline.time_ns(op.interval?.end_ps)).then_some(done_ns)
    }
}

#[inline(always)]
fn link_of_op(op: &Event<'_>) -> Option<(i64, i64)> {
    link(op, KnownStat::ProducerType, KnownStat::ProducerId)
}

#[inline(always)]
fn link(event: &Event<'_>, type_stat: KnownStat, id_stat: KnownStat) -> Option<(i64, i64)> {
    let id = event.known.id(id_stat)?;
    Some((event.known.id(type_stat).unwrap_or(0), id))
}
