//! A key of a grouped subquery is no key of what it is joined to.

use super::STEP;
use crate::support::{rows, sample, session};

/// The three runs have twelve steps each, and ops of one kind.
#[test]
fn a_grouped_subquerys_key_is_not_taken_for_the_key_of_its_join() {
    let session = session(sample("recorded/logs"));
    let with = "WITH kinds AS (SELECT DISTINCT kind FROM ops),
                     joined AS (SELECT DISTINCT kind, run, step FROM kinds CROSS JOIN steps)";
    let sorted = rows(
        &session,
        &format!("{with} SELECT * FROM joined ORDER BY kind, step DESC, run DESC LIMIT 2"),
    );
    assert_eq!(sorted, ["compute,wide,11", "compute,baseline_again,11"]);
    let counted = format!(
        "{with} SELECT kind, count(*) FROM (SELECT kind, run FROM joined GROUP BY kind, run) GROUP BY kind"
    );
    assert_eq!(rows(&session, &counted), ["compute,3"]);
}

/// Three rows that all have `k` = 1, though it is the key of `totals`.
const JOINED: &str = "
    WITH totals AS (SELECT k, count(*) AS n FROM (VALUES (1), (1)) t(k) GROUP BY k),
         joined AS (SELECT k, v, count(*) AS m
                    FROM totals CROSS JOIN (VALUES (10), (20), (30)) u(v) GROUP BY k, v)";

#[test]
fn a_false_key_does_not_widen_a_grouping() {
    let session = session(sample(STEP));
    let sql = format!("{JOINED} SELECT k, sum(v), count(*) FROM joined GROUP BY k");
    assert_eq!(rows(&session, &sql), ["1,60,3"]);
    let ungrouped = format!("{JOINED} SELECT k, v FROM joined GROUP BY k");
    assert!(session.query(&ungrouped).is_err());
}

#[test]
fn rows_that_tie_on_a_false_key_share_their_frame() {
    let session = session(sample(STEP));
    let sql = format!("{JOINED} SELECT sum(v) OVER (ORDER BY k) FROM joined");
    assert_eq!(rows(&session, &sql), ["60", "60", "60"]);
}
