//! One profile's allocations as counter tracks.

use super::trace::Trace;
use crate::Result;

pub(super) struct Allocation {
    pub time_ns: i64,
    pub alloc_bytes: Option<i64>,
    pub bytes_in_use: Option<i64>,
    /// What lies outside the chosen steps is not drawn, but still counts towards the sum.
    pub is_drawn: bool,
}

/// Draws the running sum, and the allocator's own gauge where it has one, after all records of each time.
pub(super) fn draw(
    trace: &mut Trace<'_>,
    process: usize,
    allocator: &str,
    records: &mut [Allocation],
) -> Result<()> {
    let [traced, in_use] = ["traced", "in use"]
        .map(|what| serde_json::json!(format!("{allocator} {what}")).to_string());
    records.sort_by_key(|record| record.time_ns);
    let mut traced_bytes = 0_i64;
    for moment in records.chunk_by(|a, b| a.time_ns == b.time_ns) {
        traced_bytes = moment
            .iter()
            .filter_map(|record| record.alloc_bytes)
            .fold(traced_bytes, i64::saturating_add);
        if moment.iter().any(|record| record.is_drawn) {
            trace.counter(process, &traced, moment[0].time_ns, traced_bytes)?;
            if let Some(bytes_in_use) = moment.iter().rev().find_map(|record| record.bytes_in_use) {
                trace.counter(process, &in_use, moment[0].time_ns, bytes_in_use)?;
            }
        }
    }
    Ok(())
}
