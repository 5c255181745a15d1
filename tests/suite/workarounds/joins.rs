//! Each join keeps its own keys, and its own meaning of NULL.

use super::STEP;
use crate::support::{rows, sample, session};

/// Two rows, of which one is NULL throughout.
const TABLE: &str = "WITH t AS (SELECT * FROM (VALUES (1, 1), (NULL, NULL)) t(x, y))";

#[test]
fn null_matches_null_only_in_the_join_that_says_so() {
    let session = session(sample(STEP));
    for (from, expected) in [
        (
            "t a JOIN t b ON a.x = b.x JOIN t c ON a.y IS NOT DISTINCT FROM c.y",
            "1",
        ),
        (
            "t a JOIN t b ON a.x IS NOT DISTINCT FROM b.x WHERE a.y = b.y",
            "1",
        ),
        (
            "t a JOIN t b ON a.x IS NOT DISTINCT FROM b.x CROSS JOIN t c",
            "4",
        ),
        (
            "t a JOIN t b ON a.x IS NOT DISTINCT FROM b.x JOIN t c ON coalesce(a.y, 1) = c.y",
            "2",
        ),
        (
            "t a JOIN t b ON a.x IS NOT DISTINCT FROM b.x, t c WHERE a.y = c.y",
            "1",
        ),
    ] {
        let sql = format!("{TABLE} SELECT count(*) FROM {from}");
        assert_eq!(rows(&session, &sql), [expected], "{from}");
    }
}

/// The optimizer finds only late that the outer join adds no NULL to `b.k`.
#[test]
fn a_key_that_becomes_a_constant_is_still_compared() {
    let sql = format!(
        "{TABLE}, b AS (SELECT r.value AS k FROM range(3) l FULL JOIN range(3) r ON l.value = r.value
                        WHERE r.value > 1)
         SELECT t.x, b.k FROM t JOIN b ON (t.x IS NULL) = (b.k IS NULL)"
    );
    assert_eq!(rows(&session(sample(STEP)), &sql), ["1,2"]);
}
