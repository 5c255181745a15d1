//! Queries under a memory limit.

use super::limited_session;
use crate::support::rows;

#[test]
fn a_memory_limit_spills_and_gives_the_same_rows() {
    // Tens of megabytes to sort, from rows that do not all fit their quarter of the limit.
    let sql = "SELECT count(*), sum(length(text)), max(rank) FROM (
                 SELECT text, row_number() OVER (ORDER BY text) AS rank FROM (
                   SELECT repeat(timeline_label, 4) || value AS text FROM node_stats, range(30)))";
    let limited = |limit_bytes| limited_session("recorded/logs", limit_bytes);
    assert_eq!(
        rows(&limited(Some(32 << 20)), sql),
        rows(&limited(None), sql)
    );
    let everything =
        "SELECT count(*), sum(all_end_rel_micros), sum(length(node_name)) FROM node_stats";
    assert_eq!(
        rows(&limited(Some(1 << 16)), everything),
        ["2664,762691,75960"]
    );
}
