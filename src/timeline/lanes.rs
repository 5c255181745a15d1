//! Spreads the spans of one track over lanes, so that no lane has two that cross.

use std::collections::BTreeMap;

#[derive(Default)]
struct Lane {
    /// Ends of the spans that are still open, outermost first.
    open_ends_ns: Vec<i64>,
    last_start_ns: i64,
    /// What the current profile covers.
    extent_ns: Option<(i64, i64)>,
    /// What other profiles cover, as ends by start. Profiles can come in any order, and can overlap.
    taken_ns: BTreeMap<i64, i64>,
}

impl Lane {
    fn accept(&mut self, start_ns: i64, end_ns: i64, may_nest: bool) -> bool {
        if self.extent_ns.is_some() && start_ns < self.last_start_ns {
            return false;
        }
        let extent_ns = self.extent_ns.map_or((start_ns, end_ns), |(first, last)| {
            (first, last.max(end_ns))
        });
        let is_taken = self
            .taken_ns
            .range(..extent_ns.1)
            .next_back()
            .is_some_and(|(_, end)| *end > extent_ns.0);
        let still_open = self
            .open_ends_ns
            .iter()
            .take_while(|end| **end > start_ns)
            .count();
        let crosses = self.open_ends_ns[..still_open]
            .last()
            .is_some_and(|end| !may_nest || end_ns > *end);
        if is_taken || crosses {
            return false;
        }
        self.open_ends_ns.truncate(still_open);
        self.open_ends_ns.push(end_ns);
        (self.last_start_ns, self.extent_ns) = (start_ns, Some(extent_ns));
        true
    }
}

#[derive(Default)]
pub(crate) struct Lanes {
    lanes: Vec<Lane>,
    profile_id: i64,
}

impl Lanes {
    /// The first lane with room. Few are needed if a profile's spans come by start, the longest first.
    pub(crate) fn place(
        &mut self,
        profile_id: i64,
        start_ns: i64,
        end_ns: i64,
        may_nest: bool,
    ) -> usize {
        if std::mem::replace(&mut self.profile_id, profile_id) != profile_id {
            for lane in &mut self.lanes {
                lane.open_ends_ns.clear();
                lane.taken_ns
                    .extend(lane.extent_ns.take().filter(|(start, end)| start < end));
            }
        }
        self.lanes
            .iter_mut()
            .position(|lane| lane.accept(start_ns, end_ns, may_nest))
            .unwrap_or_else(|| {
                let mut lane = Lane::default();
                lane.accept(start_ns, end_ns, may_nest);
                self.lanes.push(lane);
                self.lanes.len() - 1
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place_all(spans: &[(i64, i64, i64)], may_nest: bool) -> Vec<usize> {
        let mut lanes = Lanes::default();
        spans
            .iter()
            .map(|(profile_id, start, end)| lanes.place(*profile_id, *start, *end, may_nest))
            .collect()
    }

    #[test]
    fn only_spans_that_may_nest_share_a_lane_with_what_encloses_them() {
        let spans = [(1, 0, 10), (1, 2, 5), (1, 5, 12), (1, 10, 11)];
        assert_eq!(place_all(&spans, true), [0, 0, 1, 0]);
        assert_eq!(place_all(&spans, false), [0, 1, 1, 0]);
    }

    #[test]
    fn profiles_share_a_lane_in_any_order_unless_they_overlap() {
        assert_eq!(
            place_all(
                &[
                    (1, 100, 110),
                    (2, 0, 10),
                    (3, 50, 60),
                    (4, 55, 58),
                    (5, 95, 105)
                ],
                true
            ),
            [0, 0, 0, 1, 1]
        );
    }
}
