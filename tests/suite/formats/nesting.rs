//! Depth, parent and self time, against a count of every nanosecond.

use std::collections::BTreeMap;

use proptest::prelude::*;
use prost::Message;
use steplake::InputType;

use super::Tables;
use crate::support::proto::profiler::{
    XEvent, XEventMetadata, XLine, XPlane, XSpace, x_event::Data,
};
use crate::support::{rows, seeded, session_on_bytes};

const SPAN: i64 = 1;
const OP: i64 = 2;

#[derive(Debug, Clone, Copy)]
struct Timed {
    metadata_id: i64,
    start_ps: i64,
    end_ps: i64,
}

fn space(lines: &[Vec<Timed>]) -> Vec<u8> {
    let event = |it: &Timed| XEvent {
        metadata_id: it.metadata_id,
        data: Some(Data::OffsetPs(it.start_ps)),
        duration_ps: it.end_ps - it.start_ps,
        stats: Vec::new(),
    };
    let line = |(events, id): (&Vec<Timed>, i64)| XLine {
        id,
        events: events.iter().map(event).collect(),
        ..XLine::default()
    };
    let named = |(id, name): (i64, &str)| {
        (
            id,
            XEventMetadata {
                id,
                name: name.into(),
                ..XEventMetadata::default()
            },
        )
    };
    let event_metadata = BTreeMap::from([(SPAN, "wrapper"), (OP, "a:Add")].map(named));
    let plane = XPlane {
        name: "/host:CPU".into(),
        lines: lines.iter().zip(1..).map(line).collect(),
        event_metadata,
        ..XPlane::default()
    };
    XSpace {
        planes: vec![plane],
        ..XSpace::default()
    }
    .encode_to_vec()
}

/// In no order, overlapping in every way, with many shared ends and some before zero.
fn line() -> impl Strategy<Value = Vec<Timed>> {
    let time_ps = || prop_oneof![(0..12_i64).prop_map(|tick| tick * 5000), 0..60_000_i64];
    let event = (SPAN..=OP, time_ps(), time_ps()).prop_map(|(metadata_id, a, b)| Timed {
        metadata_id,
        start_ps: a.min(b) - 10_000,
        end_ps: a.max(b) - 10_000,
    });
    prop::collection::vec(event, 0..14)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn self_times_add_up_to_the_time_that_a_line_covers(lines in prop::collection::vec(line(), 1..3)) {
        let tables = Tables::read(InputType::XSpace, &space(&lines));
        let mut found: Vec<Vec<i64>> = (tables.select("events", "event_id line_index self_ns duration_ns depth parent_event_id").iter())
            .map(|row| row.iter().map(|cell| cell.parse().unwrap_or(-1)).collect())
            .collect();
        found.sort();
        let mut first = 0;
        for (line_index, line) in lines.iter().enumerate() {
            let mut line = line.clone();
            line.sort_by_key(|it| (it.start_ps, -it.end_ps));
            let found = &found[first..first + line.len()];

            let (mut covered_ns, mut self_ns) = (0, vec![0; line.len()]);
            for instant_ns in -10..50 {
                let covers = |index: &usize| (line[*index].start_ps.div_euclid(1000)..line[*index].end_ps.div_euclid(1000)).contains(&instant_ns);
                // The latest op to begin has it; only failing that, the latest span.
                if let Some(owner) = (0..line.len()).filter(covers).max_by_key(|index| (line[*index].metadata_id == OP, *index)) {
                    covered_ns += 1;
                    self_ns[owner] += 1;
                }
            }
            prop_assert_eq!(found.iter().map(|row| row[2]).sum::<i64>(), covered_ns);
            for (index, (event, row)) in line.iter().zip(found).enumerate() {
                let parent = line[..index].iter().rposition(|it| event.end_ps <= it.end_ps && event.start_ps < it.end_ps);
                let (depth, parent_id) = parent.map_or((0, -1), |parent| (found[parent][4] + 1, (first + parent) as i64));
                prop_assert_eq!(&row[1..], [line_index as i64, self_ns[index], row[3], depth, parent_id]);
                prop_assert!(row[2] <= row[3]);
            }
            first += line.len();
        }
    }
}

#[test]
fn events_that_stay_open_across_chunks_are_settled_once() {
    const INNER: i64 = 150_000;
    let timed = |metadata_id, start_ns: i64, end_ns: i64| Timed {
        metadata_id,
        start_ps: start_ns * 1000,
        end_ps: end_ns * 1000,
    };
    let mut line = vec![timed(SPAN, 0, 10 * INNER + 7), timed(OP, 0, 10 * INNER)];
    line.extend((0..INNER).map(|index| timed(OP, 10 * index, 10 * index + 3)));
    let sql = "SELECT depth, parent_event_id, count(*), count(DISTINCT event_id), sum(self_ns) FROM events GROUP BY 1, 2 ORDER BY 1";
    assert_eq!(
        rows(&session_on_bytes(space(&[line])), sql),
        [
            "0,NULL,1,1,7",
            "1,0,1,1,1050000",
            "2,1,150000,150000,450000"
        ]
    );
}
