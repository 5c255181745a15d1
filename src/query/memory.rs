//! The memory limit: operators that can spill do so early, which leaves room for those that cannot.
//!
//! DataFusion's own pools let a sort fill the limit, and then fail the merge that would empty it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::common::{Result, resources_err};
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};

#[derive(Debug)]
pub(super) struct SpillEarly {
    limit_bytes: usize,
    /// What any operator may hold without spilling, or it would write one tiny file per batch.
    guaranteed_bytes: usize,
    spillable_bytes: AtomicUsize,
    other_bytes: AtomicUsize,
}

impl SpillEarly {
    pub(super) fn new(limit_bytes: usize, threads: usize) -> SpillEarly {
        let (spillable_bytes, other_bytes) = Default::default();
        SpillEarly {
            limit_bytes,
            guaranteed_bytes: limit_bytes / 16 / threads,
            spillable_bytes,
            other_bytes,
        }
    }

    fn counter(&self, reservation: &MemoryReservation) -> &AtomicUsize {
        if reservation.consumer().can_spill() {
            &self.spillable_bytes
        } else {
            &self.other_bytes
        }
    }
}

impl std::fmt::Display for SpillEarly {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.name())
    }
}

impl MemoryPool for SpillEarly {
    fn name(&self) -> &str {
        "spill_early"
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.counter(reservation).fetch_add(additional, Relaxed);
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        self.counter(reservation).fetch_sub(shrink, Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        let (held_bytes, total_bytes) = (
            reservation.size(),
            self.counter(reservation).load(Relaxed) + additional,
        );
        let has_room = match reservation.consumer().can_spill() {
            true => total_bytes <= self.limit_bytes / 4 || held_bytes < self.guaranteed_bytes,
            false => total_bytes <= self.limit_bytes,
        };
        if !has_room {
            return resources_err!("{}", reservation.consumer().name());
        }
        self.grow(reservation, additional);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.spillable_bytes.load(Relaxed) + self.other_bytes.load(Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit_bytes)
    }
}
