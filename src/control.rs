//! Watching a call's progress from another thread, and cancelling it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::error::{Error, Result};

/// A handle on one call. Give it to the call, and keep a clone to watch or cancel it with.
///
/// Cancelling cannot be undone, so use a new `Control` for the next call. Other calls on the same
/// inputs or session go on.
///
/// ```
/// use steplake::{Control, Error, Inputs, ReadOptions};
///
/// let control = Control::new();
/// control.cancel();
/// let result = Inputs::open_with(["samples/recorded/logs"], &ReadOptions::default(), &control);
/// assert!(matches!(result, Err(Error::Cancelled)));
/// ```
#[derive(Debug, Clone, Default)]
pub struct Control(Arc<State>);

#[derive(Debug, Default)]
struct State {
    done_bytes: AtomicU64,
    total_bytes: AtomicU64,
    is_cancelled: AtomicBool,
}

/// How far a call has got in its current pass over the raw files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How much has been read, counted as stored.
    pub done_bytes: u64,
    /// How much there is to read. It is 0 until a pass begins, and for a dataset.
    pub total_bytes: u64,
}

impl Control {
    /// A handle that is not cancelled, and shows no progress yet.
    pub fn new() -> Control {
        Control::default()
    }

    /// Asks the call to stop. It soon returns [`Error::Cancelled`]. A cancelled export keeps the
    /// sources that it has finished, and leaves no part of the others.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// Whether [`Control::cancel`] has been called on this handle or on a clone of it.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Relaxed)
    }

    /// The progress at this moment.
    pub fn progress(&self) -> Progress {
        let total_bytes = self.0.total_bytes.load(Relaxed);
        // A log can grow between being measured and being read.
        let done_bytes = self.0.done_bytes.load(Relaxed).min(total_bytes);
        Progress {
            done_bytes,
            total_bytes,
        }
    }

    /// Fails if the call has been cancelled. Long work calls this between its pieces.
    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    pub(crate) fn begin_pass(&self, total_bytes: u64) {
        self.0.done_bytes.store(0, Relaxed);
        self.0.total_bytes.store(total_bytes, Relaxed);
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.0.done_bytes.fetch_add(bytes, Relaxed);
    }
}
