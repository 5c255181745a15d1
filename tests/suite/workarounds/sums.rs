//! Sums are exact, or fail.

use super::STEP;
use crate::support::{rows, sample, session};

#[test]
fn a_sum_that_does_not_fit_fails_instead_of_wrapping() {
    let session = session(sample(STEP));
    for sql in [
        "sum(start_ns) FROM ops",
        "sum(start_ns) FROM ops GROUP BY kind",
        "sum(start_ns) OVER (ORDER BY exec_id) FROM ops",
    ] {
        let error = session
            .query(&format!("SELECT {sql}"))
            .unwrap()
            .find_map(Result::err)
            .unwrap();
        assert!(error.to_string().contains("DECIMAL(38, 0)"), "{error}");
    }
    let values = "(VALUES (1, 1, 5, true), (2, 1, NULL, true), (3, 1, -7, NULL), (4, 2, NULL, true), (5, 3, 2, false)) t(i, g, x, keep)";
    let grouped = format!(
        "SELECT sum(x), sum(x) FILTER (WHERE keep), sum(x / 2.0) FROM {values} GROUP BY g ORDER BY g"
    );
    assert_eq!(
        rows(&session, &grouped),
        ["-2,5,-1.0", "NULL,NULL,NULL", "2,NULL,1.0"]
    );
    let sliding = format!(
        "SELECT sum(x) OVER (ORDER BY i ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM {values} ORDER BY i"
    );
    assert_eq!(rows(&session, &sliding), ["5", "5", "-7", "-7", "2"]);
}

/// Each pair of values adds up to one more than its type holds.
#[test]
fn distinct_and_unsigned_sums_do_not_wrap() {
    let session = session(sample(STEP));
    let signed = "(VALUES (9223372036854775807, 1), (1, 1)) t(x, g)";
    let unsigned = "(SELECT CAST(x AS BIGINT UNSIGNED) AS x, 1 AS g
                     FROM (VALUES ('18446744073709551615'), ('1')) t(x))";
    for table in [signed, unsigned] {
        for sql in [
            format!("SELECT sum(x) FROM {table}"),
            format!("SELECT sum(DISTINCT x) FROM {table}"),
            format!("SELECT sum(DISTINCT x), count(DISTINCT g), avg(g) FROM {table}"),
            format!("SELECT sum(DISTINCT x), avg(g) FROM {table} GROUP BY g"),
            format!("SELECT sum(x) OVER () FROM {table}"),
        ] {
            let error = session.query(&sql).unwrap().find_map(Result::err);
            let message = error.expect(&sql).to_string();
            assert!(message.contains("a sum does not fit"), "{sql}: {message}");
        }
    }
    let fitting = "SELECT sum(DISTINCT x), avg(x) FROM (VALUES (2), (2), (5), (NULL)) t(x)";
    assert_eq!(rows(&session, fitting), ["7,3.0"]);
}
