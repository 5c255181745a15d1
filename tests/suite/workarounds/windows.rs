//! Window functions: our own operators, and the order of their results.

use super::{STEP, limited_session};
use crate::support::{rows, sample, session};

/// Without a limit, steplake computes running aggregates itself. With one, DataFusion does.
#[test]
fn running_aggregates_equal_those_of_datafusion() {
    let theirs = limited_session(STEP, Some(1 << 30));
    let ours = session(sample(STEP));
    // Partitions longer than a batch, with ties and NULLs among both the keys and the values.
    let table = "(SELECT value AS i, nullif(value % 3, 2) AS g, nullif(value * 7919 % 4001 / 2, 7) AS k,
                    CASE WHEN value > 40 THEN nullif(value * 104729 % 23 - 11, 0) END AS x FROM range(27000))";
    for window in [
        "PARTITION BY g ORDER BY k",
        "ORDER BY g DESC, k NULLS FIRST RANGE BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW",
        "PARTITION BY g ORDER BY i ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW",
        "PARTITION BY k ORDER BY i DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
    ] {
        // The last four are not of the kind that steplake computes, and share the window with those that are.
        let sql = format!(
            "SELECT sum(x) OVER w, min(x * i) OVER w, max(x) OVER w AS m, sum(1) OVER w, sum(x / 2.0) OVER w,
               sum(x) FILTER (WHERE i % 2 = 0) OVER w, count(x) OVER w, rank() OVER w
             FROM {table} WINDOW w AS ({window}) ORDER BY i"
        );
        assert!(rows(&ours, &sql) == rows(&theirs, &sql), "{window}");
        let goes_by_row = |session| {
            rows(session, &format!("EXPLAIN {sql}"))
                .concat()
                .contains("BoundedWindowAggExec")
        };
        assert_eq!(
            [goes_by_row(&ours), goes_by_row(&theirs)],
            [false, true],
            "{window}"
        );
    }
    let others = format!(
        "SELECT sum(x) OVER (ORDER BY i ROWS BETWEEN 2 PRECEDING AND CURRENT ROW),
           sum(x) OVER (ORDER BY k RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
           max(x) OVER (ORDER BY i DESC ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING),
           sum(x) OVER (ORDER BY i), sum(x) OVER (ORDER BY i DESC)
         FROM {table} ORDER BY i LIMIT 100"
    );
    assert!(rows(&ours, &others) == rows(&theirs, &others));
}

#[test]
fn a_window_gets_whole_partitions_however_they_lie_across_batches() {
    let session = session(sample(STEP));
    // A batch has 8,192 rows.
    for size in [1, 3, 8192, 10_000, 40_000] {
        let sql = format!(
            "SELECT count(*), count(*) FILTER (WHERE first = value - value % {size} AND n = least({size}, 30000 - first))
             FROM (SELECT value, min(value) OVER w AS first, count(*) OVER w AS n
                   FROM range(30000) WINDOW w AS (PARTITION BY nullif(value / {size}, 1)))"
        );
        assert_eq!(rows(&session, &sql), ["30000,30000"], "{size}");
        assert!(
            rows(&session, &format!("EXPLAIN {sql}"))
                .concat()
                .contains("StreamedWindowAggExec")
        );
    }
}

/// The minimum starts as NULL, and the count falls where the keys thin out.
#[test]
fn a_running_aggregate_is_not_taken_to_be_sorted() {
    let session = session(sample(STEP));
    let table = "(VALUES (1, NULL), (2, 5.5), (3, 4.5), (9, NULL)) t(k, x)";
    let sliding = "ORDER BY k RANGE BETWEEN 2 PRECEDING AND CURRENT ROW";
    for (function, order, expected) in [
        (
            "min(x) OVER (ORDER BY k)".into(),
            "DESC NULLS LAST",
            ["5.5", "4.5", "4.5", "NULL"],
        ),
        (
            "max(x) OVER (ORDER BY k)".into(),
            "ASC NULLS LAST",
            ["5.5", "5.5", "5.5", "NULL"],
        ),
        (
            format!("count(*) OVER ({sliding})"),
            "ASC NULLS LAST",
            ["1", "1", "2", "3"],
        ),
        (
            format!("count(k) OVER ({sliding})"),
            "ASC NULLS LAST",
            ["1", "1", "2", "3"],
        ),
    ] {
        let sql = format!("SELECT {function} AS w FROM {table} ORDER BY w {order}");
        assert_eq!(rows(&session, &sql), expected, "{sql}");
    }
}
