//! A memory pool in which operators spill early, and leave room for those that cannot spill.
//!
//! **The problem.** DataFusion's `GreedyMemoryPool` and `FairSpillPool` let sorts fill the limit.
//! The merge that would empty them cannot spill, finds no room, and fails the query
//! (datafusion-execution, src/memory_pool/pool.rs).
//!
//! **The workaround.** Operators that can spill share a third of the pool. The others may use all
//! that those leave.
//!
//! **It can go** when `a_memory_limit_spills_and_gives_the_same_rows` passes with one of
//! DataFusion's pools, and so do the analyses of a large input under a small limit.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::common::{Result, resources_err};
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};

#[derive(Debug)]
pub(crate) struct SpillEarlyPool {
    limit_bytes: usize,
    /// What any operator may hold without spilling, or it would write one tiny file per batch.
    guaranteed_bytes: usize,
    spillable_bytes: AtomicUsize,
    unspillable_bytes: AtomicUsize,
}

impl SpillEarlyPool {
    pub(crate) fn new(limit_bytes: usize, threads: usize) -> SpillEarlyPool {
        SpillEarlyPool {
            limit_bytes,
            guaranteed_bytes: limit_bytes / 12 / threads,
            spillable_bytes: AtomicUsize::new(0),
            unspillable_bytes: AtomicUsize::new(0),
        }
    }

    /// The bytes that are held by all operators of the same kind as this reservation's.
    fn counter(&self, reservation: &MemoryReservation) -> &AtomicUsize {
        if reservation.consumer().can_spill() {
            &self.spillable_bytes
        } else {
            &self.unspillable_bytes
        }
    }
}

impl fmt::Display for SpillEarlyPool {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl MemoryPool for SpillEarlyPool {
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
        let total_bytes = self.counter(reservation).load(Relaxed) + additional;
        let has_room = if reservation.consumer().can_spill() {
            total_bytes <= self.limit_bytes / 3 || reservation.size() < self.guaranteed_bytes
        } else {
            self.reserved() + additional <= self.limit_bytes
        };
        if !has_room {
            // The text becomes the `operator` of `Error::MemoryLimit`.
            return resources_err!("{}", reservation.consumer().name());
        }
        self.grow(reservation, additional);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.spillable_bytes.load(Relaxed) + self.unspillable_bytes.load(Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit_bytes)
    }
}
