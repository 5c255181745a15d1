//! When the ops that outlast their events were done.
//!
//! An op that XLA runs on a CPU can leave work to the thread pool, and an asynchronous op of
//! TensorFlow only starts its work. Either is done at a later event, whose `_c` is the op's `_p`.
//!
//! The thread that finishes an op of XLA wakes those who wait for it before it writes that event,
//! and on a busy machine can write it steps later. So no op is done later than its program's run.

use foldhash::HashMap;

use crate::formats::xspace::decode::{Event, Interval, KnownStat, NameClass, Timeline};

#[derive(Default)]
pub(crate) struct Completions {
    done_ns_by_link: HashMap<(i64, i64), i64>,
    /// The latest end of an event with each `run_id`.
    run_ends_ns: HashMap<i64, i64>,
    /// Whether waits for runs are recorded. If not, a run can outlast all its events.
    has_run_waits: bool,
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
        if let Some(run_id) = event.known.id(KnownStat::RunId) {
            self.has_run_waits |= timeline.name_class(event) == NameClass::RunWait;
            self.extend_run(run_id, timeline.time_ns(interval.end_ps));
        }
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

    #[inline]
    fn extend_run(&mut self, run_id: i64, end_ns: i64) {
        let latest_ns = self.run_ends_ns.entry(run_id).or_insert(end_ns);
        *latest_ns = end_ns.max(*latest_ns);
    }

    /// Takes in the notes of another timeline.
    pub(crate) fn merge(&mut self, other: Completions) {
        self.done_ns_by_link.extend(other.done_ns_by_link);
        self.has_run_waits |= other.has_run_waits;
        for (run_id, end_ns) in other.run_ends_ns {
            self.extend_run(run_id, end_ns);
        }
    }

    /// When an op was done, if that is after its event ended.
    #[inline(always)]
    pub(crate) fn done_ns(&self, timeline: &Timeline<'_>, op: &Event<'_>) -> Option<i64> {
        let mut done_ns = *self.done_ns_by_link.get(&link_of_op(op)?)?;
        if self.has_run_waits
            && let Some(run_end_ns) = op
                .known
                .id(KnownStat::RunId)
                .and_then(|id| self.run_ends_ns.get(&id))
        {
            done_ns = done_ns.min(*run_end_ns);
        }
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
