//! What steplake replaces in DataFusion 56, and why.
//!
//! | Module | Without it |
//! |---|---|
//! | [`checked_sum`] | A large `sum` is silently wrong |
//! | [`false_keys`] | Some groupings and orders are silently wrong |
//! | [`false_orders`] | A sort by a window's `min`, `max` or `count` is silently left out |
//! | [`lone_groups`] | A total that a condition should remove silently becomes 0 or NULL |
//! | [`lost_join_keys`] | Some joins silently match too many or too few rows |
//! | [`memory_pool`] | A sort fails under a memory limit that it could keep to |
//! | [`repeated_rows`] | `INTERSECT ALL` and `EXCEPT ALL` silently give too many or too few copies |
//! | [`running_windows`] | Running totals are slow |
//! | [`streamed_windows`] | A window function holds its whole input in memory |
//! | [`unsigned_differences`] | A difference of ranks silently wraps around |
//!
//! Each module names the code in DataFusion that it works around, by crate and file, and says when
//! it can go. Check them all when DataFusion is upgraded. The tests that they name are in
//! `tests/suite/workarounds`.

pub(super) mod checked_sum;
pub(super) mod false_keys;
pub(super) mod false_orders;
pub(super) mod lone_groups;
pub(super) mod lost_join_keys;
pub(super) mod memory_pool;
pub(super) mod repeated_rows;
mod rules;
pub(super) mod running_windows;
pub(super) mod streamed_windows;
pub(super) mod unsigned_differences;
