//! Counting and ranking rows.

use super::STEP;
use crate::support::{rows, sample, session};

#[test]
fn intersect_all_and_except_all_count_copies() {
    let session = session(sample(STEP));
    let combine = |operator: &str| {
        let sql = format!(
            "SELECT * FROM (VALUES (1), (1), (1), (2), (NULL), (NULL)) a(x) {operator}
             SELECT * FROM (VALUES (1), (3), (NULL)) b(x) ORDER BY x NULLS LAST"
        );
        rows(&session, &sql)
    };
    assert_eq!(combine("INTERSECT ALL"), ["1", "NULL"]);
    assert_eq!(combine("EXCEPT ALL"), ["1", "1", "2", "NULL"]);
    assert_eq!(combine("EXCEPT"), ["2"]);
}

#[test]
fn a_difference_of_ranks_can_be_negative() {
    let sql = "SELECT rank() OVER (ORDER BY x) - rank() OVER (ORDER BY x DESC)
               FROM (VALUES (5), (6), (7)) t(x) ORDER BY x";
    assert_eq!(rows(&session(sample(STEP)), sql), ["-2", "0", "2"]);
}
