//! Chrome traces, against traces worked out on paper and against the frameworks' own totals.

mod broken;
mod kineto;
mod others;
mod recorded;

use crate::support::{rows, session_on_bytes};

#[track_caller]
fn ask(trace: impl AsRef<[u8]>, sql: &str) -> Vec<String> {
    rows(&session_on_bytes(trace.as_ref()), sql)
}
