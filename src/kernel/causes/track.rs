//! Intervals that do not overlap, each with a value, and a cursor that walks through them.

use crate::kernel::sweep::Interval;

pub(super) struct Track<T>(Vec<(Interval, T)>);

impl Track<()> {
    /// The time that lies in any of `intervals`.
    pub(super) fn covering(intervals: impl IntoIterator<Item = Interval>) -> Track<()> {
        Track::of(intervals.into_iter().map(|time| (time, ())))
    }
}

impl<T: PartialEq> Track<T> {
    /// Where two overlap, the one that starts first holds.
    pub(super) fn of(spans: impl IntoIterator<Item = (Interval, T)>) -> Track<T> {
        let mut spans: Vec<_> = spans.into_iter().collect();
        spans.retain(|(time, _)| time.start_ns < time.end_ns);
        spans.sort_by_key(|(time, _)| time.start_ns);
        spans.dedup_by(|(next, next_value), (kept, kept_value)| {
            if next.start_ns <= kept.end_ns && next_value == kept_value {
                kept.end_ns = kept.end_ns.max(next.end_ns);
            }
            next.start_ns = next.start_ns.max(kept.end_ns);
            next.end_ns <= next.start_ns
        });
        Track(spans)
    }
}

impl<T> Track<T> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn times(&self) -> impl Iterator<Item = Interval> {
        self.0.iter().map(|(time, _)| *time)
    }

    pub(super) fn cursor(&self) -> Cursor<'_, T> {
        Cursor {
            spans: &self.0,
            position: 0,
        }
    }
}

/// It is quickest when asked about one time after another.
pub(super) struct Cursor<'a, T> {
    spans: &'a [(Interval, T)],
    /// Of the first span that ends after the time last asked about.
    position: usize,
}

impl<'a, T> Cursor<'a, T> {
    /// The span at `time_ns`. `until_ns` is lowered to when that answer stops holding.
    #[inline]
    pub(super) fn at(&mut self, time_ns: i64, until_ns: &mut i64) -> Option<&'a (Interval, T)> {
        self.seek(time_ns);
        let span = self.spans.get(self.position)?;
        let has_started = span.0.start_ns <= time_ns;
        let change_ns = match has_started {
            true => span.0.end_ns,
            false => span.0.start_ns,
        };
        *until_ns = change_ns.min(*until_ns);
        has_started.then_some(span)
    }

    /// The span at `time_ns`.
    pub(super) fn peek(&mut self, time_ns: i64) -> Option<&'a (Interval, T)> {
        let mut until_ns = i64::MAX;
        self.at(time_ns, &mut until_ns)
    }

    /// From the end of the last span before `time_ns` to the start of the next that has not ended.
    #[inline]
    pub(super) fn gap_around(&mut self, time_ns: i64) -> Interval {
        self.seek(time_ns);
        let before = self.position.checked_sub(1).map(|at| self.spans[at].0);
        let after = self.spans.get(self.position);
        Interval {
            start_ns: before.map_or(i64::MIN, |time| time.end_ns),
            end_ns: after.map_or(i64::MAX, |(time, _)| time.start_ns),
        }
    }

    #[inline]
    fn seek(&mut self, time_ns: i64) {
        let has_ended = |(time, _): &(Interval, T)| time.end_ns <= time_ns;
        if self.spans.get(self.position).is_some_and(has_ended) {
            self.position += 1;
        }
        let is_too_early = self.spans.get(self.position).is_some_and(has_ended);
        let is_too_late = self.position > 0 && !has_ended(&self.spans[self.position - 1]);
        if is_too_early || is_too_late {
            self.position = self.spans.partition_point(has_ended);
        }
    }
}

/// Says how much of any interval a track covers.
pub(super) struct Coverage(Vec<(Interval, i128)>);

impl Coverage {
    pub(super) fn of(track: &Track<()>) -> Coverage {
        let mut sum_ns = 0;
        let with_sum_before = |time: Interval| {
            let before_ns = sum_ns;
            sum_ns += i128::from(time.length_ns());
            (time, before_ns)
        };
        Coverage(track.times().map(with_sum_before).collect())
    }

    pub(super) fn within_ns(&self, time: Interval) -> i128 {
        self.before_ns(time.end_ns) - self.before_ns(time.start_ns)
    }

    fn before_ns(&self, time_ns: i64) -> i128 {
        let started_count = self.0.partition_point(|(time, _)| time.start_ns < time_ns);
        let last = self.0[..started_count].last();
        last.map_or(0, |(time, before_ns)| {
            before_ns + i128::from(time.end_ns.min(time_ns)) - i128::from(time.start_ns)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(start_ns: i64, end_ns: i64) -> Interval {
        Interval { start_ns, end_ns }
    }

    #[test]
    fn the_earlier_of_two_spans_holds_and_a_cursor_can_go_back() {
        let track = Track::of([(time(5, 20), 'b'), (time(0, 10), 'a'), (time(30, 40), 'c')]);
        let mut cursor = track.cursor();
        let mut ask = |time_ns| {
            let mut until_ns = 99;
            let value = cursor.at(time_ns, &mut until_ns).map(|(_, value)| *value);
            (value, until_ns)
        };
        assert_eq!(
            [35, 7, 10, 20, 40].map(&mut ask),
            [
                (Some('c'), 40),
                (Some('a'), 10),
                (Some('b'), 20),
                (None, 30),
                (None, 99)
            ]
        );
    }

    #[test]
    fn coverage_counts_what_overlaps_once() {
        let coverage = Coverage::of(&Track::covering([time(0, 10), time(5, 12), time(20, 30)]));
        assert_eq!(coverage.within_ns(time(2, 25)), 15);
        assert_eq!(coverage.within_ns(time(12, 20)), 0);
    }
}
