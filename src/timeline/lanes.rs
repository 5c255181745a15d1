//! Spreads the spans of one track over lanes, so that no two spans on a lane overlap in part.
//!
//! A track is a thread, a stream or an executor. A viewer draws each lane as a stack of calls, so
//! a span may follow another there, or lie wholly inside it, but may not cross its end.

use std::collections::BTreeMap;
use std::ops::Range;

/// The lanes of one track.
#[derive(Default)]
pub(crate) struct Lanes {
    lanes: Vec<Lane>,
    /// The profile of the span that was placed last.
    profile_id: i64,
}

impl Lanes {
    /// Puts a span on the first lane with room, and returns that lane's position. If none has
    /// room, it adds a lane. With `may_nest`, there is also room inside an earlier span.
    ///
    /// Any order gives a valid layout. Few lanes are needed if the spans of a profile come
    /// together and in order of their start, with the longer first where two start at once.
    pub(crate) fn place(&mut self, profile_id: i64, span_ns: Range<i64>, may_nest: bool) -> usize {
        if profile_id != self.profile_id {
            self.profile_id = profile_id;
            for lane in &mut self.lanes {
                lane.end_profile();
            }
        }
        for (position, lane) in self.lanes.iter_mut().enumerate() {
            if lane.add_if_room(&span_ns, may_nest) {
                return position;
            }
        }
        let mut lane = Lane::default();
        lane.add_if_room(&span_ns, may_nest);
        self.lanes.push(lane);
        self.lanes.len() - 1
    }
}

#[derive(Default)]
struct Lane {
    /// The ends of the last span and of those that enclose it, outermost first.
    open_ends_ns: Vec<i64>,
    last_start_ns: i64,
    /// From the first start to the last end of the current profile's spans.
    extent_ns: Option<Range<i64>>,
    /// The extents of earlier profiles, as a map from start to end. Profiles can come in any
    /// order and can overlap, so a new one has to fit into a gap.
    taken_ns: BTreeMap<i64, i64>,
}

impl Lane {
    /// Returns whether the span was added.
    fn add_if_room(&mut self, span_ns: &Range<i64>, may_nest: bool) -> bool {
        let extent_ns = match &self.extent_ns {
            None => span_ns.clone(),
            // Spans that have ended are forgotten, so one that starts earlier cannot be checked.
            Some(_) if span_ns.start < self.last_start_ns => return false,
            Some(extent_ns) => extent_ns.start..extent_ns.end.max(span_ns.end),
        };
        if self.overlaps_earlier_profile(&extent_ns) {
            return false;
        }

        let open_count = self
            .open_ends_ns
            .partition_point(|end_ns| *end_ns > span_ns.start);
        if let Some(innermost_end_ns) = self.open_ends_ns[..open_count].last() {
            let fits_inside = may_nest && span_ns.end <= *innermost_end_ns;
            if !fits_inside {
                return false;
            }
        }

        self.open_ends_ns.truncate(open_count);
        self.open_ends_ns.push(span_ns.end);
        self.last_start_ns = span_ns.start;
        self.extent_ns = Some(extent_ns);
        true
    }

    fn overlaps_earlier_profile(&self, extent_ns: &Range<i64>) -> bool {
        // The taken extents do not overlap, so the last to start is also the last to end.
        let nearest = self.taken_ns.range(..extent_ns.end).next_back();
        nearest.is_some_and(|(_, end_ns)| *end_ns > extent_ns.start)
    }

    fn end_profile(&mut self) {
        self.open_ends_ns.clear();
        if let Some(extent_ns) = self.extent_ns.take()
            && !extent_ns.is_empty()
        {
            self.taken_ns.insert(extent_ns.start, extent_ns.end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each span comes with the id of its profile.
    fn place_all(spans: &[(i64, Range<i64>)], may_nest: bool) -> Vec<usize> {
        let mut lanes = Lanes::default();
        spans
            .iter()
            .map(|(profile_id, span_ns)| lanes.place(*profile_id, span_ns.clone(), may_nest))
            .collect()
    }

    #[test]
    fn only_spans_that_may_nest_share_a_lane_with_what_encloses_them() {
        let spans = [(1, 0..10), (1, 2..5), (1, 5..12), (1, 10..11)];
        assert_eq!(place_all(&spans, true), [0, 0, 1, 0]);
        assert_eq!(place_all(&spans, false), [0, 1, 1, 0]);
    }

    #[test]
    fn profiles_share_a_lane_in_any_order_unless_they_overlap() {
        let spans = [
            (1, 100..110),
            (2, 0..10),
            (3, 50..60),
            (4, 55..58),
            (5, 95..105),
        ];
        assert_eq!(place_all(&spans, true), [0, 0, 0, 1, 1]);
    }
}
