//! A condition on the result of an aggregate removes whole groups.

use crate::support::{rows, sample, session};

/// Three runs, each with the steps 0 to 11.
const LOGS: &str = "recorded/logs";

#[test]
fn a_condition_on_a_label_removes_its_total() {
    let session = session(sample(LOGS));
    let totals = "SELECT 'count' AS what, count(*) AS n FROM steps
                  UNION ALL SELECT 'last', max(step) FROM steps";
    let pick = |what: &str| {
        rows(
            &session,
            &format!("SELECT * FROM ({totals}) WHERE what = '{what}'"),
        )
    };
    assert_eq!(pick("count"), ["count,36"]);
    assert_eq!(pick("last"), ["last,11"]);
    assert_eq!(pick("neither"), [""; 0]);
}

#[test]
fn a_condition_on_a_subquery_removes_a_grand_total() {
    let session = session(sample(LOGS));
    for (grouping, group_count) in [
        ("", 1),
        ("GROUP BY run", 3),
        ("GROUP BY ROLLUP (run)", 4),
        ("GROUP BY run, ROLLUP (step)", 39),
        ("GROUP BY CUBE (run, step)", 52),
        ("GROUP BY GROUPING SETS ((run), ())", 4),
    ] {
        for (last_step, expected) in [(11, group_count), (5, 0)] {
            let condition = format!("{last_step} = (SELECT max(step) FROM steps)");
            let totals = format!("SELECT count(*) AS n FROM steps {grouping}");
            for sql in [
                format!("{totals} HAVING {condition}"),
                format!("SELECT * FROM ({totals} HAVING count(*) < 99) WHERE {condition}"),
            ] {
                assert_eq!(rows(&session, &sql).len(), expected, "{sql}");
            }
        }
    }
}

/// The chance that none of the thousand groups is kept is 1 in 2 to the 1,000th.
#[test]
fn a_random_sample_of_groups_has_whole_groups() {
    let sql = "SELECT DISTINCT n FROM (
                 SELECT count(*) AS n FROM range(20000) GROUP BY value % 1000 HAVING random() < 0.5)";
    assert_eq!(rows(&session(sample(LOGS)), sql), ["20"]);
}
