//! The latest [`Snapshot`] of a session, shared by its queries and by the threads that make them.
//!
//! One thread decodes at a time, and no lock is held while it does. The others wait in a way that
//! they can cancel, and then often find that the new snapshot has their columns too.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::snapshot::Snapshot;
use super::wait::CANCEL_CHECK_INTERVAL;
use crate::control::Control;
use crate::error::Result;
use crate::inputs::Inputs;
use crate::outcome::Outcome;
use crate::parallel::lock;
use crate::tables::Wanted;

pub(super) struct SnapshotCache {
    inputs: Arc<Inputs>,
    /// How many bytes of decoded rows one snapshot may keep in memory.
    budget_bytes: usize,
    state: Mutex<CacheState>,
    decoding_ended: Condvar,
}

struct CacheState {
    /// `None` before the first pass, during a pass, and after one that failed.
    latest: Option<Arc<Snapshot>>,
    is_decoding: bool,
    /// That of the last pass that succeeded.
    outcome: Outcome,
}

impl SnapshotCache {
    pub(super) fn new(inputs: Inputs, budget_bytes: usize) -> SnapshotCache {
        let state = CacheState {
            latest: None,
            is_decoding: false,
            outcome: inputs.found.clone(),
        };
        SnapshotCache {
            inputs: Arc::new(inputs),
            budget_bytes,
            state: Mutex::new(state),
            decoding_ended: Condvar::new(),
        }
    }

    pub(super) fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    pub(super) fn outcome(&self) -> Outcome {
        lock(&self.state).outcome.clone()
    }

    /// A snapshot that holds `wanted`. If the latest one does not, its columns are decoded again
    /// with the new ones, so that all tables show a growing file at the same moment.
    pub(super) fn load(&self, wanted: &Wanted, control: &Control) -> Result<Arc<Snapshot>> {
        let mut state = self.wait_for_other_threads(control)?;
        let wanted = match &state.latest {
            Some(latest) if latest.holds(wanted) => return Ok(Arc::clone(latest)),
            Some(latest) => latest.wanted().union(wanted),
            None => wanted.clone(),
        };
        // The old rows go before the new ones come, or the peak of memory would double. Open
        // answers keep their own hold on them.
        state.latest = None;
        state.is_decoding = true;
        drop(state);

        let _turn = DecodingTurn { cache: self };
        let (snapshot, outcome) =
            Snapshot::decode(&self.inputs, wanted, self.budget_bytes, control)?;
        let snapshot = Arc::new(snapshot);
        self.publish(&snapshot, outcome);
        Ok(snapshot)
    }

    /// Makes these the rows of all later queries.
    #[cfg(all(test, feature = "analysis"))]
    pub(super) fn use_rows(&self, batches: Vec<crate::tables::Batch>, budget_bytes: usize) {
        let snapshot = Snapshot::of_batches(&self.inputs, batches, budget_bytes).unwrap();
        self.publish(&Arc::new(snapshot), self.outcome());
    }

    fn wait_for_other_threads(&self, control: &Control) -> Result<MutexGuard<'_, CacheState>> {
        let mut state = lock(&self.state);
        loop {
            control.check()?;
            if !state.is_decoding {
                return Ok(state);
            }
            (state, _) = self
                .decoding_ended
                .wait_timeout(state, CANCEL_CHECK_INTERVAL)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn publish(&self, snapshot: &Arc<Snapshot>, outcome: Outcome) {
        let mut state = lock(&self.state);
        state.latest = Some(Arc::clone(snapshot));
        state.outcome = outcome;
    }
}

/// Lets the waiting threads go on when a pass ends, whether it succeeds, fails or panics.
struct DecodingTurn<'a> {
    cache: &'a SnapshotCache,
}

impl Drop for DecodingTurn<'_> {
    fn drop(&mut self) {
        lock(&self.cache.state).is_decoding = false;
        self.cache.decoding_ended.notify_all();
    }
}
