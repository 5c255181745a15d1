//! What cannot cross a fork. A child has none of its parent's threads, and would wait for them for ever.

use std::{mem, process};

use pyo3::prelude::*;

use crate::errors::class;

pub(crate) const AFTER_FORK: &str = "this was opened before the process forked, and its threads stayed in the parent. Call `steplake.open` again in the child";

/// A value that only the process that made it can use.
pub(crate) struct OfProcess<T> {
    /// Only `None` while it is being dropped.
    value: Option<T>,
    process_id: u32,
}

impl<T> OfProcess<T> {
    pub(crate) fn new(value: T) -> OfProcess<T> {
        OfProcess {
            value: Some(value),
            process_id: process::id(),
        }
    }

    fn is_at_home(&self) -> bool {
        self.process_id == process::id()
    }

    pub(crate) fn get(&self) -> PyResult<&T> {
        let value = self.value.as_ref().filter(|_| self.is_at_home());
        value.ok_or_else(|| class::ForkError::new_err(AFTER_FORK))
    }

    /// `None` after a fork.
    pub(crate) fn get_mut(&mut self) -> Option<&mut T> {
        let is_at_home = self.is_at_home();
        self.value.as_mut().filter(|_| is_at_home)
    }
}

impl<T> Drop for OfProcess<T> {
    fn drop(&mut self) {
        // Dropping it in a child would remove temporary files that the parent still reads.
        if !self.is_at_home() {
            mem::forget(self.value.take());
        }
    }
}
