//! Ctrl-C while a statement runs.
//!
//! Each statement has a [`Control`] of its own, and Ctrl-C cancels the newest. Several statements
//! can be pasted at once, so the cancellation passes on to the rest of them, until the next prompt.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use steplake::Control;

/// The newest statement's control, shared with the thread that listens for Ctrl-C.
#[derive(Clone, Default)]
pub(super) struct Interrupts {
    newest: Arc<Mutex<Control>>,
}

impl Interrupts {
    /// Makes Ctrl-C cancel a statement rather than end the process.
    pub(super) fn listen(&self) -> io::Result<()> {
        // The listener has its own runtime and thread, as the query engine's may all be busy.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let mut signals = {
            let _context = runtime.enter();
            #[cfg(unix)]
            let signals = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt());
            #[cfg(windows)]
            let signals = tokio::signal::windows::ctrl_c();
            signals?
        };
        let interrupts = self.clone();
        std::thread::Builder::new().spawn(move || {
            while runtime.block_on(signals.recv()).is_some() {
                interrupts.lock().cancel();
            }
        })?;
        Ok(())
    }

    /// The control for the next statement. It is already cancelled if Ctrl-C has been pressed since
    /// the last [`Interrupts::reset`].
    pub(super) fn next_control(&self) -> Control {
        let mut newest = self.lock();
        if !newest.is_cancelled() {
            *newest = Control::new();
        }
        newest.clone()
    }

    /// Lets statements run again. Returns whether Ctrl-C had been pressed.
    pub(super) fn reset(&self) -> bool {
        std::mem::take(&mut *self.lock()).is_cancelled()
    }

    fn lock(&self) -> MutexGuard<'_, Control> {
        self.newest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ctrl_c_cancels_the_running_statement_and_the_rest_until_the_next_prompt() {
        let interrupts = Interrupts::default();
        let finished = interrupts.next_control();
        let running = interrupts.next_control();
        interrupts.lock().cancel();
        assert!(!finished.is_cancelled());
        assert!(running.is_cancelled());
        assert!(interrupts.next_control().is_cancelled());

        assert!(interrupts.reset());
        assert!(!interrupts.next_control().is_cancelled());
        assert!(!interrupts.reset());
    }
}
